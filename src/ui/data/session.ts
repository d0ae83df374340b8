/** Who is logged in, and the way to the API. A login is kept for this tab alone, and is never a cookie. */
import type { Answer } from '../../client/api.ts';
import { Api } from '../../client/api.ts';
import type { Caller } from '../../model/caller.ts';
import { tryParseJson } from '../../model/json.ts';
import { Problem } from '../../model/problem.ts';
import { Cell } from './cell.ts';

const RULES = {
  add: 'rackwake:site:update',
  provision: 'baremetal:node:set_provision_state',
  power: 'baremetal:node:set_power_state',
  maintain: 'baremetal:node:set_maintenance',
  console: 'baremetal:node:get_console',
  seeDiscovery: 'rackwake:discovery:get',
  discover: 'rackwake:discovery:update',
  seeHardware: 'rackwake:hardware:get',
  converge: 'rackwake:hardware:apply',
  seeNetworks: 'rackwake:networking:get',
  network: 'rackwake:networking:update',
} as const;
export type Right = keyof typeof RULES;

const KEY = 'rackwake.login';

export const caller = new Cell<(Caller & { readonly rules: readonly string[] }) | undefined>(undefined);

/** Only decides what is shown. The server decides what is done. */
export const may = (right: Right): boolean => caller.value?.rules.includes(RULES[right]) ?? false;

export const hasLogin = (): boolean => sessionStorage.getItem(KEY) !== null;

/** The API lies beside `/ui/`, wherever a proxy has put that. */
export const urlOf = (path: string): URL => new URL(`..${path}`, location.href);

export function call(path: string, { headers, ...init }: RequestInit = {}): Promise<Response> {
  const login = sessionStorage.getItem(KEY);
  const own = { 'x-openstack-ironic-api-version': 'latest', ...(login && { authorization: login }) };
  // With credentials, a refusal would bring up the browser's own password dialog.
  return fetch(urlOf(path), { ...init, headers: { ...own, ...headers }, credentials: 'omit', cache: 'no-store' });
}

/** Nothing of one user's may be left for the next, so the page starts afresh. */
export function logOut(): void {
  sessionStorage.removeItem(KEY);
  location.reload();
}

class PageApi extends Api {
  protected async send(method: string, path: string, json: unknown, timeoutMs: number): Promise<Answer> {
    try {
      const body =
        json === undefined ? {} : { body: JSON.stringify(json), headers: { 'content-type': 'application/json' } };
      const response = await call(path, { method, signal: AbortSignal.timeout(timeoutMs), ...body });
      if (response.status === 401 && caller.value) logOut();
      return { status: response.status, body: tryParseJson(await response.text()) };
    } catch {
      throw new Problem('unavailable', 'The server does not answer.');
    }
  }

  protected wordsFor(status: number, fault: string | undefined): string {
    return fault ?? `The server answered HTTP ${status}.`;
  }
}

export const api: Api = new PageApi();

/** With no login it tries what is kept, which a server that asks for no credentials takes too. */
export async function logIn(login?: { readonly name: string; readonly secret: string }): Promise<void> {
  if (login) {
    const basic = btoa(String.fromCodePoint(...new TextEncoder().encode(`${login.name}:${login.secret}`)));
    sessionStorage.setItem(KEY, login.name ? `Basic ${basic}` : `Bearer ${encodeURI(login.secret.trim())}`);
  }
  try {
    caller.set(await api.request('GET', `/api/caller?rules=${Object.values(RULES)}`));
  } catch (error) {
    if (login || (error instanceof Problem && error.kind === 'unauthenticated')) sessionStorage.removeItem(KEY);
    throw error;
  }
}

/** A WebSocket can have no headers, so the login goes as a subprotocol. */
export function loginProtocols(): string[] {
  const [scheme, secret] = sessionStorage.getItem(KEY)?.split(' ') ?? [];
  return scheme && secret
    ? [`${scheme.toLowerCase()}.${secret.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '')}`]
    : [];
}
