import type { WebSocket } from 'ws';
import type { BmcEvent, Sensor } from '../drivers/interfaces.ts';
import type { Explanation } from '../model/explanation.ts';
import type { JournalEntry } from '../model/journal.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject, tryParseJson } from '../model/json.ts';
import type { Node, PowerTarget } from '../model/node.ts';
import type { Port } from '../model/port.ts';
import { messageOf, Problem } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { sleep } from '../platform/clock.ts';
import { VERSION_HEADER } from '../protocols/agent/messages.ts';
import type { HttpOptions } from '../protocols/http.ts';
import { readBody, requestJson, Unreachable } from '../protocols/http.ts';
import type { Connection } from './connection.ts';

export type ApiNode = Omit<
  Node,
  | 'secrets'
  | 'attempt'
  | 'netboot'
  | 'boot_prepared_at'
  | 'agent'
  | 'installer'
  | 'installer_report'
  | 'system_guid'
  | 'serials'
  | 'boot_disc'
  | 'media_inserted_at'
  | 'image'
  | 'root_disk'
>;
export type ApiJournalEntry = Omit<JournalEntry, 'at'> & { readonly at: string };
export type PatchOperation = {
  readonly op: 'add' | 'replace' | 'remove';
  readonly path: string;
  readonly value?: Json;
};

const API_VERSION = '1.82';
const LOCK_RETRIES = 20;
const WAYS_TO_LOG_IN = 'Name that folder with --data, or set OS_CLOUD, RACKWAKE_TOKEN or RACKWAKE_PASSWORD.';

function faultOf(body: Json | undefined): string | undefined {
  const inner = isObject(body) && typeof body.error_message === 'string' ? tryParseJson(body.error_message) : undefined;
  const text = isObject(inner) ? (inner.faultstring ?? inner.description) : undefined;
  return typeof text === 'string' ? text : undefined;
}

function loginOf({ token, username, password }: Connection): Record<string, string> {
  if (token !== undefined) return { authorization: `Bearer ${token}` };
  if (password === undefined) return {};
  return { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` };
}

function explained({ message }: Unreachable): Problem {
  const advice = /certificate/i.test(message)
    ? 'Use a name that its certificate has, and name its CA with RACKWAKE_CACERT or with cacert in clouds.yaml.'
    : 'Is `rackwake serve` running there? Choose another with --url.';
  return new Problem('unavailable', `${message}. ${advice}`);
}

const nodePath = (ident: string): string => `/v1/nodes/${encodeURIComponent(ident)}`;
const nativePath = (ident: string): string => `/api/nodes/${encodeURIComponent(ident)}`;

/** Rackwake's API. A refusal is thrown as a Problem in the server's own words. */
export class Client {
  readonly #url: string;
  readonly #headers: Record<string, string>;
  readonly #tls: HttpOptions['tls'];

  constructor(connection: Connection) {
    this.#url = connection.url;
    this.#headers = { [VERSION_HEADER]: API_VERSION, ...loginOf(connection) };
    this.#tls = connection.ca === undefined ? undefined : { ca: connection.ca };
  }

  async request<T = void>(method: string, path: string, json?: unknown, timeoutMs = 120_000): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      const { status, body } = await requestJson(this.#url + path, {
        method,
        json,
        headers: this.#headers,
        tls: this.#tls,
        timeoutMs,
      }).catch((error: unknown) => {
        throw error instanceof Unreachable ? explained(error) : error;
      });
      if (status < 300) return body as T;
      const fault = faultOf(body) ?? `${this.#url} answered HTTP ${status}. Is it a Rackwake server?`;
      // A node is locked for the length of one step, which is usually a moment.
      if (status !== 409 || !fault.includes('is locked') || attempt === LOCK_RETRIES) {
        throw new Problem(
          status === 503 ? 'unavailable' : status === 404 ? 'not-found' : 'upstream',
          status === 401 && fault.includes('data folder') ? `${fault} ${WAYS_TO_LOG_IN}` : fault,
        );
      }
      await sleep(500);
    }
  }

  /** With `fields`, only those of each. */
  async nodes<Field extends keyof ApiNode = keyof ApiNode>(
    fields?: readonly (Field | 'uuid')[],
  ): Promise<Pick<ApiNode, Field | 'uuid'>[]> {
    const all: Pick<ApiNode, Field | 'uuid'>[] = [];
    const path = fields ? `/v1/nodes?fields=${fields}&` : '/v1/nodes/detail?';
    for (let marker = ''; ; marker = `marker=${all.at(-1)?.uuid}`) {
      const page = await this.request<{ nodes: typeof all; next?: string }>('GET', path + marker);
      all.push(...page.nodes);
      if (!page.next) return all;
    }
  }

  node(ident: string): Promise<ApiNode> {
    return this.request('GET', nodePath(ident));
  }

  createNode(fields: JsonObject): Promise<ApiNode> {
    return this.request('POST', '/v1/nodes', fields);
  }

  patchNode(ident: string, operations: readonly PatchOperation[]): Promise<ApiNode> {
    return this.request('PATCH', nodePath(ident), operations);
  }

  deleteNode(ident: string): Promise<void> {
    return this.request('DELETE', nodePath(ident));
  }

  endMaintenance(ident: string): Promise<void> {
    return this.request('DELETE', `${nodePath(ident)}/maintenance`);
  }

  validate(ident: string): Promise<Record<string, { result: boolean; reason?: string }>> {
    return this.request('GET', `${nodePath(ident)}/validate`);
  }

  async imageProblems(ident: string): Promise<string[]> {
    return (await this.request<{ problems: string[] }>('GET', `${nativePath(ident)}/image-check`)).problems;
  }

  provision(ident: string, target: string, configdrive?: string): Promise<void> {
    return this.request('PUT', `${nodePath(ident)}/states/provision`, { target, ...(configdrive && { configdrive }) });
  }

  power(ident: string, target: PowerTarget): Promise<void> {
    return this.request('PUT', `${nodePath(ident)}/states/power`, { target });
  }

  explain(ident: string, of: 'nodes' | 'allocations' = 'nodes'): Promise<Explanation> {
    return this.request('GET', `/api/${of}/${encodeURIComponent(ident)}/explanation`);
  }

  retry(ident: string, fromStart: boolean): Promise<void> {
    return this.request('POST', `${nativePath(ident)}/retry`, { from_start: fromStart });
  }

  async ports(ident: string): Promise<Port[]> {
    return (await this.request<{ ports: Port[] }>('GET', `${nodePath(ident)}/ports/detail`)).ports;
  }

  createPort(nodeUuid: string, address: string): Promise<Port> {
    return this.request('POST', '/v1/ports', { node_uuid: nodeUuid, address });
  }

  reserveAddress(address: string, mac: string): Promise<void> {
    return this.request('PUT', `/api/addresses/${encodeURIComponent(address)}`, { mac });
  }

  async sensors(ident: string): Promise<Sensor[]> {
    return (await this.request<{ sensors: Sensor[] }>('GET', `${nativePath(ident)}/sensors`)).sensors;
  }

  async bmcEvents(ident: string, limit: number): Promise<BmcEvent[]> {
    return (await this.request<{ events: BmcEvent[] }>('GET', `${nativePath(ident)}/bmc/events?limit=${limit}`)).events;
  }

  clearBmcEvents(ident: string): Promise<void> {
    return this.request('DELETE', `${nativePath(ident)}/bmc/events`);
  }

  resetBmc(ident: string): Promise<void> {
    return this.request('POST', `${nativePath(ident)}/bmc/reset`);
  }

  setConsole(ident: string, enabled: boolean): Promise<void> {
    return this.request('PUT', `${nodePath(ident)}/states/console`, { enabled });
  }

  consoleLog(ident: string): Promise<{ console_enabled: boolean; output: string }> {
    return this.request('GET', `${nativePath(ident)}/console/log`);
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

  /** The entries after one, or the last few. */
  async journal(ident: string, range: { after: number } | { limit: number }): Promise<ApiJournalEntry[]> {
    const query = 'after' in range ? `after=${range.after}` : `limit=${range.limit}`;
    return (await this.request<{ entries: ApiJournalEntry[] }>('GET', `${nativePath(ident)}/journal?${query}`)).entries;
  }
}
