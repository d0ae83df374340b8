import { DONE } from '../../model/step.ts';
import type { DeployInterface, OfferedStep, Work } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';
import { planTask } from '../tasks.ts';

const pretend = (priority: OfferedStep['priority']): OfferedStep => ({
  priority,
  onCrash: 'repeat',
  run: async () => DONE,
});

export const fakeDeploy: DeployInterface = {
  ...ALWAYS_VALID,
  usesAgent: false,
  steps: {
    deploy: pretend({ deploy: 100 }),
    erase_devices: pretend({ clean: 0, service: 0 }),
    erase_devices_metadata: pretend({ clean: 99, service: 0 }),
  },
  work({ kit, node }, { kind, tasks }): Work {
    const { toService, toTenant } = kit.interfacesOf(node).network;
    return { steps: [...toService, ...tasks.map(planTask), ...(kind === 'clean' ? [] : toTenant)] };
  },
  tearDown: () => [],
};
