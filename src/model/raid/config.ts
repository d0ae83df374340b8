/** A `raid_config` as it was stored or reported, which nothing has checked. */
import type { Json, JsonObject } from '../json.ts';
import { objectOf, objectsIn } from '../loose-json.ts';

export const logicalDisksIn = (config: Json | undefined): JsonObject[] => objectsIn(objectOf(config).logical_disks);

export const softwareDisksIn = (config: Json | undefined): JsonObject[] =>
  logicalDisksIn(config).filter(({ controller }) => controller === 'software');
