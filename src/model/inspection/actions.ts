import * as z from 'zod';
import type { Note } from '../journal.ts';
import type { Json, JsonObject } from '../json.ts';
import { own, printable, sameJson } from '../json.ts';
import { objectOf } from '../loose-json.ts';
import { parseMac } from '../mac.ts';
import { flag, httpUrl, integer, jsonValue } from '../parse.ts';
import { invalid, Problem } from '../problem.ts';
import { offer } from '../spelling.ts';
import { trait } from '../traits.ts';
import { parseUuid } from '../uuid.ts';
import { withCapability } from './capabilities.ts';
import type { Operator } from './operator.ts';
import { operator } from './operator.ts';
import type { Edit, Path } from './paths.ts';
import { editAt, pathText } from './paths.ts';
import { textOf } from './template.ts';
import { editField, NODE_FIELDS, PORT_FIELDS, pathInto } from './writable.ts';

/** What an inspection is about to write. Nothing is stored until every rule has had its say. */
export interface Draft {
  /** With its secrets in the clear. */
  readonly node: JsonObject;
  readonly ports: readonly JsonObject[];
  readonly plugin_data: JsonObject;
  readonly notes: readonly Note[];
  readonly calls: readonly ApiCall[];
}

type Action = Operator<(draft: Draft) => Draft>;

/** What a `fail` action says. Its author meant it to be read, even if the rule is sensitive. */
export class Verdict extends Problem {}

const decimal = (max: number): z.ZodType<number> =>
  z.preprocess(
    (value) => (typeof value === 'string' && value.trim() ? Number(value) : value),
    z.number().min(0).max(max),
  );

const API_CALL = {
  url: httpUrl,
  headers: z
    .record(
      z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
      jsonValue.transform(textOf).pipe(z.string().regex(/^[\t\x20-\x7e]*$/, 'must be printable ASCII on one line')),
    )
    .nullish(),
  // Ignoring it would send the request by a way that the operator ruled out.
  proxies: z.custom((value) => value === null || sameJson(value as Json, {}), 'is not supported').optional(),
  timeout: decimal(60)
    .refine((seconds) => seconds > 0, 'must be more than 0')
    .default(5),
  retries: integer(0, 10).default(3),
  backoff_factor: decimal(10).default(0.3),
};

/** A GET that a rule asks for. */
export type ApiCall = z.output<z.ZodObject<typeof API_CALL>>;

const SEVERITIES = { debug: 'info', info: 'info', warning: 'warning', error: 'error', critical: 'error' } as const;
const level = z
  .string()
  .toLowerCase()
  .pipe(z.enum(Object.keys(SEVERITIES) as (keyof typeof SEVERITIES)[]));

const appending =
  (value: Json, unique: boolean | undefined): Edit =>
  (old) => {
    const list = old ?? [];
    if (!Array.isArray(list)) throw invalid('What is at that path is not a list.');
    return unique && list.some((item) => sameJson(item, value)) ? list : [...list, value];
  };

/** The three ways to write to one kind of target. */
function writers<Shape extends Readonly<Record<string, z.ZodType>>>(
  [set, extend, remove]: readonly [string, string, string],
  target: Shape,
  write: (draft: Draft, edit: Edit, args: z.output<z.ZodObject<Shape>>) => Draft,
): Record<string, Action> {
  const action = (more: Record<string, z.ZodType>, editOf: (args: { value: Json; unique?: boolean }) => Edit): Action =>
    operator({ ...target, ...more }, (args) => (draft) => write(draft, editOf(args as never), args as never));
  return {
    [set]: action(
      { value: jsonValue },
      ({ value }) =>
        () =>
          value,
    ),
    [extend]: action({ value: jsonValue, unique: flag.optional() }, ({ value, unique }) => appending(value, unique)),
    [remove]: action({}, () => () => undefined),
  };
}

function editPort(draft: Draft, ident: string, path: Path, edit: Edit): Draft {
  const port = draft.ports.find(({ uuid, address }) => uuid === parseUuid(ident) || address === parseMac(ident));
  if (!port) throw invalid(`The node has no port with the MAC or UUID "${printable(ident, 80)}".`);
  const edited = editField(PORT_FIELDS, port, path, edit);
  return { ...draft, ports: draft.ports.map((each) => (each === port ? edited : each)) };
}

const onNode =
  (field: string, edit: Edit) =>
  (draft: Draft): Draft => ({ ...draft, node: editAt(draft.node, [field], edit) });

const capability = (name: string, value: string | undefined): ((draft: Draft) => Draft) =>
  onNode('properties', (old) => withCapability(objectOf(old), name, value));

const capabilityName = z.string().regex(/^[^\s,:]+$/, 'must be a word with no "," or ":"');
const capabilityValue = jsonValue.transform(textOf).pipe(z.string().regex(/^[^,]+$/, 'must be text with no ","'));

const ACTIONS: Readonly<Record<string, Action>> = {
  fail: operator({ msg: jsonValue }, ({ msg }) => () => {
    throw new Verdict('invalid', printable(textOf(msg), 1000));
  }),
  log: operator({ msg: jsonValue, level: level.default('info') }, ({ msg, level }) => (draft) => ({
    ...draft,
    notes: [...draft.notes, { kind: 'step', severity: SEVERITIES[level], message: printable(textOf(msg)) }],
  })),
  ...writers(
    ['set-attribute', 'extend-attribute', 'del-attribute'],
    { path: pathInto(NODE_FIELDS) },
    (draft, edit, { path }) => ({ ...draft, node: editField(NODE_FIELDS, draft.node, path, edit) }),
  ),
  ...writers(
    ['set-port-attribute', 'extend-port-attribute', 'del-port-attribute'],
    { port_id: z.string(), path: pathInto(PORT_FIELDS) },
    (draft, edit, { port_id, path }) => editPort(draft, port_id, path, edit),
  ),
  ...writers(
    ['set-plugin-data', 'extend-plugin-data', 'unset-plugin-data'],
    { path: pathText },
    (draft, edit, { path }) => ({ ...draft, plugin_data: editAt(draft.plugin_data, path, edit) }),
  ),
  'set-capability': operator({ name: capabilityName, value: capabilityValue }, ({ name, value }) =>
    capability(name, value),
  ),
  'unset-capability': operator({ name: capabilityName }, ({ name }) => capability(name, undefined)),
  'add-trait': operator({ name: trait }, ({ name }) => onNode('traits', appending(name, true))),
  'remove-trait': operator({ name: z.string() }, ({ name }) =>
    onNode('traits', (old) => (Array.isArray(old) ? old.filter((each) => each !== name) : old)),
  ),
  'api-call': operator(API_CALL, (call) => (draft) => ({ ...draft, calls: [...draft.calls, call] })),
};

export function actionNamed(op: string): Action {
  const known = own(ACTIONS, op);
  if (!known) throw invalid(`There is no action "${printable(op, 40)}". ${offer(op, Object.keys(ACTIONS))}`);
  return known;
}
