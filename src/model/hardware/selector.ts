/** What the hardware commands can choose machines by, beyond what every command can. */
import type { Node } from '../node.ts';
import type { Selector, SelectorKeys } from '../selector.ts';
import { assertFilledIn, NODE_KEYS, selectorOf } from '../selector.ts';
import type { Identity, Params } from './params.ts';

interface Candidate {
  readonly node: Node;
  readonly params: Params;
  readonly identity: Identity | null;
}

export function rackOf({ node, params }: Pick<Candidate, 'node' | 'params'>): string | null {
  const rack = params.get('rack/name') ?? node.extra.rack ?? node.properties.rack;
  return typeof rack === 'string' || typeof rack === 'number' ? String(rack) : null;
}

const KEYS: SelectorKeys<Candidate> = {
  ...NODE_KEYS,
  rack: (candidate) => [rackOf(candidate)],
  profile: ({ params }) => params.attached.map(({ profile }) => profile.name),
  vendor: ({ identity }) => [identity?.vendor],
  model: ({ identity }) => [identity?.model],
};

export function parseSelector(terms: readonly string[]): Selector<Candidate> {
  assertFilledIn(terms);
  return selectorOf(terms, KEYS);
}
