import { own } from '../../model/json.ts';
import { probablyMeant } from '../../model/spelling.ts';
import { shown } from './arguments.ts';
import { faultsInBody } from './bodies.ts';
import type { Dialect, Syntax } from './dialect.ts';
import { dialectOf } from './dialect.ts';
import type { Command, Finding } from './parse.ts';
import { parseKickstart } from './parse.ts';
import type { Rule, Use } from './rule.ts';
import { CUMULATIVE, DOUBTS, RULES } from './rules.ts';
import type { Statement } from './statement.ts';
import { lookAlikeIn, readStatement } from './statement.ts';
import type { KickstartVersion } from './versions.ts';
import { NO_CONTINUATION, splitWords } from './words.ts';

/** A file is valid if it has no errors. Warnings are deprecations. Both lists are in the order of their lines. */
export interface Verdict {
  readonly errors: readonly Finding[];
  readonly warnings: readonly Finding[];
}

export interface CheckedKickstart extends Verdict {
  /** The commands and section headers that have no error and that Anaconda does not skip. */
  readonly statements: readonly Statement[];
  /** What Anaconda accepts, but hardly as its author meant it. */
  readonly notes: readonly Finding[];
}

/** Of each kind. Past this many errors the file is no kickstart, and looking for suggestions only takes time. */
export const MAX_FINDINGS = 1000;

/** What the lines so far mean for the next. */
interface History {
  /** The first line of each command. */
  readonly seen: Map<string, number>;
  readonly claims: Map<string, number>;
  readonly values: Map<string, ReadonlyMap<string, string>>;
}

export function unknownCommand({ name, text }: Command, dialect: Dialect): string {
  const absent = dialect.absent.get(name);
  if (absent) return absent;
  if (name.startsWith('-')) return `This line starts with an option, not a command. ${NO_CONTINUATION}`;
  if (/^\{[{%]/.test(name)) return 'This is a template, not yet a kickstart. Render it first.';
  const meant = probablyMeant(name, [...dialect.syntaxes.keys()]);
  const advice = meant
    ? `Did you mean ${meant}?`
    : 'Start a comment with #, and put scripts and packages in a section, such as %post or %packages.';
  // A long or odd word may be a password's hash that an editor wrapped.
  const fault = /^[\w/;-]{1,24}$/.test(name) ? `There is no command ${shown(name)}.` : 'This line is not a command.';
  return `${fault} ${lookAlikeIn(text) ?? advice}`;
}

function clashes({ name, notAfter }: Syntax, { seen }: History): string[] {
  const rival = notAfter.find((other) => seen.has(other));
  return rival ? [`${name} cannot be combined with ${rival}, which is on line ${seen.get(rival)}. Keep one.`] : [];
}

function withEarlierValues({ name, options }: Statement, syntax: Syntax, history: History): Statement['options'] {
  if (!CUMULATIVE.includes(name)) return options;
  const kept = [...(history.values.get(name) ?? [])].filter(([key]) => syntax.options.get(key)?.takes !== 'nothing');
  return new Map([...kept, ...options]);
}

const broken = (rules: Readonly<Record<string, readonly Rule[]>>, use: Use): string[] =>
  (own(rules, use.syntax.name) ?? []).flatMap((rule) => rule(use) || []);

/** A password with a `#` in it is cut short without a word from Anaconda. */
function cutShort({ text, words }: Command): string[] {
  if (!/\S#/.test(text)) return [];
  const whole = splitWords(text, { comments: false }).words[words.length];
  const isCut = words.length > 0 && whole?.startsWith(`${words.at(-1)}#`);
  return isCut ? ['A "#" starts a comment even inside a word, so the rest of this line is lost. Quote the word.'] : [];
}

const inOrder = (findings: Finding[]): Finding[] => findings.sort((a, b) => a.line - b.line).slice(0, MAX_FINDINGS);

/** Reads a kickstart as that version of Anaconda would, except that it goes on after an error. */
export function checkKickstart(text: string, version: KickstartVersion): CheckedKickstart {
  const kickstart = parseKickstart(text);
  const dialect = dialectOf(version);
  const history: History = { seen: new Map(), claims: new Map(), values: new Map() };
  const statements: Statement[] = [];
  const [errors, warnings, notes]: [Finding[], Finding[], Finding[]] = [[], [], []];

  for (const command of [...kickstart.commands, ...kickstart.sections].sort((a, b) => a.line - b.line)) {
    if (errors.length >= MAX_FINDINGS) break;
    const { line } = command;
    const report = (list: Finding[], messages: readonly string[]): void => {
      for (const message of new Set(messages)) list.push({ line, message });
    };
    const syntax = dialect.syntaxes.get(command.name);
    if (!syntax) {
      report(errors, [unknownCommand(command, dialect)]);
      continue;
    }

    const { statement, ...found } = readStatement(command, syntax);
    for (const message of found.warnings) warnings.push({ line, message });
    if (syntax.ignored) continue;
    const claim = (key: string): number | undefined => {
      const earlier = history.claims.get(key);
      history.claims.set(key, earlier ?? line);
      return earlier;
    };
    const options = withEarlierValues(statement, syntax, history);
    const use: Use = { version, command, syntax, words: statement.words, options, claim };
    const faults = [...(found.errors.length > 0 ? found.errors : broken(RULES, use)), ...clashes(syntax, history)];
    if (!history.seen.has(syntax.name)) history.seen.set(syntax.name, line);
    report(errors, faults);
    report(notes, [...found.notes, ...cutShort(command)]);
    if (faults.length > 0) continue;
    report(notes, broken(DOUBTS, use));
    history.values.set(syntax.name, options);
    statements.push(statement);
  }
  if (text.trim() === '') notes.push({ line: 1, message: 'The file is empty, so Anaconda would ask for everything.' });
  return {
    statements,
    errors: inOrder([...kickstart.errors, ...errors, ...kickstart.sections.flatMap(faultsInBody)]),
    warnings: inOrder(warnings),
    notes: inOrder(notes),
  };
}

export function validateKickstart(text: string, version: KickstartVersion): Verdict {
  const { errors, warnings } = checkKickstart(text, version);
  return { errors, warnings };
}
