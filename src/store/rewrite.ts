/** Changes text wherever it stands in the database. */
import type { TableShape } from './catalogue.ts';
import { listed, quoted, tableShapes } from './catalogue.ts';
import type { Param, Store } from './engine.ts';

const ROWS_PER_READ = 500;
/** A server's write to one of these rows waits for the whole batch. */
const CELLS_PER_WRITE = 100;

type Change = (text: string) => string;

async function rewriteTable(
  store: Store,
  shape: TableShape,
  marks: readonly string[],
  change: Change,
): Promise<number> {
  const { name, textColumns } = shape;
  const key =
    shape.primaryKey.length > 0 ? listed(shape.primaryKey) : store.read.dialect === 'sqlite' ? 'rowid' : 'ctid';
  const keyMarks = Array(shape.primaryKey.length || 1).fill('?');
  const texts = textColumns.map((column) => `cast(${quoted(column)} as text)`);
  // Only the cells that have a mark leave the database.
  const marked = texts.map((text) => `case when ${marks.map(() => `${text} like ?`).join(' or ')} then ${text} end`);
  const patterns = texts.flatMap(() => marks.map((mark) => `%${mark}%`));

  let found = 0;
  for (let after: Param[] | undefined = []; after; ) {
    const rest = after.length > 0 ? `where (${key}) > (${keyMarks})` : '';
    const sql = `select ${marked}, ${key} from ${quoted(name)} ${rest} order by ${key} limit ${ROWS_PER_READ}`;
    const rows: Param[][] = await store.read.all(sql, [...patterns, ...after]);
    const updates = rows.flatMap((row) =>
      textColumns.flatMap((column, at) => {
        const before = row[at];
        const text = typeof before === 'string' ? change(before) : undefined;
        if (text === undefined || text === before) return [];
        // A cell that someone has written since is left for the next pass.
        const update = `update ${quoted(name)} set ${quoted(column)} = ? where (${key}) = (${keyMarks}) and ${texts[at]} = ?`;
        return [{ update, params: [text, ...row.slice(texts.length), before ?? null] }];
      }),
    );
    found += updates.length;
    while (updates.length > 0) {
      const batch = updates.splice(0, CELLS_PER_WRITE);
      await store.write(async (tx) => {
        for (const { update, params } of batch) await tx.run(update, params);
      });
    }
    after = rows[ROWS_PER_READ - 1]?.slice(texts.length);
  }
  return found;
}

/**
 * One pass over every cell that has one of the marks, in short writes that running servers can work between.
 * Returns how many cells needed a change. Only a pass that finds none shows that none is left.
 */
export async function rewriteEverywhere(store: Store, marks: readonly string[], change: Change): Promise<number> {
  let found = 0;
  for (const shape of await tableShapes(store.read))
    if (shape.textColumns.length > 0) found += await rewriteTable(store, shape, marks, change);
  return found;
}
