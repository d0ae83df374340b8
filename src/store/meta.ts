import type { Reader, Tx } from './engine.ts';

/** Facts about the database as a whole. */
type MetaName =
  | 'format'
  | 'oldest format'
  | 'secrets key'
  | 'key rotation'
  | 'paused'
  | 'topology'
  | 'hardware content'
  | 'neutron mark'
  | 'strangers';

export async function readMeta(db: Reader, name: MetaName): Promise<string | undefined> {
  return (await db.first<[string]>('select value from meta where name = ?', [name]))?.[0];
}

export async function writeMeta(tx: Tx, name: MetaName, value: string): Promise<void> {
  await tx.run('insert into meta values (?, ?) on conflict (name) do update set value = excluded.value', [name, value]);
}

export async function clearMeta(tx: Tx, name: MetaName): Promise<void> {
  await tx.run('delete from meta where name = ?', [name]);
}

/** Makes units that decide from the absence of rows take turns. SQLite's units always do. */
export async function takeTurn(tx: Tx, subject: string): Promise<void> {
  if (tx.dialect === 'postgres') await tx.all('select pg_advisory_xact_lock(hashtext(?))', [subject]);
}
