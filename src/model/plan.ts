/** Every bulk change is a plan: observed, computed, shown, confirmed and then applied. These shapes are the API's. */
import * as z from 'zod';
import type { Json } from './json.ts';
import { groupBy } from './lists.ts';
import { jsonValue } from './parse.ts';
import { conflict, invalid } from './problem.ts';

export interface Change {
  /** What is changed, by the name that an operator knows it by: a node, a network, a switch. */
  readonly subject: string;
  readonly action: 'create' | 'update' | 'delete';
  /** The part of the subject, as a noun that totals are counted in: `VNIC`, `BIOS setting`. */
  readonly kind: string;
  /** One line that makes sense after the subject's name. */
  readonly summary: string;
  /** `null` where there was, or will be, nothing. Never a secret. */
  readonly before: Json;
  readonly after: Json;
  readonly destroys_data: boolean;
  /** It restarts the machine. */
  readonly reboots: boolean;
}

/** A problem, a warning or a failure. Those of one kind can be mended together. */
export interface Finding {
  readonly subject: string;
  /** A few fixed words, such as `missing tag`. Programs may match on them. */
  readonly kind: string;
  readonly message: string;
}

export interface Draft {
  readonly changes: readonly Change[];
  /** While there is one, nothing is applied. */
  readonly problems: readonly Finding[];
  readonly warnings: readonly Finding[];
}

export interface Plan extends Draft {
  /** Differs once the plan's premises do. See `sealPlan`. */
  readonly digest: string;
}

export interface FindingGroup {
  readonly kind: string;
  readonly findings: readonly Finding[];
}

export interface Outcome {
  /** How many of the changes were made. */
  readonly applied: number;
  /** All of them, the commonest kind first. */
  readonly failures: readonly FindingGroup[];
}

type Essentials = 'subject' | 'action' | 'kind' | 'summary';

export const change = (given: Pick<Change, Essentials> & Partial<Change>): Change => ({
  subject: given.subject,
  action: given.action,
  kind: given.kind,
  summary: given.summary,
  before: given.before ?? null,
  after: given.after ?? null,
  destroys_data: given.destroys_data ?? false,
  reboots: given.reboots ?? false,
});

export const byKind = (findings: readonly Finding[]): FindingGroup[] =>
  [...groupBy(findings, ({ kind }) => kind)]
    .map(([kind, group]) => ({ kind, findings: group }))
    .sort((a, b) => b.findings.length - a.findings.length);

export const outcomeOf = (applied: number, failures: readonly Finding[]): Outcome => ({
  applied,
  failures: byKind(failures),
});

const NAMED_PROBLEMS = 20;

/** Takes a plan that was computed just now, and the digest of the one that the operator agreed to. */
export function requireApplicable({ problems, digest }: Plan, agreed: string): void {
  if (problems.length > 0) {
    const named = problems.slice(0, NAMED_PROBLEMS).map(({ subject, message }) => `${subject}: ${message}`);
    const rest = problems.length > named.length ? ` The plan lists ${problems.length - named.length} more.` : '';
    throw invalid(`The plan has problems, so nothing was changed. ${named.join(' ')}${rest}`);
  }
  if (digest !== agreed)
    throw conflict('Something has changed since that plan was made, so none of it was applied. Make the plan again.');
}

// For the OpenAPI document.
const findingShape: z.ZodType<Finding> = z.object({
  subject: z.string(),
  kind: z.string(),
  message: z.string(),
});

export const planShape = (): z.ZodType<Plan> =>
  z.object({
    changes: z.array(
      z.object({
        subject: z.string(),
        action: z.enum(['create', 'update', 'delete']),
        kind: z.string(),
        summary: z.string(),
        before: jsonValue,
        after: jsonValue,
        destroys_data: z.boolean(),
        reboots: z.boolean(),
      }),
    ),
    problems: z.array(findingShape),
    warnings: z.array(findingShape),
    digest: z.string(),
  });

export const outcomeShape = (): z.ZodType<Outcome> =>
  z.object({ applied: z.int(), failures: z.array(z.object({ kind: z.string(), findings: z.array(findingShape) })) });
