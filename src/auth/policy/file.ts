import { visit } from 'yaml';
import * as z from 'zod';
import { printable } from '../../model/json.ts';
import { invalid, messageOf, problemsOf } from '../../model/problem.ts';
import type { Log } from '../../platform/log.ts';
import { readTextFile } from '../../platform/reading.ts';
import type { Settings } from '../../platform/settings.ts';
import { mistakeIn, yamlDocument, yamlValue } from '../../platform/yaml.ts';
import type { Expression } from './language.ts';
import { parseRule } from './language.ts';
import type { Overrides, Policy } from './policy.ts';
import { createPolicy, doubtsAbout } from './policy.ts';

const ruleSource = z.union([z.string(), z.array(z.union([z.string(), z.array(z.string())]))]);

function parseValue(value: unknown): Expression {
  const { data } = ruleSource.safeParse(value);
  if (data === undefined) throw invalid('it must be text in quotes, such as "role:admin", "@" or "!"');
  return parseRule(data);
}

/** YAML, or JSON, which is YAML too. Every bad rule is reported, not just the first. */
export function parsePolicyFile(text: string, path: string): Overrides {
  // Of two rules with one name the later wins, as in Ironic.
  const document = yamlDocument(text, path, { uniqueKeys: false });
  // To YAML a bare `!` is a tag on an empty text, which would allow everyone where nobody was meant.
  visit(document, {
    Scalar(_, scalar): void {
      if (scalar.tag === '!') scalar.value = `! ${scalar.value ?? ''}`.trim();
    },
  });
  const [error] = document.errors;
  if (error) throw invalid(`${path} is not valid YAML or JSON: ${mistakeIn(error)}.`);
  const entries: unknown = yamlValue(document, path, { mapAsMap: true }) ?? new Map();
  if (!(entries instanceof Map)) throw invalid(`${path} must map rule names to rules, as in "name": "role:admin".`);

  const overrides = new Map<string, Expression>();
  const problems = [...entries].flatMap(([name, value]) =>
    problemsOf(() => overrides.set(String(name), parseValue(value))).map(
      (cause) => `${path}: the rule "${printable(String(name), 120)}" is wrong: ${cause}.`,
    ),
  );
  if (problems.length > 0) throw invalid(problems.join('\n'));
  return overrides;
}

export async function loadPolicy(settings: Settings, log: Log): Promise<Policy> {
  const path = settings.oslo_policy.policy_file;
  if (!path) return createPolicy(settings);
  const overrides = parsePolicyFile(await readTextFile(path), path);
  for (const doubt of doubtsAbout(overrides)) log.warn({ file: path }, doubt);
  try {
    return createPolicy(settings, overrides);
  } catch (error) {
    throw invalid(`${path}: ${messageOf(error)}.`);
  }
}
