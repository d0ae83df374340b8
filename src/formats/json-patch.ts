import jsonPatch from 'fast-json-patch';
import * as z from 'zod';
import type { Json, JsonObject } from '../model/json.ts';
import { isObject, own } from '../model/json.ts';
import { jsonValue } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';

/** The part of RFC 6902 that Ironic takes. */
export const patchDocument = z
  .array(
    z
      .strictObject({
        op: z.enum(['add', 'replace', 'remove']),
        path: z.string().regex(/^(\/([^/~]|~[01])+)+$/, 'must be a JSON pointer such as /extra/key'),
        value: jsonValue.optional(),
      })
      .refine(({ op, value }) => op === 'remove' || value !== undefined, 'needs a value'),
  )
  .max(1000);

export type Operation = z.output<typeof patchDocument>[number];

export const keysOf = ({ path }: Operation): string[] => path.split('/').slice(1).map(jsonPatch.unescapePathComponent);

const isIndex = (key: string): boolean => /^(0|[1-9]\d*)$/.test(key);

function child(parent: Json | undefined, key: string): Json | undefined {
  if (Array.isArray(parent)) return isIndex(key) ? parent[Number(key)] : undefined;
  return isObject(parent) ? own(parent, key) : undefined;
}

/** The library's own validation counts inherited properties, such as `toString`, as present. */
function fault(document: JsonObject, operation: Operation): string | undefined {
  const keys = keysOf(operation);
  if (keys.includes('__proto__') || keys.join('/').includes('constructor/prototype')) return 'that key is not allowed';
  const key = keys.pop() ?? '';
  const parent = keys.reduce<Json | undefined>(child, document);
  if (typeof parent !== 'object' || parent === null) return `there is no object or list at /${keys.join('/')}`;
  if (operation.op !== 'add') return child(parent, key) === undefined ? 'there is nothing there' : undefined;
  const fits = !Array.isArray(parent) || key === '-' || (isIndex(key) && Number(key) <= parent.length);
  return fits ? undefined : 'the list has no such position';
}

/** Returns a changed copy. */
export function applyPatch(document: JsonObject, operations: readonly Operation[]): JsonObject {
  const copy = structuredClone(document);
  for (const operation of operations) {
    const reason = fault(copy, operation);
    if (reason) throw invalid(`Couldn't apply patch "${operation.op} ${operation.path}": ${reason}.`);
    jsonPatch.applyOperation(copy, structuredClone(operation) as jsonPatch.Operation);
  }
  return copy;
}
