/** Where rules come from: the database, and the operator's file. */

import * as z from 'zod';
import type { Rule, RuleBody, StoredRule } from '../../model/inspection/rule.ts';
import { actions, conditions, description, phase, RULE_DEFAULTS } from '../../model/inspection/rule.ts';
import type { Json } from '../../model/json.ts';
import { flag, integer, parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import type { Sealed } from '../../model/secrets.ts';
import { readTextFile } from '../../platform/reading.ts';
import type { Vault } from '../../platform/vault.ts';
import { yamlDocument, yamlValue } from '../../platform/yaml.ts';
import { inspectionRules } from '../../store/inspection.ts';
import type { Services } from '../services.ts';

export const sealBody = (vault: Vault, { conditions, actions }: RuleBody): Sealed =>
  vault.seal(JSON.stringify({ conditions, actions }));

export const bodyOf = (vault: Vault, { body }: StoredRule): RuleBody => JSON.parse(vault.open(body));

const labelled = (name: string, about: string | null | undefined): string => (about ? `${name} ("${about}")` : name);

/** Its priority has no bounds, so that it can run before or after all of the API's. */
const builtInRule = z.strictObject({
  uuid: z.string().max(255).nullish(),
  description: description.nullish(),
  priority: integer(Number.MIN_SAFE_INTEGER).nullish(),
  phase: phase.nullish(),
  sensitive: flag.nullish(),
  conditions: conditions.nullish(),
  actions,
});

function parseYaml(text: string, path: string): Json {
  const document = yamlDocument(text, path);
  // The parser's own message is left out: it quotes the line, which may hold a password.
  const [{ code, linePos } = { code: undefined }] = [...document.errors, ...document.warnings];
  if (code)
    throw invalid(`${path} line ${linePos?.[0].line} is not valid YAML (${code.toLowerCase().replaceAll('_', ' ')}).`);
  return JSON.parse(JSON.stringify(yamlValue(document, path)));
}

export async function builtInRules(path: string | undefined): Promise<Rule[]> {
  if (path === undefined) return [];
  const listed = parseYaml(await readTextFile(path), path);
  if (!Array.isArray(listed)) throw invalid(`${path} must hold a list of rules, or [] for none.`);
  return listed.map((item, at) => {
    const { uuid, ...given } = parse(builtInRule, item, `${path}: rule ${at + 1}`);
    const stated = Object.entries(given).filter(([, value]) => value !== null);
    const label = labelled(uuid ?? `${at + 1} of ${path}`, given.description);
    return { ...RULE_DEFAULTS, ...Object.fromEntries(stated), actions: given.actions, label };
  });
}

/** In the order that they run: by priority, then the API's from the oldest, then the file's. */
export async function allRules({ store, vault, settings }: Services): Promise<Rule[]> {
  const stored = (await inspectionRules.list(store.read)).map(
    (rule): Rule => ({ ...rule, ...bodyOf(vault, rule), label: labelled(rule.uuid, rule.description) }),
  );
  const builtIn = await builtInRules(settings.inspection_rules.built_in_rules);
  return [...stored, ...builtIn].sort((a, b) => b.priority - a.priority);
}
