/** Choosing machines: by name, range or pattern, and by `key=value`. */
import { own, printable } from './json.ts';
import type { Node } from './node.ts';
import { invalid } from './problem.ts';
import { expandRanges, MAX_IN_RANGE } from './ranges.ts';
import { offer } from './spelling.ts';

/** For each key, the values that a candidate has. */
export type SelectorKeys<T> = Readonly<Record<string, (candidate: T) => readonly (string | null | undefined)[]>>;

export const SELECTED_FIELDS = [
  'uuid',
  'name',
  'provision_state',
  'power_state',
  'maintenance',
  'driver',
  'owner',
  'resource_class',
  'conductor_group',
  'shard',
  'traits',
] as const;
export type Selectable = Pick<Node, (typeof SELECTED_FIELDS)[number]>;

export const NODE_KEYS: SelectorKeys<{ readonly node: Selectable }> = {
  state: ({ node }) => [node.provision_state],
  power: ({ node }) => [node.power_state?.replace('power ', '') ?? 'unknown'],
  maintenance: ({ node }) => [String(node.maintenance)],
  driver: ({ node }) => [node.driver],
  owner: ({ node }) => [node.owner],
  resource_class: ({ node }) => [node.resource_class],
  conductor_group: ({ node }) => [node.conductor_group],
  shard: ({ node }) => [node.shard],
  trait: ({ node }) => node.traits,
};

/** `*` stands for anything. It takes no regular expression, so no pattern can make it slow. */
function fits(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return text === pattern;
  let at = text.startsWith(first) ? first.length : -1;
  for (const part of rest) {
    const found = at < 0 ? -1 : text.indexOf(part, at);
    at = found < 0 ? -1 : found + part.length;
  }
  return at >= 0 && text.length - last.length >= at && text.endsWith(last);
}

export interface Selector<T> {
  /** Names, UUIDs and patterns, of which one must fit. With none, every node does. */
  readonly names: readonly string[];
  /** Whether every `key=value` holds. */
  holds(candidate: T): boolean;
}

export const isPattern = (name: string): boolean => name === 'all' || name.includes('*');

export const isNamed = (pattern: string, { name, uuid }: Pick<Node, 'name' | 'uuid'>): boolean =>
  pattern === 'all' || pattern.toLowerCase() === uuid || fits(pattern, name ?? '');

/** An empty term or value is most often a shell variable that was not set, and must not stand for other machines. */
export function assertFilledIn(terms: readonly string[]): void {
  if (terms.length === 0 || terms.some((term) => /^\s*$|[=,]\s*(,|$)/.test(term)))
    throw invalid('The selector has an empty name or value. For every node, say all.');
}

function namesIn(terms: readonly string[]): string[] {
  let count = 0;
  return terms.flatMap((term) => {
    const names = expandRanges(term);
    count += names.length;
    if (count > MAX_IN_RANGE) throw invalid(`The selector stands for more than ${MAX_IN_RANGE} names.`);
    return names;
  });
}

export function selectorOf<T>(terms: readonly string[], keys: SelectorKeys<T>): Selector<T> {
  const tests = terms
    .filter((term) => term.includes('='))
    .map((term) => {
      const [key, values] = [term.slice(0, term.indexOf('=')), term.slice(term.indexOf('=') + 1)];
      const read = own(keys, key);
      if (!read) throw invalid(`A selector has no key "${printable(key, 80)}". ${offer(key, Object.keys(keys))}`);
      const patterns = values.toLowerCase().split(',');
      return (candidate: T): boolean =>
        read(candidate).some((have) => have && patterns.some((pattern) => fits(pattern, have.toLowerCase())));
    });
  return {
    names: namesIn(terms.filter((term) => !term.includes('='))),
    holds: (candidate) => tests.every((test) => test(candidate)),
  };
}

/** Those that the terms choose, in the nodes' order. A name that fits no node is refused: it is probably a slip. */
export function select<T extends Selectable>(terms: readonly string[], nodes: readonly T[]): T[] {
  if (terms.length > 0) assertFilledIn(terms);
  const { names, holds } = selectorOf(terms, NODE_KEYS);
  const byIdent = new Map(nodes.flatMap((node) => [[node.uuid, node] as const, [node.name, node] as const]));
  if (names.includes('all') && byIdent.has('all'))
    throw invalid(`A node is named "all". Give its UUID to choose it, or '*' for every node.`);
  const found = names.map((name) =>
    isPattern(name)
      ? nodes.filter((node) => isNamed(name, node))
      : [byIdent.get(name) ?? byIdent.get(name.toLowerCase()) ?? []].flat(),
  );
  const unknown = names.filter((name, at) => !isPattern(name) && found[at]?.length === 0);
  if (unknown.length > 0) throw invalid(`There is no node ${printable(unknown.join(', '), 300)}.`);
  const named = new Set(found.flat());
  return nodes.filter((node) => (names.length === 0 || named.has(node)) && holds({ node }));
}
