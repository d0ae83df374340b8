import type { Note } from './journal.ts';
import type { Json, JsonObject } from './json.ts';
import type { Node } from './node.ts';
import type { StateEvent } from './states.ts';

/** A step as a run stores it: by name and arguments, so that the run outlives the process and the release. */
export interface PlannedStep {
  readonly name: string;
  readonly args: JsonObject;
  /** What the journal calls it, if not by its name. */
  readonly title?: string;
  /** How Ironic's API shows it in `deploy_step` or `clean_step`. */
  readonly view?: JsonObject;
  /** An event of the state machine that fires when the run gets here. */
  readonly enter?: StateEvent;
  /** What the step has remembered so far. */
  readonly memory?: Json;
}

/** Something that the machine told us. */
export interface Callback {
  readonly kind: 'heartbeat';
  /** The agent session that sent it. */
  readonly session: string;
}

export type Outcome<Memory extends Json = Json> =
  /** `insert` runs next, ahead of the rest. */
  | { readonly kind: 'done'; readonly change?: Partial<Node>; readonly insert?: readonly PlannedStep[] }
  /** Commit what the step remembers, then call it again at once. */
  | { readonly kind: 'again'; readonly memory: Memory }
  | {
      /** Call the step again when the machine calls back, or after `pollMs`. */
      readonly kind: 'wait';
      /** Finishes the sentence "Timed out waiting for ...". */
      readonly reason: string;
      readonly pollMs?: number;
      /** The machine showed signs of life, so the time-out starts afresh. */
      readonly alive?: boolean;
      readonly memory?: Memory;
    }
  | { readonly kind: 'reboot'; readonly resume: 'again' | 'next'; readonly memory?: Memory }
  | { readonly kind: 'failed'; readonly error: string };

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

export const DONE = { kind: 'done' } as const;

export type NoArgs = Record<string, never>;

export function plan<Args extends JsonObject, Memory extends Json, Tools>(
  step: Step<Args, Memory, Tools>,
  args: NoInfer<Args>,
  options?: Pick<PlannedStep, 'title' | 'view' | 'enter'>,
): PlannedStep {
  return { name: step.name, args, ...options };
}
