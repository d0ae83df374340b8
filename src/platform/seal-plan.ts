import { createHash } from 'node:crypto';
import type { Draft, Plan } from '../model/plan.ts';

/**
 * The digest covers the changes, with what they found and will leave, so that unrelated activity does not void a plan.
 * `premises` is for anything else that the operator's consent rests on.
 */
export function sealPlan({ changes, problems, warnings }: Draft, premises: unknown = null): Plan {
  const digest = createHash('sha256')
    .update(JSON.stringify([changes, premises]))
    .digest('hex');
  return { changes, problems, warnings, digest };
}
