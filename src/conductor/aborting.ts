/** Ending work early without cutting short a step that must finish, such as a firmware flash. Pure. */
import type { Node } from '../model/node.ts';
import type { Run, Workflow } from '../model/run.ts';
import { STATES } from '../model/states.ts';
import type { Outcome, PlannedStep } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import type { Moment, Owner, Progress } from './progress.ts';
import { advance, begin } from './progress.ts';

/** The step that a waiting run is in the middle of, if it must finish. A reboot that it asked for stands ahead of it. */
export function mustFinish({ provision_state }: Node, run: Run): PlannedStep | undefined {
  const { activity, phase } = STATES[provision_state];
  const step = run.steps.find(({ view, memory }, at) => view && (at === 0 || memory !== undefined));
  if (phase === 'held' || step?.view?.abortable !== false) return undefined;
  // The next deploy overwrites whatever these leave.
  return activity === 'deploy' && step.view.interface === 'deploy' ? undefined : step;
}

/** What follows an abort. The node has its failed state by then, so it is an action. */
export function cleanupOf(run: Run | undefined, first: readonly PlannedStep[] = []): Workflow | undefined {
  const steps = [...first, ...(run?.cleanup ?? [])];
  return steps.length > 0 ? { steps, finish: null } : undefined;
}

/** `advance` for a run with an abort pending. If the step fails instead, that failure is the one to report. */
export function advanceToAbort(
  node: Node,
  run: Run,
  outcome: Outcome,
  seen: number,
  moment: Moment,
  owner: Owner,
): Progress {
  const finished = outcome.kind === 'done' || (outcome.kind === 'reboot' && outcome.resume === 'next');
  if (!finished || !run.steps[0]?.view) {
    const next = advance(node, { ...run, aborting: false }, outcome, seen, moment);
    return { ...next, run: next.run && { ...next.run, aborting: !next.run.failure } };
  }
  const aborted = advance(node, run, outcome.kind === 'done' ? outcome : DONE, seen, moment);
  const cleanup = cleanupOf(run);
  if (!cleanup) return aborted;
  const next = begin(aborted, cleanup, run, owner, moment.now);
  return { ...next, run: next.run && { ...next.run, fence: run.fence + 1 } };
}
