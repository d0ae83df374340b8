/** The files that `rackwake networking` takes. Only their syntax is judged here: the server checks what they say. */
import { createReadStream } from 'node:fs';
import { parseDocument } from 'yaml';
import { printable } from '../model/json.ts';
import { codeOf, invalid, messageOf } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { decodeText } from '../platform/files.ts';
import { readBody } from '../protocols/http.ts';

const MAX_FILE = 4 * MiB;

/** `-` is standard input. */
export async function readText(path: string): Promise<string> {
  const bytes = await readBody(path === '-' ? process.stdin : createReadStream(path), MAX_FILE).catch(
    (error: unknown) => {
      const reason = codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error).replace('the body', 'it');
      throw invalid(`Cannot read ${path}: ${reason}.`);
    },
  );
  const text = decodeText(bytes).replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ');
  if (text.trim() === '') throw invalid(`${path} is empty.`);
  return text;
}

export const looksLikeJson = (text: string): boolean => /^\s*\{/.test(text);

/** YAML, and so JSON too. Unlike `JSON.parse`, this names the line of each mistake, and notices a key that comes twice. */
export function parseStructured(text: string, path: string): unknown {
  const document = parseDocument(looksLikeJson(text) ? text.replaceAll('\t', ' ') : text, { merge: true });
  const mistakes = document.errors
    .slice(0, 10)
    .map(
      ({ linePos, message }) => `Line ${linePos?.[0].line}: ${printable(message.replace(/ at line \d.*/s, ''), 200)}.`,
    );
  if (mistakes.length > 0) throw invalid(`${path} is not valid JSON or YAML. ${[...new Set(mistakes)].join(' ')}`);
  try {
    return document.toJS();
  } catch (error) {
    throw invalid(`${path} cannot be read: ${messageOf(error)}.`);
  }
}

const HEADING = /^(servers?|nodes?|hosts?|hostname|name|uuid)$/i;

/** Lines of words, as typed or as a spreadsheet saves them. A heading, and whatever follows `#`, is passed over. */
export function parseRows(text: string, path: string, columns: readonly string[]): string[][] {
  const rows = text
    .split('\n')
    .map((line, index) => ({ number: index + 1, words: line.replace(/#.*|^sep=.$/, '').match(/[^\s,;"'|]+/g) ?? [] }))
    .filter(({ words }) => words.length > 0)
    .filter(({ words: [first = ''] }, index) => index > 0 || !HEADING.test(first));
  const wrong = rows.filter(({ words }) => words.length !== columns.length).map(({ number }) => number);
  if (wrong.length > 0) {
    const lines = `${wrong.slice(0, 20).join(', ')}${wrong.length > 20 ? ' and more' : ''}`;
    throw invalid(`Each line of ${path} must have just: ${columns.join(', ')}. These do not: ${lines}.`);
  }
  return rows.map(({ words }) => [...words]);
}
