import type { Member, Profile } from '../model/conductor.ts';
import type { Reader, Tx } from './engine.ts';
import { NOW } from './engine.ts';
import type { Clause } from './table.ts';

export async function grantLease(tx: Tx, uuid: string, profile: Profile, ms: number): Promise<void> {
  const sql = `insert into leases (uuid, expires_at, profile) values (?, ${NOW[tx.dialect]} + ?, ?)`;
  await tx.run(sql, [uuid, ms, JSON.stringify(profile)]);
}

/** False once the lease has run out. It never comes back: its runs may have passed to others. */
export async function renewLease(tx: Tx, uuid: string, ms: number): Promise<boolean> {
  const now = NOW[tx.dialect];
  return (
    (await tx.run(`update leases set expires_at = ${now} + ? where uuid = ? and expires_at > ${now}`, [ms, uuid])) > 0
  );
}

/** The holder keeps the runs that it has, and gets no more. */
export async function leaveRing(tx: Tx, uuid: string): Promise<void> {
  await tx.run('update leases set profile = null where uuid = ?', [uuid]);
}

export async function endLease(tx: Tx, uuid: string): Promise<void> {
  await tx.run('delete from leases where uuid = ?', [uuid]);
}

/** It waits for no lock: the holder may be frozen in a renewal, and ours go through the same connection. */
export async function dropExpiredLeases(tx: Tx): Promise<void> {
  const expired = `select id from leases where expires_at <= ${NOW[tx.dialect]}${tx.lock && `${tx.lock} skip locked`}`;
  await tx.run(`delete from leases where id in (${expired})`);
}

/** Only one process can have an SQLite file open, so any lease found in it at the start is a dead one's. */
export async function dropLeasesOfLastProcess(tx: Tx): Promise<void> {
  if (tx.dialect === 'sqlite') await tx.run('delete from leases');
}

/** The conductors in the ring, in the order that they joined. */
export async function liveMembers(db: Reader): Promise<Member[]> {
  const sql = `select uuid, profile from leases where profile is not null and expires_at > ${NOW[db.dialect]} order by id`;
  return (await db.all<[string, string]>(sql)).map(([lease, profile]) => ({ ...JSON.parse(profile), lease }));
}

/** Runs whose owner holds no lease. */
export const ORPHANED: Clause = { sql: 'owner is not null and owner not in (select uuid from leases)', params: [] };
