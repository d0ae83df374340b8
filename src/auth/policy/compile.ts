/** From trees to closures. A list of a thousand nodes asks several thousand questions, so nothing is parsed then. */
import type { Caller } from '../../model/caller.ts';
import { own } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import type { Target } from '../access.ts';
import type { Expression } from './language.ts';
import { PLACEHOLDER } from './language.ts';

type Check = (caller: Caller, target: Target) => boolean;

/** What a rule can ask of a caller, under Keystone's names. Without Keystone a project's name is its id. */
const ATTRIBUTES: Readonly<Record<string, (caller: Caller) => string | null>> = {
  user_id: ({ name, keystone }) => keystone?.user_id ?? name,
  user_name: ({ name, keystone }) => keystone?.user_name ?? name,
  user_domain_id: ({ keystone }) => keystone?.user_domain_id ?? 'default',
  project_id: ({ project }) => project,
  project_name: ({ project, keystone }) => keystone?.project_name ?? project,
  project_domain_id: ({ project, keystone }) => keystone?.project_domain_id ?? (project === null ? null : 'default'),
  system_scope: ({ project }) => (project === null ? 'all' : null),
};

const never: Check = () => false;

/** As Python prints it. What is missing or null has no text, so it matches nothing. */
function textOf(value: Target[string] | undefined): string | undefined {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return typeof value === 'string' ? value : undefined;
}

/** The right side of a check, with its placeholders filled in. */
function template(match: string, constants: Target): (target: Target) => string | undefined {
  const parts = match.split(PLACEHOLDER).map((part, at): ((target: Target) => string | undefined) => {
    if (at % 2 === 0) return () => part;
    const constant = own(constants, part);
    return (target) => textOf(constant ?? target[part]);
  });
  return (target) => {
    let text = '';
    for (const part of parts) {
      const piece = part(target);
      if (piece === undefined) return undefined;
      text += piece;
    }
    return text;
  };
}

function comparison(kind: string, match: string, constants: Target): Check {
  const wanted = template(match, constants);
  if (kind === 'role' || kind === 'roles') {
    const role = match.toLowerCase();
    if (!match.includes('%')) return ({ roles }) => roles.includes(role);
    return ({ roles }, target) => roles.includes(wanted(target)?.toLowerCase() ?? '');
  }
  const literal = /^(['"])(.*)\1$/.exec(kind)?.[2] ?? /^(True|False|None|-?\d+)$/.exec(kind)?.[0];
  if (literal !== undefined) return (_, target) => wanted(target) === literal;
  const attribute = own(ATTRIBUTES, kind);
  if (!attribute) return never;
  // Only a `None` that the rule spells out means "has none". A node whose owner is "None" is nobody's.
  if (match === 'None') return (caller) => attribute(caller) === null;
  return (caller, target) => attribute(caller) === wanted(target);
}

/** `constants` fill placeholders that no target does. A rule that depends on itself is refused. */
export function compileRules(rules: ReadonlyMap<string, Expression>, constants: Target): Map<string, Check> {
  const compiled = new Map<string, Check>();

  function named(name: string, path: readonly string[]): Check {
    if (path.includes(name)) {
      throw invalid(`the rule "${name}" depends on itself: ${[...path.slice(path.indexOf(name)), name].join(' -> ')}`);
    }
    const expression = rules.get(name);
    if (!expression) return never;
    const check = compiled.get(name) ?? compile(expression, [...path, name]);
    compiled.set(name, check);
    return check;
  }

  function compile(expression: Expression, path: readonly string[]): Check {
    if (expression.op === 'check') {
      const { kind, match } = expression;
      return kind === 'rule' ? named(match, path) : comparison(kind, match, constants);
    }
    if (expression.op === 'not') {
      const inner = compile(expression.of, path);
      return (caller, target) => !inner(caller, target);
    }
    const parts = expression.of.map((part) => compile(part, path));
    const decisive = expression.op === 'or';
    return (caller, target) => {
      for (const part of parts) if (part(caller, target) === decisive) return decisive;
      return !decisive;
    };
  }

  for (const name of rules.keys()) named(name, []);
  return compiled;
}
