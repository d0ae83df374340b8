import { plan } from '../../conductor/step.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import { layoutOf } from '../../model/disk-layout.ts';
import { isArchive } from '../../model/image.ts';
import { invalid, problemsOf } from '../../model/problem.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { Agenda, Task } from '../../model/task.ts';
import { nameOf } from '../../model/task.ts';
import { fileProblems } from '../glance/resolved.ts';
import { PREPARE_IMAGE } from '../images/prepare.ts';
import { imageProblems } from '../images/request.ts';
import type { Call, DeployInterface, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { kickstartProblems } from '../storage/kickstart.ts';
import { planTask } from '../tasks.ts';
import { configDriveProblems } from './config-drive.ts';
import { checkInstance, HALT } from './guard-steps.ts';
import { prepareInstanceBoot } from './instance-boot.ts';
import { upkeepWithAgent, withAgent } from './with-agent.ts';

/** The priorities of Ironic's own deploy steps, around which operators place theirs. */
const BOOT_AGENT = 100;
const STOP_AGENT = 40;
const BOOT_INSTANCE = 20;

/** Agents offer it at priority 0, and leave it to the conductor to place. */
const WRITE_IMAGE: Task = {
  interface: 'deploy',
  step: 'write_image',
  priority: 80,
  args: { masked: {}, sealed: null },
  abortable: false,
  inBand: true,
};

/** A step of another name, because an agent that knows nothing of archives would write one to the disk as it is. */
const WRITE_ARCHIVE: Task = { ...WRITE_IMAGE, step: 'write_archive' };

const WIPES_DISKS = /^(raid\.(apply|create|delete)_configuration|deploy\.erase_devices\w*)$/;

function deploy(call: Call, agenda: Agenda, checks: readonly PlannedStep[]): Work {
  const needsAgent = ({ inBand, priority }: Task): boolean =>
    inBand || (priority > STOP_AGENT && priority <= BOOT_AGENT);
  const between = (high: number, low: number): PlannedStep[] =>
    agenda.tasks.filter((task) => !needsAgent(task) && task.priority <= high && task.priority > low).map(planTask);
  const { toDisk } = call.kit.interfacesOf(call.node).boot;
  const afterwards = [...between(STOP_AGENT, BOOT_INSTANCE), ...toDisk, ...between(BOOT_INSTANCE, 0)];
  const work = withAgent(call, { ...agenda, tasks: agenda.tasks.filter(needsAgent) }, afterwards);
  return {
    ...work,
    steps: [...checks, ...between(Number.POSITIVE_INFINITY, BOOT_AGENT), ...work.steps],
    cleanup: [...(work.cleanup ?? []), HALT],
  };
}

function deployImage(call: Call, agenda: Agenda): Work {
  const wiping = agenda.tasks.find((task) => task.priority > 0 && WIPES_DISKS.test(nameOf(task)));
  if (wiping && layoutOf(call.node)?.preserve_ephemeral)
    throw invalid(`preserve_ephemeral is set, but the deploy step ${nameOf(wiping)} would destroy that partition.`);
  const checks = [plan(checkInstance, {}, { title: 'Check the config drive and the layout' }), ...PREPARE_IMAGE];
  return deploy(
    call,
    { ...agenda, tasks: [...agenda.tasks, isArchive(call.node.instance_info) ? WRITE_ARCHIVE : WRITE_IMAGE] },
    checks,
  );
}

const hintProblems = ({ node }: Call): string[] => problemsOf(() => diskPolicyOf(node));

/** The agent downloads the image and writes it to the disk. */
export const direct: DeployInterface = {
  usesAgent: true,
  steps: { prepare_instance_boot: prepareInstanceBoot },
  validate: (call) => [
    ...imageProblems(call),
    ...hintProblems(call),
    ...fileProblems(call, () => layoutOf(call.node)),
    ...configDriveProblems(call),
    ...kickstartProblems(call),
  ],
  work: (call, agenda) => (agenda.kind === 'deploy' ? deployImage : upkeepWithAgent)(call, agenda),
  tearDown: () => [POWER_OFF],
};

/** The agent's own deploy steps do all the work, so there is no image to check. */
export const customAgent: DeployInterface = {
  usesAgent: true,
  validate: hintProblems,
  work: (call, agenda) => (agenda.kind === 'deploy' ? deploy(call, agenda, []) : upkeepWithAgent(call, agenda)),
  tearDown: () => [POWER_OFF],
};
