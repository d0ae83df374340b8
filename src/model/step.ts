import type { Symptom } from './explanation.ts';
import type { Json, JsonObject } from './json.ts';
import type { Node } from './node.ts';
import type { StateEvent } from './states.ts';

/** A step as a run stores it: by name and arguments, so that the run outlives the process and the release. */
export type PlannedStep = {
  readonly name: string;
  readonly args: JsonObject;
  /** What the journal calls it, if not by its name. */
  readonly title?: string;
  /** How Ironic's API shows it in `deploy_step`, `clean_step` or `service_step`. */
  readonly view?: JsonObject;
  /** An event of the state machine that fires when the run gets here. */
  readonly enter?: StateEvent;
  /** What the step has remembered so far. */
  readonly memory?: Json;
};

/** Something that a run may be waiting for. */
export interface Callback {
  readonly kind: 'heartbeat' | 'inventory' | 'turn';
  /** The agent session that sent it. `null` if it came before there was one. */
  readonly session: string | null;
}

export type Outcome<Memory extends Json = Json> =
  | {
      readonly kind: 'done';
      readonly change?: Partial<Node>;
      /** These run next, ahead of the rest. */
      readonly insert?: readonly PlannedStep[];
      /** How many of the steps that were to follow are dropped. */
      readonly skip?: number;
    }
  /** Commit what the step remembers, then call it again at once. */
  | { readonly kind: 'again'; readonly memory: Memory }
  | {
      /** Call the step again when the machine calls back, or after `pollMs`. */
      readonly kind: 'wait';
      /** Finishes the sentence "Timed out waiting for ...". */
      readonly reason: string;
      /** Follows that sentence: what the silence probably means. */
      readonly advice?: string;
      readonly pollMs?: number;
      /** The machine showed signs of life, so the time-out starts afresh. */
      readonly alive?: boolean;
      readonly memory?: Memory;
    }
  /** Stand still, with no time-out, until an operator says `unhold`. Then call the step again. */
  | { readonly kind: 'hold'; readonly memory: Memory }
  | { readonly kind: 'reboot'; readonly resume: 'again' | 'next'; readonly memory?: Memory }
  | { readonly kind: 'failed'; readonly error: string; readonly symptom?: Symptom | undefined };

export const DONE = { kind: 'done' } as const;

export type NoArgs = Record<string, never>;
