import type { Actor } from './caller.ts';
import type { StateEvent } from './states.ts';
import type { Callback, PlannedStep } from './step.ts';

/** What a run is to do. */
export interface Workflow {
  readonly steps: readonly PlannedStep[];
  /** The event that ends it well. An action, such as a power change, has none: it leaves the provision state alone. */
  readonly finish: StateEvent | null;
  /** How to reboot the machine when a step asks for that. */
  readonly reboot?: readonly PlannedStep[];
  /** What makes the machine safe after a failure, before the node is marked as failed. */
  readonly cleanup?: readonly PlannedStep[];
  /** What goes before that if an agent is running, to learn the cause from it. */
  readonly inquest?: readonly PlannedStep[];
  /** What the last attempt finished, by `resumeKey`. Steps are passed over for as long as they come in this order. */
  readonly skip?: readonly string[];
}

/** A workflow under way on one node. While it waits it is only a row. */
export interface Run extends Workflow {
  readonly uuid: string;
  readonly node_uuid: string;
  /** A node has at most one run in each lane. An action may cut in while provisioning waits. */
  readonly lane: 'provision' | 'action';
  /** Who asked for it, unless the conductor did. */
  readonly actor: Actor | null;
  /** `steps[0]` is the present step: finished ones are dropped. */
  readonly steps: readonly PlannedStep[];
  readonly stepStartedAt: number;
  /** Set once a step has failed. `steps` is then the cleanup. */
  readonly failure: string | null;
  /** An abort was asked for during a step that must not be cut short. It takes effect when that step ends. */
  readonly aborting?: boolean;

  /** The conductor that is executing the run, if any. */
  readonly owner: string | null;
  /** Grows with every claim and every outcome. A conductor that holds an older value can write nothing. */
  readonly fence: number;
  readonly interrupted: boolean;

  /** When a run with no owner is next due. */
  readonly wake_at: number | null;
  readonly waiting: { readonly reason: string; readonly deadline: number } | null;
  readonly inbox: readonly (Callback & { readonly serial: number })[];
  /** How many call-backs the run has ever had: the source of their serial numbers. */
  readonly received: number;
}
