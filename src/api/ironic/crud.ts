/** Showing, creating, patching and deleting, as Ironic does them for every resource. */
import * as z from 'zod';
import type { Rules } from '../../auth/access.ts';
import { authorize } from '../../auth/access.ts';
import type { Operation } from '../../formats/json-patch.ts';
import { applyPatch, keysOf, patchDocument } from '../../formats/json-patch.ts';
import type { Entity } from '../../model/entity.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { merged, own, printable } from '../../model/json.ts';
import { commaList, parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import type { Tx } from '../../store/engine.ts';
import type { Where } from '../../store/table.ts';
import { assertPlain } from '../body.ts';
import type { Reply, Request, Route, View } from '../route.ts';
import { since } from '../route.ts';
import { readRoute, subjectOf, writeRoute } from './records.ts';
import type { Field, Resource } from './resource.ts';
import { answerSchema, fieldNamed, show } from './resource.ts';

const ESCAPED_KEYS_SINCE = 98;

export const fieldsParameter = since(8, commaList.optional());
export const fieldsQuery = z.strictObject({ fields: fieldsParameter });

const nounOf = ({ singular }: { readonly singular: string }): string =>
  `${/^[aeiou]/.test(singular) ? 'an' : 'a'} ${singular.replaceAll('_', ' ')}`;

export const showRoute = <T extends object>(resource: Resource<T>): Route =>
  readRoute(resource, {
    method: 'GET',
    path: '',
    summary: `Show ${nounOf(resource)}`,
    rule: `${resource.rules}:get`,
    query: fieldsQuery,
    answer: () => answerSchema(resource),
    handle: (record, request) => ({ body: show(resource, request, record, request.query.fields) }),
  });

interface Creation<T, Given> {
  /** If not the resource's `create` rule. */
  readonly rule?: Rules;
  /** Keys of the body that are not fields, or that differ from the field of their name. */
  readonly also?: z.ZodRawShape;
  /** Looks up what the body refers to, and fills in what the rule must see. It writes nothing. */
  prepare?(tx: Tx, given: Given, request: Request): Promise<Given>;
  /** `given` has only the keys that the client gave a value. */
  create(tx: Tx, given: Given, request: Request): Promise<T>;
}

export function createRoute<T extends Entity, Given = Partial<T>>(
  resource: Resource<T>,
  creation: Creation<T, Given>,
): Route {
  const { rule = `${resource.rules}:create` } = creation;
  const shape = Object.entries(resource.fields).flatMap(([name, { input, only, required, since: first }]) => {
    if (!input || only === 'patch') return [];
    const schema = required ? input : input.nullish();
    return [[name, first ? since(first, schema) : schema]];
  });
  return {
    method: 'POST',
    path: `/v1/${resource.path}`,
    summary: `Create ${nounOf(resource)}`,
    since: resource.since,
    before: resource.writesBefore,
    status: 201,
    rule,
    body: z.strictObject({ ...Object.fromEntries(shape), ...creation.also }),
    answer: () => answerSchema(resource),
    async handle(request: Request<unknown, object>): Promise<Reply> {
      const sent = Object.fromEntries(Object.entries(request.body).filter(([, value]) => value !== null)) as Given;
      const record = await request.write(
        async (tx) => {
          const given = (await creation.prepare?.(tx, sent, request)) ?? sent;
          const target = await resource.tenancy?.targetOf(merged(resource.defaults, given as object) as T, tx);
          authorize(request.access, rule, target);
          for (const [name, value] of Object.entries(sent as object)) {
            const { guarded, rule: needed } = resource.fields[name] ?? {};
            if (guarded && value && typeof needed === 'string') authorize(request.access, needed, target);
          }
          return creation.create(tx, given, request);
        },
        (created) => subjectOf(resource, created),
      );
      return { body: show(resource, request, record), location: `/v1/${resource.path}/${record.uuid}` };
    },
  };
}

type Patched<T> = Field<T> & { readonly name: string; readonly input: z.ZodType };

function fieldPatchedBy<T extends object>(resource: Resource<T>, operation: Operation, view: View): Patched<T> {
  const [name = ''] = keysOf(operation);
  const { input, only } = own(resource.fields, name) ?? {};
  if (!input || only === 'create') {
    throw invalid(`Cannot patch /${printable(name, 80)}: it is not a field that can be updated.`);
  }
  if (view.version < ESCAPED_KEYS_SINCE && operation.path.includes('~')) {
    throw invalid(`A patch can address keys with "~" or "/" from API version 1.${ESCAPED_KEYS_SINCE} on.`);
  }
  return { name, ...fieldNamed(resource, name, view), input };
}

/** The new values of the fields that a patch touches. */
function patchedValues<T extends object>(
  resource: Resource<T>,
  record: T,
  fields: readonly Patched<T>[],
  operations: readonly Operation[],
): Partial<T> {
  const touched = new Map(fields.map((field) => [field.name, field]));
  const before = [...touched.keys()].map((name) => [name, record[name as keyof T] as Json]);
  const patched: JsonObject = applyPatch(Object.fromEntries(before), operations);
  // Each request is within the limit on nesting, but a series of them could dig past it.
  assertPlain(patched);
  const entries = [...touched.values()].map(({ name, input, required }) => {
    const value = patched[name] ?? undefined;
    return [name, value === undefined && !required ? (resource.defaults[name] ?? null) : parse(input, value, name)];
  });
  return Object.fromEntries(entries);
}

interface Patching<T, Query> {
  /** If later than the resource. Earlier microversions answer 405. */
  readonly since?: number;
  readonly query?: z.ZodType<Query>;
  /** The record as the patch must see it, if that is not as it is stored: with its secrets in the clear, say. */
  reveal?(record: T, request: Request<Query, Operation[]>): T;
  /** `change` has the parsed value of each field that the patch touched, changed or not. Returns the new record. */
  update(tx: Tx, record: T, change: Partial<T>, request: Request<Query>): Promise<T>;
}

export function patchRoute<T extends object, Query>(resource: Resource<T>, patching: Patching<T, Query>): Route {
  const rule = `${resource.rules}:update`;
  return writeRoute(resource, {
    method: 'PATCH',
    path: '',
    summary: `Update ${nounOf(resource)}`,
    since: patching.since,
    before: patching.since ? 'wrong-method' : undefined,
    status: 200,
    rule,
    checksRule: true,
    query: patching.query,
    body: patchDocument,
    answer: () => answerSchema(resource),
    async write(tx, record, request): Promise<object> {
      const rules = new Set(request.body.length === 0 ? [rule] : []);
      const fields = request.body.map((operation) => {
        const field = fieldPatchedBy(resource, operation, request);
        rules.add(typeof field.rule === 'function' ? field.rule(operation) : (field.rule ?? rule));
        return field;
      });
      // Before the patch is tried, because its errors tell which keys a field has.
      const target = await resource.tenancy?.targetOf(record, tx);
      for (const needed of rules) authorize(request.access, needed, target);
      const change = patchedValues(resource, patching.reveal?.(record, request) ?? record, fields, request.body);
      return show(resource, request, await patching.update(tx, record, change, request));
    },
  });
}

interface Deletion<T> {
  /** If not the resource's `delete` rule. */
  readonly rule?: Rules;
  /** Runs once the caller is authorised, outside the unit of writing. */
  prepare?(record: T, request: Request): Promise<void>;
  /** If there is more to it than deleting the row. */
  remove?(tx: Tx, record: T, request: Request): Promise<unknown>;
}

export const deleteRoute = <T extends Entity>(
  resource: Resource<T>,
  { rule, prepare, remove }: Deletion<T> = {},
): Route =>
  writeRoute(resource, {
    method: 'DELETE',
    path: '',
    summary: `Delete ${nounOf(resource)}`,
    rule: rule ?? `${resource.rules}:delete`,
    ...(prepare && { prepare }),
    write: remove ?? ((tx, { uuid }) => resource.table.delete(tx, { uuid } as Where<T>)),
  });
