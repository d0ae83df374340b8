import { Problem } from '../model/problem.ts';
import { timestamp } from '../model/time.ts';
import { sameSecret, sha256 } from '../platform/vault.ts';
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

/** Checks an `Authorization` header, and returns the caller's name. */
export async function authenticate(db: Reader, header: string | undefined): Promise<string> {
  const encoded = /^basic +(\S+)$/i.exec(header ?? '')?.[1];
  if (!encoded) {
    throw new Problem(
      'unauthenticated',
      "Credentials are required. The administrator's are in clouds.yaml in the server's data folder.",
    );
  }
  const [, name = '', password = ''] = /^([^:\0]*):(.*)$/s.exec(Buffer.from(encoded, 'base64').toString()) ?? [];
  const credential = await credentials.get(db, name);
  if (credential && sameSecret(credential.sha256, sha256(password))) return credential.name;
  throw new Problem(
    'unauthenticated',
    "Incorrect user name or password. The administrator's are in clouds.yaml in the server's data folder.",
  );
}
