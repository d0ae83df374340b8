import { ownKernelParams } from '../drivers/boot/agent-boot.ts';
import { resolveInterfaces } from '../drivers/hardware-types.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import type { InterfaceNames, Node } from '../model/node.ts';
import { INTERFACE_KINDS, labelOf, NODE_DEFAULTS } from '../model/node.ts';
import { conflict, invalid, Problem } from '../model/problem.ts';
import { restoreSecrets } from '../model/secrets.ts';
import { allows, isBusy } from '../model/states.ts';
import { timestamp } from '../model/time.ts';
import { newUuid, parseUuid } from '../model/uuid.ts';
import { dropReservations } from '../networking/addresses.ts';
import type { Reader, Tx } from '../store/engine.ts';
import { record } from '../store/journal.ts';
import { nodes, ports, revise } from '../store/tables.ts';
import type { Services } from './services.ts';

/** Fields as an operator gives them: secrets in the clear, and `null` for an interface's default. */
export type NodeChange = Partial<Omit<Node, keyof InterfaceNames> & Record<keyof InterfaceNames, string | null>>;

/** By UUID or name. */
export async function findNode(db: Reader, ident: string): Promise<Node> {
  const uuid = parseUuid(ident);
  const node = uuid ? await nodes.get(db, uuid) : await nodes.find(db, { name: ident });
  if (!node) throw nodes.missing(ident);
  return node;
}

export async function createNode(
  tx: Tx,
  { vault }: Services,
  fields: NodeChange & Pick<Node, 'driver'>,
): Promise<Node> {
  const given = { ...NODE_DEFAULTS, ...fields };
  ownKernelParams(given);
  const node: Node = {
    ...given,
    ...resolveInterfaces(fields.driver, fields),
    ...vault.conceal(given),
    uuid: fields.uuid ?? newUuid(),
    created_at: timestamp(Date.now()),
  };
  await nodes.insert(tx, node);
  await record(tx, node.uuid, {
    kind: 'state',
    message: `Enrolled as ${node.driver}`,
    detail: { to: node.provision_state },
  });
  return node;
}

const HARDWARE_FIELDS = ['driver', ...INTERFACE_KINDS.map((kind) => `${kind}_interface` as const)] as const;
const CHANGES_HARDWARE_IN = ['enroll', 'manageable', 'available', 'inspecting', 'inspect wait'];

function assertMayChange(node: Node, change: NodeChange): void {
  const { provision_state: state } = node;
  assertUnlocked(node);
  if (isBusy(state) && !allows(state, 'update')) {
    throw conflict(`Node ${labelOf(node)} can not be updated while a state transition is in progress.`);
  }
  if (change.instance_uuid && node.instance_uuid && change.instance_uuid !== node.instance_uuid) {
    throw conflict(`Node ${node.uuid} is associated with instance ${node.instance_uuid}.`);
  }
  const hardware = HARDWARE_FIELDS.find((field) => field in change && change[field] !== node[field]);
  if (hardware && !CHANGES_HARDWARE_IN.includes(state) && !node.maintenance) {
    throw conflict(
      `Node ${labelOf(node)} can not have its ${hardware} changed in state "${state}". Put it in maintenance first.`,
    );
  }
}

export function updateNode(tx: Tx, { vault }: Services, node: Node, change: NodeChange): Promise<Node> {
  assertMayChange(node, change);
  const stored = vault.reveal(node);
  const info = {
    driver_info: restoreSecrets(change.driver_info ?? stored.driver_info, stored.driver_info),
    instance_info: restoreSecrets(change.instance_info ?? stored.instance_info, stored.instance_info),
  };
  ownKernelParams(info);
  return revise(tx, nodes, node, {
    ...change,
    ...resolveInterfaces(change.driver ?? node.driver, { ...node, ...change }),
    ...vault.conceal(info),
    ...(change.maintenance === false && OUT_OF_MAINTENANCE),
  });
}

const OUT_OF_MAINTENANCE = { maintenance: false, maintenance_reason: null, fault: null } as const;

/** Allowed in any state: it is how an operator takes a stuck node in hand. */
export async function setMaintenance(tx: Tx, node: Node, on: boolean, reason: string | null = null): Promise<void> {
  assertUnlocked(node);
  await revise(tx, nodes, node, on ? { maintenance: true, maintenance_reason: reason } : OUT_OF_MAINTENANCE);
}

export function assertUnprotected(node: Node): void {
  if (!node.protected) return;
  throw new Problem('forbidden', `Node ${labelOf(node)} is protected and cannot be undeployed, rebuilt or deleted.`);
}

/** Its ports, runs and journal go with it. */
export async function deleteNode(tx: Tx, node: Node): Promise<void> {
  assertUnlocked(node);
  assertUnprotected(node);
  if (!node.maintenance) {
    if (node.instance_uuid) throw conflict(`Node ${node.uuid} is associated with instance ${node.instance_uuid}.`);
    if (!allows(node.provision_state, 'delete')) {
      throw conflict(
        `Node ${labelOf(node)} cannot be deleted in state "${node.provision_state}". Undeploy it, or put it in maintenance.`,
      );
    }
  }
  for (const port of await ports.list(tx, { node_uuid: node.uuid })) await dropReservations(tx, port.address);
  await nodes.delete(tx, { uuid: node.uuid });
}

/** For a node that a request's body refers to. A bad reference is the request's fault, not a missing resource. */
export async function referredNode(db: Reader, ident: string): Promise<Node> {
  return findNode(db, ident).catch((error: unknown) => {
    throw error instanceof Problem ? invalid(error.message) : error;
  });
}
