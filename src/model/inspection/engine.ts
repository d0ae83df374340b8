/** Applies a rule to a draft. Pure: what it would write, log or call comes back as data. */
import type { Json, JsonObject } from '../json.ts';
import { invalid, Problem } from '../problem.ts';
import { maskSecrets } from '../secrets.ts';
import { formatSize, MiB } from '../size.ts';
import type { Draft } from './actions.ts';
import { actionNamed, Verdict } from './actions.ts';
import { holds } from './conditions.ts';
import type { Operation } from './operator.ts';
import { namedArgs, roundsOf } from './operator.ts';
import type { Rule } from './rule.ts';
import type { Scope } from './template.ts';
import { fill, textOf } from './template.ts';
import { checked, NODE_FIELDS, PORT_FIELDS } from './writable.ts';

/** Which rules see the mask in place of a secret: all of them, none, or all but the sensitive ones. */
type Masking = 'always' | 'never' | 'sensitive';

const MAX_WRITTEN = MiB;
/** Their text is published, so it never holds a secret. Nor should a missing field hide the message. */
const MESSAGES = ['fail', 'log'];

/** Drafts are never changed in place, so a large inventory is masked once. */
const maskedCopies = new WeakMap<JsonObject, JsonObject>();

function masked(clear: JsonObject): JsonObject {
  const copy = maskedCopies.get(clear) ?? maskSecrets(clear);
  maskedCopies.set(clear, copy);
  return copy;
}

function scopeOf({ node, plugin_data }: Draft, inventory: JsonObject, reveals: boolean): Scope {
  if (reveals) return { node, inventory, plugin_data };
  return { node: masked(node), inventory: masked(inventory), plugin_data: masked(plugin_data) };
}

/** Past the host, what a machine reported stays one value of the path or query. */
const escapeInUrl = (text: string, before: string): string =>
  /:\/\/[^/?#]*[/?#]/.test(before) ? encodeURIComponent(text) : text;

function act(start: Draft, action: Operation, inventory: JsonObject, mayReveal: boolean): Draft {
  const known = actionNamed(action.op);
  const templates = Object.entries(namedArgs(known, action.args));
  const strict = !MESSAGES.includes(action.op);
  const reveals = mayReveal && strict;
  let written = 0;
  return roundsOf(action, { scope: scopeOf(start, inventory, reveals), strict }).reduce((draft: Draft, round) => {
    const scope = { ...scopeOf(draft, inventory, reveals), ...round };
    const filled = (name: string, template: Json): Json =>
      fill(template, { scope, strict, escape: name === 'url' ? escapeInUrl : undefined });
    const args = Object.fromEntries(templates.map(([name, template]) => [name, filled(name, template)]));
    written += textOf(args).length;
    if (written > MAX_WRITTEN) throw invalid(`It would write more than ${formatSize(MAX_WRITTEN)}.`);
    return known.run(args)(draft);
  }, start);
}

/** The failure of one part of a rule. Its cause may quote the rule, so a sensitive one keeps that to itself. */
export const ruleFailure = ({ label, sensitive }: Rule, part: string, cause: string): Problem =>
  invalid(`Rule ${label}, ${part}: ${sensitive ? 'The cause is not shown, since the rule is sensitive.' : cause}`);

/** `undefined` if the rule's conditions do not hold. Users' regular expressions run here: bound its time. */
export function applyRule(rule: Rule, start: Draft, inventory: JsonObject, masking: Masking): Draft | undefined {
  const reveals = masking === 'never' || (masking === 'sensitive' && rule.sensitive);
  function attempt<T>(part: string, work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (error instanceof Verdict) throw invalid(`Rule ${rule.label} says: ${error.message}`);
      throw error instanceof Problem ? ruleFailure(rule, part, error.message) : error;
    }
  }
  const scope = scopeOf(start, inventory, reveals);
  const applies = rule.conditions.every((condition, at) =>
    attempt(`condition ${at + 1} (${condition.op})`, () => holds(condition, scope)),
  );
  if (!applies) return undefined;
  const end = rule.actions.reduce(
    (draft, action, at) => attempt(`action ${at + 1} (${action.op})`, () => act(draft, action, inventory, reveals)),
    start,
  );
  return attempt('its result', () => ({
    ...end,
    node: checked(NODE_FIELDS, start.node, end.node),
    ports: end.ports.map((port, at) => checked(PORT_FIELDS, start.ports[at] ?? {}, port)),
  }));
}
