import type { IncomingHttpHeaders } from 'node:http';
import * as z from 'zod';
import type { Access, Rules } from '../auth/access.ts';
import { authorize } from '../auth/access.ts';
import { isObject, own } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { Problem } from '../model/problem.ts';
import type { Services } from '../provisioning/services.ts';
import type { Unit } from '../store/engine.ts';

export const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;
export type Method = (typeof METHODS)[number];

/** How an answer must look to this caller. */
export interface View {
  /** The minor number of the microversion: 82 for 1.82. */
  readonly version: number;
  /** What links start with, without a final slash. */
  readonly base: string;
  readonly access: Access;
  readonly services: Services;
}

/** What a write was done to. */
export interface Subject {
  /** Such as `node`. */
  readonly kind: string;
  readonly id: string;
  /** The node that it is or belongs to. */
  readonly node?: string | null | undefined;
}

export interface Request<Query = unknown, Body = unknown> extends View {
  readonly query: Query;
  readonly body: Body;
  /** The query as it was sent, for links that must repeat it. */
  readonly search: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  /** A `:name` of the route's path. */
  param(name: string): string;
  /** The way for a route to write: the audit trail gets its entry in the same transaction. */
  write<T>(unit: Unit<T>, subjectOf?: (result: T) => Subject): Promise<T>;
}

/** What an answer that lasts has to heed. */
export interface Live {
  /** The client has gone, or the server is stopping. */
  readonly signal: AbortSignal;
  /** Checks the caller's credentials again, since they may have been revoked. */
  admitAgain(): Promise<Access>;
}

export interface Reply {
  /** Where it is not the route's usual one. */
  readonly status?: number;
  readonly body?: unknown;
  /** The media type of a body that is text, or of a stream. */
  readonly type?: string;
  /** In place of a body: pieces of text, each asked for when the client has taken the last. */
  stream?(live: Live): AsyncIterable<string>;
  /** A path, for the `Location` header. */
  readonly location?: string;
}

/** All that can be said of a route without calling it. */
export interface Description<Query = unknown, Body = unknown> {
  readonly method: Method;
  readonly path: string;
  readonly summary: string;
  /** The first microversion that has it. */
  readonly since?: number | undefined;
  /** What earlier microversions answer, if not 404. */
  readonly before?: 'wrong-version' | 'wrong-method' | undefined;
  /** The microversion of a request that names none, if that is not to be the first. */
  readonly assumes?: number;
  /** It talks to the BMC of the path's node while the caller waits, so in a cluster that node's conductor answers it. */
  readonly callsBmc?: boolean;
  /**
   * Its body is a machine's report on itself, which nobody is there to mend. So it has a higher limit, and what cannot
   * be stored, such as the NULs that pad a serial number, is dropped and not refused.
   */
  readonly takesReport?: boolean;
  /** How many bytes its body may have beyond the usual limit. */
  readonly extraBytes?: number;
  /** Of success. 200 unless stated. */
  readonly status?: number | undefined;
  readonly query?: z.ZodType<Query> | undefined;
  readonly body?: z.ZodType<Body> | undefined;
  /** The shape of the answer. Only the OpenAPI document asks for it. */
  readonly answer?: (() => z.ZodType) | undefined;
  /** The media types that it answers in, other than JSON. */
  readonly media?: readonly string[] | undefined;
}

/** Machines and probes call these, and they have no credentials. */
export const PUBLIC = 'public';

/** Made by the functions here and in `ironic/`, each of which checks the rule before it calls the route's own code. */
export interface Route extends Description {
  readonly rule: Rules;
  handle(request: Request): Promise<Reply>;
}

interface Handled<Query, Body> extends Description<Query, Body> {
  handle(request: Request<Query, Body>): Promise<Reply>;
}

/** A route whose rule looks at the caller alone. */
export const route = <Query, Body>(declared: Handled<Query, Body> & { readonly rule: Rules }): Route => ({
  ...declared,
  async handle(request: Request<Query, Body>): Promise<Reply> {
    authorize(request.access, declared.rule);
    return declared.handle(request);
  },
});

export const publicRoute = <Query, Body>(declared: Handled<Query, Body>): Route => ({ ...declared, rule: PUBLIC });

/** Marks a parameter with the first microversion that has it. */
export const since = <Schema extends z.ZodType>(version: number, schema: Schema): Schema =>
  schema.meta({ since: version });

export function requireVersion({ version }: Pick<View, 'version'>, first: number | undefined, feature: string): void {
  if (first === undefined || version >= first) return;
  throw new Problem(
    'wrong-version',
    `Request not acceptable: ${feature} needs API version 1.${first} or later, and this request uses 1.${version}.`,
  );
}

/** Parses a query or a body, after refusing the parameters that its microversion does not have. */
export function readInput<T>(schema: z.ZodType<T>, input: unknown, subject: string, view: View): T {
  const parsed = parse(schema, input, subject);
  if (schema instanceof z.ZodObject && isObject(input)) {
    for (const [key, value] of Object.entries(input)) {
      const first = own<z.ZodType>(schema.shape, key)?.meta()?.since;
      if (value !== null && typeof first === 'number') requireVersion(view, first, `"${key}"`);
    }
  }
  return parsed;
}
