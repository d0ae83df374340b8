import type { Note } from '../model/journal.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import type { Callback, Outcome, PlannedStep } from '../model/step.ts';
import type { Tx } from '../store/engine.ts';

/** Gets the node as it is in the transaction, and returns what to change on it. Throwing a Problem fails the step. */
export type Effect = (tx: Tx, node: Node) => Promise<Partial<Node> | undefined>;

export interface StepContext<Args, Memory> {
  readonly node: Node;
  readonly args: Args;
  readonly memory: Memory | undefined;
  /** What came in since the step last ran, in this boot of the machine. */
  readonly callbacks: readonly Callback[];
  /** A conductor died while this step was under way, so its effect may or may not have happened. */
  readonly interrupted: boolean;
  /** Aborts when the conductor stops or loses its lease. */
  readonly signal: AbortSignal;
  /** Adds to the journal, in the same transaction as the outcome. */
  note(note: Note): void;
  /** Writes more in that transaction, unless the step fails. */
  write(effect: Effect): void;
}

/** `Tools` is whatever the step needs beyond its context. The server supplies it. */
export interface Step<Args extends JsonObject = JsonObject, Memory extends Json = Json, Tools = void> {
  readonly name: string;
  /**
   * What a crash in the middle of the step means.
   * - `repeat`: running it twice does no harm.
   * - `look`: the step looks at the hardware or the agent before it acts.
   * - `ask`: nobody can tell what happened, so the run fails and a person decides.
   */
  readonly onCrash: 'repeat' | 'look' | 'ask';
  /** Throwing fails the step. */
  run(context: StepContext<Args, Memory>, tools: Tools): Promise<Outcome<Memory>>;
}

export const NOT_SAFE_TO_REPEAT = {
  kind: 'failed',
  error:
    'The conductor stopped in the middle of it, and repeating it is not safe. Check the machine, then start again.',
} as const;

export function plan<Args extends JsonObject, Memory extends Json, Tools>(
  step: Step<Args, Memory, Tools>,
  args: NoInfer<Args>,
  options?: Pick<PlannedStep, 'title' | 'view' | 'enter'>,
): PlannedStep {
  return { name: step.name, args, ...options };
}
