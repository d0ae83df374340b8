import { randomBytes } from 'node:crypto';
import type { JsonObject } from '../../model/json.ts';
import type { Accounts } from './accounts.ts';
import type { Context } from './context.ts';
import type { Reply, Request } from './tree.ts';
import { Refusal, ROOT } from './tree.ts';

export const SESSIONS = `${ROOT}/SessionService/Sessions`;

const unauthorized = (): Refusal => new Refusal(401, 'NoValidSession', 'The credentials are missing or wrong.');

export class Sessions {
  /** How many have ever been opened. */
  logins = 0;
  /** How many may be open at once. */
  limit: number;
  readonly link: JsonObject;
  readonly #context: Context;
  readonly #accounts: Accounts;
  readonly #tokens = new Set<string>();

  constructor(context: Context, accounts: Accounts, limit: number) {
    this.#context = context;
    this.#accounts = accounts;
    this.limit = limit;
    const { tree } = context;
    this.link = tree.fixed(`${ROOT}/SessionService`, 'SessionService.v1_1_8', {
      ServiceEnabled: true,
      SessionTimeout: 1800,
      Sessions: tree.collection(SESSIONS, 'Session', { post: ({ body }) => this.#logIn(body) }),
    });
  }

  get open(): number {
    return this.#tokens.size;
  }

  /** Ends them all, as a time-out would. */
  expire(): void {
    this.#tokens.clear();
    this.#context.tree.empty(SESSIONS);
  }

  admit({ headers }: Request): void {
    const token = headers['x-auth-token'];
    const basic = Buffer.from(headers.authorization?.replace(/^Basic /, '') ?? '', 'base64').toString();
    const [, username, password] = /^(.*?):(.*)$/s.exec(basic) ?? [];
    if (!(token ? this.#tokens.has(String(token)) : this.#accounts.admits(username, password))) throw unauthorized();
  }

  #logIn({ UserName, Password }: JsonObject): Reply {
    const { tree, faults, personality } = this.#context;
    if (faults.noSessions) throw new Refusal(405, 'OperationNotAllowed', 'This service has no sessions.');
    if (!this.#accounts.admits(UserName, Password)) throw unauthorized();
    if (this.open >= this.limit) {
      const id = personality.oem === 'Dell' ? 'IDRAC.2.7.RAC0218' : 'SessionLimitExceeded';
      throw new Refusal(503, id, 'The maximum number of user sessions is reached.');
    }
    const token = randomBytes(16).toString('hex');
    const location = `${SESSIONS}/${++this.logins}`;
    this.#tokens.add(token);
    tree.add(location, {
      type: 'Session.v1_3_0',
      get: () => ({ UserName: String(UserName) }),
      delete: () => {
        this.#tokens.delete(token);
        tree.remove(location);
      },
    });
    return { status: 201, headers: { location, 'x-auth-token': token }, body: tree.render(location) };
  }
}
