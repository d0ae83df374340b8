/** A resource is declared once, as data. What each microversion shows and accepts follows from that. */
import * as z from 'zod';
import type { Operation } from '../../formats/json-patch.ts';
import { applyPatch, keysOf } from '../../formats/json-patch.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { own, printable } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import type { Table } from '../../store/table.ts';
import { assertPlain } from '../body.ts';
import type { View } from '../route.ts';
import { requireVersion, since } from '../route.ts';

export interface Field<T> {
  /** The first microversion that has it. */
  readonly since?: number;
  /** What a client may write. Without it the field is read-only. */
  readonly input?: z.ZodType;
  /** It can be written by only one of the two. */
  readonly only?: 'create' | 'patch';
  readonly required?: boolean;
  /** An object, a list or something derived: no use for sorting. */
  readonly unsortable?: boolean;
  /** For a field that is not simply the record's own. */
  show?(record: T, view: View): unknown;
}

export interface Resource<T extends { readonly uuid: string }> {
  /** Its path under `/v1`. */
  readonly path: string;
  /** The key that holds a page of them. */
  readonly plural: string;
  readonly table: Table<T>;
  readonly fields: Readonly<Record<string, Field<T>>>;
  /** What a list shows without `detail`. */
  readonly summary: readonly string[];
  /** What a field becomes when it is removed or set to null. */
  readonly defaults: Readonly<Record<string, unknown>>;
}

export const linksTo = ({ base }: View, path: string): object[] => [
  { href: `${base}/v1/${path}`, rel: 'self' },
  { href: `${base}/${path}`, rel: 'bookmark' },
];

/** A field that a request names. */
export function fieldNamed<T extends { readonly uuid: string }>(
  resource: Resource<T>,
  name: string,
  view: View,
): Field<T> {
  const field = own(resource.fields, name);
  if (!field) throw invalid(`Field "${printable(name, 80)}" is not a field of ${resource.plural}.`);
  requireVersion(view, field.since, `the field "${name}"`);
  return field;
}

/** Renders the named fields, or all of them, as far as the microversion has them. */
export function renderer<T extends { readonly uuid: string }>(
  resource: Resource<T>,
  view: View,
  names?: readonly string[],
): (record: T) => Record<string, unknown> {
  const fields = Object.entries(resource.fields).filter(
    ([name, field]) => view.version >= (field.since ?? 0) && (!names || names.includes(name)),
  );
  return (record) => {
    const shown: Record<string, unknown> = {};
    for (const [name, field] of fields) shown[name] = field.show ? field.show(record, view) : record[name as keyof T];
    shown.links = linksTo(view, `${resource.path}/${record.uuid}`);
    return shown;
  };
}

/** The body of a POST. */
export function creationSchema<T extends { readonly uuid: string }>(
  resource: Resource<T>,
): z.ZodType<Record<string, unknown>> {
  const shape = Object.entries(resource.fields).flatMap(([name, { input, only, required, since: first }]) => {
    if (!input || only === 'patch') return [];
    const schema = required ? input : input.nullish();
    return [[name, first ? since(first, schema) : schema]];
  });
  return z.strictObject(Object.fromEntries(shape));
}

/** A parsed POST body as fields of a record. Null means the same as absent. */
export const givenFields = <T>(body: Record<string, unknown>): T =>
  Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null && value !== undefined)) as T;

/** The new values of the fields that a JSON Patch touches. */
export function patchedFields<T extends { readonly uuid: string }>(
  resource: Resource<T>,
  record: T,
  operations: readonly Operation[],
  view: View,
): Partial<T> {
  const names = [...new Set(operations.map((operation) => keysOf(operation)[0] ?? ''))];
  const fields = names.map((name) => {
    const { input, only, required } = own(resource.fields, name) ?? {};
    if (!input || only === 'create')
      throw invalid(`Cannot patch /${printable(name, 80)}: it is not a field that can be updated.`);
    fieldNamed(resource, name, view);
    return { name, input, required };
  });
  const patched: JsonObject = applyPatch(
    Object.fromEntries(names.map((name) => [name, record[name as keyof T] as Json])),
    operations,
  );
  // Each request is within the limit on nesting, but a series of them could dig past it.
  assertPlain(patched);
  const entries = fields.map(({ name, input, required }) => {
    const value = patched[name] ?? undefined;
    return [name, value === undefined && !required ? (resource.defaults[name] ?? null) : parse(input, value, name)];
  });
  return Object.fromEntries(entries);
}
