/** What a BIOS says its settings may be, and checking a request against that. Pure. */
import type { BiosSetting } from '../../model/facts.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { own, printable } from '../../model/json.ts';
import { parseBoolean } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { MASK } from '../../model/secrets.ts';
import { offer, probablyMeant } from '../../model/spelling.ts';
import type { Doc } from './doc.ts';
import { sameWord } from './doc.ts';

export type BiosValue = string | number | boolean;

export interface Rule {
  readonly entry: Doc;
  /** The settings whose values decide whether this one can be written. */
  readonly unlockedBy: readonly string[];
}

/** By attribute name. Empty if the BMC has no registry. */
export type Registry = ReadonlyMap<string, Rule>;

export function parseRegistry(doc: Doc | undefined): Registry {
  const locks = new Map<string | undefined, string[]>();
  for (const each of doc?.parts('RegistryEntries', 'Dependencies') ?? []) {
    const dependency = each.part('Dependency');
    if (!/^(ReadOnly|GrayOut|Hidden)$/.test(dependency.text('MapToProperty') ?? '')) continue;
    const name = dependency.text('MapToAttribute');
    const sources = dependency.parts('MapFrom').flatMap((from) => from.text('MapFromAttribute') ?? []);
    locks.set(name, [...(locks.get(name) ?? []), ...sources]);
  }
  const rules = (doc?.parts('RegistryEntries', 'Attributes') ?? []).map((entry): [string, Rule] => {
    const name = entry.text('AttributeName') ?? entry.text('Name') ?? '';
    return [name, { entry, unlockedBy: locks.get(name) ?? [] }];
  });
  return new Map(rules);
}

/** A password, or a hash of one. `PasswordStatus` and its like are choices, and no secret. */
export function isSecret(name: string, rule: Rule | undefined): boolean {
  const type = rule?.entry.text('Type') ?? 'String';
  return type === 'Password' || (type === 'String' && /pass(word|phrase)|secret/i.test(name));
}

/** An enumeration's values, each with its other name. Supermicro's settings hold what the rest only display. */
function choicesOf(entry: Doc, current: Json | undefined): [value: string, other: string][] {
  const raw = (each: Doc, field: string): string => String(each.at(field) ?? each.at('ValueName'));
  const pairs = entry
    .parts('Value')
    .map((each): [string, string] => [raw(each, 'ValueName'), raw(each, 'ValueDisplayName')]);
  const sample = String(current ?? entry.at('DefaultValue'));
  const displayed = !pairs.some(([name]) => name === sample) && pairs.some(([, shown]) => shown === sample);
  return displayed ? pairs.map(([name, shown]) => [shown, name]) : pairs;
}

export function describeSettings(attributes: JsonObject, registry: Registry): BiosSetting[] {
  return Object.entries(attributes).map(([key, raw]) => {
    const rule = registry.get(key);
    const name = printable(key, 255);
    const text = raw === null ? null : printable(typeof raw === 'object' ? JSON.stringify(raw) : String(raw));
    const value = text && isSecret(name, rule) ? MASK : text;
    if (!rule) return { name, value };
    const { entry } = rule;
    const choices = choicesOf(entry, raw).map(([choice]) => printable(choice));
    return {
      name,
      value,
      attribute_type: entry.text('Type') ?? null,
      allowable_values: choices.length > 0 ? choices : null,
      lower_bound: entry.number('LowerBound') ?? null,
      upper_bound: entry.number('UpperBound') ?? null,
      min_length: entry.number('MinLength') ?? null,
      max_length: entry.number('MaxLength') ?? null,
      read_only: entry.flag('ReadOnly') ?? null,
      reset_required: entry.flag('ResetRequired') ?? null,
      unique: entry.flag('IsSystemUniqueProperty') ?? null,
    };
  });
}

type Typed = { readonly value: BiosValue } | { readonly must: string };

const within = (amount: number, low: number | undefined, high: number | undefined): boolean =>
  amount >= (low ?? amount) && amount <= (high ?? amount);

/** A request's value in the type that the BMC wants. Ironic's clients send most things as text. */
function typed(given: BiosValue, current: Json | undefined, entry: Doc | undefined): Typed {
  const text = String(given);
  const type =
    entry?.text('Type') ?? (typeof current === 'number' ? 'Integer' : typeof current === 'boolean' ? 'Boolean' : '');
  if (type === 'Boolean') {
    const value = parseBoolean(text);
    return value === undefined ? { must: 'true or false' } : { value };
  }
  if (type === 'Integer') {
    const [low, high, step] = ['LowerBound', 'UpperBound', 'ScalarIncrement'].map((field) => entry?.number(field));
    const value = /^\s*-?\d+\s*$/.test(text) ? Number(text) : Number.NaN;
    if (Number.isSafeInteger(value) && within(value, low, high) && (value - (low ?? 0)) % (step || 1) === 0)
      return { value };
    const range = low !== undefined && high !== undefined ? ` from ${low} to ${high}` : '';
    return { must: `a whole number${range}${step && step > 1 ? `, in steps of ${step}` : ''}` };
  }
  const choices = entry ? choicesOf(entry, current) : [];
  if (choices.length > 0) {
    const match =
      choices.find(([value]) => value === text) ?? choices.find((names) => names.some((name) => sameWord(name, text)));
    return match ? { value: match[0] } : { must: `one of ${choices.map(([value]) => value).join(', ')}` };
  }
  const [shortest, longest] = [entry?.number('MinLength'), entry?.number('MaxLength') || undefined];
  if (within(text.length, shortest, longest)) return { value: text };
  return { must: longest ? `${shortest ?? 0} to ${longest} characters long` : `at least ${shortest} characters long` };
}

/** Supermicro ends each name in a number that changes with the BIOS's release, so that may be left out. */
export const stemOf = (name: string): string => name.replace(/[_#][0-9A-F]{4}$/, '');

function namesFor(given: string, known: readonly string[]): string[] {
  if (known.includes(given)) return [given];
  return known.filter((name) => sameWord(name, given) || sameWord(stemOf(name), given));
}

export interface CheckedSetting {
  /** Its place in the request. */
  readonly index: number;
  readonly name: string;
  readonly value: BiosValue;
  /** It cannot be read back, and no message may show it. */
  readonly secret: boolean;
  /** It can be written only once the others have taken effect. */
  readonly later: boolean;
}

/** Refuses the whole request, naming all that is wrong with it: a BIOS may ignore a bad setting without a word. */
export function checkSettings(
  request: readonly { readonly name: string; readonly value: BiosValue }[],
  attributes: JsonObject,
  registry: Registry,
): CheckedSetting[] {
  const present = Object.keys(attributes);
  const problems: string[] = [];
  const refuse = (problem: string): [] => {
    problems.push(problem);
    return [];
  };
  const named = request.flatMap(({ name: given, value: raw }, index) => {
    const visible = namesFor(given, present);
    const [name, ...rivals] = visible.length > 0 ? visible : namesFor(given, [...registry.keys()]);
    if (name === undefined) {
      const meant = probablyMeant(given, present) ?? probablyMeant(given, present.map(stemOf));
      return refuse(`The BIOS has no setting ${given}.${meant ? ` Did you mean ${meant}?` : ''}`);
    }
    if (rivals.length > 0) return refuse(`${given} could be several settings. ${offer('', [name, ...rivals])}`);
    const rule = registry.get(name);
    const [current, secret] = [own(attributes, name), isSecret(name, rule)];
    const result =
      !secret && String(current) === String(raw) ? { value: current as BiosValue } : typed(raw, current, rule?.entry);
    if ('must' in result) return refuse(`${name} must be ${result.must}${secret ? '' : `, not "${raw}"`}.`);
    return [{ index, name, value: result.value, secret, differs: secret || result.value !== current }];
  });

  const changing = named.filter(({ differs }) => differs).map(({ name }) => name);
  const checked = named.flatMap(({ differs, ...setting }, at) => {
    const { name } = setting;
    if (named.findIndex((other) => other.name === name) !== at) return refuse(`${name} is set twice.`);
    const rule = registry.get(name);
    const hidden = !Object.hasOwn(attributes, name) && !setting.secret;
    const later = differs && (hidden || Boolean(rule?.entry.flag('ReadOnly') || rule?.entry.flag('Immutable')));
    const keys = rule?.entry.flag('Immutable') ? [] : [...new Set(rule?.unlockedBy)];
    if (!later || changing.some((other) => other !== name && (hidden || keys.includes(other))))
      return [{ ...setting, later }];
    const cause = keys.length > 0 ? `, which depends on ${keys.join(' and ')}` : '';
    return refuse(`${name} is ${hidden ? 'not available on this machine' : 'read-only'}${cause}.`);
  });
  if (problems.length > 0) throw invalid(printable(problems.join(' ')));
  return checked;
}
