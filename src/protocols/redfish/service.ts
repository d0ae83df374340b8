import type { JsonObject } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import type { Problem } from '../../model/problem.ts';
import { invalid, upstream } from '../../model/problem.ts';
import { withoutFinalSlashes } from '../../model/url.ts';
import { deadlineIn } from '../deadline.ts';
import type { RedfishClient } from './client.ts';
import type { Answer, Request } from './connection.ts';
import { MAX_AT_ONCE } from './connection.ts';
import { Doc, linkKey, sameWord } from './doc.ts';
import { refusedWith } from './errors.ts';
import { ifMatchValues, usableEtag } from './etags.ts';

export interface CallOptions {
  /** For each request. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
}

const MAX_PAGES = 200;

/** Makes the calls a few at a time, and keeps their order. After one has failed, no more are started. */
export async function fewAtOnce<In, Out>(items: readonly In[], call: (item: In) => Promise<Out>): Promise<Out[]> {
  const results: Out[] = [];
  const queue = [...items.entries()];
  const worker = async (): Promise<void> => {
    for (let next = queue.shift(); next; next = queue.shift()) results[next[0]] = await call(next[1]);
  };
  await Promise.all(Array.from({ length: MAX_AT_ONCE }, worker)).finally(() => queue.splice(0));
  return results;
}

/** Redfish's verbs on one BMC, for one caller. */
export class Service {
  readonly client: RedfishClient;
  readonly options: CallOptions;

  constructor(client: RedfishClient, options: CallOptions) {
    this.client = client;
    this.options = options;
  }

  get name(): string {
    return this.client.name;
  }

  lacks(what: string): Problem {
    return invalid(`${this.name} does not offer ${what}.`);
  }

  send(request: Request, timeoutMs: number = this.options.timeoutMs): Promise<Answer> {
    return this.client.call(request, deadlineIn(timeoutMs, this.options.signal));
  }

  root(): Promise<Doc> {
    return this.client.root(deadlineIn(this.options.timeoutMs, this.options.signal));
  }

  async get(link: string): Promise<Doc> {
    const path = link.replace(/#.*/, '');
    const { body, headers } = await this.send({ method: 'GET', path });
    if (!isObject(body)) throw upstream(`${this.name} answered GET ${printable(path, 200)} with no JSON object.`);
    const inBody = body['@odata.etag'];
    return new Doc(body, path, usableEtag(headers.etag) ?? usableEtag(typeof inBody === 'string' ? inBody : undefined));
  }

  /** `undefined` if there is no link, or nothing behind it. */
  async find(link: string | undefined): Promise<Doc | undefined> {
    if (link === undefined) return undefined;
    return this.get(link).catch((error: unknown) => {
      if (refusedWith(error, 404, 405, 410, 501)) return undefined;
      throw error;
    });
  }

  /** `what` finishes the sentence "The BMC does not offer ...". */
  async require(link: string | undefined, what: string): Promise<Doc> {
    const found = await this.find(link);
    if (!found) throw this.lacks(what);
    return found;
  }

  /** Those that exist and are not empty slots. */
  async all(links: readonly string[]): Promise<Doc[]> {
    return (await fewAtOnce(links, (link) => this.find(link))).flatMap((doc) => (doc && !doc.absent ? [doc] : []));
  }

  async *pages(link: string | undefined): AsyncGenerator<Doc> {
    const seen = new Set<string>();
    for (let next = link; next !== undefined && !seen.has(linkKey(next)); ) {
      if (seen.size === MAX_PAGES) throw upstream(`${this.name} has more than ${MAX_PAGES} pages of ${link}.`);
      seen.add(linkKey(next));
      const page: Doc | undefined = await this.find(next);
      if (!page) return;
      yield page;
      // Some firmware links from each empty page to another.
      if (page.list('Members').length === 0) return;
      next = page.link('Members@odata.nextLink') ?? page.link('@odata.nextLink');
    }
  }

  async memberLinks(link: string | undefined): Promise<string[]> {
    const links = new Map<string, string>();
    for await (const page of this.pages(link)) {
      for (const member of page.links('Members')) links.set(linkKey(member), member);
    }
    return [...links.values()];
  }

  async members(link: string | undefined): Promise<Doc[]> {
    return this.all(await this.memberLinks(link));
  }

  /** Changes a resource that has just been read. */
  async change(
    resource: Doc,
    json: JsonObject | undefined,
    method: 'PATCH' | 'PUT' | 'DELETE' = 'PATCH',
  ): Promise<Answer> {
    const { learnt } = this.client;
    let refusal: unknown;
    for (const { form, value } of ifMatchValues(resource.etag, learnt.etags)) {
      try {
        const headers: Record<string, string> = value === null ? {} : { 'If-Match': value };
        const answer = await this.send({ method, path: resource.path, json, headers });
        if (resource.etag || value !== null) learnt.etags = form;
        return answer;
      } catch (error) {
        if (!refusedWith(error, 412, 428)) throw error;
        refusal ??= error;
      }
    }
    throw refusal;
  }

  post(path: string, json: JsonObject): Promise<Answer> {
    return this.send({ method: 'POST', path, json });
  }

  /** An action that is not advertised is tried where the standard puts it. */
  act(resource: Doc, name: string, json: JsonObject = {}): Promise<Answer> {
    return this.post(
      resource.action(name)?.link('target') ?? `${withoutFinalSlashes(resource.path)}/Actions/${name}`,
      json,
    );
  }

  /** The values that a parameter of an action takes. Empty if the BMC does not say. */
  async allowed(resource: Doc, name: string, parameter: string): Promise<string[]> {
    const action = resource.action(name);
    const inline = action?.words(`${parameter}@Redfish.AllowableValues`) ?? [];
    if (inline.length > 0) return inline;
    const info = await this.find(action?.link('@Redfish.ActionInfo'));
    const described = info?.parts('Parameters').find((each) => sameWord(each.text('Name'), parameter));
    return described?.words('AllowableValues') ?? [];
  }
}

/** The first of our choices that is allowed, in the BMC's spelling. A BMC that lists nothing gets the first. */
export function choose(choices: readonly string[], allowed: readonly string[]): string | undefined {
  if (allowed.length === 0) return choices[0];
  return choices.map((choice) => allowed.find((each) => sameWord(each, choice))).find(Boolean);
}
