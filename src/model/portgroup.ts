import type { Entity } from './entity.ts';
import type { JsonObject } from './json.ts';
import type { Mac } from './mac.ts';

/** Ports of one node that are bonded into one link. */
export interface Portgroup extends Entity {
  readonly node_uuid: string;
  readonly name: string | null;
  readonly address: Mac | null;
  /** A bonding mode, as the machine's operating system names it. */
  readonly mode: string;
  readonly properties: JsonObject;
  /** Whether the switch lets a member work alone, as it must to boot from the network. */
  readonly standalone_ports_supported: boolean;
  readonly physical_network: string | null;
  readonly category: string | null;
  /** Whether it was formed for one instance, rather than by an operator. */
  readonly dynamic_portgroup: boolean;
  readonly internal_info: JsonObject;
  readonly extra: JsonObject;
}

export const PORTGROUP_DEFAULTS: Omit<Portgroup, keyof Entity | 'node_uuid'> = {
  name: null,
  address: null,
  mode: 'active-backup',
  properties: {},
  standalone_ports_supported: true,
  physical_network: null,
  category: null,
  dynamic_portgroup: false,
  internal_info: {},
  extra: {},
};
