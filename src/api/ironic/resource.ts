/** A resource is declared once, as data. What each microversion shows and accepts follows from that. */
import * as z from 'zod';
import type { Target } from '../../auth/access.ts';
import type { Operation } from '../../formats/json-patch.ts';
import { own, printable } from '../../model/json.ts';
import { jsonObject } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { uuidText } from '../../model/uuid.ts';
import type { Reader } from '../../store/engine.ts';
import type { Table, Where } from '../../store/table.ts';
import type { View } from '../route.ts';
import { requireVersion } from '../route.ts';

export interface Field<T> {
  /** The first microversion that has it. */
  readonly since?: number | undefined;
  /** What a client may write. Without it the field is read-only. */
  readonly input?: z.ZodType;
  /** What a client reads, where `input` does not say. */
  readonly output?: z.ZodType;
  /** It can be written by only one of the two. */
  readonly only?: 'create' | 'patch';
  readonly required?: boolean;
  /** What a patch of it needs, if not the resource's `update` rule. */
  readonly rule?: string | ((operation: Operation) => string);
  /** Giving it a value at creation needs `rule` as well. */
  readonly guarded?: boolean;
  /** What sorting by it needs, where its value may be hidden: the order would give that away. */
  readonly sortRule?: string;
  /** An object, a list or something derived: no use for sorting. */
  readonly unsortable?: boolean;
  /** For a field that is not simply the record's own. */
  show?(record: T, view: View): unknown;
}

export interface Resource<T extends object> {
  /** Its path under `/v1`. */
  readonly path: string;
  /** What routes call one in their paths, and the audit trail its kind. */
  readonly singular: string;
  /** The key that holds a page of them. */
  readonly plural: string;
  /** The first microversion that has it. */
  readonly since?: number;
  /** What earlier microversions answer to a write, if not 404. */
  readonly writesBefore?: 'wrong-method';
  /** From this microversion on, its `name` can stand for its UUID. */
  readonly namedSince?: number;
  readonly table: Table<T>;
  readonly fields: Readonly<Record<string, Field<T>>>;
  /** What a list shows without `detail`. */
  readonly summary: readonly string[];
  /** What a field becomes when it is removed or set to null. */
  readonly defaults: Readonly<Record<string, unknown>>;
  /** What the names of its policy rules start with, such as `baremetal:port`. */
  readonly rules: string;
  /** For a resource that projects can hold. To a caller who may not `get` a record, it does not exist. */
  readonly tenancy?: {
    targetOf(record: T, db: Reader): Target | Promise<Target>;
    visibleTo(project: string): Where<T>;
  };
}

export const TEXT = { output: z.string() } as const;
export const FLAG = { output: z.boolean() } as const;
export const OBJECT = { output: jsonObject, unsortable: true } as const;
export const WRITABLE_OBJECT = { input: jsonObject, unsortable: true } as const;
export const DATES = { created_at: TEXT, updated_at: TEXT } as const;
export const ENTITY_FIELDS = { uuid: { input: uuidText, only: 'create' }, ...DATES } as const;

export const linksTo = ({ base }: View, path: string): object[] => [
  { href: `${base}/v1/${path}`, rel: 'self' },
  { href: `${base}/${path}`, rel: 'bookmark' },
];

export const LINKS: z.ZodType = z.array(z.object({ href: z.string(), rel: z.string() }));

/** A field that links to something under the record, such as a node's ports. */
export const linkField = <T extends { readonly uuid: string }>(
  parent: string,
  path: string,
  since?: number,
): Field<T> => ({
  since,
  output: LINKS,
  unsortable: true,
  show: ({ uuid }, view) => linksTo(view, `${parent}/${uuid}/${path}`),
});

/** A field that a request names. */
export function fieldNamed<T extends object>(resource: Resource<T>, name: string, view: View): Field<T> {
  const field = own(resource.fields, name);
  if (!field) throw invalid(`Field "${printable(name, 80)}" is not a field of ${resource.plural}.`);
  requireVersion(view, field.since, `the field "${name}"`);
  return field;
}

type Shown<T> = readonly { readonly name: string; readonly show: Field<T>['show'] }[];

/** Each resource's fields by microversion, worked out when first asked for. */
const shownAt = new WeakMap<object, Shown<never>[]>();

function fieldsAt<T extends object>(resource: Resource<T>, version: number): Shown<T> {
  const byVersion = shownAt.get(resource) ?? [];
  shownAt.set(resource, byVersion);
  byVersion[version] ??= Object.entries(resource.fields)
    .filter(([, { since = 0 }]) => version >= since)
    .map(([name, { show }]) => ({ name, show }));
  return byVersion[version] as Shown<T>;
}

/** Renders the named fields, or all of them, as far as the microversion has them. */
export function renderer<T extends object>(
  resource: Resource<T>,
  view: View,
  names?: readonly string[],
): (record: T) => Record<string, unknown> {
  const all = fieldsAt(resource, view.version);
  const fields = names ? all.filter(({ name }) => names.includes(name)) : all;
  return (record) => {
    const shown: Record<string, unknown> = {};
    for (const { name, show } of fields) shown[name] = show ? show(record, view) : record[name as keyof T];
    shown.links = linksTo(view, `${resource.path}/${resource.table.keyOf(record)}`);
    return shown;
  };
}

/** Renders one record, with the fields that the request chose. */
export function show<T extends object>(
  resource: Resource<T>,
  view: View,
  record: T,
  names?: readonly string[],
): object {
  for (const name of names ?? []) fieldNamed(resource, name, view);
  return renderer(resource, view, names)(record);
}

/** What `show` can give. Any field may be absent, since a request chooses among them. */
export function answerSchema<T extends object>(resource: Resource<T>): z.ZodObject {
  const shape = Object.entries(resource.fields).map(([name, { input, output, since }]) => [
    name,
    (output ?? input ?? z.unknown()).nullish().meta({ since }),
  ]);
  return z.object({ ...Object.fromEntries(shape), links: LINKS }).meta({ title: resource.singular });
}
