/** What a file may say in short: ranges, defaults, and secrets that are kept elsewhere. */

import { closeSync, openSync, readSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { codeOf, invalid } from '../../model/problem.ts';
import { expandRanges, hasRange } from '../../model/ranges.ts';
import { isSecretKey } from '../../model/secrets.ts';
import { MERGED_FIELDS } from '../../model/site.ts';
import { KiB } from '../../model/size.ts';
import { decodeText, MAX_TEXT_FILE, tooLargeToRead } from '../../platform/reading.ts';

const mapValues = (object: JsonObject, change: (value: Json, key: string) => Json): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** If its name has a range, one entry for each name. Every other range in it counts along, and a secret has none. */
export function expandEntry(entry: Json): Json[] {
  if (!isObject(entry) || typeof entry.name !== 'string' || !hasRange(entry.name)) return [entry];
  const { length } = expandRanges(entry.name);
  const expanded = new Map<string, string[]>();
  function nth(value: Json, key: string, at: number): Json {
    if (Array.isArray(value)) return value.map((item) => nth(item, key, at));
    if (isObject(value)) return mapValues(value, (inner, name) => nth(inner, name, at));
    if (typeof value !== 'string' || isSecretKey(key) || !hasRange(value)) return value;
    const all = expanded.get(value) ?? expandRanges(value);
    if (all.length !== length)
      throw invalid(`${printable(key, 80)} stands for ${all.length} values, and the name for ${length}.`);
    return expanded.set(value, all).get(value)?.[at] ?? value;
  }
  return Array.from({ length }, (_, at) => nth(entry, '', at));
}

/** It may be a pipe, whose size is not known beforehand. */
function readReferenced(path: string): Buffer {
  const chunks: Buffer[] = [];
  let [file, size] = [-1, 0];
  try {
    file = openSync(path, 'r');
    for (let count = 1; count > 0 && size <= MAX_TEXT_FILE; size += count) {
      const chunk = Buffer.allocUnsafe(4 * KiB);
      count = readSync(file, chunk);
      chunks.push(chunk.subarray(0, count));
    }
  } catch (error) {
    throw invalid(`Cannot read ${printable(path, 200)} (${codeOf(error)}).`);
  } finally {
    if (file >= 0) closeSync(file);
  }
  if (size > MAX_TEXT_FILE) throw tooLargeToRead(printable(path, 200), MAX_TEXT_FILE);
  return Buffer.concat(chunks);
}

/** A reference is `{from_env: NAME}`, or `{from_file: PATH}` beside the file that names it. */
export function resolver(file: string, environment: NodeJS.ProcessEnv): (value: Json) => Json {
  const files = new Map<string, string>();
  function read(name: string): string {
    const path = resolve(dirname(file), name);
    const text = files.get(path) ?? decodeText(readReferenced(path)).replace(/\r?\n$/, '');
    files.set(path, text);
    return text;
  }
  return function resolved(value): Json {
    if (Array.isArray(value)) return value.map(resolved);
    if (!isObject(value)) return value;
    const { from_env, from_file } = Object.keys(value).length === 1 ? value : ({} as JsonObject);
    if (typeof from_file === 'string') return read(from_file);
    if (typeof from_env !== 'string') return mapValues(value, resolved);
    const text = Object.hasOwn(environment, from_env) && environment[from_env];
    if (!text) throw invalid(`The environment variable ${printable(from_env, 80)} is not set.`);
    return text;
  };
}

/** The entry wins. Lists of traits and profiles are joined. */
export function withDefaults(defaults: JsonObject, entry: JsonObject): JsonObject {
  const joined = [...MERGED_FIELDS, 'traits', 'profiles'].flatMap((field): [string, Json][] => {
    const [usual, own] = [defaults[field], entry[field]];
    if (isObject(usual) && isObject(own)) return [[field, { ...usual, ...own }]];
    return Array.isArray(usual) && Array.isArray(own) ? [[field, [...new Set([...own, ...usual])]]] : [];
  });
  return { ...defaults, ...entry, ...Object.fromEntries(joined) };
}
