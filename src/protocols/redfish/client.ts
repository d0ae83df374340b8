import { printable } from '../../model/json.ts';
import { upstream } from '../../model/problem.ts';
import { secretsIn } from '../../model/secrets.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import { sleep } from '../../platform/clock.ts';
import type { Deadline } from '../deadline.ts';
import { deadlineIn } from '../deadline.ts';
import type { Answer, Request } from './connection.ts';
import { Connection } from './connection.ts';
import { Doc } from './doc.ts';
import { DURING_POST, Refused, sayingOf, withoutEchoes } from './errors.ts';
import type { EtagForm } from './etags.ts';
import type { Credentials, Pass } from './login.ts';
import { basicPass, logIn, wrongLogin } from './login.ts';
import type { Trust } from './trust.ts';

export interface RedfishTarget extends Credentials {
  /** The URL of the service's root. */
  readonly url: string;
  readonly trust: Trust;
}

/** The root's URL, from an address as people write it: a name, an IP address of either kind, or a URL. */
export function serviceUrl(address: string): string | undefined {
  const text = address.trim();
  const host = /^[0-9a-f.]*(:[0-9a-f.]*){2,}$/i.test(text) ? `[${text}]` : text;
  const full = host.includes('://') ? host : `https://${host}`;
  if (!/^https?:\/\/[^\s@?#]+$/i.test(full) || !URL.canParse(full)) return undefined;
  const { origin, pathname } = new URL(full);
  const prefix = withoutFinalSlashes(pathname.replace(/\/redfish(\/v1(\/.*)?)?\/?$/i, ''));
  return `${origin}${prefix}/redfish/v1/`;
}

const MAX_REDIRECTS = 5;
const BUSY_RETRIES = 2;
const BUSY_PAUSE_MS = 250;
/** iDRAC, with 500 or 503, for a while after a change. It has not acted, so even a POST can be sent again. */
const NOT_READY = /\bSYS518\b/;
/** Longer than the pause between two power checks, so that a node that is being watched keeps one session. */
const IDLE_MS = 5 * 60_000;
const LOGOUT_MS = 2000;
const MAX_SECRETS = 16;

/** Talks to one BMC over one session, which it opens when needed and deletes when idle or closed. */
export class RedfishClient {
  /** What has been found out about this BMC, and need not be found out again. */
  readonly learnt: { etags: EtagForm; readonly systems: Map<string | undefined, string> } = {
    etags: 'as issued',
    systems: new Map(),
  };
  readonly #target: RedfishTarget;
  readonly #url: URL;
  readonly #connection: Connection;
  /** The latest that it has been sent. */
  readonly #secrets = new Set<string>();
  #root: Doc | undefined;
  #pass: Promise<Pass> | undefined;
  #underWay = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(target: RedfishTarget) {
    this.#target = target;
    this.#url = new URL(target.url);
    this.#connection = new Connection(this.#url.origin, target.trust);
  }

  get name(): string {
    return this.#connection.name;
  }

  get rootPath(): string {
    return this.#url.pathname;
  }

  /** Resolves with a success. Anything else is thrown. */
  async call(request: Request, deadline: Deadline): Promise<Answer> {
    this.#underWay++;
    clearTimeout(this.#idleTimer);
    try {
      for (let retries = 0; ; retries++) {
        const answer = await this.#withPass(request, deadline);
        if (answer.status < 300) return answer;
        const pause = 1000 * Number(answer.headers['retry-after']) || BUSY_PAUSE_MS * 2 ** Math.min(retries, 4);
        const refusal = this.#refusal(request, answer);
        const busy = [429, 503].includes(answer.status) && request.method !== 'POST' && retries < BUSY_RETRIES;
        if (!(busy || refusal.mentions(NOT_READY)) || performance.now() + pause > deadline.at) throw refusal;
        await sleep(pause, undefined, { signal: deadline.signal });
      }
    } finally {
      if (--this.#underWay === 0) this.#idleTimer = setTimeout(() => void this.close(), IDLE_MS).unref();
    }
  }

  /** A later call logs in again. */
  async close(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const pending = this.#pass;
    this.#pass = this.#root = undefined;
    this.learnt.systems.clear();
    // A BMC that is away must not hold up a shutdown.
    const loggedOut = pending?.then(
      (pass) => this.#logOut(pass),
      () => {},
    );
    await Promise.race([loggedOut, sleep(LOGOUT_MS, undefined, { ref: false })]);
    if (!this.#pass) this.#connection.close();
  }

  async root(deadline: Deadline): Promise<Doc> {
    if (this.#root) return this.#root;
    const request = { method: 'GET', path: this.rootPath } as const;
    let answer = await this.#send(request, deadline);
    // The standard leaves the root open to all, but a proxy in front may not.
    if (answer.status === 401) answer = await this.#send({ ...request, ...basicPass(this.#target) }, deadline);
    const root = new Doc(answer.body, this.rootPath);
    if (answer.status === 401) throw wrongLogin(this.name, this.#target, root);
    if (answer.status >= 500) throw this.#refusal(request, answer);
    if (answer.status >= 300 || !(root.link('Systems') ?? root.text('RedfishVersion'))) {
      throw upstream(
        `${this.name} has no Redfish service at ${this.rootPath} (HTTP ${answer.status}). Check that the address is the BMC's own, and that Redfish is enabled.`,
      );
    }
    this.#root = root;
    return root;
  }

  /** If this fails, the BMC times the session out by itself. */
  async #logOut({ session, headers }: Pass): Promise<void> {
    if (session) await this.#send({ method: 'DELETE', path: session, headers }, deadlineIn(LOGOUT_MS)).catch(() => {});
  }

  async #withPass(request: Request, deadline: Deadline): Promise<Answer> {
    for (let renewed = false; ; renewed = true) {
      const door = { name: this.name, root: this.root.bind(this), send: this.#send.bind(this) };
      // Calls that arrive together share one login.
      deadline.signal?.throwIfAborted();
      this.#pass ??= logIn(door, this.#target, deadline);
      const pending = this.#pass;
      const forget = (): boolean => {
        const isCurrent = this.#pass === pending;
        if (isCurrent) this.#pass = undefined;
        return isCurrent;
      };
      const pass = await pending.catch((error: unknown) => {
        forget();
        throw error;
      });
      const answer = await this.#send({ ...request, headers: { ...request.headers, ...pass.headers } }, deadline);
      if (answer.status !== 401 && !(pass.crowded && answer.status === 503)) return answer;
      // Most likely the session timed out or the BMC restarted. If neither, the session must not be left open.
      if (forget()) {
        this.#root = undefined;
        await this.#logOut(pass);
      }
      if (renewed || !('X-Auth-Token' in pass.headers))
        throw pass.crowded ?? wrongLogin(this.name, this.#target, new Doc(answer.body));
    }
  }

  /** Only the path of a link is used. A BMC behind NAT names itself wrongly, and credentials must go nowhere else. */
  async #send(request: Request, deadline: Deadline): Promise<Answer> {
    let url = this.#resolve(request.path);
    for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
      const answer = await this.#exchange({ ...request, path: url.pathname + url.search }, deadline);
      const { location } = answer.headers;
      if (answer.status === 303 && request.method !== 'GET') return { ...answer, status: 200 };
      if (!location || ![301, 302, 303, 307, 308].includes(answer.status)) return answer;
      url = this.#resolve(location, this.#url.origin + url.pathname);
      if (url.origin !== this.#url.origin) {
        throw upstream(
          `${this.name} redirects to ${url.origin}, and credentials do not follow. If that is the BMC, make it the address.`,
        );
      }
    }
    throw upstream(`${this.name} redirects ${printable(request.path, 200)} more than ${MAX_REDIRECTS} times.`);
  }

  async #exchange(request: Request, deadline: Deadline): Promise<Answer> {
    for (const old of [...this.#secrets].slice(0, -MAX_SECRETS)) this.#secrets.delete(old);
    for (const secret of secretsIn(request.json)) this.#secrets.add(secret);
    const answer = await this.#connection.send(request, deadline);
    return answer.body === undefined ? answer : { ...answer, body: withoutEchoes(answer.body, this.#secrets) };
  }

  #resolve(link: string, base: string = this.#url.href): URL {
    const url = URL.canParse(link, base) ? new URL(link, base) : undefined;
    if (!url?.pathname.startsWith('/')) throw upstream(`${this.name} gave a broken link: ${printable(link, 200)}`);
    return url;
  }

  #refusal({ method, path }: Request, { status, body }: Answer): Refused {
    const doc = new Doc(body);
    const said = sayingOf(doc).replace(/\.$/, '');
    const advice = DURING_POST.test(JSON.stringify(doc.json))
      ? ' Wait until the machine has started, or power it off.'
      : status === 403
        ? " Check the account's role and the BMC's licence."
        : '';
    const message = `${this.name} refused ${method} ${printable(path, 200)} (HTTP ${status})${said && `: ${said}`}.`;
    return new Refused(message + advice, status, doc);
  }
}
