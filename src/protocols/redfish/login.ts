import { basicAuthorization } from '../../model/access.ts';
import { upstream } from '../../model/problem.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import type { Deadline } from '../deadline.ts';
import type { Answer, Request } from './connection.ts';
import { Doc } from './doc.ts';
import { Refused, sayingOf } from './errors.ts';

export const AUTH_TYPES = ['auto', 'session', 'basic'] as const;

export interface Credentials {
  /** Without one, none are sent. */
  readonly username: string | undefined;
  readonly password: string;
  readonly authType: (typeof AUTH_TYPES)[number];
}

/** What gets a request in. */
export interface Pass {
  readonly headers: Readonly<Record<string, string>>;
  /** The session to delete afterwards. */
  readonly session?: string | undefined;
  /** Set if it stands in for a session that the BMC had no room for. */
  readonly crowded?: Refused;
}

interface Door {
  readonly name: string;
  root(deadline: Deadline): Promise<Doc>;
  send(request: Request, deadline: Deadline): Promise<Answer>;
}

const SESSION_LIMIT = /RAC0218|SessionLimitExceeded|CreateLimitReached|maximum number of (user )?sessions/i;

export const wrongLogin = (name: string, { username }: Credentials, body: Doc): Refused =>
  new Refused(
    username === undefined
      ? `${name} wants a login. Give it a user name and a password.`
      : `${name} rejected the user "${username}" or the password. Check both, and that the account is not locked.`,
    401,
    body,
  );

export const basicPass = ({ username, password }: Credentials): Pass => ({
  headers: username === undefined ? {} : { Authorization: basicAuthorization({ user: username, password }) },
});

export async function logIn(door: Door, credentials: Credentials, deadline: Deadline): Promise<Pass> {
  const { username, password, authType } = credentials;
  const basic = basicPass(credentials);
  if (username === undefined || authType === 'basic') return basic;

  const root = await door.root(deadline);
  const path = root.link('Sessions') ?? `${withoutFinalSlashes(root.path)}/SessionService/Sessions`;
  const json = { UserName: username, Password: password };
  const { status, headers, body } = await door.send({ method: 'POST', path, json }, deadline);
  const doc = new Doc(body);
  const token = headers['x-auth-token'];
  if (status < 300 && typeof token === 'string' && token)
    return { headers: { 'X-Auth-Token': token }, session: headers.location ?? doc.link('@odata.id') };

  if (SESSION_LIMIT.test(JSON.stringify(doc.json))) {
    const advice = 'Close the sessions that other programs left open, or wait for them to time out.';
    const crowded = new Refused(`${door.name} has reached its session limit. ${advice}`, 503, doc);
    if (authType === 'session') throw crowded;
    return { ...basic, crowded };
  }
  // Trying a wrong password a second way would only bring the account's lock-out nearer.
  if (status === 401 && root.link('Sessions')) throw wrongLogin(door.name, credentials, doc);
  const said = sayingOf(doc);
  const message = `${door.name} opened no session (HTTP ${status}${said && `: ${said}`}).`;
  if (status === 503) throw new Refused(message, status, doc);
  if (authType === 'session') throw upstream(`${message} Set redfish_auth_type to auto or basic.`);
  return basic;
}
