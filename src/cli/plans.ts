/** How every command that changes many things behaves: show, ask, apply, report. */
import type { Outcome, Plan } from '../model/plan.ts';
import { formatOutcome, formatPlan } from './plan-text.ts';
import { confirm, printJson } from './terminal.ts';

/** What `withPlanOptions` adds. */
export interface PlanOptions {
  readonly json?: boolean;
  readonly yes?: boolean;
  readonly dryRun?: boolean;
}

/** The exit status of a dry run that found something to do. Problems and failures give 1. */
export const CHANGES_PENDING = 2;

/**
 * Sets the exit status, and returns the outcome if the plan was applied. `--json` prints one object, `{plan, outcome}`.
 * `apply` must hand the digest to the server, which plans again and refuses if anything differs.
 */
export async function runPlan(
  plan: Plan,
  { json, yes, dryRun }: PlanOptions,
  apply: (digest: string) => Promise<Outcome>,
): Promise<Outcome | undefined> {
  const applies = !dryRun && plan.problems.length === 0 && plan.changes.length > 0;
  // Standard output is the JSON's, but nobody is asked without being shown.
  const stream = json ? process.stderr : process.stdout;
  if (!json || (applies && !yes)) stream.write(`${formatPlan(plan, stream)}\n`);
  if (!applies) {
    if (json) printJson({ plan, outcome: null });
    if (plan.problems.length > 0) process.exitCode = 1;
    else if (plan.changes.length > 0) process.exitCode = CHANGES_PENDING;
    return undefined;
  }
  await confirm('Apply this plan?', yes);
  const outcome = await apply(plan.digest);
  if (json) printJson({ plan, outcome });
  else console.log(`\n${formatOutcome(outcome, stream)}`);
  if (outcome.failures.length > 0) process.exitCode = 1;
  return outcome;
}
