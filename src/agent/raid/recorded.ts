/** The software RAID that a node is meant to have. */
import type { JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { checkedLogicalDisks } from '../../model/raid/in-band.ts';
import type { LogicalDisk } from '../../model/raid.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';

/**
 * Our conductor says what was built. Another gives only the target, and whether that was ever built shows only in
 * whether the machine has arrays.
 */
export function recordedLogicalDisks(node: AgentNode, hasArrays: boolean): LogicalDisk[] {
  const config = node.driver_internal_info.raid_config ?? (hasArrays ? node.target_raid_config : {});
  const listed = isObject(config) && Array.isArray(config.logical_disks) ? config.logical_disks : [];
  const logical_disks = listed
    .filter((disk): disk is JsonObject => isObject(disk) && disk.controller === 'software')
    .map(({ root_device_hint: _, ...disk }) => disk);
  return logical_disks.length > 0 ? checkedLogicalDisks({ logical_disks }, 'raid_config') : [];
}
