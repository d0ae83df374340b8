/** What the conductor tells an agent about its node and its work. */

import { isPartitionImage } from '../../model/disk-layout.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';
import type { Settings } from '../../platform/settings.ts';
import { resolvedInfo } from '../glance/resolved.ts';
import { cleaningInfo } from '../raid/agent-info.ts';

const only = (fields: JsonObject, keys: RegExp): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([key]) => keys.test(key)));

/**
 * It goes to whoever claims to be the machine, so it has only what agents read. A stock agent looks its node up again
 * just before it chooses the root disk, so lookup must tell as much as a step does.
 */
export function nodeForAgent(node: Node, settings: Settings): JsonObject {
  const { uuid, properties, target_raid_config, root_disk } = node;
  return {
    uuid,
    properties,
    instance_info: only(node.instance_info, /^(root_device|capabilities)$/),
    driver_info: only(node.driver_info, /^agent_burnin_/),
    driver_internal_info: {
      ...cleaningInfo(settings, node),
      is_whole_disk_image: !isPartitionImage(resolvedInfo(node)),
      target_raid_config,
      ...(root_disk && { root_disk }),
    },
    target_raid_config,
  };
}

export const portsForAgent = (ports: readonly Port[]): Json =>
  ports.map(({ uuid, address, pxe_enabled }) => ({ uuid, address, pxe_enabled }));
