/** What the result of an agent's step means for its node. Each step has a shape of its own. */
import { isDeepStrictEqual } from 'node:util';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { readLastRoot } from '../../model/last-root.ts';
import type { Node } from '../../model/node.ts';
import type { LogicalDisk } from '../../model/raid.ts';
import { withVolumes } from '../../model/raid.ts';
import type { Timestamp } from '../../model/time.ts';
import type { AgentStep } from '../../protocols/agent/messages.ts';

const volumesIn = (config: Json | undefined): JsonObject[] | undefined =>
  isObject(config) && Array.isArray(config.logical_disks) ? config.logical_disks.filter(isObject) : undefined;

const rootHintOf = (volumes: readonly JsonObject[] | undefined): Json | undefined =>
  volumes?.find((volume) => volume.is_root_volume)?.root_device_hint;

/** The node's `root_device` follows the root volume, unless the operator has set hints of their own. */
export function raidChange(node: Node, step: AgentStep, result: Json | undefined, now: Timestamp): Partial<Node> {
  // A stock agent reports nothing of a deletion.
  const volumes = volumesIn(result) ?? (step.step === 'delete_configuration' ? [] : undefined);
  if (step.interface !== 'raid' || !volumes) return {};
  const { root_device: hints, ...rest } = node.properties;
  const hint = rootHintOf(volumes);
  const ours = hints === undefined || isDeepStrictEqual(hints, rootHintOf(volumesIn(node.raid_config)));
  const properties = ours ? { ...rest, ...(isObject(hint) && { root_device: hint }) } : node.properties;
  return volumes.length > 0 ? withVolumes(properties, volumes as LogicalDisk[], now) : { raid_config: {}, properties };
}

/** Our agent tells which disk it wrote an image to. */
export function rootChange(result: Json | undefined): Partial<Node> {
  const root_disk = isObject(result) && readLastRoot(result.root_disk);
  return root_disk ? { root_disk } : {};
}
