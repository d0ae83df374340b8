import { invalid } from '../model/problem.ts';
import type { Store, Tx } from './engine.ts';
import { clearMeta, readMeta, takeTurn, writeMeta } from './meta.ts';
import { authTables } from './migrations/001/auth.ts';
import { discoveryTables } from './migrations/001/discovery.ts';
import { hardwareTables } from './migrations/001/hardware.ts';
import { inspectionTables } from './migrations/001/inspection.ts';
import { inventoryTables } from './migrations/001/inventory.ts';
import { nameTables } from './migrations/001/names.ts';
import { nodeTables } from './migrations/001/nodes.ts';
import { recipeTables } from './migrations/001/recipes.ts';
import { recordTables } from './migrations/001/records.ts';
import type { Statements } from './migrations/columns.ts';
import { COLUMN_TYPES } from './migrations/columns.ts';

/** The format version is the number of these that a database has had. Add to the end; never edit a released one. */
const MIGRATIONS: readonly (readonly Statements[])[] = [
  [
    nodeTables,
    inventoryTables,
    recipeTables,
    inspectionTables,
    hardwareTables,
    recordTables,
    discoveryTables,
    nameTables,
    authTables,
  ],
];

export const FORMAT_VERSION: number = MIGRATIONS.length;

/**
 * The oldest format whose release can still work on a database that has had all the migrations. A migration that only
 * adds tables, indexes or columns with a default leaves this alone. It never passes the format of the release before,
 * or the two could not share a database while one replaces the other.
 */
const OLDEST_FORMAT = 1;

/** What one release knows of formats. */
interface Schema {
  readonly migrations: typeof MIGRATIONS;
  readonly oldest: number;
}

export const SCHEMA: Schema = { migrations: MIGRATIONS, oldest: OLDEST_FORMAT };

/** Waits for any other process that is changing the tables, and keeps the rest out until the transaction ends. */
export const lockSchema = (tx: Tx): Promise<void> => takeTurn(tx, 'migrations');

/** A database from a later release is left as it is: used if it says that this release may, and refused if not. */
export async function upgrade(tx: Tx, { migrations, oldest }: Schema): Promise<void> {
  await lockSchema(tx);
  await tx.run('create table if not exists meta (name text primary key, value text not null)');
  const known = migrations.length;
  const found = Number((await readMeta(tx, 'format')) ?? 0);
  const needed = Number((await readMeta(tx, 'oldest format')) ?? found);
  if (!(needed <= known)) {
    throw invalid(
      `The database has format ${found}, which takes a release that knows format ${needed}, and this one knows up to ${known}. Nothing was changed. Run the newer release that wrote it.`,
    );
  }
  if (found >= known) return;
  for (const part of migrations.slice(found).flat()) {
    for (const statement of part(COLUMN_TYPES[tx.dialect], tx.dialect)) await tx.run(statement);
  }
  await writeMeta(tx, 'format', String(known));
  // With no such row, no earlier format will do.
  await (oldest < known ? writeMeta(tx, 'oldest format', String(oldest)) : clearMeta(tx, 'oldest format'));
}

/** Brings a database up to date in one transaction. */
export const migrate = (store: Store, schema: Schema = SCHEMA): Promise<void> =>
  store.write((tx) => upgrade(tx, schema));
