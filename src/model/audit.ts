import type { Actor } from './caller.ts';
import type { JsonObject } from './json.ts';
import { isObject, printable } from './json.ts';

/** Who made one write, and to what. */
export interface Write extends Actor {
  readonly request_id: string;
  /** The address that the connection came from. */
  readonly client: string | null;
  readonly method: string;
  /** As it is declared, such as `/v1/nodes/:node`. */
  readonly route: string;
  /** As it was asked for. Not kept for public routes, whose paths may hold a token. */
  readonly path: string | null;
  readonly action: 'created' | 'updated' | 'deleted';
  /** The subject's key. */
  readonly subject: string | null;
  readonly summary: JsonObject;
  /** What the policy knew of the subject, so that it can judge who may hear of this once the subject has gone. */
  readonly target?: Readonly<Record<string, string | boolean | null>> | undefined;
}

export interface AuditEntry {
  readonly id: number;
  /** Milliseconds since the epoch. */
  readonly at: number;
  /** The subject's kind, such as `port`. */
  readonly kind: string | null;
  readonly node_uuid: string | null;
  readonly write: Write;
}

const MAX_NAMES = 50;
const MAX_NAME_LENGTH = 120;

function names(all: readonly string[]): string[] {
  const kept = all.slice(0, MAX_NAMES).map((name) => printable(name, MAX_NAME_LENGTH));
  return all.length > MAX_NAMES ? [...kept, `and ${all.length - MAX_NAMES} more`] : kept;
}

/** What a request's body was about. It holds names and no values, but for the verb of a state change. */
export function summarise(route: string, body: unknown): JsonObject {
  if (Array.isArray(body)) {
    const operations = body
      .filter(isObject)
      .filter(({ op, path }) => /^(add|replace|remove)$/.test(`${op}`) && typeof path === 'string');
    return { patch: names(operations.map(({ op, path }) => `${op} ${path}`)) };
  }
  if (!isObject(body)) return {};
  const { target } = body;
  const fields = names(Object.keys(body));
  // Those routes take only a fixed set of words there, and a refused request is never summarised.
  const isVerb = route.includes('/states/') && (typeof target === 'string' || typeof target === 'boolean');
  return isVerb ? { target, fields } : { fields };
}
