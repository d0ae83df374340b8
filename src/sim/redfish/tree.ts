/** The resources of a simulated BMC, by path. */

import type { IncomingHttpHeaders } from 'node:http';
import type * as z from 'zod';
import type { Json, JsonObject } from '../../model/json.ts';
import { withoutFinalSlashes } from '../../model/url.ts';

export const ROOT = '/redfish/v1';

export interface Request {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  /** Empty unless the body is a JSON object. */
  readonly body: JsonObject;
  readonly bytes: Buffer;
}

export interface Reply {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: Json;
}

/** Returning nothing answers 204. */
export type Handler =
  ((request: Request) => Reply | undefined | Promise<Reply | undefined>) | ((request: Request) => void);

interface Resource {
  /** Such as `ComputerSystem.v1_13_0`. An action's target has none. */
  readonly type?: string;
  readonly get?: () => JsonObject;
  /** For a GET that is not answered 200. */
  readonly status?: () => number;
  readonly patch?: Handler;
  readonly put?: Handler;
  readonly post?: Handler;
  readonly delete?: Handler;
}

/** Thrown to answer with a Redfish error. An `id` with no dot is one of the Base registry's. */
export class Refusal extends Error {
  readonly reply: Reply;

  constructor(status: number, id: string, message: string, ...args: string[]) {
    super(message);
    const info = {
      MessageId: id.includes('.') ? id : `Base.1.12.${id}`,
      Message: message,
      MessageArgs: args,
      RelatedProperties: args.slice(-1).map((name) => `#/${name}`),
      Severity: 'Critical',
    };
    const general = { code: 'Base.1.12.GeneralError', message: 'See ExtendedInfo for more information.' };
    this.reply = { status, body: { error: { ...general, '@Message.ExtendedInfo': [info] } } };
  }
}

/** Reads a request's body, and refuses it as a BMC would. */
export function accept<T>(schema: z.ZodType<T>, body: unknown): T {
  const { data, error } = schema.safeParse(body, { reportInput: true });
  const [issue] = error?.issues ?? [];
  if (!issue) return data as T;
  if (issue.code === 'unrecognized_keys')
    throw new Refusal(400, 'PropertyUnknown', `The property ${issue.keys[0]} is not known here.`, ...issue.keys);
  const name = issue.path.join('/');
  if (issue.input === undefined) throw new Refusal(400, 'PropertyMissing', `The property ${name} is required.`, name);
  const value = JSON.stringify(issue.input);
  throw new Refusal(400, 'PropertyValueNotInList', `The value ${value} is not allowed for ${name}.`, value, name);
}

export const link = (path: string): JsonObject => ({ '@odata.id': path });
export const HEALTHY = { State: 'Enabled', Health: 'OK' } as const;

/** HPE links to one resource in both cases, and with or without a last slash. */
const keyOf = (path: string): string => withoutFinalSlashes(path).toLowerCase();

export class Tree {
  readonly #resources = new Map<string, { readonly path: string; readonly resource: Resource }>();

  /** Returns a link to it. */
  add(path: string, resource: Resource): JsonObject {
    this.#resources.set(keyOf(path), { path, resource });
    return link(path);
  }

  /** A resource that never changes. */
  fixed(path: string, type: string, body: JsonObject): JsonObject {
    return this.add(path, { type, get: () => body });
  }

  /** Its members are whatever lies directly below it at the time. */
  collection(path: string, of: string, { post, more }: { post?: Handler; more?: JsonObject } = {}): JsonObject {
    return this.add(path, {
      type: `${of}Collection`,
      get: () => ({ Members: this.below(path).map(link), ...more }),
      post,
    });
  }

  /** Returns its entry for the owner's `Actions`. */
  action(owner: string, name: string, post: Handler, more: JsonObject = {}): JsonObject {
    const target = `${owner}/Actions/${name}`;
    this.add(target, { post });
    return { [`#${name}`]: { target, ...more } };
  }

  below(parent: string): string[] {
    const prefix = `${keyOf(parent)}/`;
    return [...this.#resources]
      .filter(([key]) => key.startsWith(prefix) && !key.includes('/', prefix.length))
      .map(([, { path }]) => path);
  }

  remove(path: string): void {
    this.#resources.delete(keyOf(path));
  }

  empty(collection: string): void {
    for (const path of this.below(collection)) this.remove(path);
  }

  find(path: string): Resource | undefined {
    return this.#resources.get(keyOf(path))?.resource;
  }

  /** What a GET would give with no fault switched on. */
  render(asked: string): JsonObject | undefined {
    const { path = '', resource } = this.#resources.get(keyOf(asked)) ?? {};
    if (!resource?.get) return undefined;
    const { type = '' } = resource;
    const [schema = ''] = type.split('.');
    const identity: JsonObject = type.endsWith('Collection') ? {} : { Id: path.split('/').findLast(Boolean) ?? '' };
    return { ...link(path), '@odata.type': `#${type}.${schema}`, ...identity, Name: schema, ...resource.get() };
  }
}
