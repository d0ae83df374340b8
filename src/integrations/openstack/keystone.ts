import { bodyOf } from './exchange.ts';
import type { TokenFacts } from './login.ts';
import { tokenAnswer } from './login.ts';
import type { Session } from './session.ts';

/** What Keystone knows of a caller's token. `undefined` if it is none, has been revoked, or has expired. */
export async function validateToken(
  keystone: Session,
  token: string,
  mayBeExpired: boolean,
): Promise<TokenFacts | undefined> {
  const answer = await keystone.request(`/auth/tokens?nocatalog${mayBeExpired ? '&allow_expired=1' : ''}`, {
    // Unless we say that we know of access rules, Keystone denies that a token with some exists.
    headers: { 'x-subject-token': token, 'openstack-identity-access-rules': '1' },
  });
  return answer.status === 404 ? undefined : bodyOf(tokenAnswer, answer).token;
}
