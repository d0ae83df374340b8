/** Ejects the CD of work that ended with it still in. Being outside the run, this covers every way for one to end. */
import { MediaDesk } from '../drivers/media/desk.ts';
import { holdsInstance } from '../drivers/media/disc.ts';
import { EJECT } from '../drivers/media/steps.ts';
import type { Node } from '../model/node.ts';
import { Problem } from '../model/problem.ts';
import { hasRun } from '../model/states.ts';
import type { Ticker } from '../platform/clock.ts';
import { every } from '../platform/clock.ts';
import { reportOnce } from '../platform/log.ts';
import { nodes } from '../store/tables.ts';
import type { Services } from './services.ts';

const PAUSE_MS = 500;
/** How often all nodes are searched, for CDs that this process has not heard of. */
const SEARCH_MS = 600_000;
const PAGE = 100;

const isLeftOver = (node: Node | undefined): node is Node =>
  Boolean(node?.media_inserted_at && !node.reservation && !hasRun(node.provision_state));

/** Work is paused, or the node has no conductor just now. A later round tries again. */
function unlessExpected(error: unknown): void {
  if (!(error instanceof Problem)) throw error;
}

/** It orders an action, as a caller of the API would, so it needs no conductor in this process. */
export function watchLeftoverMedia(kit: Services): Ticker {
  const { store, conductor, shared, log } = kit;
  const { watched } = shared(MediaDesk);
  let searchedAt = 0;

  async function search(): Promise<void> {
    for await (const page of nodes.scan(store.read, { media_inserted_at: { not: null } }, PAGE))
      for (const { uuid } of page) watched.add(uuid);
    searchedAt = Date.now();
  }

  const eject = (uuid: string): Promise<void> =>
    store.write(async (tx) => {
      const node = await nodes.get(tx, uuid);
      if (isLeftOver(node) && !holdsInstance({ kit, node }))
        await conductor.order(tx, node, { workflow: { steps: [EJECT], finish: null } });
    });

  async function round(): Promise<void> {
    if (Date.now() - searchedAt > SEARCH_MS) await search();
    for (const uuid of watched) {
      const node = await nodes.get(store.read, uuid);
      if (!node?.media_inserted_at || (isLeftOver(node) && holdsInstance({ kit, node }))) watched.delete(uuid);
      else if (isLeftOver(node)) await eject(uuid).catch(unlessExpected);
    }
  }
  return every(PAUSE_MS, round, reportOnce(log, 'Could not look for CDs to eject'));
}
