import type { Entity } from './entity.ts';
import type { JsonObject } from './json.ts';
import type { Sealed } from './secrets.ts';

/** What a storage network knows a node by, such as its iSCSI initiator's name. */
export interface VolumeConnector extends Entity {
  readonly node_uuid: string;
  readonly type: string;
  readonly connector_id: string;
  readonly extra: JsonObject;
}

/** A remote volume of a node's instance. */
export interface VolumeTarget extends Entity {
  readonly node_uuid: string;
  readonly volume_type: string;
  readonly volume_id: string;
  /** The machine boots from volume 0. */
  readonly boot_index: number;
  /** How to reach it, with passwords masked. `secrets` has the original. */
  readonly properties: JsonObject;
  readonly secrets: Sealed | null;
  readonly extra: JsonObject;
}

export const CONNECTOR_DEFAULTS: Pick<VolumeConnector, 'extra'> = { extra: {} };
export const TARGET_DEFAULTS: Pick<VolumeTarget, 'properties' | 'extra'> = { properties: {}, extra: {} };
