/** Calls one of Triton's services. They take JSON over plain HTTP on the admin network, with no credentials. */

import * as z from 'zod';
import type { Json } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { Failure } from '../../model/networks/backend.ts';
import { parse } from '../../model/parse.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import type { Settings } from '../../platform/settings.ts';
import type { JsonAnswer } from '../../protocols/http.ts';
import { requestJson, showUrl, Unreachable } from '../../protocols/http.ts';

const PAGE = 1000;
const PAUSES_MS = [0, 50, 500];
/** After this many calls in a row with no answer, the rest fail at once and not one time-out after another. */
const MAX_SILENCES = 100;

export type Query = Readonly<Record<string, string>>;

class Refusal extends Failure {
  readonly status: number;

  constructor(service: string, request: string, { status, body }: JsonAnswer) {
    const { code, message, errors } = isObject(body) ? body : ({} as Record<string, Json>);
    const details = (Array.isArray(errors) ? errors : [])
      .filter(isObject)
      .map((each) => ` ${each.field ?? each.param}: ${each.message ?? each.msg}.`);
    const label = code === 'SubnetFull' ? 'exhausted range' : `${service} ${status < 500 ? 'refused' : 'failed'}`;
    super(
      label,
      printable(
        `${service} answered ${request} with ${status}: ${message ?? 'no reason given'}.${details.join('')}`,
        600,
      ),
    );
    this.status = status;
  }
}

export class Service {
  readonly #name: string;
  readonly #url: string;
  readonly #timeoutMs: number;
  #silences = 0;

  constructor(name: string, url: string | undefined, timeoutMs: number) {
    if (!url) throw invalid(`[networking] backend is triton, so set [triton] ${name.toLowerCase()}_url.`);
    this.#name = name;
    this.#url = url;
    this.#timeoutMs = timeoutMs;
  }

  /** It is sent again if its answer is lost or the service falters, so it must be safe to repeat. */
  async call(method: string, path: string, json?: unknown): Promise<Json | undefined> {
    let failure = new Failure(`${this.#name} unreachable`, `${this.#name} has stopped answering.`);
    for (const pause of PAUSES_MS) {
      if (this.#silences >= MAX_SILENCES) break;
      if (pause > 0) await sleep(pause);
      try {
        const answer = await requestJson(this.#url + path, { method, json, timeoutMs: this.#timeoutMs });
        this.#silences = 0;
        if (answer.status < 300) return answer.body;
        // Without the identifiers in the path, so that like failures read alike.
        failure = new Refusal(this.#name, `${method} /${path.split(/[/?]/)[1]}`, answer);
        if (answer.status < 500 || answer.status === 507) break;
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        this.#silences++;
        failure = new Failure(`${this.#name} unreachable`, `${this.#name} at ${error.message}.`);
      }
    }
    throw failure;
  }

  async get<T>(shape: z.ZodType<T>, path: string, query: Query = {}): Promise<T> {
    const search = `${new URLSearchParams(query)}`;
    const body = await this.call('GET', search ? `${path}?${search}` : path);
    try {
      return parse(shape, body, 'answer');
    } catch (error) {
      const message = `${showUrl(this.#url + path)} does not answer as ${this.#name} does: ${messageOf(error)}`;
      throw new Failure(`${this.#name} failed`, message);
    }
  }

  /** `undefined` where there is no such thing. */
  find<T>(shape: z.ZodType<T>, path: string, query?: Query): Promise<T | undefined> {
    return this.get(shape, path, query).catch(unlessAbsent);
  }

  /** Every page. A record that is made meanwhile shifts the later ones, so one may come twice. */
  async list<T>(item: z.ZodType<T>, keyOf: (item: T) => string, path: string, query: Query = {}): Promise<T[]> {
    const all = new Map<string, T>();
    for (let offset = 0; ; offset += PAGE) {
      const before = all.size;
      const page = await this.get(z.array(item), path, { ...query, limit: `${PAGE}`, offset: `${offset}` });
      for (const each of page) all.set(keyOf(each), each);
      if (page.length < PAGE) return [...all.values()];
      if (all.size === before)
        throw new Failure(`${this.#name} failed`, `${this.#name} gives the same page of ${path} again.`);
    }
  }

  /** A POST whose answer was lost is refused the second time, as a duplicate. `exists` tells that from a true failure. */
  async create(path: string, json: unknown, exists: () => Promise<unknown>): Promise<void> {
    try {
      await this.call('POST', path, json);
    } catch (error) {
      if (!(await exists().catch(() => false))) throw error;
    }
  }
}

export function unlessAbsent(error: unknown): undefined {
  if (!(error instanceof Refusal && error.status === 404)) throw error;
}

export type Triton = Readonly<Record<'cnapi' | 'napi' | 'sapi', Service>>;

export const connect = ({ cnapi_url, napi_url, sapi_url, timeout }: Settings['triton']): Triton => ({
  cnapi: new Service('CNAPI', cnapi_url, 1000 * timeout),
  napi: new Service('NAPI', napi_url, 1000 * timeout),
  sapi: new Service('SAPI', sapi_url, 1000 * timeout),
});
