/** Running the steps that interfaces offer. */
import * as z from 'zod';
import { NOT_SAFE_TO_REPEAT, plan } from '../conductor/step.ts';
import type { Json, JsonObject } from '../model/json.ts';
import { own } from '../model/json.ts';
import { parse } from '../model/parse.ts';
import type { Outcome, PlannedStep } from '../model/step.ts';
import type { Task } from '../model/task.ts';
import { nameOf, viewOf } from '../model/task.ts';
import { COMMON_STEPS } from './common-steps.ts';
import type { DriverStep, Implementation, Interfaces, OfferedStep } from './interfaces.ts';

const NO_ARGS = z.strictObject({});

export function offeredStep(interfaces: Interfaces, wanted: Pick<Task, 'interface' | 'step'>): OfferedStep | undefined {
  return (
    own(own<Implementation>(interfaces, wanted.interface)?.steps ?? {}, wanted.step) ?? own(COMMON_STEPS, wanted.step)
  );
}

export const argsFor = (step: OfferedStep, args: JsonObject, name: string): JsonObject =>
  parse(step.args ?? NO_ARGS, args, `${name}: args`);

/** The step is looked up, and its arguments unsealed, each time that it runs. So the stored run holds no secret. */
export const runTask: DriverStep<Task, Json> = {
  name: 'task.run',
  onCrash: 'look',
  async run(context, kit): Promise<Outcome> {
    const { node, args: task, interrupted } = context;
    const step = offeredStep(kit.interfacesOf(node), task);
    if (!step) return { kind: 'failed', error: `The node's ${task.interface} interface has no such step.` };
    if (interrupted && step.onCrash === 'ask') return NOT_SAFE_TO_REPEAT;
    return step.run({ ...context, args: argsFor(step, kit.vault.unveil(task.args), nameOf(task)) }, kit);
  },
};

/** The name of the step that has other nodes act. It needs the conductor, so it is written in `provisioning`. */
export const ON_RELATIVES = 'relatives.act';
export type RelativesArgs = { nodes: string[]; steps: PlannedStep[] };

export function planTask({ children, ...task }: Task): PlannedStep {
  const shown = { title: nameOf(task), view: viewOf(task) };
  const itself = plan(runTask, task, shown);
  if (!children) return itself;
  const args: RelativesArgs = { nodes: children, steps: [itself] };
  return { name: ON_RELATIVES, args, ...shown, title: `${shown.title} on the child nodes` };
}
