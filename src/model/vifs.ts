/** A VIF is a tenant's virtual interface. It is carried by one of a node's ports or portgroups. */
import type { JsonObject } from './json.ts';
import type { Port } from './port.ts';
import type { Portgroup } from './portgroup.ts';

export type Carrier = Port | Portgroup;

/** All of one node's ports and portgroups. */
export interface Carriers {
  readonly ports: readonly Port[];
  readonly portgroups: readonly Portgroup[];
}

/** Where a VIF must go, if that is not left to us. */
export interface Placement {
  readonly port_uuid?: string | undefined;
  readonly portgroup_uuid?: string | undefined;
}

export const isPort = (carrier: Carrier): carrier is Port => 'pxe_enabled' in carrier;

export function vifOf({ internal_info: { tenant_vif_port_id: id } }: Carrier): string | undefined {
  return typeof id === 'string' ? id : undefined;
}

/** The `internal_info` of a carrier with this VIF, or with none. */
export function infoWithVif({ internal_info }: Carrier, id: string | null): JsonObject {
  const { tenant_vif_port_id: _, ...rest } = internal_info;
  return id === null ? rest : { ...rest, tenant_vif_port_id: id };
}

/**
 * Where the next VIF goes: on a portgroup, else on a port that boots from the network, else on any port.
 * A portgroup is used either whole or member by member, never both.
 */
function freeCarrier({ ports, portgroups }: Carriers, placement: Placement): Carrier | undefined {
  const isFree = (carrier: Carrier): boolean => vifOf(carrier) === undefined;
  const membersOf = (uuid: string | null): Port[] => ports.filter((port) => port.portgroup_uuid === uuid);
  const groups = portgroups.filter(isFree).map((group) => ({ group, members: membersOf(group.uuid) }));
  const whole = groups.filter(({ members }) => members.length > 0 && members.every(isFree)).map(({ group }) => group);
  const loose = membersOf(null).filter(isFree);
  if (placement.port_uuid) return loose.find(({ uuid }) => uuid === placement.port_uuid);
  if (placement.portgroup_uuid) return whole.find(({ uuid }) => uuid === placement.portgroup_uuid);
  const single = [...loose, ...groups.flatMap(({ members }) => members.filter(isFree))];
  return whole[0] ?? single.find((port) => port.pxe_enabled) ?? single[0];
}

/** The same for a VIF that only these physical networks carry. A port that is known to be on one beats a port that may be. */
export function freeCarrierOn(
  physical: readonly string[],
  carriers: Carriers,
  placement: Placement,
): Carrier | undefined {
  if (physical.length === 0) return freeCarrier(carriers, placement);
  const among = (names: readonly (string | null)[]): Carrier | undefined =>
    freeCarrier(
      { ...carriers, ports: carriers.ports.filter((port) => names.includes(port.physical_network)) },
      placement,
    );
  return among(physical) ?? among([null]);
}
