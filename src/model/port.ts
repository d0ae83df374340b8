import type { JsonObject } from './json.ts';
import type { Mac } from './mac.ts';
import type { Timestamp } from './time.ts';

/** A network interface of a node. */
export interface Port {
  readonly uuid: string;
  readonly node_uuid: string;
  readonly address: Mac;
  readonly pxe_enabled: boolean;
  readonly portgroup_uuid: string | null;
  readonly physical_network: string | null;
  readonly local_link_connection: JsonObject;
  readonly is_smartnic: boolean;
  readonly internal_info: JsonObject;
  readonly extra: JsonObject;
  readonly created_at: Timestamp;
  readonly updated_at: Timestamp | null;
}

export const PORT_DEFAULTS: Omit<Port, 'uuid' | 'node_uuid' | 'address' | 'created_at'> = {
  pxe_enabled: true,
  portgroup_uuid: null,
  physical_network: null,
  local_link_connection: {},
  is_smartnic: false,
  internal_info: {},
  extra: {},
  updated_at: null,
};
