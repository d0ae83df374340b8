import { isDeepStrictEqual } from 'node:util';
import { ownKernelParams } from '../drivers/boot/agent-boot.ts';
import { resolveInterfaces } from '../drivers/hardware-types.ts';
import { isSetUp } from '../integrations/openstack/login.ts';
import { outdated } from '../model/attempt.ts';
import { newEntity } from '../model/entity.ts';
import type { JsonObject } from '../model/json.ts';
import { merged } from '../model/json.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import { vifsIn } from '../model/neutron.ts';
import type { Node, NodeInfo } from '../model/node.ts';
import { labelOf, NODE_DEFAULTS } from '../model/node.ts';
import type { NodeChange } from '../model/node-rules.ts';
import {
  assertMayChange,
  consequencesOf,
  HARDWARE_FIELDS,
  namesAnotherBmc,
  OUT_OF_MAINTENANCE,
} from '../model/node-rules.ts';
import { parse } from '../model/parse.ts';
import { conflict, invalid, notFound, Problem } from '../model/problem.ts';
import { raidConfig } from '../model/raid.ts';
import { restoreSecrets } from '../model/secrets.ts';
import { allows } from '../model/states.ts';
import { MAX_TRAITS } from '../model/traits.ts';
import { parseUuid } from '../model/uuid.ts';
import { dropAddresses, dropReservations } from '../networking/addresses.ts';
import { dropVnics } from '../networking/inventory/vnics.ts';
import { slots } from '../store/discovery.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { carriersOf, ports } from '../store/inventory.ts';
import { record } from '../store/journal.ts';
import { allocations, nodes, revise } from '../store/tables.ts';
import { assertMayBeChildOf, childrenOf } from './family.ts';
import type { Job } from './services.ts';

/** By UUID or name. */
export async function findNode(db: Reader, ident: string): Promise<Node> {
  const uuid = parseUuid(ident);
  const node = uuid ? await nodes.get(db, uuid) : await nodes.find(db, { name: ident });
  if (!node) throw nodes.missing(ident);
  return node;
}

export async function createNode(
  { tx, kit, actor }: Omit<Job, 'node'>,
  fields: NodeChange & Pick<Node, 'driver'>,
): Promise<Node> {
  const resource_class = kit.settings.DEFAULT.default_resource_class ?? null;
  const info = { driver_info: fields.driver_info ?? {}, instance_info: fields.instance_info ?? {} };
  ownKernelParams(info);
  const node: Node = merged(
    NODE_DEFAULTS,
    { resource_class, ...fields },
    consequencesOf(NODE_DEFAULTS, fields),
    resolveInterfaces(kit.hardwareTypes, fields.driver, fields),
    kit.vault.conceal(info),
    newEntity(fields),
  );
  await nodes.insert(tx, node);
  const detail = { to: node.provision_state, ...actor };
  await record(tx, node.uuid, { kind: 'state', message: `Enrolled as ${node.driver}`, detail });
  return node;
}

function changedInfo({ kit: { vault }, node }: Job, change: NodeChange): Partial<Node> {
  if (!change.driver_info && !change.instance_info) return {};
  const stored = vault.reveal(node);
  const info: NodeInfo = {
    driver_info: restoreSecrets(change.driver_info ?? stored.driver_info, stored.driver_info),
    instance_info: restoreSecrets(change.instance_info ?? stored.instance_info, stored.instance_info),
  };
  ownKernelParams(info);
  const moved = node.power_interface !== 'fake' && namesAnotherBmc(stored.driver_info, info.driver_info);
  // The recorded state was another machine's, and power sync would force it on this one.
  return { ...vault.conceal(info), ...(moved && { power_state: null, attempt: outdated(node.attempt, 'machine') }) };
}

/** An erase that has finished says nothing of a disk that it was told to leave alone. */
const sparesOtherDisks = (node: Node, { properties }: NodeChange): boolean =>
  properties !== undefined && !isDeepStrictEqual(properties.skip_block_devices, node.properties.skip_block_devices);

/** Neutron would be told to bind a VIF whose project nobody has checked, or never be told to unbind one. */
async function assertVifsMayStay({ tx, kit, node }: Job, network_interface: string): Promise<void> {
  if (network_interface === node.network_interface) return;
  const [vif] = vifsIn(await carriersOf(tx, node)).keys();
  const isNeutrons = (name: string): boolean =>
    name === 'neutron' || (name === 'flat' && isSetUp(kit.settings.neutron));
  if (vif && isNeutrons(network_interface) !== isNeutrons(node.network_interface))
    throw conflict(`Detach the VIF ${vif} before the network interface of node ${labelOf(node)} changes.`);
}

export async function updateNode(job: Job, change: NodeChange): Promise<Node> {
  const { tx, kit, node } = job;
  assertUnlocked(node);
  assertMayChange(node, change);
  if (change.parent_node) await assertMayBeChildOf(tx, node.uuid, change.parent_node);
  if (node.allocation_uuid) {
    const { owner } = await allocations.require(tx, node.allocation_uuid);
    if (owner !== null && 'owner' in change && change.owner !== node.owner) {
      throw conflict(`The owner of node ${labelOf(node)} cannot change while an allocation with an owner holds it.`);
    }
    if (change.instance_uuid === null) await allocations.delete(tx, { uuid: node.allocation_uuid });
  }
  // A node whose hardware type has been disabled can still be renamed, put in maintenance and so on.
  const rewired = HARDWARE_FIELDS.some((field) => field in change);
  const interfaces =
    rewired && resolveInterfaces(kit.hardwareTypes, change.driver ?? node.driver, { ...node, ...change });
  if (interfaces) await assertVifsMayStay(job, interfaces.network_interface);
  return revise(tx, nodes, node, {
    ...(change as Partial<Node>),
    ...consequencesOf(node, change),
    ...interfaces,
    ...((change.instance_info || change.properties || change.network_data) && {
      attempt: outdated(node.attempt, 'instance'),
    }),
    ...((rewired || sparesOtherDisks(node, change)) && { attempt: outdated(node.attempt, 'machine') }),
    ...changedInfo(job, change),
  });
}

/** Allowed in any state: it is how an operator takes a stuck node in hand. */
export async function setMaintenance(
  { tx, node, actor }: Job,
  on: boolean,
  reason: string | null = null,
): Promise<void> {
  assertUnlocked(node);
  // The operator has taken over, so the BMC's coming back must no longer end the maintenance.
  const fault = node.fault === 'power failure' ? null : node.fault;
  await revise(tx, nodes, node, on ? { maintenance: true, maintenance_reason: reason, fault } : OUT_OF_MAINTENANCE);
  const message = on ? `Put in maintenance${reason ? `: ${reason}` : ''}` : 'Taken out of maintenance';
  if (on || node.maintenance) await record(tx, node.uuid, { kind: 'maintenance', message, detail: { ...actor } });
}

export async function setTraits(tx: Tx, node: Node, wanted: readonly string[]): Promise<void> {
  assertUnlocked(node);
  const traits = [...new Set(wanted)].sort();
  if (traits.length > MAX_TRAITS) throw invalid(`A node can have at most ${MAX_TRAITS} traits.`);
  await revise(tx, nodes, node, { traits });
}

/** An empty configuration clears the target. */
export async function setTargetRaid({ tx, kit, node }: Job, config: JsonObject): Promise<void> {
  assertUnlocked(node);
  if (Object.keys(config).length > 0) {
    const problems = kit.interfacesOf(node).raid.validate({ kit, node });
    if (node.raid_interface === 'no-raid') throw notFound(problems.join(' '));
    parse(raidConfig, config, 'target_raid_config');
  }
  await revise(tx, nodes, node, { target_raid_config: config, attempt: outdated(node.attempt, 'machine') });
}

export function assertUnprotected(node: Node): void {
  if (!node.protected) return;
  throw new Problem('forbidden', `Node ${labelOf(node)} is protected and cannot be undeployed, rebuilt or deleted.`);
}

/** The one that discovery made. */
async function dropBmcReservation(tx: Tx, { uuid }: Node): Promise<void> {
  const mac = (await slots.get(tx, uuid))?.bmc_mac;
  if (mac) await dropReservations(tx, mac);
}

export async function assertDeletable(db: Reader, kit: Job['kit'], node: Node): Promise<void> {
  const { provision_state: state } = node;
  assertUnlocked(node);
  if (!node.maintenance && node.instance_uuid)
    throw conflict(`Node ${node.uuid} is associated with instance ${node.instance_uuid}.`);
  assertUnprotected(node);
  const deletable =
    state === 'available' ? kit.settings.conductor.allow_deleting_available_nodes : allows(state, 'delete');
  if (!node.maintenance && !deletable) {
    throw conflict(
      `Node ${labelOf(node)} cannot be deleted in state "${state}". Make it manageable, or put it in maintenance.`,
    );
  }
  const [child] = await childrenOf(db, node);
  if (child)
    throw conflict(`Node ${labelOf(node)} is the parent of ${labelOf(child)}. Delete or detach its children first.`);
}

/** All that belongs to it goes with it. */
export async function deleteNode({ tx, kit, node }: Job): Promise<void> {
  await assertDeletable(tx, kit, node);
  for (const port of await ports.list(tx, { node_uuid: node.uuid })) await dropReservations(tx, port.address);
  await dropVnics(tx, node);
  await dropBmcReservation(tx, node);
  await nodes.delete(tx, { uuid: node.uuid });
}

/** Deletes a node that may be locked, stuck or deployed. A step under way on it finds no run to commit to. */
export async function forgetNode(tx: Tx, node: Node): Promise<void> {
  for (const child of await childrenOf(tx, node)) await revise(tx, nodes, child, { parent_node: null });
  const macs = (await ports.list(tx, { node_uuid: node.uuid })).map(({ address }) => address);
  await dropAddresses(tx, macs);
  await dropVnics(tx, node);
  await dropBmcReservation(tx, node);
  await nodes.delete(tx, { uuid: node.uuid });
}
