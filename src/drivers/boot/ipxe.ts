import type { BootInterface } from '../interfaces.ts';
import { agentBootProblems, listenerProblems } from './agent-boot.ts';
import { NETWORK_BOOT } from './steps.ts';

export const ipxe: BootInterface = {
  ...NETWORK_BOOT,
  properties: {
    deploy_kernel: "The URL of the agent's kernel. Optional; by default the one from `rackwake setup`.",
    deploy_ramdisk: "The URL of the agent's ramdisk. Optional; by default the one from `rackwake setup`.",
    kernel_append_params: 'Replaces the configured kernel parameters, for which `%default%` stands. Optional.',
  },

  validate: (call) => [...listenerProblems(call.kit.settings), ...agentBootProblems(call)],
};
