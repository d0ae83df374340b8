/** What the conductor tells an agent about its node and its work. */
import type { Json, JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';

/** It goes to whoever claims to be the machine, so it has nothing of the instance but its choice of disk. */
export function nodeForAgent(node: Node): JsonObject {
  const { uuid, properties, target_raid_config } = node;
  const { root_device } = node.instance_info;
  const instance_info: JsonObject = root_device === undefined ? {} : { root_device };
  const driver_internal_info = { is_whole_disk_image: true, target_raid_config };
  return { uuid, properties, instance_info, driver_internal_info, target_raid_config };
}

export const portsForAgent = (ports: readonly Port[]): Json =>
  ports.map(({ uuid, address, pxe_enabled }) => ({ uuid, address, pxe_enabled }));
