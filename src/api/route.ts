import * as z from 'zod';
import { isObject, own } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import { Problem } from '../model/problem.ts';
import type { Services } from '../provisioning/services.ts';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** How an answer must look to this caller. */
export interface View {
  /** The minor number of the microversion: 82 for 1.82. */
  readonly version: number;
  /** What links start with, without a final slash. */
  readonly base: string;
  readonly services: Services;
}

export interface Request<Query = unknown, Body = unknown> extends View {
  readonly query: Query;
  readonly body: Body;
  /** The query as it was sent, for links that must repeat it. */
  readonly search: URLSearchParams;
  /** A `:name` of the route's path. */
  param(name: string): string;
}

export interface Reply {
  /** 200 unless stated. */
  readonly status?: number;
  readonly body?: unknown;
  /** A path, for the `Location` header. */
  readonly location?: string;
}

export interface Route<Query = unknown, Body = unknown> {
  readonly method: Method;
  readonly path: string;
  readonly summary: string;
  /** The first microversion that has it. */
  readonly since?: number | undefined;
  /** What earlier microversions answer, if not 404. */
  readonly before?: 'wrong-version' | 'wrong-method';
  /** Machines call it, and they have no credentials. */
  readonly public?: boolean;
  readonly query?: z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  handle(request: Request<Query, Body>): Promise<Reply>;
}

/** Gives `handle` the types of the route's query and body. */
export const route = <Query, Body>(declared: Route<Query, Body>): Route => declared;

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
