import type { Draft, Plan } from '../model/plan.ts';
import { sha256 } from './hash.ts';

/**
 * The digest covers the changes, with what they found and will leave, so that unrelated activity does not void a plan.
 * `premises` is for anything else that the operator's consent rests on.
 */
export function sealPlan({ changes, problems, warnings }: Draft, premises: unknown = null): Plan {
  const digest = sha256(JSON.stringify([changes, premises]));
  return { changes, problems, warnings, digest };
}
