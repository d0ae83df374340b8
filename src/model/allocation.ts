import type { Entity } from './entity.ts';
import type { JsonObject } from './json.ts';
import type { Node } from './node.ts';

export const ALLOCATION_STATES = ['allocating', 'active', 'error'] as const;

/** A claim on one node that meets some conditions. */
export interface Allocation extends Entity {
  readonly name: string | null;
  readonly resource_class: string | null;
  readonly traits: readonly string[];
  /** UUIDs. Empty means any node. */
  readonly candidate_nodes: readonly string[];
  readonly owner: string | null;
  readonly extra: JsonObject;
  readonly state: (typeof ALLOCATION_STATES)[number];
  readonly node_uuid: string | null;
  readonly last_error: string | null;
}

export const ALLOCATION_DEFAULTS: Omit<Allocation, keyof Entity> = {
  name: null,
  resource_class: null,
  traits: [],
  candidate_nodes: [],
  owner: null,
  extra: {},
  state: 'allocating',
  node_uuid: null,
  last_error: null,
};

export const missingTraits = ({ traits }: Pick<Allocation, 'traits'>, node: Node): string[] =>
  traits.filter((trait) => !node.traits.includes(trait));

/** `ruledOut` counts the nodes by what was wrong with them. */
export function explainFailure(allocation: Allocation, ruledOut: ReadonlyMap<string, number>): string {
  const { uuid, resource_class, candidate_nodes } = allocation;
  const which = candidate_nodes.length > 0 ? 'none of the requested nodes are available and' : 'no available nodes';
  const counts = [...ruledOut].sort((a, b) => b[1] - a[1]).map(([reason, count]) => `${count} ${reason}`);
  const detail = counts.length > 0 ? `Ruled out: ${counts.join(', ')}.` : 'No node has that resource class.';
  return `Failed to process allocation ${uuid}: ${which} match the resource class ${resource_class} and the other conditions. ${detail}`;
}
