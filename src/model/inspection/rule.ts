/** Inspection rules, and the checks that they pass when they are written. */
import * as z from 'zod';
import type { Entity } from '../entity.ts';
import type { Json, JsonObject } from '../json.ts';
import { isObject } from '../json.ts';
import { problemsOf } from '../problem.ts';
import type { Sealed } from '../secrets.ts';
import { actionNamed } from './actions.ts';
import type { Condition } from './conditions.ts';
import { conditionNamed, MULTIPLES } from './conditions.ts';
import type { Operation, Operator } from './operator.ts';
import { checkOperation } from './operator.ts';

export interface RuleHead {
  readonly description: string | null;
  /** Higher ones run first. */
  readonly priority: number;
  readonly phase: 'main';
  /** Its conditions and actions are never shown again. */
  readonly sensitive: boolean;
}

export interface RuleBody {
  readonly conditions: readonly Condition[];
  readonly actions: readonly Operation[];
}

export interface Rule extends RuleHead, RuleBody {
  /** What messages call it. */
  readonly label: string;
}

/** Every body is sealed: a rule that sets a password is not always marked sensitive. */
export interface StoredRule extends Entity, RuleHead {
  readonly body: Sealed;
}

export const RULE_DEFAULTS = {
  description: null,
  priority: 0,
  phase: 'main',
  sensitive: false,
  conditions: [],
} as const satisfies Partial<Rule>;

const MAX_OPERATIONS = 1000;

const isCollection = (value: unknown): boolean => Array.isArray(value) || isObject(value);

const operation = z.strictObject({
  op: z.string(),
  args: z.custom<Json[] | JsonObject>(isCollection, 'must be a list or an object'),
  loop: z
    .custom<Json[] | JsonObject | string>(
      (value) => isCollection(value) || typeof value === 'string',
      'must be a list, an object or a field',
    )
    .optional(),
});

const usable =
  (named: (op: string) => Operator<unknown>) =>
  (given: Operation, context: z.RefinementCtx): void => {
    for (const problem of problemsOf(() => checkOperation(named(given.op), given)))
      context.addIssue(`is not valid: ${problem.replace(/\.$/, '')}`);
  };

export const phase: z.ZodType<RuleHead['phase']> = z.enum(['main']);
export const description: z.ZodType<string> = z.string().max(255);

export const conditions: z.ZodType<Condition[]> = z
  .array(operation.extend({ multiple: z.enum(MULTIPLES).optional() }).superRefine(usable(conditionNamed)))
  .max(MAX_OPERATIONS);

export const actions: z.ZodType<Operation[]> = z
  .array(operation.superRefine(usable(actionNamed)))
  .min(1)
  .max(MAX_OPERATIONS);
