import { plan } from '../../conductor/step.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import { problemsOf } from '../../model/problem.ts';
import { isFastTracked, keepOr } from '../agent/fast-track.ts';
import type { InspectInterface, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { awaitInventory, PROCESS_INVENTORY } from './steps.ts';

/** Boots the agent, which posts an inventory. */
export const agentInspect: InspectInterface = {
  validate(call): string[] {
    const { management, boot } = call.kit.interfacesOf(call.node);
    const hints = problemsOf(() => diskPolicyOf({ ...call.node, instance_info: {} }));
    return [...management.validate(call), ...boot.validate(call), ...hints];
  },
  inspect(call): Work {
    const { kit, node } = call;
    const off = kit.settings.inspector.power_off ? [POWER_OFF] : [];
    const wait = plan(awaitInventory, {}, { title: 'Collect the inventory' });
    // The power goes off first, since a rule may change how the BMC is reached.
    const rest = isFastTracked(call) ? [PROCESS_INVENTORY, ...keepOr(call, off)] : [...off, PROCESS_INVENTORY];
    return { steps: [...kit.interfacesOf(node).boot.toAgent, wait, ...rest], cleanup: off };
  },
};
