import type { Json } from '../model/json.ts';
import { tryParseJson, UNSTORABLE } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { MiB } from '../model/size.ts';

export const MAX_BODY_BYTES: number = MiB;
export const MAX_DEPTH = 25;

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

/** `undefined` for an empty body. The content type is not looked at: clients are careless with it. */
export function parseBody(text: string): Json | undefined {
  if (text.trim() === '') return undefined;
  const body = tryParseJson(text.replace(/^\uFEFF/, ''));
  // The parser's own message is left out: it quotes the text, which may hold a password.
  if (body === undefined) throw invalid('The request body is not valid JSON.');
  assertPlain(body);
  return body;
}
