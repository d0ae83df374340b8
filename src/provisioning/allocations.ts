/** Finding a free node for an allocation, and holding it. */
import type { Allocation } from '../model/allocation.ts';
import { ALLOCATION_DEFAULTS, explainFailure, missingTraits } from '../model/allocation.ts';
import { newEntity } from '../model/entity.ts';
import { merged } from '../model/json.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { conflict, invalid } from '../model/problem.ts';
import { allows } from '../model/states.ts';
import type { Tx } from '../store/engine.ts';
import { record } from '../store/journal.ts';
import type { Where } from '../store/table.ts';
import { allocations, heldBy, nodes, revise } from '../store/tables.ts';
import type { Job } from './services.ts';

type Unit = Pick<Job, 'tx' | 'kit'>;

const LOCKED = 'locked by another operation';
/** How long an allocation waits when every node that suits it is locked. */
const PATIENCE_MS = 60_000;
const MAX_PAGE = 512;

/** The nodes that an allocation is about. */
const poolOf = ({ resource_class, candidate_nodes }: Allocation): Where<Node> => ({
  resource_class,
  uuid: candidate_nodes.length > 0 ? { oneOf: candidate_nodes } : undefined,
});

/** What else a node must meet, each under the words for those that do not. */
const conditionsOf = ({ owner }: Allocation): Record<string, Where<Node>> => ({
  'of another owner': owner === null ? {} : heldBy(owner),
  'already in use': { instance_uuid: null },
  'not available': { provision_state: 'available' },
  paused: { paused_at: null },
  'in maintenance': { maintenance: false },
  'with an unknown power state': { power_state: { not: null } },
});

async function countRuledOut(tx: Tx, allocation: Allocation): Promise<[string, number][]> {
  let where = poolOf(allocation);
  let left = await nodes.count(tx, where);
  const counts: [string, number][] = [];
  for (const [reason, condition] of Object.entries(conditionsOf(allocation))) {
    where = { ...where, ...condition };
    const passing = await nodes.count(tx, where);
    if (passing < left) counts.push([reason, left - passing]);
    left = passing;
  }
  return counts;
}

/** The node of the allocation's own name first. The pages start small, since the first node nearly always does. */
async function* freeNodes(tx: Tx, where: Where<Node>, name: string | null): AsyncGenerator<Node> {
  if (name !== null) yield* await nodes.list(tx, { ...where, name });
  for (let limit = 1, after: string | undefined; ; limit = Math.min(limit * 8, MAX_PAGE)) {
    const page = await nodes.list(tx, where, { limit, after });
    yield* page.filter((node) => name === null || node.name !== name);
    if (page.length < limit) return;
    after = page.at(-1)?.uuid;
  }
}

async function hold({ tx, kit: { vault } }: Unit, allocation: Allocation, node: Node): Promise<Allocation> {
  const { uuid } = allocation;
  const info = vault.reveal(node);
  // Deploy templates are chosen by the instance's traits.
  const instance_info = { ...info.instance_info, traits: [...allocation.traits] };
  await revise(tx, nodes, node, {
    instance_uuid: uuid,
    allocation_uuid: uuid,
    ...vault.conceal({ ...info, instance_info }),
  });
  await record(tx, node.uuid, { kind: 'allocation', message: `Allocated to ${allocation.name ?? uuid}` });
  return revise(tx, allocations, allocation, { state: 'active', node_uuid: node.uuid });
}

/** Gives an allocation a node, or fails it. It stays as it is while the only nodes that suit it are locked. */
export async function settleAllocation(unit: Unit, allocation: Allocation): Promise<void> {
  const { tx } = unit;
  const free: Where<Node> = Object.assign(poolOf(allocation), ...Object.values(conditionsOf(allocation)));
  const ruledOut = new Map<string, number>();
  for await (const seen of freeNodes(tx, free, allocation.name)) {
    // Read again to lock it: where units run side by side, another may have taken it since it was listed.
    const node =
      missingTraits(allocation, seen).length > 0 ? seen : await nodes.find(tx, merged(free, { uuid: seen.uuid }));
    if (!node) continue;
    const [trait] = missingTraits(allocation, node);
    if (trait === undefined && node.reservation === null) return void (await hold(unit, allocation, node));
    const reason = trait === undefined ? LOCKED : `without the trait ${trait}`;
    ruledOut.set(reason, (ruledOut.get(reason) ?? 0) + 1);
  }
  if (ruledOut.has(LOCKED) && Date.now() - Date.parse(allocation.created_at) < PATIENCE_MS) return;
  const last_error = explainFailure(allocation, new Map([...(await countRuledOut(tx, allocation)), ...ruledOut]));
  await revise(tx, allocations, allocation, { state: 'error', last_error });
}

/** Returns the allocation as it was accepted, which is what Ironic's clients expect to be shown. */
export async function createAllocation(unit: Unit, fields: Partial<Allocation>): Promise<Allocation> {
  unit.kit.cluster.assertRunning();
  const allocation = await insert(unit.tx, fields);
  if (await nodes.find(unit.tx, { instance_uuid: allocation.uuid })) {
    throw conflict(`Instance ${allocation.uuid} is already associated with a node.`);
  }
  await settleAllocation(unit, allocation);
  return allocation;
}

/** Records an allocation for a node that was deployed without one. */
export async function backfillAllocation(unit: Unit, node: Node, fields: Partial<Allocation>): Promise<Allocation> {
  assertUnlocked(node);
  const allocation = await insert(unit.tx, {
    resource_class: node.resource_class,
    uuid: node.instance_uuid ?? undefined,
    ...fields,
  });
  const { uuid, resource_class, candidate_nodes, owner } = allocation;
  if (node.instance_uuid && node.instance_uuid !== uuid) {
    throw conflict(`Node ${node.uuid} is associated with instance ${node.instance_uuid}.`);
  }
  const objections = [
    node.provision_state !== 'active' && `it must be in the "active" state, not "${node.provision_state}"`,
    node.resource_class !== resource_class && `its resource class is ${node.resource_class}, not ${resource_class}`,
    candidate_nodes.length > 0 && !candidate_nodes.includes(node.uuid) && 'it is not among the candidate nodes',
    owner !== null && ![node.owner, node.lessee].includes(owner) && `${owner} neither owns nor leases it`,
    ...missingTraits(allocation, node).map((trait) => `it lacks the trait ${trait}`),
  ].filter(Boolean);
  if (objections.length > 0)
    throw invalid(`Cannot backfill an allocation for node ${labelOf(node)}: ${objections.join('; ')}.`);
  return hold(unit, allocation, node);
}

async function insert(tx: Tx, fields: Partial<Allocation>): Promise<Allocation> {
  const allocation = merged(ALLOCATION_DEFAULTS, fields, newEntity(fields));
  await allocations.insert(tx, allocation);
  return allocation;
}

export async function deleteAllocation({ tx, kit: { vault } }: Unit, { uuid, node_uuid }: Allocation): Promise<void> {
  const node = node_uuid && (await nodes.get(tx, node_uuid));
  if (node) {
    const { provision_state: state } = node;
    assertUnlocked(node);
    if (!node.maintenance && (state === 'active' || !allows(state, 'update'))) {
      throw conflict(
        `Cannot remove allocation ${uuid}: node ${labelOf(node)} is "${state}". Undeploy it, or put it in maintenance.`,
      );
    }
    const info = vault.reveal(node);
    const { traits: _, ...instance_info } = info.instance_info;
    await revise(tx, nodes, node, {
      instance_uuid: null,
      allocation_uuid: null,
      ...vault.conceal({ ...info, instance_info }),
    });
    await record(tx, node.uuid, { kind: 'allocation', message: `Released from the allocation ${uuid}` });
  }
  await allocations.delete(tx, { uuid });
}
