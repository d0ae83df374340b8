/** What conditions and actions share: an `op`, with `args` by position or by name, and perhaps a `loop`. */
import * as z from 'zod';
import type { Json, JsonObject } from '../json.ts';
import { isObject, own, printable } from '../json.ts';
import { parse } from '../parse.ts';
import { invalid } from '../problem.ts';
import type { Filling } from './template.ts';
import { checkFields, fieldsIn, fill } from './template.ts';

export type Operation = {
  readonly op: string;
  readonly args: Json[] | JsonObject;
  readonly loop?: Json[] | JsonObject | string;
};

export interface Operator<Result> {
  /** In the order of their positions. */
  readonly parameters: z.ZodObject<Readonly<Record<string, z.ZodType>>>;
  /** A list of args is itself the first parameter. */
  readonly variadic?: boolean;
  run(args: JsonObject): Result;
}

export function operator<Shape extends Readonly<Record<string, z.ZodType>>, Result>(
  shape: Shape,
  run: (args: z.output<z.ZodObject<Shape>>) => Result,
): Operator<Result> {
  const parameters = z.strictObject(shape);
  return { parameters, run: (args) => run(parse(parameters, args, 'args') as z.output<z.ZodObject<Shape>>) };
}

export function namedArgs({ parameters, variadic }: Operator<unknown>, args: Operation['args']): JsonObject {
  if (isObject(args)) return args;
  // Ironic's manual has `[a, b]`, and its code `[[a, b], force_strings]`.
  const [first, ...rest] = args;
  const wrapped = Array.isArray(first) && rest.length <= 1 && rest.every((item) => typeof item === 'boolean');
  const values = variadic && !wrapped ? [args] : args;
  const names = Object.keys(parameters.shape);
  if (values.length > names.length) throw invalid(`It takes only these args: ${names.join(', ')}.`);
  return Object.fromEntries(values.map((value, at) => [names[at], value]));
}

/** Checks all that can be known before there is an inventory. */
export function checkOperation(known: Operator<unknown>, { args, loop = [] }: Operation): void {
  checkFields(loop, false);
  checkFields(args, !isPlain(loop));
  if (typeof loop === 'string' && fieldsIn(loop).length !== 1)
    throw invalid('Its loop must be a list, an object or a field such as {inventory[disks]}.');
  const named = namedArgs(known, args);
  const later = Object.entries(named).filter(
    ([name, value]) => own(known.parameters.shape, name) && fieldsIn(value)[0],
  );
  const unchecked = Object.fromEntries(later.map(([name]) => [name, z.unknown()]));
  parse(known.parameters.extend(unchecked), named, 'args');
}

/** Ironic shows an action that has no loop with an empty one, and takes that back. */
export const isPlain = (loop: Operation['loop'] = []): boolean =>
  typeof loop !== 'string' && Object.keys(loop).length === 0;

/** What each round adds to the scope. */
export function roundsOf({ loop }: Operation, filling: Filling): JsonObject[] {
  if (loop === undefined || isPlain(loop)) return [{}];
  const items = fill(loop, filling) ?? [];
  if (isObject(items)) return [{ item: items }];
  if (!Array.isArray(items)) throw invalid(`Its loop, ${printable(String(loop), 200)}, is not a list.`);
  return items.map((item) => ({ item }));
}
