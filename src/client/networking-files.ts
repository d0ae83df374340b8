/** The files that `rackwake networking` takes. Only their syntax is judged here: the server checks what they say. */

import { parse as parseCsv } from 'csv-parse/sync';
import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { decodeText, readNamedFile } from '../platform/reading.ts';
import { yamlDocument, yamlValue } from '../platform/yaml.ts';

const MAX_FILE = 4 * MiB;

/** `-` is standard input. */
export async function readText(path: string): Promise<string> {
  const bytes = await readNamedFile(path, MAX_FILE, path === '-' ? process.stdin : undefined);
  const text = decodeText(bytes).replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ');
  if (text.trim() === '') throw invalid(`${path} is empty.`);
  return text;
}

export const looksLikeJson = (text: string): boolean => /^\s*\{/.test(text);

/** YAML, and so JSON too. Unlike `JSON.parse`, this names the line of each mistake, and notices a key that comes twice. */
export function parseStructured(text: string, path: string): unknown {
  const document = yamlDocument(looksLikeJson(text) ? text.replaceAll('\t', ' ') : text, path);
  const mistakes = document.errors
    .slice(0, 10)
    .map(({ linePos, message }) => `Line ${linePos?.[0].line}: ${printable(message, 200)}.`);
  if (mistakes.length > 0) throw invalid(`${path} is not valid JSON or YAML. ${[...new Set(mistakes)].join(' ')}`);
  return yamlValue(document, path);
}

const HEADINGS: Readonly<Record<string, RegExp>> = {
  server: /^(servers?|nodes?|hosts?|hostname|name|uuid)$/i,
  NIC: /^(nic|mac|mac.address|port|interface|link)$/i,
  tag: /^(nic.)?tags?$/i,
};

type Row = { readonly number: number; readonly cells: readonly string[] };

/** Under a heading that names every column, those may come in any order and among others. */
function underHeading(lines: readonly string[], columns: readonly string[]): Row[] | undefined {
  for (const [index, line] of lines.slice(0, 10).entries()) {
    const delimiter = /[\t;,]/.exec(line)?.[0];
    const names = line.split(delimiter ?? /\s+/).map((name) => name.replaceAll('"', '').trim());
    const places = columns.map((column) => names.findIndex((name) => HEADINGS[column]?.test(name)));
    if (places.includes(-1)) continue;
    const options = { delimiter, trim: true, relax_quotes: true, skip_records_with_error: true };
    return lines.slice(index + 1).flatMap((each, at) => {
      if (/^[\s,;"]*(#|$)/.test(each)) return [];
      const all: string[] = delimiter ? (parseCsv(each, options)[0] ?? []) : each.trim().split(/\s+/);
      return [{ number: index + at + 2, cells: places.flatMap((place) => all[place] || []) }];
    });
  }
  return undefined;
}

/** Lines of words, or a spreadsheet's CSV. What follows `#` is a comment. */
export function parseRows(text: string, path: string, columns: readonly string[]): string[][] {
  const lines = text.split('\n');
  const rows =
    underHeading(lines, columns) ??
    lines
      .map((line, index) => ({ number: index + 1, cells: line.replace(/#.*/, '').match(/[^\s,;"'|]+/g) ?? [] }))
      .filter(({ cells }) => cells.length > 0);
  if (rows.length === 0) throw invalid(`${path} lists no servers.`);
  const wrong = rows.filter(({ cells }) => cells.length !== columns.length).map(({ number }) => number);
  if (wrong.length > 0) {
    const numbers = `${wrong.slice(0, 20).join(', ')}${wrong.length > 20 ? ' and more' : ''}`;
    throw invalid(`Each line of ${path} must have: ${columns.join(', ')}. These do not: ${numbers}.`);
  }
  return rows.map(({ cells }) => [...cells]);
}
