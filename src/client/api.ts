/** The API's calls, apart from how they travel. A browser runs this too. */
import type { BmcEvent, Sensor } from '../drivers/interfaces.ts';
import type { Explanation } from '../model/explanation.ts';
import type { JournalEntry } from '../model/journal.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject, tryParseJson } from '../model/json.ts';
import type { PowerTarget, ShownNode } from '../model/node.ts';
import type { Port } from '../model/port.ts';
import type { ProblemKind } from '../model/problem.ts';
import { Problem } from '../model/problem.ts';

export type ApiNode = ShownNode;
export type ApiJournalEntry = Omit<JournalEntry, 'at'> & { readonly at: string };
type PatchOperation = {
  readonly op: 'add' | 'replace' | 'remove';
  readonly path: string;
  readonly value?: Json;
};

export interface Answer {
  readonly status: number;
  readonly body: Json | undefined;
}

const LOCK_RETRIES = 20;
const KINDS: Readonly<Record<number, ProblemKind>> = {
  401: 'unauthenticated',
  403: 'forbidden',
  404: 'not-found',
  503: 'unavailable',
};

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export function faultOf(body: Json | undefined): string | undefined {
  const inner = isObject(body) && typeof body.error_message === 'string' ? tryParseJson(body.error_message) : undefined;
  const text = isObject(inner) ? (inner.faultstring ?? inner.description) : undefined;
  return typeof text === 'string' ? text : undefined;
}

const nodePath = (ident: string): string => `/v1/nodes/${encodeURIComponent(ident)}`;
export const nativePath = (ident: string): string => `/api/nodes/${encodeURIComponent(ident)}`;

/** A refusal is thrown as a Problem in the server's own words. */
export abstract class Api {
  /** Throws a Problem of the kind `unavailable` if there is no answer. */
  protected abstract send(method: string, path: string, json: unknown, timeoutMs: number): Promise<Answer>;

  /** What to tell the operator of a refusal. It has no `fault` unless it came from Rackwake. */
  protected abstract wordsFor(status: number, fault: string | undefined): string;

  async request<T = void>(method: string, path: string, json?: unknown, timeoutMs = 120_000): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      const { status, body } = await this.send(method, path, json, timeoutMs);
      if (status < 300) return body as T;
      const fault = faultOf(body);
      // A node is locked for the length of one step, which is usually a moment.
      if (status !== 409 || !fault?.includes('is locked') || attempt === LOCK_RETRIES)
        throw new Problem(KINDS[status] ?? 'upstream', this.wordsFor(status, fault));
      await pause(500);
    }
  }

  /** With `fields`, only those of each. */
  async nodes<Field extends keyof ApiNode = keyof ApiNode>(
    fields?: readonly (Field | 'uuid')[],
  ): Promise<Pick<ApiNode, Field | 'uuid'>[]> {
    const all: Pick<ApiNode, Field | 'uuid'>[] = [];
    const path = `/v1/nodes${fields ? `?fields=${fields}&` : '/detail?'}include_children=true`;
    for (let marker = ''; ; marker = `&marker=${all.at(-1)?.uuid}`) {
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

  provision(ident: string, target: string, configdrive?: string | JsonObject): Promise<void> {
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

  /** The entries after one, or the last few. */
  async journal(ident: string, range: { after: number } | { limit: number }): Promise<ApiJournalEntry[]> {
    const query = 'after' in range ? `after=${range.after}` : `limit=${range.limit}`;
    return (await this.request<{ entries: ApiJournalEntry[] }>('GET', `${nativePath(ident)}/journal?${query}`)).entries;
  }
}
