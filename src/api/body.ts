import type { Json } from '../model/json.ts';
import { excessIn, isObject, tryParseJson, UNSTORABLE } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { MiB } from '../model/size.ts';

export const MAX_BODY_BYTES: number = MiB;
/** An agent sends an archive of its logs along with its inventory. */
export const MAX_REPORT_BYTES: number = 8 * MiB;
const MAX_DEPTH = 25;

export function assertStorable(text: string): void {
  if (UNSTORABLE.test(text)) throw invalid('The request holds a NUL character or broken Unicode.');
}

/** Refuses what JSON can say but we cannot keep or hand on safely. */
export function assertPlain(value: Json, depth = 0): void {
  if (typeof value === 'string') assertStorable(value);
  if (typeof value === 'number' && !Number.isFinite(value))
    throw invalid('The request holds a number that is too large.');
  if (typeof value !== 'object' || value === null) return;
  if (depth >= MAX_DEPTH) throw invalid(`The request is nested more than ${MAX_DEPTH} levels deep.`);
  for (const [key, item] of Object.entries(value)) {
    if (key === '__proto__') throw invalid('The key "__proto__" is not allowed.');
    assertStorable(key);
    assertPlain(item, depth + 1);
  }
}

const EVERY_UNSTORABLE = new RegExp(UNSTORABLE, 'gu');
const scrubText = (text: string): string => text.replace(EVERY_UNSTORABLE, '');

/** What is nested too deeply is left for `assertPlain` to refuse. */
function scrub(value: Json, depth = 0): Json {
  if (typeof value === 'string') return scrubText(value);
  if (depth >= MAX_DEPTH) return value;
  if (Array.isArray(value)) return value.map((item) => scrub(item, depth + 1));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [scrubText(key), scrub(item, depth + 1)]));
}

/** `undefined` for an empty body. The content type is not looked at: clients are careless with it. */
export function parseBody(text: string, isReport = false): Json | undefined {
  if (text.trim() === '') return undefined;
  const sent = tryParseJson(text.replace(/^\uFEFF/, ''));
  // The parser's own message is left out: it quotes the text, which may hold a password.
  if (sent === undefined) throw invalid(`The request body ${excessIn(text) ?? 'is not valid JSON'}.`);
  const body = isReport ? scrub(sent) : sent;
  assertPlain(body);
  return body;
}
