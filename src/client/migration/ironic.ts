/** The API of the Ironic that a fleet is moved from. */

import { basicAuthorization } from '../../model/access.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { objectOf } from '../../model/loose-json.ts';
import { invalid, Problem, upstream } from '../../model/problem.ts';
import { VERSION_HEADER } from '../../protocols/agent/messages.ts';
import { requestJson, Unreachable } from '../../protocols/http.ts';
import type { Answer } from '../api.ts';
import { faultOf, pause } from '../api.ts';
import type { Connection } from '../connection.ts';

/** Stein's, which has allocations and deploy templates. */
const OLDEST = 55;
/** A later one may have fields that Rackwake cannot keep. */
const NEWEST = 115;
const TIMEOUT_MS = 120_000;
const RETRY_AFTER_MS = [250, 1000, 3000];
/** A locked node, or a server that is overloaded or restarting. */
const PASSING = [409, 429, 500, 502, 503, 504];
const WAYS_TO_LOG_IN =
  'Set IRONIC_TOKEN to a fresh token of a system administrator, or IRONIC_USERNAME and IRONIC_PASSWORD for HTTP basic.';

function loginOf({ token, username = '', password }: Connection): Record<string, string> {
  if (token) return { 'x-auth-token': token };
  return password ? { authorization: basicAuthorization({ user: username, password }) } : {};
}

export class Ironic {
  readonly #connection: Connection;
  #version = 0;

  private constructor(connection: Connection) {
    this.#connection = connection;
  }

  static async open(connection: Connection): Promise<Ironic> {
    const ironic = new Ironic(connection);
    const { default_version: about } = await ironic.request('GET', '/');
    const minor = Number(/^1\.(\d+)$/.exec(String(isObject(about) && about.version))?.[1]);
    if (!minor) throw invalid(`${connection.url} is not Ironic's API: it names no version.`);
    if (minor < OLDEST) throw invalid(`That Ironic has API version 1.${minor}. Upgrade it to 1.${OLDEST} or later.`);
    ironic.#version = Math.min(minor, NEWEST);
    return ironic;
  }

  /** The minor one, which both sides have. */
  get version(): number {
    return this.#version;
  }

  async #send(method: string, path: string, json: Json | undefined): Promise<Answer> {
    const { url, ca } = this.#connection;
    const headers = { ...loginOf(this.#connection), ...(this.#version && { [VERSION_HEADER]: `1.${this.#version}` }) };
    const options = { method, json, headers, tls: ca ? { ca } : undefined, timeoutMs: TIMEOUT_MS };
    for (const wait of RETRY_AFTER_MS) {
      const answer = await requestJson(url + path, options).catch(() => undefined);
      if (answer && !PASSING.includes(answer.status)) return answer;
      await pause(wait);
    }
    return requestJson(url + path, options).catch((error: unknown) => {
      throw error instanceof Unreachable ? upstream(`Ironic at ${error.message}.`) : error;
    });
  }

  async request(method: string, path: string, json?: Json): Promise<JsonObject> {
    const { status, body } = await this.#send(method, path, json);
    if (status < 300) return objectOf(body);
    const words = [faultOf(body), [401, 403].includes(status) && WAYS_TO_LOG_IN].filter(Boolean).join(' ');
    const message = printable(`Ironic answered ${method} ${path.replace(/\?.*/, '')} with HTTP ${status}. ${words}`);
    throw new Problem(status === 404 ? 'not-found' : 'upstream', message.trim());
  }

  /** Goes by markers. A `next` link may name another host, which must not get the login. */
  async list(path: string, key: string): Promise<JsonObject[]> {
    const all: JsonObject[] = [];
    for (let marker = ''; ; ) {
      const { [key]: page, next } = await this.request('GET', path + marker);
      if (!Array.isArray(page)) throw upstream(`Ironic's answer to GET ${path} has no ${key}.`);
      all.push(...page.filter(isObject));
      const further = `${path.includes('?') ? '&' : '?'}marker=${all.at(-1)?.uuid}`;
      if (!next || page.length === 0) return all;
      if (further === marker) throw upstream(`Ironic answers GET ${path} with the same page again and again.`);
      marker = further;
    }
  }
}
