/** What a command needs of a database while it works on the whole of it. */
import { conflict } from '../model/problem.ts';
import { withLink } from './backup/transfer.ts';
import type { Reader } from './engine.ts';
import { NOW } from './engine.ts';
import { dialectAt } from './location.ts';
import type { Clause } from './table.ts';

/** Refuses if the same work is under way elsewhere. On SQLite, having the store open keeps others out already. */
export function alone<T>(location: string, subject: string, work: () => Promise<T>): Promise<T> {
  if (dialectAt(location) === 'sqlite') return work();
  return withLink(location, 'write', async (link) => {
    const [won] = (await link.first<[number]>('select pg_try_advisory_xact_lock(hashtext(?))::int', [subject])) ?? [];
    if (!won) throw conflict(`Another ${subject} is under way on this database. Let it finish.`);
    return work();
  });
}

/** Runs that a living conductor is executing. */
export const executing = (db: Reader): Clause => ({
  sql: `owner in (select uuid from leases where expires_at > ${NOW[db.dialect]})`,
  params: [],
});

/** Writes a closed SQLite file anew, since its free space keeps what rows once held. */
export async function scrub(path: string): Promise<void> {
  const { Connection, diskProblem, takeLock } = await import('./sqlite.ts');
  const lock = takeLock(path);
  try {
    new Connection(path, 'pragma temp_store = file; vacuum; pragma wal_checkpoint(truncate)').database.close();
  } catch (error) {
    throw diskProblem(error, path) ?? error;
  } finally {
    lock.close();
  }
}
