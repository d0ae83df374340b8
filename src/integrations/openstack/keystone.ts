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
    headers: { 'x-subject-token': token },
  });
  return answer.status === 404 ? undefined : bodyOf(tokenAnswer, answer).token;
}
