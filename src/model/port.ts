import type { Entity } from './entity.ts';
import type { JsonObject } from './json.ts';
import type { Mac } from './mac.ts';

/** A network interface of a node. */
export interface Port extends Entity {
  readonly node_uuid: string;
  readonly address: Mac;
  readonly name: string | null;
  readonly description: string | null;
  readonly vendor: string | null;
  readonly category: string | null;
  readonly pxe_enabled: boolean;
  readonly portgroup_uuid: string | null;
  readonly available_for_dynamic_portgroup: boolean;
  readonly physical_network: string | null;
  readonly local_link_connection: JsonObject;
  readonly is_smartnic: boolean;
  readonly internal_info: JsonObject;
  readonly extra: JsonObject;
}

export const PORT_DEFAULTS: Omit<Port, 'uuid' | 'node_uuid' | 'address' | 'created_at'> = {
  name: null,
  description: null,
  vendor: null,
  category: null,
  pxe_enabled: true,
  portgroup_uuid: null,
  available_for_dynamic_portgroup: true,
  physical_network: null,
  local_link_connection: {},
  is_smartnic: false,
  internal_info: {},
  extra: {},
  updated_at: null,
};
