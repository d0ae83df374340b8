import type { Caller } from '../model/caller.ts';
import { callerOf } from '../model/caller.ts';
import type { Token } from '../model/credential.ts';
import { Problem, unauthenticated } from '../model/problem.ts';
import { timestamp } from '../model/time.ts';
import { newUuid } from '../model/uuid.ts';
import { sha256 } from '../platform/hash.ts';
import { newToken } from '../platform/vault.ts';
import { tokens } from '../store/credentials.ts';
import type { Reader, Tx } from '../store/engine.ts';

/** Tells our tokens from an identity provider's, and lets secret scanners find one that has leaked. */
const PREFIX = 'rwk_';

export const isApiToken = (secret: string): boolean => secret.startsWith(PREFIX);

type Wanted = Pick<Token, 'name' | 'roles' | 'project' | 'expires_at'>;

/** A policy file can let others than system administrators make tokens. That must not be a way up. */
function assertWithinReach(maker: Caller, { roles, project }: Wanted): void {
  if (maker.project === null && maker.roles.includes('admin')) return;
  if (maker.project !== null && project !== maker.project) {
    throw new Problem('forbidden', 'You can make tokens only for your own project.');
  }
  const lacking = roles.find((role) => !maker.roles.includes(role));
  if (lacking) throw new Problem('forbidden', `You cannot give a token the role ${lacking}, which you do not have.`);
}

export async function createToken(tx: Tx, maker: Caller, wanted: Wanted): Promise<{ token: Token; secret: string }> {
  assertWithinReach(maker, wanted);
  const secret = PREFIX + newToken();
  const token = {
    uuid: newUuid(),
    ...wanted,
    sha256: sha256(secret),
    created_at: timestamp(Date.now()),
    created_by: maker.name,
  };
  await tokens.insert(tx, token);
  return { token, secret };
}

/** Asks the database every time, so that a revoked token stops working at once in every process. */
export async function holderOf(db: Reader, secret: string): Promise<Caller> {
  const token = await tokens.find(db, { sha256: sha256(secret) });
  if (!token) throw unauthenticated('This token is unknown or has been revoked.');
  if (token.expires_at !== null && token.expires_at <= timestamp(Date.now())) {
    throw unauthenticated(`The token ${token.name} expired at ${token.expires_at}.`);
  }
  return callerOf(`token:${token.name}`, token);
}
