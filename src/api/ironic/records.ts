/** Routes about one record. Each finds it, and checks the caller's right to it, before the route's own code runs. */
import type { Rules } from '../../auth/access.ts';
import { authorize } from '../../auth/access.ts';
import { printable } from '../../model/json.ts';
import { invalid, Problem } from '../../model/problem.ts';
import { parseUuid } from '../../model/uuid.ts';
import type { Reader, Tx } from '../../store/engine.ts';
import type { Where } from '../../store/table.ts';
import type { Description, Reply, Request, Route, Subject, View } from '../route.ts';
import type { Resource } from './resource.ts';

async function lookUp<T extends object>(
  db: Reader,
  resource: Resource<T>,
  view: View,
  ident: string,
): Promise<T | undefined> {
  const { table, namedSince, singular } = resource;
  const key = table.key === 'uuid' ? parseUuid(ident) : ident;
  if (key) return table.get(db, key);
  if (namedSince === undefined || !/^[A-Za-z0-9._~-]{1,255}$/.test(ident)) {
    const expected = namedSince === undefined ? 'UUID' : 'name or UUID';
    throw invalid(`Expected the ${expected} of a ${singular.replaceAll('_', ' ')}, not "${printable(ident, 80)}".`);
  }
  return view.version >= namedSince ? table.find(db, { name: ident } as Where<T>) : undefined;
}

/** The record of a name or UUID, if the caller may see it and `rules` let them act on it. */
export async function findRecord<T extends object>(
  db: Reader,
  resource: Resource<T>,
  view: View,
  ident: string,
  rules?: Rules,
): Promise<T> {
  const { tenancy, table } = resource;
  const get = `${resource.rules}:get`;
  // Where the rule does not depend on the record, a refusal comes first, and so does not tell what exists.
  if (!tenancy) authorize(view.access, rules ?? get);
  const record = await lookUp(db, resource, view, ident);
  if (!record) throw table.missing(ident);
  if (!tenancy) return record;
  const target = await tenancy.targetOf(record, db);
  if (!view.access.allows(get, target)) throw table.missing(ident);
  if (rules) authorize(view.access, rules, target);
  return record;
}

/** For a record that a request's body refers to. A bad reference is the request's fault, not a missing resource. */
export function referredRecord<T extends object>(
  db: Reader,
  resource: Resource<T>,
  view: View,
  ident: string,
): Promise<T> {
  return findRecord(db, resource, view, ident).catch((error: unknown) => {
    throw error instanceof Problem && error.kind === 'not-found' ? invalid(error.message) : error;
  });
}

export function subjectOf<T extends object>({ singular, table }: Resource<T>, record: T): Subject {
  const id = String(table.keyOf(record));
  return { kind: singular, id, node: singular === 'node' ? id : (record as { node_uuid?: string | null }).node_uuid };
}

const pathOf = <T extends object>({ path, singular }: Resource<T>): string => `/v1/${path}/:${singular}`;

/** `path` is what follows the record's own, such as `/traits`. */
type Under<Query, Body> = Description<Query, Body> & { readonly rule: Rules };

function describe<T extends object>(resource: Resource<T>, declared: Under<unknown, unknown>): Omit<Route, 'handle'> {
  const since = declared.since ?? resource.since;
  const before = declared.before ?? (declared.method === 'GET' ? undefined : resource.writesBefore);
  return { ...declared, path: pathOf(resource) + declared.path, since, before };
}

/** `handle` runs outside any transaction, so it may call hardware. */
export function readRoute<T extends object, Query, Body>(
  resource: Resource<T>,
  declared: Under<Query, Body> & { handle(record: T, request: Request<Query, Body>): Reply | Promise<Reply> },
): Route {
  return {
    ...describe(resource, declared),
    async handle(request: Request<Query, Body>): Promise<Reply> {
      const ident = request.param(resource.singular);
      return declared.handle(
        await findRecord(request.services.store.read, resource, request, ident, declared.rule),
        request,
      );
    },
  };
}

interface Writing<T, Query, Body> extends Under<Query, Body> {
  /** `write` checks `rule` itself, or finer rules in its place. */
  readonly checksRule?: boolean;
  /** For what waits on another service, which a unit of writing must not. */
  prepare?(record: T, request: Request<Query, Body>): Promise<void>;
  /** Runs in the unit of writing that read the record. */
  write(tx: Tx, record: T, request: Request<Query, Body>): Promise<unknown>;
  /** The `Location` header's path. */
  location?(request: Request): string;
}

/** Answers with 204 unless `status` says otherwise. With status 200, what `write` returns is the body. */
export function writeRoute<T extends object, Query, Body>(
  resource: Resource<T>,
  declared: Writing<T, Query, Body>,
): Route {
  const { status = 204, rule, checksRule } = declared;
  return {
    ...describe(resource, { ...declared, status }),
    async handle(request: Request<Query, Body>): Promise<Reply> {
      const ident = request.param(resource.singular);
      await declared.prepare?.(await findRecord(request.services.store.read, resource, request, ident, rule), request);
      const { result } = await request.write(
        async (tx) => {
          const record = await findRecord(tx, resource, request, ident, checksRule ? undefined : rule);
          return { record, result: await declared.write(tx, record, request) };
        },
        ({ record }) => subjectOf(resource, record),
      );
      return { body: status === 200 ? result : undefined, location: declared.location?.(request) };
    },
  };
}

/** For a change that is made on the hardware and not in the database. It answers 204 once `command` has ended. */
export const commandRoute = <T extends object, Query, Body>(
  resource: Resource<T>,
  declared: Under<Query, Body> & { command(record: T, request: Request<Query, Body>): Promise<void> },
): Route =>
  readRoute(resource, {
    ...declared,
    status: 204,
    callsBmc: true,
    async handle(record, request): Promise<Reply> {
      await declared.command(record, request);
      await request.write(
        async () => {},
        () => subjectOf(resource, record),
      );
      return {};
    },
  });
