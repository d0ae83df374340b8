/** A task as a run stores it. */
import type { Permit } from '../model/hardware/check.ts';
import type { StageName } from '../model/hardware/stages.ts';
import { STAGES } from '../model/hardware/stages.ts';
import type { PlannedStep } from '../model/step.ts';

export const TASK_STEP = 'pipeline.task';

export type Terms = {
  readonly permit: Permit;
  /** An operator has seen a plan, with its warnings of what is left as it is. */
  readonly planned: boolean;
  /** Whatever becomes of the parameters during the run, no data goes unless the plan said that some would. */
  readonly destroy: boolean;
  /** With a plan, each of its changes that destroys data, as it was described. No other is made to a volume. */
  readonly losses?: string[];
};

export type TaskArgs = Terms & {
  readonly stage: StageName;
  readonly task: string;
  /** It is a prerequisite, so once in each boot of the agent is enough. */
  readonly once?: boolean;
};

/** One that configures is not cut short: an abort waits for it, and an undeploy or a power change is refused. */
export function planPipelineTask(args: TaskArgs): PlannedStep {
  const { part, kind } = STAGES[args.stage];
  const view = { interface: part, step: args.task, priority: 0, abortable: kind !== 'configure', args: {} };
  return { name: TASK_STEP, args, title: args.task, view };
}
