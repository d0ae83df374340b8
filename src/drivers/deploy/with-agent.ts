import { plan } from '../../conductor/step.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { Agenda } from '../../model/task.ts';
import { keepOr, reuseOr } from '../agent/fast-track.ts';
import { logSteps } from '../agent/logs.ts';
import { shutdownSteps } from '../agent/shutdown.ts';
import type { Call, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { planTask } from '../tasks.ts';
import { awaitAgent, flushAgent, planAgentSteps } from './agent-steps.ts';

export const bootAgent = ({ kit, node }: Call): PlannedStep[] => [
  ...kit.interfacesOf(node).boot.toAgent,
  plan(awaitAgent, {}, { title: 'Start the agent' }),
];

/** Boots the agent, carries out an agenda with it, and goes on with `afterwards`. The agent runs until they boot the disk. */
export function withAgent(call: Call, agenda: Agenda, afterwards: readonly PlannedStep[]): Work {
  const { kit, node } = call;
  const reboot = bootAgent(call);
  const work = plan(planAgentSteps, agenda, { title: `Ask the agent for its ${agenda.kind} steps` });
  const flush = plan(flushAgent, {}, { title: 'Flush the disks' });
  const [toDisk] = kit.interfacesOf(node).boot.toDisk;
  const leavesAt = toDisk ? afterwards.indexOf(toDisk) : -1;
  const parting = [...logSteps(kit, 'success'), ...(leavesAt < 0 ? [] : shutdownSteps(node))];
  return {
    steps: [...reuseOr(call, reboot), work, flush, ...afterwards.toSpliced(Math.max(0, leavesAt), 0, ...parting)],
    reboot,
  };
}

/** Cleaning or servicing. It has no cleanup: cutting the power during an erase or a firmware update can ruin the hardware. */
export function upkeepWithAgent(call: Call, agenda: Agenda): Work {
  if (agenda.disableRamdisk) return { steps: agenda.tasks.map(planTask) };
  const { toDisk } = call.kit.interfacesOf(call.node).boot;
  return withAgent(call, agenda, agenda.kind === 'clean' ? keepOr(call, [POWER_OFF]) : toDisk);
}
