import type { Symptom } from '../model/explanation.ts';
import type { Note } from '../model/journal.ts';
import type { Node } from '../model/node.ts';
import { isOutage, messageOf, Problem, symptomOf } from '../model/problem.ts';
import type { Run } from '../model/run.ts';
import type { Outcome } from '../model/step.ts';
import type { Log } from '../platform/log.ts';
import type { Effect, Step } from './step.ts';
import { NOT_SAFE_TO_REPEAT } from './step.ts';

export interface Performed {
  readonly outcome: Outcome;
  readonly notes: readonly Note[];
  readonly effects: readonly Effect[];
}

export const failed = (error: string, notes: readonly Note[] = [], symptom?: Symptom): Performed => ({
  outcome: { kind: 'failed', error, symptom },
  notes,
  effects: [],
});

/** Calls a run's present step once. Whatever happens comes back as an outcome, but an outage is thrown. */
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
  if (interrupted && step.onCrash === 'ask') return failed(NOT_SAFE_TO_REPEAT.error);

  const notes: Note[] = [];
  const effects: Effect[] = [];
  try {
    const outcome = await step.run({
      node,
      args: planned.args,
      memory: planned.memory,
      callbacks: run.inbox.filter(({ session }) => session === null || session === node.agent?.id),
      interrupted,
      signal,
      note: (note) => notes.push(note),
      write: (effect) => effects.push(effect),
    });
    return outcome.kind === 'failed' ? failed(outcome.error, notes, outcome.symptom) : { outcome, notes, effects };
  } catch (error) {
    if (isOutage(error)) throw error;
    if (!(error instanceof Problem) && !signal.aborted) {
      log.error({ err: error, node: node.uuid, step: step.name }, 'A step threw');
    }
    return failed(messageOf(error), notes, symptomOf(error));
  }
}
