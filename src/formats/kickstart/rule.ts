import { parseList } from '../../model/parse.ts';
import { parseInteger } from './arguments.ts';
import type { Syntax } from './dialect.ts';
import type { Command } from './parse.ts';
import type { KickstartVersion } from './versions.ts';
import { hasReached } from './versions.ts';

/** One line that fits the table, as a rule sees it. */
export interface Use {
  readonly version: KickstartVersion;
  readonly command: Command;
  readonly syntax: Syntax;
  readonly words: readonly string[];
  readonly options: ReadonlyMap<string, string>;
  /** Records that this line defines `key`, and gives the line that did so before, if any. */
  readonly claim: (key: string) => number | undefined;
}

/** Gives the fault and its remedy, or nothing. */
export type Rule = (use: Use) => string | false | undefined;

export const textOf = (use: Use, option: string): string => use.options.get(option) ?? '';

const numberOf = (use: Use, option: string): number | undefined => parseInteger(textOf(use, option));

/** Anaconda's rules take an empty text, an empty list and a zero for an option that was not given. */
export function has(use: Use, option: string): boolean {
  const value = use.options.get(option);
  const takes = use.syntax.options.get(option)?.takes;
  if (value === undefined) return false;
  if (takes === 'integer') return parseInteger(value) !== 0;
  if (takes === 'list') return parseList(value).length > 0;
  return takes !== 'text' || value !== '';
}

const given = (use: Use, options: readonly string[]): string[] => options.filter((option) => has(use, option));

export const hasAny = (use: Use, ...options: string[]): boolean => given(use, options).length > 0;

const listed = (items: readonly string[], last: string): string =>
  items.length > 1 ? `${items.slice(0, -1).join(', ')} ${last} ${items.at(-1)}` : items.join('');

const alternatives = (use: Use, options: readonly string[]): string =>
  listed(
    options.filter((option) => use.syntax.options.has(option)),
    'or',
  );

export const when =
  (condition: (use: Use) => unknown, message: string): Rule =>
  (use) =>
    Boolean(condition(use)) && message;

/** For the releases from `first` on, which is written as in `syntax.ts`. */
export const from =
  (first: string, rule: Rule): Rule =>
  (use) =>
    hasReached(use.version, first) && rule(use);

export const onlyIn =
  (version: KickstartVersion, rule: Rule): Rule =>
  (use) =>
    use.version === version && rule(use);

export const atMostOne =
  (...options: string[]): Rule =>
  (use) => {
    const found = given(use, options);
    return found.length > 1 && `${listed(found, 'and')} exclude each other. Keep one.`;
  };

export const atLeastOne =
  (...options: string[]): Rule =>
  (use) => {
    const blank = options.find((option) => use.options.has(option));
    const advice = blank ? `An empty or zero ${blank} does not count: give it a value.` : 'Add one.';
    return !hasAny(use, ...options) && `${use.command.name} needs ${alternatives(use, options)}. ${advice}`;
  };

export const exactlyOne =
  (...options: string[]): Rule =>
  (use) =>
    atLeastOne(...options)(use) || atMostOne(...options)(use);

/** Each of `options` needs one of `needed`. */
export const needs =
  (options: readonly string[], ...needed: string[]): Rule =>
  (use) => {
    const [option] = given(use, options);
    return option && !hasAny(use, ...needed) && `${option} needs ${needed[0]}. Add that, or remove ${option}.`;
  };

/** None of `options` goes with any of `others`. */
export const excludes =
  (options: readonly string[], ...others: string[]): Rule =>
  (use) =>
    atMostOne(...given(use, options).slice(0, 1), ...given(use, others).slice(0, 1))(use);

export const between =
  (option: string, min: number, max: number): Rule =>
  (use) => {
    const value = numberOf(use, option) ?? min;
    const range = Number.isFinite(max) ? `from ${min} to ${max}` : `of ${min} or more`;
    return (value < min || value > max) && `${option} cannot be ${value}. Use a number ${range}.`;
  };

/** No two lines may have the same `key`. One that has none is not counted. */
export const unique =
  (what: string, key: (use: Use) => string | undefined): Rule =>
  (use) => {
    const value = key(use);
    const line = value ? use.claim(`${what} ${value}`) : undefined;
    return line !== undefined && `Line ${line} already has this ${what}. Change or remove one of the two.`;
  };
