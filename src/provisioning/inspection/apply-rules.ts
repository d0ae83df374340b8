import { setImmediate as nextTurn } from 'node:timers/promises';
import { createContext, Script } from 'node:vm';
import type { ApiCall, Draft } from '../../model/inspection/actions.ts';
import { applyRule, ruleFailure } from '../../model/inspection/engine.ts';
import type { Rule } from '../../model/inspection/rule.ts';
import type { JsonObject } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import type { Services } from '../services.ts';
import { callApi } from './api-call.ts';
import { allRules } from './rules.ts';

const RULE_MS = 500;
const MAX_DRAFT = 8 * MiB;

let clocked: { context: Record<string, unknown>; script: Script } | undefined;

/** This is no sandbox: the code is ours. `node:vm` is here because its time-out can stop a regular expression. */
function inTime<T>({ label }: Rule, work: () => T): T {
  clocked ??= { context: createContext(), script: new Script('work()') };
  const { context, script } = clocked;
  context.work = work;
  try {
    return script.runInContext(context, { timeout: RULE_MS });
  } catch (error) {
    // It is not an Error of this realm.
    if (Object(error).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw invalid(`Rule ${label} was stopped after ${RULE_MS} ms. Simplify its regular expressions and loops.`);
  } finally {
    context.work = undefined;
  }
}

/** The draft after every rule. Their `api-call` actions are made last, so none is made if a rule fails. */
export async function applyRules(
  services: Services,
  start: Draft,
  inventory: JsonObject,
  signal: AbortSignal,
): Promise<Draft> {
  const { mask_secrets } = services.settings.inspection_rules;
  const calls: [Rule, ApiCall][] = [];
  let draft = start;
  for (const rule of await allRules(services)) {
    await nextTurn();
    const next = inTime(rule, () => applyRule(rule, draft, inventory, mask_secrets));
    if (!next) continue;
    if (JSON.stringify(next).length > MAX_DRAFT)
      throw invalid(`Rule ${rule.label} takes the node and its plugin data past ${formatSize(MAX_DRAFT)}.`);
    for (const call of next.calls) calls.push([rule, call]);
    draft = { ...next, calls: [], notes: [...next.notes, { kind: 'step', message: `Applied rule ${rule.label}` }] };
  }
  for (const [rule, call] of calls) {
    const trouble = await callApi(call, signal);
    if (trouble) throw ruleFailure(rule, 'api-call', trouble);
  }
  return draft;
}
