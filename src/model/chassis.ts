import type { Entity } from './entity.ts';
import type { JsonObject } from './json.ts';

/** A group of nodes, with no meaning but the operator's. */
export interface Chassis extends Entity {
  readonly description: string | null;
  readonly extra: JsonObject;
}

export const CHASSIS_DEFAULTS: Omit<Chassis, keyof Entity> = { description: null, extra: {} };
