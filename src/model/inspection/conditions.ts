import * as z from 'zod';
import type { Json } from '../json.ts';
import { own, printable, sameJson } from '../json.ts';
import { flag, jsonValue, textAs } from '../parse.ts';
import { invalid, messageOf } from '../problem.ts';
import { offer } from '../spelling.ts';
import { parseNetwork } from './networks.ts';
import type { Operation, Operator } from './operator.ts';
import { namedArgs, operator, roundsOf } from './operator.ts';
import type { Scope } from './template.ts';
import { fill, textOf } from './template.ts';

export const MULTIPLES = ['any', 'all', 'first', 'last'] as const;
export type Condition = Operation & { readonly multiple?: (typeof MULTIPLES)[number] };

const MAX_REGEX = 4096;

/** Rules are written in Python's dialect, which has leading flags and its own names for groups and anchors. */
function compile(python: string, whole: boolean): RegExp {
  const [, flags = '', body = ''] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(python) ?? [];
  const SPELLINGS: Record<string, string> = { '\\A': '(?<![^])', '\\Z': '(?![^])', '(?P<': '(?<', '{,': '{0,' };
  const source = body.replace(/\\.|\(\?P<|\{,(?=\d+\})|\(\?P=(\w+)\)/gs, (token, group) =>
    group ? `\\k<${group}>` : (own(SPELLINGS, token) ?? token),
  );
  const alone = new RegExp(source, flags);
  return whole ? new RegExp(`(?<![^])(?:${source})$`, flags) : alone;
}

const matching = (whole: boolean): Operator<boolean> =>
  operator(
    {
      value: jsonValue,
      regex: z
        .string()
        .max(MAX_REGEX)
        .transform((text, context) => {
          try {
            return compile(text, whole);
          } catch (error) {
            context.addIssue(`is not a regular expression (${messageOf(error).split(': ').at(-1)})`);
            return z.NEVER;
          }
        }),
    },
    ({ value, regex }) => regex.test(textOf(value)),
  );

const asNumber = (value: Json): number =>
  typeof value === 'number' || (typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value))
    ? Number(value)
    : Number.NaN;

/** Negative, zero or positive, and NaN for values that have no order. Beside a number, "8" is a number too. */
function order(a: Json, b: Json): number {
  if (typeof a === 'string' && typeof b === 'string') return Number(a > b) - Number(a < b);
  return asNumber(a) - asNumber(b);
}

/** In Ironic a field always yields text, so its rules compare with "8" and "True". */
const equal = (a: Json, b: Json): boolean => sameJson(a, b) || order(a, b) === 0 || textOf(a) === textOf(b);

const chain = (holds: (a: Json, b: Json) => boolean): Operator<boolean> => ({
  variadic: true,
  ...operator({ values: z.array(jsonValue).min(2), force_strings: flag.optional() }, ({ values, force_strings }) => {
    const items = force_strings ? values.map(textOf) : values;
    return items.slice(1).every((item, at) => holds(items[at] ?? null, item));
  }),
});

const single = (holds: (value: Json) => boolean): Operator<boolean> =>
  operator({ value: jsonValue }, ({ value }) => holds(value));

const CONDITIONS: Readonly<Record<string, Operator<boolean>>> = {
  eq: chain(equal),
  lt: chain((a, b) => order(a, b) < 0),
  gt: chain((a, b) => order(a, b) > 0),
  'is-empty': single((value) => ['', 'None', '[]', '{}'].includes(textOf(value))),
  'is-none': single((value) => textOf(value) === 'None'),
  'is-true': single((value) => (typeof value === 'number' ? value !== 0 : /^(yes|true)$/i.test(textOf(value)))),
  'is-false': single((value) => value === 0 || value === null || /^(no|false)$/i.test(textOf(value))),
  'in-net': operator(
    { address: jsonValue, subnet: textAs(parseNetwork, 'a network such as 192.0.2.0/24') },
    ({ address, subnet }) => typeof address === 'string' && subnet(address),
  ),
  'one-of': operator({ value: jsonValue, values: z.array(jsonValue).default([]) }, ({ value, values }) =>
    values.some((item) => equal(value, item)),
  ),
  matches: matching(true),
  contains: matching(false),
};

export function conditionNamed(op: string): Operator<boolean> {
  const name = op.replace(/^\s*!?/, '').trim();
  const known = own(CONDITIONS, name);
  if (!known) throw invalid(`There is no condition "${printable(name, 40)}". ${offer(name, Object.keys(CONDITIONS))}`);
  return op.includes('!') ? { ...known, run: (args) => !known.run(args) } : known;
}

export function holds(condition: Condition, scope: Scope): boolean {
  const known = conditionNamed(condition.op);
  const args = namedArgs(known, condition.args);
  const test = (round: Scope): boolean =>
    known.run(fill(args, { scope: { ...scope, ...round }, strict: false }) as typeof args);
  const rounds = roundsOf(condition, { scope, strict: false });
  const { multiple = 'any' } = condition;
  if (multiple === 'all') return rounds.every(test);
  return { any: rounds, first: rounds.slice(0, 1), last: rounds.slice(-1) }[multiple].some(test);
}
