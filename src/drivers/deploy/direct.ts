import { diskPolicyOf } from '../../model/disk-choice.ts';
import { imageOf } from '../../model/image.ts';
import { problemsOf } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import { plan } from '../../model/step.ts';
import type { StepKind } from '../../protocols/agent/messages.ts';
import type { Call, DeployInterface, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { awaitAgent, flushAgent, planAgentSteps } from './agent-steps.ts';

/** Boots the agent, runs its steps of one kind, and goes on with `afterwards`. */
function withAgent({ kit, node }: Call, kind: StepKind, afterwards: readonly PlannedStep[]): Work {
  const reboot = [...kit.interfacesOf(node).boot.toAgent, plan(awaitAgent, {}, { title: 'Start the agent' })];
  const work = plan(planAgentSteps, { kind }, { title: `Ask the agent for its ${kind} steps` });
  return { steps: [...reboot, work, plan(flushAgent, {}, { title: 'Flush the disks' }), ...afterwards], reboot };
}

/** The agent downloads the image and writes it to the disk. */
export const direct: DeployInterface = {
  usesAgent: true,
  validate: ({ kit, node }) => [
    ...problemsOf(() => imageOf(kit.vault.reveal(node).instance_info)),
    ...problemsOf(() => diskPolicyOf(node)),
  ],
  deploy: (call) => ({
    ...withAgent(call, 'deploy', call.kit.interfacesOf(call.node).boot.toDisk),
    cleanup: [POWER_OFF],
  }),
  // Cleaning has no cleanup: cutting the power during an erase or a firmware update can ruin the hardware.
  clean: (call) => withAgent(call, 'clean', [POWER_OFF]),
  tearDown: () => [POWER_OFF],
};
