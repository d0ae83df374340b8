/** The rule language of oslo.policy, from text to a tree. */
import { printable } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';

export type Expression =
  | { readonly op: 'and' | 'or'; readonly of: readonly Expression[] }
  | { readonly op: 'not'; readonly of: Expression }
  /** Such as `role:admin` or `project_id:%(node.owner)s`. */
  | { readonly op: 'check'; readonly kind: string; readonly match: string };

/** Text, or the older form: a list of alternatives, each a check or a list of checks that must all hold. */
type RuleSource = string | readonly (string | readonly string[])[];

const ALWAYS: Expression = { op: 'and', of: [] };
const NEVER: Expression = { op: 'or', of: [] };
const MAX_DEPTH = 100;

export const PLACEHOLDER = /%\(([^()]+)\)s/g;

const quoted = (word: string): string => `"${printable(word, 80)}"`;

function parseCheck(word: string): Expression {
  if (word === '@') return ALWAYS;
  if (word === '!') return NEVER;
  const [, kind, match] = /^([^:\s]+):(.+)$/.exec(word) ?? [];
  if (!kind || !match || /^(['"]).*\1$/.test(word)) {
    throw invalid(`${quoted(word)} is not a check, such as role:admin`);
  }
  if (kind === 'http' || kind === 'https') throw invalid('checks that ask another server are not supported');
  if (match.replace(PLACEHOLDER, '').includes('%')) {
    throw invalid(`${quoted(word)} has a broken placeholder: write it like %(node.owner)s`);
  }
  return { op: 'check', kind, match };
}

/** Parentheses count only at the ends of a word, since placeholders have their own. */
function tokenise(text: string): string[] {
  return text.split(/\s+/).flatMap((word) => {
    const [, opening = '', middle = '', closing = ''] = /^(\(*)(.*[^)])?(\)*)$/.exec(word) ?? [];
    return [...opening, ...(middle ? [middle] : []), ...closing];
  });
}

function parseText(text: string): Expression {
  const tokens = tokenise(text);
  let at = 0;

  function take(wanted: string): boolean {
    if (tokens[at]?.toLowerCase() !== wanted) return false;
    at++;
    return true;
  }

  function joined(op: 'and' | 'or', part: () => Expression): Expression {
    const first = part();
    const rest: Expression[] = [];
    while (take(op)) rest.push(part());
    return rest.length > 0 ? { op, of: [first, ...rest] } : first;
  }

  const alternatives = (depth: number): Expression => joined('or', () => joined('and', () => operand(depth)));

  function operand(depth: number): Expression {
    if (depth > MAX_DEPTH) throw invalid(`it is nested more than ${MAX_DEPTH} deep`);
    if (take('not')) return { op: 'not', of: operand(depth + 1) };
    if (take('(')) {
      const inner = alternatives(depth + 1);
      if (!take(')')) throw at < tokens.length ? stray() : invalid('a "(" is never closed');
      return inner;
    }
    const word = tokens[at++];
    if (word === undefined) throw invalid('it ends where a check should follow');
    return parseCheck(word);
  }

  const stray = (): Error =>
    invalid(
      tokens[at] === ')' ? 'a ")" closes nothing' : `"and" or "or" is missing before ${quoted(tokens[at] ?? '')}`,
    );

  const whole = alternatives(0);
  if (at < tokens.length) throw stray();
  return whole;
}

/** Throws on what oslo.policy would log and turn into a denial. An empty rule allows everyone, as it does there. */
export function parseRule(source: RuleSource): Expression {
  if (source.length === 0) return ALWAYS;
  if (typeof source === 'string') return parseText(source);
  const groups = source.filter((group) => group.length > 0);
  return { op: 'or', of: groups.map((group) => ({ op: 'and', of: [group].flat().map(parseCheck) })) };
}

/** The names that an expression refers to with `rule:`. */
export function referencesOf(expression: Expression): string[] {
  if (expression.op === 'check') return expression.kind === 'rule' ? [expression.match] : [];
  return [expression.of].flat().flatMap(referencesOf);
}
