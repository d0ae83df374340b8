import { diskPolicyOf } from '../../model/disk-choice.ts';
import { problemsOf } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { Agenda, Task } from '../../model/task.ts';
import { imageProblems, PREPARE_IMAGE } from '../images/prepare.ts';
import type { Call, DeployInterface, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { planTask } from '../tasks.ts';
import { upkeepWithAgent, withAgent } from './with-agent.ts';

/** The priorities of Ironic's own deploy steps, around which operators place theirs. */
const BOOT_AGENT = 100;
const STOP_AGENT = 40;
const BOOT_INSTANCE = 20;

function deploy(call: Call, agenda: Agenda): Work {
  const needsAgent = ({ inBand, priority }: Task): boolean =>
    inBand || (priority > STOP_AGENT && priority <= BOOT_AGENT);
  const between = (high: number, low: number): PlannedStep[] =>
    agenda.tasks.filter((task) => !needsAgent(task) && task.priority <= high && task.priority > low).map(planTask);
  const { toDisk } = call.kit.interfacesOf(call.node).boot;
  const afterwards = [...between(STOP_AGENT, BOOT_INSTANCE), ...toDisk, ...between(BOOT_INSTANCE, 0)];
  const { steps, reboot } = withAgent(call, { ...agenda, tasks: agenda.tasks.filter(needsAgent) }, afterwards);
  return {
    steps: [...PREPARE_IMAGE, ...between(Number.POSITIVE_INFINITY, BOOT_AGENT), ...steps],
    reboot,
    cleanup: [POWER_OFF],
  };
}

/** The agent downloads the image and writes it to the disk. */
export const direct: DeployInterface = {
  usesAgent: true,
  validate: (call) => [...imageProblems(call), ...problemsOf(() => diskPolicyOf(call.node))],
  work: (call, agenda) => (agenda.kind === 'deploy' ? deploy : upkeepWithAgent)(call, agenda),
  tearDown: () => [POWER_OFF],
};
