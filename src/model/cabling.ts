/** When the record of a node's cabling may change, and which ports may share a portgroup. */
import type { Node } from './node.ts';
import { labelOf } from './node.ts';
import type { Port } from './port.ts';
import type { Portgroup } from './portgroup.ts';
import { conflict } from './problem.ts';
import { vifOf } from './vifs.ts';

const RECABLED_IN = ['enroll', 'manageable', 'inspecting', 'inspect wait'];

/** The first of `fields` that has another value in `after`. */
export const firstChanged = <T, Field extends keyof T>(before: T, after: T, ...fields: Field[]): Field | undefined =>
  fields.find((field) => JSON.stringify(before[field]) !== JSON.stringify(after[field]));

/** Without a network service, nothing is attached to ports and nothing switches their links. */
export const carriesVifs = (node: Node): boolean => node.network_interface !== 'noop';

export function assertMayRecable(node: Node, what: string): void {
  if (node.maintenance || RECABLED_IN.includes(node.provision_state)) return;
  throw conflict(
    `${what} cannot change while node ${labelOf(node)} is "${node.provision_state}". Put it in maintenance first.`,
  );
}

/** A machine is known by its MACs, so one that is in use keeps them. */
export function assertMayReaddress(node: Node, what: string): void {
  if (node.maintenance || (node.provision_state !== 'active' && !node.instance_uuid)) return;
  throw conflict(
    `${what} cannot change while node ${labelOf(node)} is active or has an instance. Put it in maintenance first.`,
  );
}

/** `others` are the group's other members. */
export function assertSameNetwork(port: Port, group: Portgroup, others: readonly Port[]): void {
  const [other] = others;
  if (!other && group.physical_network === null) return;
  const network = other ? other.physical_network : group.physical_network;
  if (port.physical_network === network) return;
  const nameOf = (name: string | null): string => (name === null ? 'no physical network' : `physical network ${name}`);
  throw conflict(
    `A port on ${nameOf(port.physical_network)} cannot be a member of portgroup ${group.uuid}, which is on ${nameOf(network)}.`,
  );
}

export function assertNotStandalone(port: Port, group: Portgroup): void {
  const vif = vifOf(port);
  if (group.standalone_ports_supported || !(port.pxe_enabled || vif)) return;
  throw conflict(
    `Port ${port.address} ${vif ? `carries VIF ${vif}` : 'has pxe_enabled'}, so portgroup ${group.uuid} can hold it only with standalone_ports_supported.`,
  );
}
