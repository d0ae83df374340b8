/** Lists of steps that operators write: in a request, a deploy template or a runbook. */
import * as z from 'zod';
import type { Entity } from './entity.ts';
import type { JsonObject } from './json.ts';
import { integer, jsonObject } from './parse.ts';
import type { Sealed } from './secrets.ts';

export type StepKind = 'clean' | 'deploy' | 'service';

/** The interfaces that have steps. Of two steps with one priority, the earlier interface's goes first. */
export const STEP_INTERFACES = ['vendor', 'power', 'management', 'firmware', 'deploy', 'bios', 'raid'] as const;
export type StepInterface = (typeof STEP_INTERFACES)[number];

export const MAX_STEPS = 200;

export type RequestedStep = {
  readonly interface: StepInterface;
  readonly step: string;
  readonly args: JsonObject;
  /** Only deploy steps have one. The highest goes first, and 0 turns a step off. */
  readonly priority?: number;
  readonly execute_on_child_nodes?: boolean;
  readonly limit_child_node_execution?: string[];
};

export const stepFields = {
  interface: z.enum(STEP_INTERFACES),
  step: z.string().min(1).max(255),
  args: jsonObject,
};

export const deployStep = z.strictObject({ ...stepFields, priority: integer(0) });

/** Steps' arguments may hold secrets, such as a BMC's new password. `steps` is masked, with the original sealed. */
export interface Recipe<Step> extends Entity {
  readonly name: string;
  readonly steps: readonly Step[];
  readonly secrets: Sealed | null;
  readonly extra: JsonObject;
}

/** Deploy steps for every instance that asks for the trait of this name. */
export type DeployTemplate = Recipe<RequestedStep & { readonly priority: number }>;

/** Clean or service steps that an operator has approved for the nodes with a trait. */
export interface Runbook extends Recipe<RequestedStep & { readonly order: number }> {
  readonly description: string | null;
  readonly traits: readonly string[];
  readonly disable_ramdisk: boolean;
  readonly public: boolean;
  readonly owner: string | null;
}
