import { plan } from '../../conductor/step.ts';
import type { PlannedStep } from '../../model/step.ts';
import type { Agenda } from '../../model/task.ts';
import type { Call, Work } from '../interfaces.ts';
import { POWER_OFF } from '../power/steps.ts';
import { planTask } from '../tasks.ts';
import { awaitAgent, flushAgent, planAgentSteps } from './agent-steps.ts';

/** Boots the agent, carries out an agenda with it, and goes on with `afterwards`. */
export function withAgent({ kit, node }: Call, agenda: Agenda, afterwards: readonly PlannedStep[]): Work {
  const reboot = [...kit.interfacesOf(node).boot.toAgent, plan(awaitAgent, {}, { title: 'Start the agent' })];
  const work = plan(planAgentSteps, agenda, { title: `Ask the agent for its ${agenda.kind} steps` });
  return { steps: [...reboot, work, plan(flushAgent, {}, { title: 'Flush the disks' }), ...afterwards], reboot };
}

/** Cleaning or servicing. It has no cleanup: cutting the power during an erase or a firmware update can ruin the hardware. */
export function upkeepWithAgent(call: Call, agenda: Agenda): Work {
  if (agenda.disableRamdisk) return { steps: agenda.tasks.map(planTask) };
  return withAgent(call, agenda, agenda.kind === 'clean' ? [POWER_OFF] : call.kit.interfacesOf(call.node).boot.toDisk);
}
