import type { Tx } from './engine.ts';
import { NOW } from './engine.ts';
import type { Clause } from './table.ts';

export async function grantLease(tx: Tx, uuid: string, hostname: string, ms: number): Promise<void> {
  await tx.run(`insert into leases values (?, ?, ${NOW[tx.dialect]} + ?)`, [uuid, hostname, ms]);
}

/** False once the lease has run out. It never comes back: its runs may have passed to others. */
export async function renewLease(tx: Tx, uuid: string, ms: number): Promise<boolean> {
  const now = NOW[tx.dialect];
  return (
    (await tx.run(`update leases set expires_at = ${now} + ? where uuid = ? and expires_at > ${now}`, [ms, uuid])) > 0
  );
}

export async function endLease(tx: Tx, uuid: string): Promise<void> {
  await tx.run('delete from leases where uuid = ?', [uuid]);
}

export async function dropExpiredLeases(tx: Tx): Promise<void> {
  await tx.run(`delete from leases where expires_at <= ${NOW[tx.dialect]}`);
}

/** Only one process can have an SQLite file open, so any lease found in it at the start is a dead one's. */
export async function dropLeasesOfLastProcess(tx: Tx): Promise<void> {
  if (tx.dialect === 'sqlite') await tx.run('delete from leases');
}

/** Runs whose owner holds no lease. */
export const ORPHANED: Clause = { sql: 'owner is not null and owner not in (select uuid from leases)', params: [] };
