/** Choosing machines: by name, and by `key=value`. */
import { own, printable } from '../json.ts';
import type { Node } from '../node.ts';
import { invalid } from '../problem.ts';
import { offer } from '../spelling.ts';
import type { Identity, Params } from './params.ts';

export interface Candidate {
  readonly node: Node;
  readonly params: Params;
  readonly identity: Identity | null;
}

export function rackOf({ node, params }: Pick<Candidate, 'node' | 'params'>): string | null {
  const rack = params.get('rack/name') ?? node.extra.rack ?? node.properties.rack;
  return typeof rack === 'string' || typeof rack === 'number' ? String(rack) : null;
}

const KEYS: Readonly<Record<string, (candidate: Candidate) => readonly (string | null | undefined)[]>> = {
  state: ({ node }) => [node.provision_state],
  driver: ({ node }) => [node.driver],
  owner: ({ node }) => [node.owner],
  resource_class: ({ node }) => [node.resource_class],
  conductor_group: ({ node }) => [node.conductor_group],
  shard: ({ node }) => [node.shard],
  trait: ({ node }) => node.traits,
  rack: (candidate) => [rackOf(candidate)],
  profile: ({ params }) => params.attached.map(({ profile }) => profile.name),
  vendor: ({ identity }) => [identity?.vendor],
  model: ({ identity }) => [identity?.model],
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

export interface Selector {
  /** Names, UUIDs and patterns, of which one must fit. With none, every node does. */
  readonly names: readonly string[];
  /** Whether every `key=value` holds. */
  holds(candidate: Candidate): boolean;
}

export const isNamed = (pattern: string, { name, uuid }: Node): boolean =>
  pattern === 'all' || pattern.toLowerCase() === uuid || fits(pattern, name ?? '');

/** An empty term or value is most often a shell variable that was not set, and must not stand for other machines. */
export function assertFilledIn(terms: readonly string[]): void {
  if (terms.length === 0 || terms.some((term) => /^\s*$|[=,]\s*(,|$)/.test(term)))
    throw invalid('The selector has an empty name or value. For every node, say all.');
}

export function parseSelector(terms: readonly string[]): Selector {
  assertFilledIn(terms);
  const tests = terms
    .filter((term) => term.includes('='))
    .map((term) => {
      const [key, values] = [term.slice(0, term.indexOf('=')), term.slice(term.indexOf('=') + 1)];
      const read = own(KEYS, key);
      if (!read) throw invalid(`A selector has no key "${printable(key, 80)}". ${offer(key, Object.keys(KEYS))}`);
      const patterns = values.toLowerCase().split(',');
      return (candidate: Candidate): boolean =>
        read(candidate).some((have) => patterns.some((pattern) => fits(pattern, have?.toLowerCase() ?? '')));
    });
  return {
    names: terms.filter((term) => !term.includes('=')),
    holds: (candidate) => tests.every((test) => test(candidate)),
  };
}
