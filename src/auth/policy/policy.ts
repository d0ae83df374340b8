import type { Caller } from '../../model/caller.ts';
import type { Settings } from '../../platform/settings.ts';
import type { Access, Target } from '../access.ts';
import { compileRules } from './compile.ts';
import { DEFAULT_RULES, SELF_OWNED_NODE_RULES, SPLIT_FROM, SYSTEM_SCOPE_ONLY } from './defaults.ts';
import type { Expression } from './language.ts';
import { parseRule, referencesOf } from './language.ts';

export type Policy = (caller: Caller) => Access;
export type Overrides = ReadonlyMap<string, Expression>;

const NO_TARGET: Target = {};

function overrideOf(name: string, overrides: Overrides): Expression | undefined {
  const older = overrides.get(SPLIT_FROM.get(name) ?? name);
  // A file may define the older rule by the newer one, and that must not become a cycle.
  return overrides.get(name) ?? (older && !referencesOf(older).includes(name) ? older : undefined);
}

export function createPolicy({ DEFAULT, api, oslo_policy }: Settings, overrides: Overrides = new Map()): Policy {
  const rules = new Map(overrides);
  for (const [name, text] of DEFAULT_RULES) rules.set(name, overrideOf(name, overrides) ?? parseRule(text));
  if (!api.project_admin_can_manage_own_nodes) for (const name of SELF_OWNED_NODE_RULES) rules.delete(name);

  const serviceProject = DEFAULT.rbac_service_role_elevated_access ? DEFAULT.rbac_service_project_name : null;
  const inSystem = compileRules(rules, { 'config.service_project_name': serviceProject });
  const inProject = new Map(
    [...inSystem].filter(([name]) => !oslo_policy.enforce_scope || !SYSTEM_SCOPE_ONLY.has(name)),
  );
  return (caller) => {
    const checks = caller.project === null ? inSystem : inProject;
    return { caller, allows: (rule, target = NO_TARGET) => checks.get(rule)?.(caller, target) ?? false };
  };
}

/** What is probably a slip in a policy file, though Ironic would take it. */
export function doubtsAbout(overrides: Overrides): string[] {
  const referred = new Set([...overrides.values()].flatMap(referencesOf));
  const idle = [...overrides.keys()].filter((name) => !DEFAULT_RULES.has(name) && !referred.has(name));
  const undefinedNames = [...referred].filter((name) => !DEFAULT_RULES.has(name) && !overrides.has(name));
  return [
    ...(idle.length > 0 ? [`Nothing asks for these rules, so they have no effect: ${idle.join(', ')}`] : []),
    ...(undefinedNames.length > 0
      ? [`These rules are not defined, so they never hold: ${undefinedNames.join(', ')}`]
      : []),
  ];
}
