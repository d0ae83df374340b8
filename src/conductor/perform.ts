import type { Note } from '../model/journal.ts';
import type { Node } from '../model/node.ts';
import { messageOf, Problem } from '../model/problem.ts';
import type { Run } from '../model/run.ts';
import type { Outcome, Step } from '../model/step.ts';
import type { Log } from '../platform/log.ts';

export interface Performed {
  readonly outcome: Outcome;
  readonly notes: readonly Note[];
}

const failed = (error: string): Performed => ({ outcome: { kind: 'failed', error }, notes: [] });

/** Calls a run's present step once. Whatever happens comes back as an outcome. */
export async function perform(
  steps: ReadonlyMap<string, Step>,
  { node, run }: { node: Node; run: Run },
  signal: AbortSignal,
  log: Log,
): Promise<Performed> {
  const [planned] = run.steps;
  const step = planned && steps.get(planned.name);
  if (!step) return failed('This release has no such step. Start the work again.');
  const { interrupted } = run;
  if (interrupted && step.onCrash === 'ask') {
    return failed(
      'The conductor stopped in the middle of it, and repeating it is not safe. Check the machine, then start again.',
    );
  }

  const notes: Note[] = [];
  const callbacks = run.inbox.filter(({ session }) => session === node.agent?.id);
  const { args, memory } = planned;
  try {
    const outcome = await step.run({
      node,
      args,
      memory,
      callbacks,
      interrupted,
      signal,
      note: (note) => notes.push(note),
    });
    return { outcome, notes };
  } catch (error) {
    if (!(error instanceof Problem) && !signal.aborted)
      log.error({ err: error, node: node.uuid, step: step.name }, 'A step threw');
    return { ...failed(messageOf(error)), notes };
  }
}
