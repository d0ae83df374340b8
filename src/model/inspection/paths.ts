/** The paths that actions write to, and the writing. Nothing is changed in place. */
import type * as z from 'zod';
import type { Json, JsonObject } from '../json.ts';
import { isObject, own, printable, sameJson, UNSTORABLE } from '../json.ts';
import { textAs } from '../parse.ts';
import { invalid } from '../problem.ts';

export type Path = readonly [string, ...string[]];

/** The new value for the old one. `undefined` stands for none. */
export type Edit = (old: Json | undefined) => Json | undefined;

const MAX_DEPTH = 25;

function parsePath(text: string): Path | undefined {
  const keys = text.includes('/')
    ? text
        .replace(/^\/|\/$/g, '')
        .split('/')
        .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
    : text.split('.');
  const [first, ...rest] = keys;
  return first && keys.length < MAX_DEPTH && keys.every(Boolean) ? [first, ...rest] : undefined;
}

export const pathText: z.ZodType<Path, string> = textAs(parsePath, 'a path such as /extra/rack or extra.rack');

/** A rule may store only what a request could have. */
function assertKeepable(value: Json, depth: number): void {
  if (typeof value === 'string' && UNSTORABLE.test(value)) throw invalid('The value has a NUL or broken Unicode.');
  if (typeof value !== 'object' || value === null) return;
  if (depth >= MAX_DEPTH) throw invalid(`The value would be nested more than ${MAX_DEPTH} levels deep.`);
  for (const [key, item] of Object.entries(value)) {
    if (key === '__proto__') throw invalid('The key "__proto__" is not allowed.');
    for (const part of [key, item]) assertKeepable(part, depth + 1);
  }
}

/** Makes the objects on the way to a new value. Removing what is not there changes nothing. */
export function editAt(object: JsonObject, [key, ...rest]: Path, edit: Edit, depth = 0): JsonObject {
  const old = own(object, key);
  const [next, ...further] = rest;
  let value: Json | undefined;
  if (next === undefined) value = edit(old);
  else if (isObject(old)) value = editAt(old, [next, ...further], edit, depth + 1);
  else if (edit(undefined) === undefined) return object;
  else if (old === undefined || old === null) value = editAt({}, [next, ...further], edit, depth + 1);
  else throw invalid(`"${printable(key, 80)}" is not an object, so nothing can be put under it.`);

  if (value === undefined) return Object.fromEntries(Object.entries(object).filter(([name]) => name !== key));
  assertKeepable({ [key]: next === undefined ? value : null }, depth);
  return { ...object, [key]: value };
}

/** The entries of `after` that differ from those of `before`. */
export const changesBetween = (before: JsonObject, after: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(after).filter(([key, value]) => !sameJson(own(before, key), value)));
