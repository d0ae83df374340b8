import { invalid, messageOf, Problem } from '../model/problem.ts';
import { maskUrls } from '../model/secrets.ts';
import type { Store } from './engine.ts';
import { migrate } from './migrations.ts';

/** Opens a `postgres://` URL or an SQLite file, and brings it up to date. */
export async function openStore(location: string): Promise<Store> {
  const isPostgres = /^postgres(ql)?:\/\//.test(location);
  const shown = maskUrls(location).replace(/\?.*/, '');
  if (!isPostgres && location.includes('://')) {
    throw invalid(`Cannot use the database ${shown}. Give a postgres:// URL, or none for the embedded database.`);
  }
  let store: Store | undefined;
  try {
    // Loaded on demand, so that a server pays in start-up time and memory for one driver only.
    store = isPostgres
      ? (await import('./postgres.ts')).openPostgres(location)
      : (await import('./sqlite.ts')).openSqlite(location);
    await migrate(store);
    return store;
  } catch (error) {
    await store?.close();
    throw error instanceof Problem ? error : invalid(`Cannot open the database ${shown}: ${messageOf(error)}.`);
  }
}
