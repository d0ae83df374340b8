/** Passes control of nodes from one system to the other. The one lets go before the other takes hold. */
import { differencesInUse, handoverReason, USE_FIELDS } from '../../model/migration.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import type { Finding, Outcome, Plan } from '../../model/plan.ts';
import { change, outcomeOf } from '../../model/plan.ts';
import { Problem } from '../../model/problem.ts';
import { SELECTED_FIELDS } from '../../model/selector.ts';
import { mapBounded } from '../../platform/parallel.ts';
import { sealPlan } from '../../platform/seal-plan.ts';
import type { Api, ApiNode } from '../api.ts';
import type { Move } from './copy.ts';
import { contested, failuresIn, pausedNodes, resumedNodes, verify } from './copy.ts';
import type { Ironic } from './ironic.ts';
import type { IronicNode, Source } from './reading.ts';
import { AT_ONCE, chooseFamilies, readNodes } from './reading.ts';

type Named = Pick<Node, 'uuid' | 'name'>;
type Families<T> = readonly T[][];

const FAMILIES_PER_REQUEST = 500;
const OURS = [...new Set([...SELECTED_FIELDS, ...USE_FIELDS])];

/** The families of which no member has a finding. */
function without<T extends Named>(families: Families<T>, findings: readonly Finding[]): T[][] {
  const subjects = new Set(findings.map(({ subject }) => subject));
  return families.filter((family) => !family.some((node) => subjects.has(labelOf(node))));
}

const others = <T>(all: Families<T>, some: Families<T>): T[][] => {
  const taken = new Set(some);
  return all.filter((family) => !taken.has(family));
};

async function setPaused(client: Api, families: Families<Named>, paused: boolean): Promise<Finding[]> {
  const failures: Finding[] = [];
  for (let at = 0; at < families.length; at += FAMILIES_PER_REQUEST) {
    const nodes = families.slice(at, at + FAMILIES_PER_REQUEST).flatMap((family) => family.map(({ uuid }) => uuid));
    failures.push(...failuresIn(await client.request('POST', '/api/migration/paused', { nodes, paused })));
  }
  return failures;
}

async function inIronic<T extends Named>(nodes: readonly T[], work: (node: T) => Promise<unknown>): Promise<Finding[]> {
  const failures = await mapBounded(nodes, AT_ONCE, async (node): Promise<Finding[]> => {
    try {
      await work(node);
      return [];
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      return [{ subject: labelOf(node), kind: 'refused by Ironic', message: error.message }];
    }
  });
  return failures.flat();
}

const maintenanceOf = ({ uuid }: Named): string => `/v1/nodes/${uuid}/maintenance`;

const keepOff = (ironic: Ironic, nodes: readonly IronicNode[]): Promise<Finding[]> =>
  inIronic(nodes, async (node) => {
    // Ironic ends the maintenance of a power fault by itself, and forgets the fault only when it ends.
    if (node.fault === 'power failure') await ironic.request('DELETE', maintenanceOf(node));
    await ironic.request('PUT', maintenanceOf(node), { reason: handoverReason(node) });
  });

const letBack = (
  ironic: Ironic,
  nodes: readonly (Named & Pick<Node, 'maintenance' | 'maintenance_reason'>)[],
): Promise<Finding[]> =>
  inIronic(nodes, (node) =>
    node.maintenance
      ? ironic.request('PUT', maintenanceOf(node), { reason: node.maintenance_reason })
      : ironic.request('DELETE', maintenanceOf(node)),
  );

const planOf = (families: Families<Named>, summary: string, warnings: readonly Finding[]): Plan =>
  sealPlan({
    changes: families.flat().map((node) => change({ subject: labelOf(node), action: 'update', kind: 'node', summary })),
    problems: [],
    warnings,
  });

const pausedIn = async (client: Api): Promise<Set<string>> =>
  new Set((await pausedNodes(client)).map(({ uuid }) => uuid));

export async function prepareHandover(client: Api, source: Source, terms: readonly string[]): Promise<Move> {
  const { ironic } = source;
  const taken = await resumedNodes(client);
  const chosen = chooseFamilies(terms, await readNodes(ironic));
  const waiting = chosen.filter((family) => family.some(({ uuid }) => !taken.has(uuid)));
  const stale = await verify(client, source, waiting);
  const ready = without(waiting, stale);
  const warnings = [
    ...stale.map((finding) => ({ ...finding, kind: 'stays with Ironic until it is copied again' })),
    ...contested(chosen.flat(), taken),
  ];

  async function perform(): Promise<Outcome> {
    // The question may have waited long, and maintenance would stall whatever Ironic has begun meanwhile.
    const failures = await verify(client, source, ready);
    const current = without(ready, failures);
    const unmarked = (families: Families<IronicNode>): IronicNode[] =>
      families.flat().filter((node) => !node.handed_over);
    failures.push(...(await keepOff(ironic, unmarked(current))));
    failures.push(...(await verify(client, source, without(current, failures))));
    failures.push(...(await setPaused(client, without(current, failures), false)));
    const resumed = without(current, failures);
    failures.push(...(await letBack(ironic, unmarked(others(current, resumed)))));
    return outcomeOf(resumed.flat().length, failures);
  }
  return { plan: planOf(ready, 'put it in maintenance in Ironic, and resume it here', warnings), perform };
}

/** For when Ironic has been stopped, so that nothing can be compared. */
export async function prepareResume(client: Api, terms: readonly string[]): Promise<Move> {
  const paused = await pausedIn(client);
  const waiting = chooseFamilies(terms, await client.nodes(OURS)).filter((family) =>
    family.some(({ uuid }) => paused.has(uuid)),
  );
  return {
    plan: planOf(waiting, 'resume it here, as it was last copied', []),
    async perform(): Promise<Outcome> {
      const failures = await setPaused(client, waiting, false);
      return outcomeOf(without(waiting, failures).flat().length, failures);
    },
  };
}

export async function prepareReturn(client: Api, ironic: Ironic, terms: readonly string[]): Promise<Move> {
  const paused = await pausedIn(client);
  const theirs = new Map((await readNodes(ironic)).map((node) => [node.uuid, node]));
  const mismatches = (nodes: readonly Pick<ApiNode, 'uuid' | (typeof USE_FIELDS)[number]>[]): Finding[] =>
    nodes.flatMap((node) => {
      const record = theirs.get(node.uuid);
      const differences = record && !paused.has(node.uuid) ? differencesInUse(node, record) : [];
      if (record && differences.length === 0) return [];
      const message = record ? `Its ${differences.join(', and its ')}.` : 'Ironic does not have it.';
      return [{ subject: labelOf(node), kind: 'stays here', message }];
    });
  const chosen = chooseFamilies(terms, await client.nodes(OURS)).filter((family) =>
    family.some(({ uuid }) => !paused.has(uuid) || theirs.get(uuid)?.handed_over),
  );
  const warnings = mismatches(chosen.flat());
  const ready = without(chosen, warnings);

  async function perform(): Promise<Outcome> {
    const failures = await setPaused(client, ready, true);
    const stopped = without(ready, failures);
    // Only now can they no longer change.
    const uuids = new Set(stopped.flat().map(({ uuid }) => uuid));
    failures.push(...mismatches((await client.nodes(OURS)).filter(({ uuid }) => uuids.has(uuid))));
    const going = without(stopped, failures);
    failures.push(...(await setPaused(client, others(stopped, going), false)));
    // A machine that has been found faulty here must not be handed out there.
    const kept = going.flat().filter(({ uuid, maintenance }) => maintenance || theirs.get(uuid)?.handed_over);
    failures.push(...(await letBack(ironic, kept)));
    return outcomeOf(without(going, failures).flat().length, failures);
  }
  return { plan: planOf(ready, 'pause it here, and give it back to Ironic', warnings), perform };
}
