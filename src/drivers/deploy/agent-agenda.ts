import type { JsonObject } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { offer } from '../../model/spelling.ts';
import type { Agenda, Task } from '../../model/task.ts';
import { byPriority, nameOf } from '../../model/task.ts';
import type { AgentStep } from '../../protocols/agent/messages.ts';

/** A task, with the agent's own description of it if it is in band. */
type Settled = { readonly task: Task; readonly step?: AgentStep };

const taskOf = (step: AgentStep): Task => ({
  interface: step.interface,
  step: step.step,
  priority: step.priority,
  args: { masked: step.args as JsonObject, sealed: null },
  abortable: step.abortable === true,
  inBand: true,
});

/** What is to run, in order, now that the agent has said what it can do. Nothing runs if one task is unknown to it. */
export function settleAgenda({ kind, tasks, automatic }: Agenda, offered: readonly AgentStep[]): Settled[] {
  // Where two hardware managers offer one step, the higher priority wins.
  const known = offered.toSorted((a, b) => b.priority - a.priority);
  const chosen = automatic ? byPriority([...tasks, ...known.map(taskOf)]) : tasks;
  if (kind === 'deploy' && chosen.length === 0)
    throw invalid(
      'No deploy step would run. Give deploy_steps or a deploy template, or use an agent that has its own.',
    );
  return chosen.map((task) => {
    if (!task.inBand) return { task };
    const step = known.find((each) => nameOf(each) === nameOf(task));
    if (step) return { task: { ...task, abortable: step.abortable === true }, step };
    throw invalid(
      `The agent has no ${kind} step ${nameOf(task)}. ${offer(nameOf(task), [...new Set(known.map(nameOf))])}`,
    );
  });
}
