import { BOOT_FILES, missingBootFiles } from '../../artifacts/boot-files.ts';
import { problemsOf } from '../../model/problem.ts';
import type { BootInterface } from '../interfaces.ts';
import { agentBootOf } from './agent-boot.ts';
import { NETWORK_BOOT } from './steps.ts';

export const ipxe: BootInterface = {
  ...NETWORK_BOOT,
  properties: {
    deploy_kernel: "The URL of the agent's kernel. Optional; by default the one from `rackwake setup`.",
    deploy_ramdisk: "The URL of the agent's ramdisk. Optional; by default the one from `rackwake setup`.",
    kernel_append_params: 'Replaces the configured kernel parameters, for which `%default%` stands. Optional.',
  },

  validate({ kit: { settings, folder }, node }): string[] {
    const { deploy_kernel, deploy_ramdisk } = node.driver_info;
    const needed = [...(deploy_kernel ? [] : [BOOT_FILES.kernel]), ...(deploy_ramdisk ? [] : [BOOT_FILES.ramdisk])];
    const unserved = 'The server does not serve any machines yet. Start it with --interface NAME.';
    return [
      ...(settings.netboot.interfaces.length === 0 ? [unserved] : []),
      ...missingBootFiles(folder.boot, needed),
      ...problemsOf(() => agentBootOf(node, settings)),
    ];
  },
};
