/** Which of Neutron's ports a node should have, and how to get there from those that it has. */
import type { JsonObject } from './json.ts';
import { sameJson } from './json.ts';
import type { Node } from './node.ts';
import type { Port } from './port.ts';
import type { Portgroup } from './portgroup.ts';
import type { Carrier, Carriers } from './vifs.ts';
import { isPort, vifOf } from './vifs.ts';

/** Ironic's mark too, so the ports of a node that came from Ironic are recognised. */
export const SERVICE_OWNER = 'baremetal:none';

/** A value of `null` removes the option. */
export type DhcpOption = { readonly opt_name: string; readonly opt_value: string | null; readonly ip_version: number };

export interface NeutronPort {
  readonly id: string;
  readonly name: string;
  readonly description: string;
  readonly network_id: string;
  readonly project_id: string;
  readonly mac_address: string;
  readonly device_id: string;
  readonly device_owner: string;
  /** The UUID of the node that it is bound to, or empty. */
  readonly host: string;
  readonly profile: JsonObject;
  readonly failed: boolean;
  /** Such as `DOWN`, `BUILD`, `ACTIVE` or `ERROR`. */
  readonly status: string;
  readonly admin_state_up: boolean;
  readonly options: readonly DhcpOption[];
}

export const describePorts = (ports: readonly NeutronPort[]): string =>
  ports.map(({ id, mac_address, network_id }) => `${id} (${mac_address}) on the network ${network_id}`).join(', ');

export interface Binding {
  /** A portgroup may have none. */
  readonly mac: string | null;
  readonly profile: JsonObject;
  readonly options: readonly DhcpOption[];
}

/** A port that we make for the length of some work. */
export interface ServicePort extends Binding {
  readonly name: string;
  readonly network: string;
  readonly groups: readonly string[];
  readonly hasAddress: boolean;
}

export interface Wanted {
  readonly service: readonly ServicePort[];
  /** By VIF. */
  readonly vifs: ReadonlyMap<string, Binding>;
}

export const NOTHING: Wanted = { service: [], vifs: new Map() };

export const vifsIn = ({ ports, portgroups }: Carriers): Map<string, Carrier> =>
  new Map(
    [...ports, ...portgroups].flatMap((carrier) => [vifOf(carrier) ?? []].flat().map((id) => [id, carrier] as const)),
  );

function groupInformation({ uuid, name, mode, properties }: Portgroup): JsonObject {
  const prefixed = Object.entries(properties).map(([key, value]) => [key.replace(/^(?!bond)/, 'bond_'), value]);
  return { id: uuid, name, bond_mode: mode, bond_properties: Object.fromEntries(prefixed) };
}

export const linkedPorts = (carrier: Carrier, { ports }: Carriers): Port[] =>
  isPort(carrier) ? [carrier] : ports.filter((port) => port.portgroup_uuid === carrier.uuid);

/** What tells Neutron's switch drivers which switch ports to move. */
export const profileOf = (carrier: Carrier, carriers: Carriers): JsonObject => ({
  local_link_information: linkedPorts(carrier, carriers).map((port) => port.local_link_connection),
  ...(!isPort(carrier) && { local_group_information: groupInformation(carrier) }),
});

/** InfiniBand's clients go by this, and not by their MAC. */
export function clientIdOf({ extra }: Carrier): DhcpOption[] {
  const id = extra['client-id'];
  return typeof id === 'string' && id ? [{ opt_name: '61', opt_value: id, ip_version: 4 }] : [];
}

export const isServicePort = (port: NeutronPort, node: Node, attached: ReadonlyMap<string, unknown>): boolean =>
  port.device_owner === SERVICE_OWNER &&
  port.host === node.uuid &&
  [node.uuid, node.instance_uuid].includes(port.device_id) &&
  !attached.has(port.id);

const isBoundAs = (port: NeutronPort, { mac, profile }: Binding): boolean =>
  !port.failed && (mac ?? port.mac_address) === port.mac_address && sameJson(port.profile, profile);

/** All of the first three must be done before any of the last two, or the machine would bridge two networks. */
interface Moves {
  readonly remove: readonly NeutronPort[];
  readonly unbind: readonly NeutronPort[];
  /** Their MAC is needed elsewhere, and a network has each only once. */
  readonly readdress: readonly NeutronPort[];
  readonly create: readonly ServicePort[];
  readonly bind: readonly { readonly port: NeutronPort; readonly binding: Binding }[];
}

/** `seen` has the ports that are bound to the node, and its VIFs. One that is bound to another host is never changed. */
export function movesFor(
  node: Node,
  attached: ReadonlyMap<string, Carrier>,
  seen: readonly NeutronPort[],
  wanted: Wanted,
): Moves {
  const ours = seen.filter((port) => isServicePort(port, node, attached));
  const theirs = seen.filter((port) => !ours.includes(port) && ['', node.uuid].includes(port.host));
  const kept = wanted.service.flatMap((binding) => {
    const port = ours.find(
      (each) => each.network_id === binding.network && each.name === binding.name && isBoundAs(each, binding),
    );
    return port ? [{ port, binding }] : [];
  });
  const isRight = (port: NeutronPort): boolean => {
    const binding = wanted.vifs.get(port.id);
    return binding !== undefined && isBoundAs(port, binding);
  };
  const clashes = ({ network_id, mac_address }: NeutronPort): boolean =>
    wanted.service.some(({ network, mac }) => network === network_id && mac === mac_address);
  return {
    remove: ours.filter((port) => kept.every((each) => each.port !== port)),
    unbind: theirs.filter((port) => port.host && !isRight(port)),
    readdress: theirs.filter((port) => !attached.has(port.id) || clashes(port)),
    create: wanted.service.filter((binding) => kept.every((each) => each.binding !== binding)),
    bind: [
      ...kept,
      ...theirs.flatMap((port) => [wanted.vifs.get(port.id) ?? []].flat().map((binding) => ({ port, binding }))),
    ],
  };
}
