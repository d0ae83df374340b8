export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value under a key that a user chose, never one that the object inherits. */
export function own<T>(record: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Every text in a value, at any depth. */
export function stringsIn(value: Json): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** Far more than real documents have, and far less than overflows the stack of whatever walks the value. */
const MAX_NESTING = 500;
/** An empty object is 2 bytes of text, and about 60 of memory. */
const MAX_COLLECTIONS = 2_000_000;
const [QUOTE, BACKSLASH, OPENING, CLOSING] = [0x22, 0x5c, 0x7b, 0x7d];

/** Which limit JSON text is past, if any, as the end of a sentence about it. */
export function excessIn(text: string): string | undefined {
  if (text.length <= 2 * MAX_NESTING) return undefined;
  for (let at = 0, depth = 0, count = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    // A square bracket differs from a curly one in this bit.
    const bracket = code | 0x20;
    if (code === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++;
    } else if (bracket === CLOSING) depth--;
    else if (bracket === OPENING) {
      if (++depth > MAX_NESTING) return 'is nested too deeply';
      if (++count > MAX_COLLECTIONS) return `has more than ${MAX_COLLECTIONS} objects and lists`;
    }
  }
  return undefined;
}

/** `undefined` for text that is not JSON, or that is nested too deeply or has too many parts to hold. */
export function tryParseJson(text: string): Json | undefined {
  if (excessIn(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** NUL, or half of a surrogate pair: PostgreSQL stores neither. */
export const UNSTORABLE = /[\0\p{Surrogate}]/u;

/** Text from a device or a stranger, made safe to store and to print on one line of a terminal. */
export function printable(text: string, limit = 2000): string {
  const clipped = text.length > limit ? `${text.slice(0, limit)}…` : text;
  return clipped.replace(/[\p{Cc}\p{Surrogate}]+/gu, ' ');
}

/**
 * Like spreading each part in turn, for hot paths where later parts add keys.
 * In Node 20 each key that is added to a literal that starts with a spread costs microseconds.
 */
export const merged = <Parts extends object[]>(...parts: Parts): Merged<Parts> => Object.assign({}, ...parts);

type Merged<Parts> = Parts extends [...infer Earlier, infer Last]
  ? Omit<Merged<Earlier>, RequiredKey<Last>> & Last
  : unknown;
type RequiredKey<T> = { [Key in keyof T]-?: object extends Pick<T, Key> ? never : Key }[keyof T];

export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, at) => sameJson(item, b[at]));
  if (!isObject(a) || !isObject(b)) return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => sameJson(a[key], own(b, key)));
}
