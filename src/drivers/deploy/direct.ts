import { plan } from '../../conductor/step.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import { imageOf } from '../../model/image.ts';
import { problemsOf } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { Agenda, Task } from '../../model/task.ts';
import type { Call, DeployInterface, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { planTask } from '../tasks.ts';
import { awaitAgent, flushAgent, planAgentSteps } from './agent-steps.ts';

/** The priorities of Ironic's own deploy steps, around which operators place theirs. */
const BOOT_AGENT = 100;
const STOP_AGENT = 40;
const BOOT_INSTANCE = 20;

/** Boots the agent, carries out an agenda with it, and goes on with `afterwards`. */
function withAgent({ kit, node }: Call, agenda: Agenda, afterwards: readonly PlannedStep[]): Work {
  const reboot = [...kit.interfacesOf(node).boot.toAgent, plan(awaitAgent, {}, { title: 'Start the agent' })];
  const work = plan(planAgentSteps, agenda, { title: `Ask the agent for its ${agenda.kind} steps` });
  return { steps: [...reboot, work, plan(flushAgent, {}, { title: 'Flush the disks' }), ...afterwards], reboot };
}

function deploy(call: Call, agenda: Agenda): Work {
  const needsAgent = ({ inBand, priority }: Task): boolean =>
    inBand || (priority > STOP_AGENT && priority <= BOOT_AGENT);
  const between = (high: number, low: number): PlannedStep[] =>
    agenda.tasks.filter((task) => !needsAgent(task) && task.priority <= high && task.priority > low).map(planTask);
  const { toDisk } = call.kit.interfacesOf(call.node).boot;
  const afterwards = [...between(STOP_AGENT, BOOT_INSTANCE), ...toDisk, ...between(BOOT_INSTANCE, 0)];
  const { steps, reboot } = withAgent(call, { ...agenda, tasks: agenda.tasks.filter(needsAgent) }, afterwards);
  return { steps: [...between(Number.POSITIVE_INFINITY, BOOT_AGENT), ...steps], reboot, cleanup: [POWER_OFF] };
}

/** The agent downloads the image and writes it to the disk. */
export const direct: DeployInterface = {
  usesAgent: true,
  validate: ({ kit, node }) => [
    ...problemsOf(() => imageOf(kit.vault.reveal(node).instance_info)),
    ...problemsOf(() => diskPolicyOf(node)),
  ],
  work(call, agenda): Work {
    if (agenda.kind === 'deploy') return deploy(call, agenda);
    if (agenda.disableRamdisk) return { steps: agenda.tasks.map(planTask) };
    // These have no cleanup: cutting the power during an erase or a firmware update can ruin the hardware.
    return withAgent(
      call,
      agenda,
      agenda.kind === 'clean' ? [POWER_OFF] : call.kit.interfacesOf(call.node).boot.toDisk,
    );
  },
  tearDown: () => [POWER_OFF],
};
