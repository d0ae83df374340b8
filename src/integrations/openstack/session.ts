import { setMaxListeners } from 'node:events';
import type * as z from 'zod';
import { upstream } from '../../model/problem.ts';
import { readAuthorities } from '../../platform/authorities.ts';
import type { HttpOptions } from '../../protocols/http.ts';
import type { Answer } from './exchange.ts';
import { bodyOf, exchange } from './exchange.ts';
import type { Login, Section, ServiceSettings, TokenFacts } from './login.ts';
import { endpointIn, loginOf, SERVICES, tokenAnswer, versioned } from './login.ts';

interface Held {
  readonly token: string;
  readonly facts: TokenFacts;
  readonly renewAt: number;
}

type RequestOptions = Pick<HttpOptions, 'method' | 'headers' | 'json' | 'signal'>;

/** One page of a list, and whether another follows. */
type Page<T> = z.ZodType<{ readonly items: T[]; readonly more: boolean }>;

/** The part of a token's life after which the next is fetched. */
const RENEW_AFTER = 0.8;
const MAX_PAGES = 1000;

/** Our way to one service. It logs in when first needed, so the server starts while the cloud is down. */
export class Session {
  readonly #section: Section;
  readonly #settings: ServiceSettings;
  readonly #login: Login | undefined;
  readonly #stopping = new AbortController();
  #held: Held | undefined;
  #loggingIn: Promise<Held> | undefined;
  #authorities: string[] | undefined;

  /** Throws if the settings are incomplete. */
  constructor(section: Section, settings: ServiceSettings) {
    this.#section = section;
    this.#settings = settings;
    this.#login = loginOf(section, settings);
    setMaxListeners(0, this.#stopping.signal);
  }

  async tls(): Promise<HttpOptions['tls']> {
    const { cafile, insecure } = this.#settings;
    if (cafile) this.#authorities ??= await readAuthorities(cafile);
    return { ca: this.#authorities, rejectUnauthorized: !insecure };
  }

  /** `refused` is a token that the service has just turned down. Many who find that out at once share one login. */
  async token(refused?: string): Promise<string | undefined> {
    if (refused && refused === this.#held?.token) this.#held = undefined;
    return (await this.#current())?.token;
  }

  async projectId(): Promise<string | undefined> {
    return (await this.#current())?.facts.project?.id;
  }

  async endpoint(): Promise<string> {
    const [section, settings] = [this.#section, this.#settings];
    // Tokens are checked where ours came from.
    const given = settings.endpoint_override ?? (section === 'keystone_authtoken' ? settings.auth_url : undefined);
    const held = given ? undefined : await this.#current();
    return versioned(held ? endpointIn(held.facts, section, settings) : (given ?? ''), SERVICES[section].version);
  }

  async request(path: string, options: RequestOptions = {}): Promise<Answer> {
    const url = (await this.endpoint()) + path;
    const attempt = (token: string | undefined): Promise<Answer> =>
      this.#exchange(SERVICES[this.#section].name, url, {
        ...options,
        headers: { ...options.headers, ...(token && { 'x-auth-token': token }) },
      });
    const token = await this.token();
    const answer = await attempt(token);
    return answer.status === 401 && token ? attempt(await this.token(token)) : answer;
  }

  /** It makes its own markers: a `next` link may name a host behind a proxy, which must not get our token. */
  async list<T extends { readonly id: string }>(
    path: string,
    query: URLSearchParams,
    page: Page<T>,
    signal?: AbortSignal,
  ): Promise<T[]> {
    const found = new Map<string, T>();
    const asked = new URLSearchParams(query);
    for (let pages = 0; pages < MAX_PAGES; pages++) {
      const { items, more } = bodyOf(page, await this.request(`${path}?${asked}`, { signal }));
      const last = items.at(-1);
      if (more && last && found.has(last.id)) break;
      for (const item of items) found.set(item.id, item);
      if (!more || !last) return [...found.values()];
      asked.set('marker', last.id);
    }
    throw upstream(`${SERVICES[this.#section].name}'s pages of ${path} do not end.`);
  }

  async close(): Promise<void> {
    this.#stopping.abort();
  }

  async #exchange(service: string, url: string, options: RequestOptions): Promise<Answer> {
    const { signal = this.#stopping.signal } = options;
    const headers = { accept: 'application/json', ...options.headers };
    const timeoutMs = 1000 * this.#settings.timeout;
    return exchange(service, url, { ...options, headers, signal, timeoutMs, tls: await this.tls() });
  }

  async #current(): Promise<Held | undefined> {
    if (!this.#login || (this.#held && Date.now() < this.#held.renewAt)) return this.#held;
    this.#loggingIn ??= this.#logIn(this.#login).finally(() => {
      this.#loggingIn = undefined;
    });
    return this.#loggingIn;
  }

  async #logIn({ url, auth }: Login): Promise<Held> {
    const answer = await this.#exchange('Keystone', url, { method: 'POST', json: { auth } });
    if (answer.status === 401)
      throw upstream(`Keystone refuses the login of [${this.#section}]. Check its user, password and project.`);
    const { token: facts } = bodyOf(tokenAnswer, answer);
    const token = answer.headers['x-subject-token'];
    if (typeof token !== 'string') throw upstream(`${answer.from} without a token.`);
    // By its length of life, so that the two clocks need not agree.
    this.#held = { token, facts, renewAt: Date.now() + RENEW_AFTER * (facts.expires_at - facts.issued_at) };
    return this.#held;
  }
}
