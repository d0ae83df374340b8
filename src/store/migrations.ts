import { invalid } from '../model/problem.ts';
import type { Store } from './engine.ts';
import { readMeta, takeTurn, writeMeta } from './meta.ts';
import { authTables } from './migrations/001/auth.ts';
import { inspectionTables } from './migrations/001/inspection.ts';
import { inventoryTables } from './migrations/001/inventory.ts';
import { nodeTables } from './migrations/001/nodes.ts';
import { recipeTables } from './migrations/001/recipes.ts';
import { recordTables } from './migrations/001/records.ts';
import type { Statements } from './migrations/columns.ts';
import { COLUMN_TYPES } from './migrations/columns.ts';

/** The format version is the number of these that a database has had. Add to the end; never edit a released one. */
const MIGRATIONS: readonly (readonly Statements[])[] = [
  [nodeTables, inventoryTables, recipeTables, inspectionTables, recordTables, authTables],
];

export const FORMAT_VERSION: number = MIGRATIONS.length;

/** Brings a database up to date in one transaction. One from a later release is refused untouched. */
export function migrate(store: Store): Promise<void> {
  return store.write(async (tx) => {
    await takeTurn(tx, 'migrations');
    await tx.run('create table if not exists meta (name text primary key, value text not null)');
    const found = Number((await readMeta(tx, 'format')) ?? 0);
    if (found > FORMAT_VERSION) {
      throw invalid(
        `The database has format ${found}, and this release reads up to ${FORMAT_VERSION}. Run the newer release that wrote it.`,
      );
    }
    if (found === FORMAT_VERSION) return;
    for (const part of MIGRATIONS.slice(found).flat()) {
      for (const statement of part(COLUMN_TYPES[tx.dialect], tx.dialect)) await tx.run(statement);
    }
    await writeMeta(tx, 'format', String(FORMAT_VERSION));
  });
}
