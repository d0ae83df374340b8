/**
 * Reads options as Python 3.11's argparse does, since that decides what Anaconda accepts: a unique prefix stands for an
 * option, the last of a repeated option wins, and a value in a word of its own must not look like an option.
 */
import { printable } from '../../model/json.ts';
import type { OptionSyntax, Syntax } from './dialect.ts';

export interface Arguments {
  /** By each option's own name. A flag's value is empty. */
  readonly options: ReadonlyMap<string, string>;
  /** The other words, in the runs that options divide them into. */
  readonly runs: readonly (readonly string[])[];
  /** Words that look like options, but are none of this command's. */
  /** The options that come again with another value, which then replaces the first. */
  readonly repeated: readonly string[];
  readonly unknown: readonly string[];
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
}

type Options = Syntax['options'];

type Token =
  | { readonly kind: 'word' | 'unknown' | 'separator'; readonly text: string }
  | { readonly kind: 'ambiguous'; readonly name: string; readonly matches: readonly string[] }
  | { readonly kind: 'option'; readonly option: OptionSyntax; readonly value: string | undefined };

const NEGATIVE_NUMBER = /^-(\d+|\d*\.\d+)$/;
const BOOLEAN = /^(on|off|yes|no|true|false|1|0)$/i;

/** As Python reads one, so `1_024` is a number and `0x10` is not. */
export const parseInteger = (text: string): number | undefined =>
  /^[+-]?\d+(_\d+)*$/.test(text.trim()) ? Number(text.replaceAll('_', '')) : undefined;

/** A user's text, fit for a message. */
export const shown = (text: string): string => `"${printable(text, 60)}"`;

/** It makes no guess: the nearest spelling to RAID level 2 is level 0, which would lose data. */
export const notAChoice = (what: string, value: string, choices: readonly string[]): string =>
  `${what} cannot be ${shown(value)}. Use one of: ${choices.join(', ')}.`;

export const nameIn = (word: string): string => word.replace(/=.*/s, '');

function classify(text: string, options: Options): Token {
  if (!text.startsWith('-') || text === '-') return { kind: 'word', text };
  if (text.startsWith('--')) {
    const name = nameIn(text);
    const matches = options.has(name) ? [name] : [...options.keys()].filter((known) => known.startsWith(name));
    if (matches.length > 1) return { kind: 'ambiguous', name, matches };
    const option = options.get(matches[0] ?? '');
    if (option) return { kind: 'option', option, value: name === text ? undefined : text.slice(name.length + 1) };
  }
  return { kind: NEGATIVE_NUMBER.test(text) || text.includes(' ') ? 'word' : 'unknown', text };
}

function tokenize(words: readonly string[], options: Options): Token[] {
  const separator = words.includes('--') ? words.indexOf('--') : words.length;
  return words.map((text, at) =>
    at < separator ? classify(text, options) : { kind: at === separator ? 'separator' : 'word', text },
  );
}

const MIB_PER_UNIT: Readonly<Record<string, number>> = { m: 1, g: 1024, t: 1024 ** 2 };

function adviceOnNumber(name: string, value: string): string {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?([mgt])(?:i?b)?$/.exec(value.toLowerCase()) ?? [];
  const mebibytes = Math.round(Number(count) * (MIB_PER_UNIT[unit] ?? 0));
  const isInMiB = /^--((max|cache|metadata)?size|reserved-space)$/.test(name);
  return isInMiB && mebibytes > 0 ? `It counts MiB: write ${name}=${mebibytes}.` : 'Write digits alone.';
}

function faultIn(value: string | undefined, { name, takes, choices, anyCase }: OptionSyntax): string | undefined {
  if (takes === 'nothing') return value === undefined ? undefined : `${name} takes no value. Write ${name} alone.`;
  if (value === undefined)
    return takes === 'maybe-text' ? undefined : `${name} needs a value. Write ${name}=${choices?.[0] ?? 'VALUE'}.`;
  if (takes === 'integer' && parseInteger(value) === undefined)
    return `${name} takes a whole number, not ${shown(value)}. ${adviceOnNumber(name, value)}`;
  if (takes === 'boolean' && !BOOLEAN.test(value)) return `${name} cannot be ${shown(value)}. Use yes or no.`;
  if (choices && !choices.includes(anyCase ? value.toLowerCase() : value)) return notAChoice(name, value, choices);
  return undefined;
}

export function readArguments(words: readonly string[], syntax: Syntax): Arguments {
  const options = new Map<string, string>();
  const runs: string[][] = [];
  const repeated: string[] = [];
  const unknown: string[] = [];
  const errors: string[] = [];
  const warnings: string[] = [];
  const tokens = tokenize(words, syntax.options).reverse();
  let run: string[] | undefined;

  for (let token = tokens.pop(); token; token = tokens.pop()) {
    const next = tokens.at(-1);
    if (token.kind === 'word') {
      if (!run) {
        run = [];
        runs.push(run);
      }
      run.push(token.text);
      continue;
    }
    // "--" means something only beside a word, or where one could still come.
    if (token.kind === 'separator' && (run || next || (runs.length === 0 && syntax.words.max > 0))) continue;
    run = undefined;
    if (token.kind === 'ambiguous') {
      errors.push(`${token.name} could mean ${token.matches.join(' or ')}. Write the one that you mean in full.`);
    } else if (token.kind === 'option') {
      const { option } = token;
      const takesNext = token.value === undefined && option.takes !== 'nothing' && next?.kind === 'word';
      if (takesNext) tokens.pop();
      const value = takesNext ? next.text : token.value;
      const fault = faultIn(value, option);
      if (fault) errors.push(fault);
      if (option.warning) warnings.push(option.warning);
      if (options.has(option.name) && options.get(option.name) !== (value ?? '')) repeated.push(option.name);
      options.set(option.name, value ?? '');
    } else unknown.push(token.text);
  }
  return { options, runs, repeated, unknown, errors, warnings };
}
