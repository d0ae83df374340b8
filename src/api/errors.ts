import { STATUS_CODES } from 'node:http';
import type { ProblemKind } from '../model/problem.ts';
import { Problem } from '../model/problem.ts';
import { maskUrls } from '../model/secrets.ts';

const STATUS: Record<ProblemKind, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  'wrong-method': 405,
  'wrong-version': 406,
  conflict: 409,
  'too-large': 413,
  'too-many': 429,
  upstream: 502,
  unavailable: 503,
};

/** A request that never got as far as a route. Ironic words these differently, and clients know both forms. */
export class Unrouted extends Problem {}

export interface Failure {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: object;
}

function describe(error: unknown, requestId: string): { status: number; message: string } {
  if (error instanceof Problem) return { status: STATUS[error.kind], message: error.message };
  // Fastify's own refusals, such as a malformed URL or a body that ends early.
  if (error instanceof Error && 'statusCode' in error && Number(error.statusCode) < 500) {
    return { status: Number(error.statusCode), message: error.message };
  }
  return { status: 500, message: `An internal error occurred. The server's log has it under ${requestId}.` };
}

function headersOf(error: unknown): Failure['headers'] {
  if (!(error instanceof Problem)) return {};
  if (error.kind === 'unauthenticated') return { 'www-authenticate': error.challenge ?? 'Basic realm="Baremetal API"' };
  return error.retryAfterSeconds === undefined ? {} : { 'retry-after': String(error.retryAfterSeconds) };
}

/** Ironic's error: an object whose only value is JSON in a string. */
export function failureOf(error: unknown, requestId: string): Failure {
  const { status, message: said } = describe(error, requestId);
  const message = maskUrls(said);
  const inner =
    error instanceof Unrouted
      ? { code: status, title: STATUS_CODES[status], description: message }
      : { faultcode: status < 500 ? 'Client' : 'Server', faultstring: message, debuginfo: null };
  return { status, headers: headersOf(error), body: { error_message: JSON.stringify(inner) } };
}
