/** The software RAID that a node is meant to have. */

import { softwareDisksIn } from '../../model/raid/config.ts';
import { checkedLogicalDisks } from '../../model/raid/in-band.ts';
import type { LogicalDisk } from '../../model/raid.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';

/**
 * Our conductor says what was built. Another gives only the target, and whether that was ever built shows only in
 * whether the machine has arrays.
 */
export function recordedLogicalDisks(node: AgentNode, hasArrays: boolean): LogicalDisk[] {
  const config = node.driver_internal_info.raid_config ?? (hasArrays ? node.target_raid_config : {});
  const logical_disks = softwareDisksIn(config).map(({ root_device_hint: _, ...disk }) => disk);
  return logical_disks.length > 0 ? checkedLogicalDisks({ logical_disks }, 'raid_config') : [];
}
