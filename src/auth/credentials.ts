import type { Caller } from '../model/caller.ts';
import { callerOf } from '../model/caller.ts';
import { timestamp } from '../model/time.ts';
import { sha256 } from '../platform/hash.ts';
import { sameSecret } from '../platform/vault.ts';
import { credentials } from '../store/credentials.ts';
import type { Reader, Tx } from '../store/engine.ts';

export const ADMINISTRATOR = 'admin';

export async function hasAdministrator(db: Reader): Promise<boolean> {
  return (await credentials.get(db, ADMINISTRATOR)) !== undefined;
}

/** `password` must come from `newToken`: it is stored under a fast hash. */
export async function setAdministrator(tx: Tx, password: string): Promise<void> {
  await credentials.delete(tx, { name: ADMINISTRATOR });
  await credentials.insert(tx, {
    name: ADMINISTRATOR,
    sha256: sha256(password),
    roles: ['admin'],
    created_at: timestamp(Date.now()),
  });
}

/** `undefined` unless the name and password are the built-in administrator's. */
export async function administratorWith(db: Reader, name: string, password: string): Promise<Caller | undefined> {
  const credential = name === ADMINISTRATOR ? await credentials.get(db, name) : undefined;
  if (!credential || !sameSecret(credential.sha256, sha256(password))) return undefined;
  return callerOf(name, { roles: credential.roles, project: null });
}
