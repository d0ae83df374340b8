import { offer, probablyMeant } from '../../model/spelling.ts';
import type { Arguments } from './arguments.ts';
import { nameIn, readArguments, shown } from './arguments.ts';
import type { Syntax } from './dialect.ts';
import type { Command } from './parse.ts';
import { NO_CONTINUATION } from './words.ts';

/** A command or a section's header, with aliases and prefixes resolved. */
export interface Statement {
  /** Its own name: `part` for `partition`. */
  readonly name: string;
  readonly line: number;
  /** What is neither an option nor its value. */
  readonly words: readonly string[];
  /** By each option's own name, with its dashes. A flag's value is empty. */
  readonly options: ReadonlyMap<string, string>;
  /** The options that it has twice, of which `options` holds only the last value. */
  readonly repeated: readonly string[];
}

interface Reading {
  readonly statement: Statement;
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
  /** What Anaconda accepts, but hardly as its author meant it. */
  readonly notes: readonly string[];
}

/** On one line. More would only bury the other lines' errors. */
const MAX_UNKNOWN = 10;

/** Messages reach logs and `last_error`, and a stray word on such a line may be the rest of a password. */
const mayHoldSecret = ({ name, words }: Command): boolean =>
  name.endsWith('pw') || words.some((word) => /^-.*(pass|key|proxy)/.test(nameIn(word)));

/** Word processors and web pages put these in place of plain hyphens, quotes and spaces. */
export function lookAlikeIn(text: string): string | undefined {
  const code = /[\u00a0\u200b\u2010-\u2015\u2018\u2019\u201c\u201d\u2212\ufeff]/.exec(text)?.[0].charCodeAt(0);
  if (code === undefined) return undefined;
  const name = `U+${code.toString(16).toUpperCase().padStart(4, '0')}`;
  return `The line holds a typographic dash, quote or space (${name}). Type it again in plain ASCII.`;
}

function unknownOption(word: string, command: Command, syntax: Syntax): string {
  const name = nameIn(word);
  const known = [...syntax.options.keys()];
  if (mayHoldSecret(command) && !name.startsWith('--') && !probablyMeant(name, known))
    return `A word of ${command.name} starts with "-" but is no option. Join a value to its option with "=", or put "--" before a password.`;
  const advice = known.length > 0 ? offer(name, known) : 'It takes none: remove it.';
  return syntax.absent.get(name) ?? `${command.name} has no option ${shown(name)}. ${advice}`;
}

function surplusWord(word: string, command: Command, syntax: Syntax): string {
  if (word.startsWith('--') && !command.words.includes('--')) return unknownOption(word, command, syntax);
  const { usage } = syntax.words;
  const option = `--${nameIn(word)}`;
  const advice =
    lookAlikeIn(command.text) ??
    (syntax.options.has(option) ? `Did you mean ${option}?` : 'Remove it, or put quotes around a value with spaces.');
  const surplus = mayHoldSecret(command) ? 'there is a word too many' : `${shown(word)} is a word too many`;
  const takes = usage ? `${usage} and options` : syntax.options.size > 0 ? 'only options' : 'nothing';
  return `${command.name} takes ${takes}, so ${surplus}. ${advice}`;
}

/** `raid` and `volgroup` lose members that stand on both sides of an option. */
function lostMembers(name: string, { runs: [first = [], ...later] }: Arguments): string[] {
  if (first.length < 2 || later.length === 0 || !['raid', 'volgroup'].includes(name)) return [];
  return [`An option stands between the members of ${name}, so Anaconda drops some. Write them side by side.`];
}

/** What the first `--drives` was to keep would be cleared. */
export const lostDisks = (name: string, { repeated }: Pick<Statement, 'repeated'>): string[] =>
  (['ignoredisk', 'clearpart'].includes(name) ? repeated : [])
    .filter((option) => ['--drives', '--only-use'].includes(option))
    .map((option) => `${option} comes twice, and only the last counts. Write one, with commas between the disks.`);

/** Checks a line against the table: its options, their values, and how many other words it has. */
export function readStatement(command: Command, syntax: Syntax): Reading {
  const { name, words: expected } = syntax;
  const { line } = command;
  const own = syntax.warning ? [syntax.warning] : [];
  if (syntax.unchecked || syntax.ignored) {
    const statement = { name, line, words: command.words, options: new Map(), repeated: [] };
    return { statement, errors: [], warnings: own, notes: [] };
  }

  const found = readArguments(command.words, syntax);
  const words = found.runs.flat();
  const unknown = found.unknown.slice(0, MAX_UNKNOWN).map((word) => unknownOption(word, command, syntax));
  // Anaconda takes whatever volgroup does not know for the name of a member.
  const isLenient = name === 'volgroup' && words.length > 0;
  const errors = [...(isLenient ? [] : unknown), ...found.errors];

  // An option that was not understood may be the missing one, or own the surplus word.
  if (errors.length === 0) {
    const surplus = name === 'sshpw' ? found.runs[1]?.[0] : words[expected.max];
    if (surplus !== undefined) errors.push(surplusWord(surplus, command, syntax));
    if (words.length < expected.min)
      errors.push(`${command.name} lacks a word. Write "${command.name} ${expected.usage}".`);
    for (const [spelling, option] of syntax.options)
      if (option.required && spelling === option.name && !found.options.has(spelling))
        errors.push(`${command.name} needs ${spelling}. Add ${spelling}=${option.choices?.[0] ?? 'VALUE'}.`);
  }
  return {
    statement: {
      name,
      line,
      words: isLenient ? [...words, ...found.unknown] : words,
      options: found.options,
      repeated: found.repeated,
    },
    errors: errors.length > 0 && /\\$/.test(command.text) ? [NO_CONTINUATION] : errors,
    warnings: [...own, ...found.warnings],
    notes: [...(isLenient ? unknown : []), ...lostMembers(name, found), ...lostDisks(name, found)],
  };
}
