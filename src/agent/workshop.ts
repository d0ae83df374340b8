import type { Json, JsonObject } from '../model/json.ts';
import type { StepKind } from '../model/recipes.ts';
import type { AgentNode } from '../protocols/agent/messages.ts';
import type { Disks } from './disks/disks.ts';
import type { Patience } from './download.ts';
import type { System } from './system.ts';

/** What the agent has to work with. */
export interface Workshop {
  readonly disks: Disks;
  readonly system: System;
  readonly patience: Patience;
  readonly signal: AbortSignal;
  log(line: string): void;
}

export interface OfferedStep {
  /** `deploy` unless it says otherwise. */
  readonly interface?: string;
  /** Above 0 it runs without being asked for, the highest first. */
  readonly priority: number;
  /** Cutting the power in its middle does no harm. True unless it says otherwise. */
  readonly abortable?: boolean;
  /** Returns what it did: a sentence for the journal, several, or a result that the conductor reads. */
  run(shop: Workshop, node: AgentNode, args: JsonObject): Promise<string | string[] | JsonObject>;
}

export interface Command {
  /** It answers at once with RUNNING, and a heartbeat tells of its end. */
  readonly background: boolean;
  /** Once it has succeeded, the agent takes no other command and sends no heartbeat. */
  readonly final?: boolean;
  /** It only looks, so it may run beside another command, and is left out of the list of them. */
  readonly aside?: boolean;
  run(shop: Workshop, params: JsonObject): Promise<Json>;
}

/** What one part of the agent can be asked to do, by name. */
export type Offers = Readonly<Partial<Record<StepKind, Readonly<Record<string, OfferedStep>>>>> & {
  readonly commands?: Readonly<Record<string, Command>>;
};
