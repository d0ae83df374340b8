import { existsSync } from 'node:fs';
import { tableNames } from './catalogue.ts';
import type { Store } from './engine.ts';
import { cannotOpen, dialectAt, noDatabaseAt } from './location.ts';
import { migrate } from './migrations.ts';

async function open(location: string, prepare: (store: Store) => Promise<void>): Promise<Store> {
  let store: Store | undefined;
  try {
    // Loaded on demand, so that a server pays in start-up time and memory for one driver only.
    store =
      dialectAt(location) === 'postgres'
        ? (await import('./postgres.ts')).openPostgres(location)
        : (await import('./sqlite.ts')).openSqlite(location);
    await prepare(store);
    return store;
  } catch (error) {
    await store?.close();
    throw cannotOpen(location, error);
  }
}

/** Opens a `postgres://` URL or an SQLite file, and brings it up to date. */
export const openStore = (location: string): Promise<Store> => open(location, migrate);

/** For a command that works on a site's database: a mistyped name must not make a new one. */
export async function openExistingStore(location: string): Promise<Store> {
  if (dialectAt(location) === 'sqlite' && !existsSync(location)) throw noDatabaseAt(location);
  return open(location, async (store) => {
    if (!(await tableNames(store.read)).includes('meta')) throw noDatabaseAt(location);
    await migrate(store);
  });
}
