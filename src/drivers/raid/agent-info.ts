import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { Settings } from '../../platform/settings.ts';

/** A stock agent that is given no number erases one disk at a time. */
const EVERY_DISK = 256;

/**
 * How to erase, under the keys of `driver_internal_info` where ironic-python-agent looks for it.
 * Pass the node: an erase takes its software RAID arrays with it, and our agent rebuilds them from its `raid_config`.
 */
export const cleaningInfo = ({ deploy }: Settings, node?: Pick<Node, 'raid_config'>): JsonObject => ({
  ...(node && { raid_config: node.raid_config }),
  agent_erase_devices_iterations: deploy.shred_random_overwrite_iterations,
  agent_erase_devices_zeroize: deploy.shred_final_overwrite_with_zeros,
  agent_continue_if_secure_erase_failed: deploy.continue_if_disk_secure_erase_fails,
  agent_continue_if_ata_erase_failed: deploy.continue_if_disk_secure_erase_fails,
  agent_enable_nvme_secure_erase: deploy.enable_nvme_secure_erase,
  agent_enable_ata_secure_erase: deploy.enable_ata_secure_erase,
  agent_enable_discard_erase: deploy.enable_discard_erase,
  agent_erase_skip_read_only: deploy.erase_skip_read_only,
  disk_erasure_concurrency: deploy.disk_erasure_concurrency ?? EVERY_DISK,
});
