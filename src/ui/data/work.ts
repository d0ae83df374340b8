/** Work that this page drives, such as a deploy that must clean first. It goes on while other pages are shown. */

import { labelOf } from '../../model/node.ts';
import { messageOf } from '../../model/problem.ts';
import { mapBounded } from '../../platform/parallel.ts';
import { Cell } from './cell.ts';
import type { Row } from './fleet.ts';

interface Work {
  readonly title: string;
  readonly total: number;
  ended: number;
  readonly failures: { readonly uuid: string; readonly message: string }[];
}

/** Each of them polls, and a browser has six connections to a host. */
const AT_ONCE = 24;
const SUCCESS_SHOWN_MS = 5000;

export const works = new Cell<readonly Work[]>([]);

export const dismiss = (work: Work): void => works.set(works.value.filter((each) => each !== work));

addEventListener('beforeunload', (event) => {
  if (works.value.some(({ ended, total }) => ended < total)) event.preventDefault();
});

export function startWork(verb: string, rows: readonly Row[], perform: (row: Row) => Promise<unknown>): void {
  const [first] = rows;
  const work: Work = {
    title: `${verb} ${first && rows.length === 1 ? labelOf(first) : `${rows.length} nodes`}`,
    total: rows.length,
    ended: 0,
    failures: [],
  };
  works.set([...works.value.filter(({ ended, total }) => ended < total), work]);
  void mapBounded(rows, AT_ONCE, async (row) => {
    await perform(row).catch((error: unknown) => {
      const message = `${labelOf(row)}: ${messageOf(error).replace(`${labelOf(row)}: `, '')}`;
      work.failures.push({ uuid: row.uuid, message });
    });
    work.ended++;
    works.set([...works.value]);
  }).then(() => {
    if (work.failures.length === 0) setTimeout(() => dismiss(work), SUCCESS_SHOWN_MS);
  });
}
