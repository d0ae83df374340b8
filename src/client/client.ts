import type { WebSocket } from 'ws';
import { basicAuthorization } from '../model/access.ts';
import { tryParseJson } from '../model/json.ts';
import { messageOf, Problem } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { VERSION_HEADER } from '../protocols/agent/messages.ts';
import type { HttpOptions } from '../protocols/http.ts';
import { readBody, requestJson, Unreachable } from '../protocols/http.ts';
import type { Answer } from './api.ts';
import { Api, faultOf, nativePath } from './api.ts';
import type { Connection } from './connection.ts';

export type { ApiJournalEntry, ApiNode } from './api.ts';

/** The first in which a deploy that waits can be aborted. */
const API_VERSION = '1.110';
const WAYS_TO_LOG_IN = 'Name that folder with --data, or set OS_CLOUD, RACKWAKE_TOKEN or RACKWAKE_PASSWORD.';

function loginOf({ token, username = '', password }: Connection): Record<string, string> {
  if (token !== undefined) return { authorization: `Bearer ${token}` };
  if (password === undefined) return {};
  return { authorization: basicAuthorization({ user: username, password }) };
}

function explained({ message }: Unreachable): Problem {
  const advice = /certificate/i.test(message)
    ? 'Use a name that its certificate has, and name its CA with RACKWAKE_CACERT or with cacert in clouds.yaml.'
    : 'Is `rackwake serve` running there? Choose another with --url.';
  return new Problem('unavailable', `${message}. ${advice}`);
}

/** Rackwake's API, for a program that Node runs. */
export class Client extends Api {
  readonly #url: string;
  readonly #headers: Record<string, string>;
  readonly #tls: HttpOptions['tls'];

  constructor(connection: Connection) {
    super();
    this.#url = connection.url;
    this.#headers = { [VERSION_HEADER]: API_VERSION, ...loginOf(connection) };
    this.#tls = connection.ca === undefined ? undefined : { ca: connection.ca };
  }

  protected send(method: string, path: string, json: unknown, timeoutMs: number): Promise<Answer> {
    return requestJson(this.#url + path, { method, json, headers: this.#headers, tls: this.#tls, timeoutMs }).catch(
      (error: unknown) => {
        throw error instanceof Unreachable ? explained(error) : error;
      },
    );
  }

  protected wordsFor(status: number, fault: string | undefined): string {
    if (!fault) return `${this.#url} answered HTTP ${status}. Is it a Rackwake server?`;
    return status === 401 && fault.includes('data folder') ? `${fault} ${WAYS_TO_LOG_IN}` : fault;
  }

  /** The socket is paused, so that nothing is missed: resume it once it has its listeners. */
  async openConsole(ident: string): Promise<WebSocket> {
    const { WebSocket } = await import('ws');
    const url = `${this.#url}${nativePath(ident)}/console`.replace(/^http/, 'ws');
    const socket = new WebSocket(url, { headers: this.#headers, ca: this.#tls?.ca, handshakeTimeout: 30_000 });
    return new Promise((resolve, reject) => {
      socket.on('open', () => {
        socket.pause();
        resolve(socket);
      });
      socket.on('error', (error) =>
        reject(explained(new Unreachable(`${this.#url} did not answer (${messageOf(error)})`))),
      );
      socket.on('unexpected-response', async (_, response) => {
        const body = await readBody(response, MiB).catch(() => '');
        const otherwise = `${this.#url} answered HTTP ${response.statusCode}. Does a proxy in between pass WebSockets?`;
        reject(new Problem('upstream', faultOf(tryParseJson(String(body))) ?? otherwise));
        socket.terminate();
      });
    });
  }
}
