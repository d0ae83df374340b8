import * as z from 'zod';
import type { Json, JsonObject } from './json.ts';
import { isObject, printable } from './json.ts';
import { invalid } from './problem.ts';
import { withoutFinalSlashes } from './url.ts';

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'unrecognized_keys') return `has no place for ${issue.keys.map((key) => `"${key}"`).join(', ')}`;
  if (issue.input === undefined) return 'is required';
  if (issue.code === 'invalid_type') return `must be of type ${issue.expected}`;
  if (issue.code === 'invalid_value') return `must be one of: ${issue.values.join(', ')}`;
  if (issue.code === 'too_big') return `must be at most ${issue.maximum}${unitOf(issue.origin)}`;
  if (issue.code === 'too_small') return `must be at least ${issue.minimum}${unitOf(issue.origin)}`;
  return undefined;
}

const unitOf = (origin: string): string => ({ string: ' characters long', array: ' items long' })[origin] ?? '';

/** Zod copies this for each parse, and adds `async` if it is missing. In Node 20 that costs more than most parses. */
const IN_OUR_WORDS = { error: wording, async: false };

interface Issue {
  readonly path: readonly string[];
  /** Where to point: the path, and then the key if that is what is wrong. */
  readonly at: readonly PropertyKey[];
  readonly message: string;
}

/** For a caller that knows where each part of the input stands. */
export function check<T>(schema: z.ZodType<T>, input: unknown): { data: T | undefined; issues: Issue[] } {
  const { data, error } = schema.safeParse(input, IN_OUR_WORDS);
  const issues = (error?.issues ?? []).map((issue) => ({
    path: issue.path.map(String),
    at: [...issue.path, ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])],
    message: issue.message,
  }));
  return { data, issues };
}

/** Parses input at a boundary, or throws one Problem that names everything wrong with it. */
export function parse<T>(schema: z.ZodType<T>, input: unknown, subject: string): T {
  const { data, issues } = check(schema, input);
  if (issues.length === 0) return data as T;
  const sentences = issues
    .slice(0, 10)
    .map(({ path, message }) => `${[subject, ...path].filter(Boolean).join('.')} ${message}.`);
  throw invalid(printable(sentences.join(' ')));
}

/** A schema for text that `read` turns into a value, or refuses by returning `undefined`. */
export function textAs<T>(read: (text: string) => T | undefined, expected: string): z.ZodType<T, string> {
  return z.string().transform((text, context) => {
    const value = read(text);
    if (value !== undefined) return value;
    context.addIssue(`must be ${expected}, not "${printable(text, 80)}"`);
    return z.NEVER;
  });
}

export function parseBoolean(text: string): boolean | undefined {
  if (/^(true|t|yes|y|on|1)$/i.test(text.trim())) return true;
  return /^(false|f|no|n|off|0)$/i.test(text.trim()) ? false : undefined;
}

/** A boolean, or any of the words that OpenStack takes for one. */
export const flag: z.ZodType<boolean> = z.preprocess(
  (value) => (typeof value === 'string' ? (parseBoolean(value) ?? value) : value),
  z.boolean(),
);

/** A whole number, which OpenStack's clients often send as text. */
export function integer(min: number, max: number = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\s*-?\d+\s*$/.test(value) ? Number(value) : value),
    z.int().min(min).max(max),
  );
}

/** YAML, and Ironic's client, make a number of a password or a serial that has only digits. */
export const numberAsText = <T>(schema: z.ZodType<T>): z.ZodType<T> =>
  z.preprocess((value) => (typeof value === 'number' ? String(value) : value), schema);

export const portNumber: z.ZodType<number> = integer(1, 65535);

export const parseList = (text: string): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

export const commaList: z.ZodType<string[], string> = z.string().transform(parseList);

// Both are for values that came out of JSON.parse, so what is inside them needs no second look.
export const jsonObject: z.ZodType<JsonObject> = z.custom<JsonObject>(isObject, 'must be an object');
export const jsonValue: z.ZodType<Json> = z.custom<Json>((value) => value !== undefined, 'is required');

/** An http or https URL, normalised so that it holds no white space. The message never repeats it: it may be secret. */
export const httpUrl: z.ZodType<string, string> = z
  .string()
  .refine((text) => /^https?:\/\/[^\s\p{Cc}]+$/iu.test(text) && URL.canParse(text), 'must be an http or https URL')
  .transform((text) => new URL(text).href);

/** One that paths are added to. */
export const baseUrl: z.ZodType<string, string> = httpUrl.transform(withoutFinalSlashes);
