import type { JsonObject } from './json.ts';
import type { StepInterface, StepKind } from './recipes.ts';
import { STEP_INTERFACES } from './recipes.ts';
import type { Concealed } from './secrets.ts';

/** One of Ironic's clean, deploy or service steps, checked and ready to plan. */
export type Task = {
  readonly interface: string;
  readonly step: string;
  readonly priority: number;
  readonly args: Concealed<JsonObject>;
  readonly abortable: boolean;
  /** No interface has it, so it must be the agent's. That is known only once the agent runs. */
  readonly inBand: boolean;
  /** The UUIDs of the child nodes that it is for, if it is not for the node itself. */
  readonly children?: string[];
};

export type Agenda = {
  readonly kind: StepKind;
  readonly tasks: Task[];
  /** The agent's own steps join in, and priorities set the order. Otherwise the tasks run as they stand. */
  readonly automatic: boolean;
  readonly disableRamdisk?: boolean;
};

type Named = { readonly interface: string; readonly step: string };

export const nameOf = (step: Named): string => `${step.interface}.${step.step}`;

const rank = ({ interface: name }: Named): number => STEP_INTERFACES.indexOf(name as StepInterface);

/** Of steps with one name the first counts, so earlier ones override later ones. Priority 0 means not at all. */
export function byPriority<T extends Named & { readonly priority: number }>(steps: readonly T[]): T[] {
  const names = steps.map(nameOf);
  return steps
    .filter((step, at) => names.indexOf(nameOf(step)) === at && step.priority > 0)
    .sort((a, b) => b.priority - a.priority || rank(a) - rank(b));
}

/** How Ironic's API shows it in `clean_step` and its like. */
export const viewOf = (task: Task): JsonObject => ({
  interface: task.interface,
  step: task.step,
  priority: task.priority,
  abortable: task.abortable,
  args: task.args.masked,
});
