/** All content together, and the checks that it passes as a whole. */
import * as z from 'zod';
import type { Json, JsonObject } from '../json.ts';
import { isObject, own, printable } from '../json.ts';
import { parse } from '../parse.ts';
import { invalid, messageOf, problemsOf } from '../problem.ts';
import { MASK, maskSecrets, maskUrls } from '../secrets.ts';
import { didYouMean } from '../spelling.ts';
import type { CustomTask, Item, Kind } from './content.ts';
import { keyOf } from './content.ts';
import type { Parameter } from './parameters.ts';
import { ALIASES, PARAMETERS } from './parameters.ts';
import { BUILT_IN_TASKS, HARDWARE_INSTALL, RAID_INSTALL, TOOL_RUNNER } from './stages.ts';

export interface Entry {
  readonly item: Item;
  readonly pack: string | null;
}

const MAX_PROBLEMS = 50;

export function refuseAll(problems: readonly string[]): void {
  if (problems.length === 0) return;
  const rest = problems.length > MAX_PROBLEMS ? [`There are ${problems.length - MAX_PROBLEMS} more.`] : [];
  const lines = [...problems.slice(0, MAX_PROBLEMS).map((line) => printable(maskUrls(line))), ...rest];
  throw invalid(lines.join('\n'));
}

function definitionOf({ schema, description = '', default: fallback, secret }: Item<'param'>): Parameter {
  try {
    return { schema: z.fromJSONSchema(schema), help: description, fallback, secret };
  } catch (error) {
    throw invalid(`Its schema is not a JSON Schema that can be checked: ${messageOf(error)}.`);
  }
}

export class Library {
  readonly entries: readonly Entry[];
  /** Differs after each change. */
  readonly revision: string;
  readonly #items: ReadonlyMap<string, Item>;
  readonly #definitions = new Map<string, Parameter>(Object.entries(PARAMETERS));

  constructor(entries: readonly Entry[], revision = '') {
    this.entries = entries.toSorted((a, b) => keyOf(a.item).localeCompare(keyOf(b.item), 'en'));
    this.revision = revision;
    this.#items = new Map(entries.map(({ item }) => [keyOf(item), item]));
    for (const param of this.all('param')) {
      if (!this.#definitions.has(param.name)) problemsOf(() => this.#definitions.set(param.name, definitionOf(param)));
    }
  }

  find<K extends Kind>(kind: K, name: string): Item<K> | undefined {
    return this.#items.get(keyOf({ kind, name })) as Item<K> | undefined;
  }

  /** By name. */
  all<K extends Kind>(kind: K): Item<K>[] {
    return this.entries.flatMap(({ item }) => (item.kind === kind ? [item as Item<K>] : []));
  }

  get parameterNames(): string[] {
    return [...this.#definitions.keys()];
  }

  definition(name: string): Parameter | undefined {
    return this.#definitions.get(name);
  }

  /** A parameter's own name, from any that it goes by. */
  nameOf(given: string): string {
    const name = own(ALIASES, given) ?? given;
    if (this.#definitions.has(name)) return name;
    throw invalid(`There is no parameter ${printable(given, 200)}.${didYouMean(given, this.parameterNames)}`);
  }

  /** A sentence if there is no such item. */
  missing(kind: Kind, name: string): string[] {
    const given = kind === 'task' ? [...BUILT_IN_TASKS, TOOL_RUNNER, HARDWARE_INSTALL, RAID_INSTALL] : [];
    if (given.includes(name) || this.find(kind, name)) return [];
    const known = [...given, ...this.all(kind).map((item) => item.name)];
    return [`There is no ${kind} ${printable(name, 200)}.${didYouMean(name, known)}`];
  }

  /** Under their own names and in their types, with all that is wrong with them. */
  checkValues(given: JsonObject, holder: 'node' | 'profile'): { values: JsonObject; problems: string[] } {
    const values: JsonObject = {};
    const problems: string[] = [];
    const check = (spelling: string, raw: Json): void => {
      const name = this.nameOf(spelling);
      const { schema, own, namesTasks } = this.#definitions.get(name) as Parameter;
      if (own && holder === 'profile') throw invalid(`${name} is about one machine, so set it on its node.`);
      if (JSON.stringify(raw).includes(MASK)) throw invalid(`${name} has ${MASK} where its secret was.`);
      const value = parse(schema, raw, name) as Json;
      values[name] = value;
      const named = namesTasks ? 'task' : name === 'flash-block-release' ? 'release' : undefined;
      if (named) problems.push(...[value].flat().flatMap((each) => this.missing(named, String(each))));
    };
    for (const [spelling, raw] of Object.entries(given)) problems.push(...problemsOf(() => check(spelling, raw)));
    return { values, problems };
  }

  /** Safe to show. */
  masked(name: string, value: Json): Json {
    // One whose definition has gone may have been a secret.
    return (this.#definitions.get(name) ?? { secret: true }).secret ? MASK : (maskSecrets({ value }).value ?? null);
  }

  shown(item: Item): JsonObject {
    const json = item as JsonObject;
    if (item.kind === 'param') return item.secret && 'default' in item ? { ...json, default: MASK } : json;
    if (item.kind === 'task') return item.url ? { ...json, url: maskUrls(item.url) } : json;
    if (item.kind === 'release') return maskSecrets(json);
    const params = Object.entries(item.params).map(([name, value]) => [name, this.masked(name, value)]);
    return { ...json, params: Object.fromEntries(params) };
  }

  /** Where a client sent back what it was shown, the stored value. */
  unmasked(sent: JsonObject, stored: JsonObject): JsonObject {
    const restored = (value: Json, shown: Json | undefined, real: Json | undefined): Json => {
      if (real !== undefined && JSON.stringify(value) === JSON.stringify(shown)) return real;
      if (!isObject(value) || !isObject(shown) || !isObject(real)) return value;
      return Object.fromEntries(
        Object.entries(value).map(([key, each]) => [key, restored(each, own(shown, key), own(real, key))]),
      );
    };
    const shown = Object.entries(stored).map(([name, value]) => [name, this.masked(name, value)]);
    return restored(sent, Object.fromEntries(shown), stored) as JsonObject;
  }

  /** What an item refers to and is not there, or leads back to it. */
  problemsWith(item: Item): string[] {
    if (item.kind === 'param') {
      if (own(PARAMETERS, item.name) ?? own(ALIASES, item.name)) return ['That parameter is built in.'];
      return problemsOf(() => {
        const { schema, fallback } = definitionOf(item);
        if (fallback !== undefined) parse(schema, fallback, 'default');
      });
    }
    if (item.kind === 'task') return this.#taskProblems(item);
    if (item.kind === 'release') return [];
    return [
      ...this.checkValues(item.params, 'profile').problems,
      ...item.profiles.flatMap((name) => this.missing('profile', name)),
      ...circle(item.name, (name) => this.find('profile', name)?.profiles),
    ];
  }

  #taskProblems({ name, prerequisites, params, outputs }: CustomTask): string[] {
    if (BUILT_IN_TASKS.includes(name) || name === TOOL_RUNNER)
      return ["That task is built in. Give yours another name, and list it in the stage's parameter."];
    return [
      ...prerequisites.flatMap((each) => this.missing('task', each)),
      ...[...params, ...outputs].flatMap((each) => problemsOf(() => this.nameOf(each))),
      ...circle(name, (each) => this.find('task', each)?.prerequisites),
    ];
  }
}

function circle(start: string, next: (name: string) => readonly string[] | undefined): string[] {
  const reached = new Set(next(start));
  for (const name of reached) for (const further of next(name) ?? []) reached.add(further);
  return reached.has(start) ? ['It leads back to itself.'] : [];
}
