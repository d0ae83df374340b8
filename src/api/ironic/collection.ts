/** Lists, with the paging, sorting, choice of fields and visibility that all of them share. */
import { setImmediate as breathe } from 'node:timers/promises';
import * as z from 'zod';
import { authorize } from '../../auth/access.ts';
import { flag, integer } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { uuidText } from '../../model/uuid.ts';
import type { Page, ScalarField, Table, Where } from '../../store/table.ts';
import { allOf } from '../../store/table.ts';
import type { Reply, Request, Route, View } from '../route.ts';
import { fieldsParameter } from './crud.ts';
import type { Resource } from './resource.ts';
import { answerSchema, fieldNamed, renderer } from './resource.ts';

const DETAIL_SINCE = 43;

const paging = {
  limit: integer(1).optional(),
  marker: (uuidText as z.ZodType<string>).optional(),
  sort_key: z.string().optional(),
  sort_dir: z.enum(['asc', 'desc']).optional(),
};
const listQuery = z.object({ ...paging, fields: fieldsParameter, detail: flag.optional() });

export const pageSize = ({ services }: View, asked: number | undefined): number =>
  Math.min(asked ?? Number.POSITIVE_INFINITY, services.settings.api.max_limit);

/** The link to the page after a full one. It keeps every parameter of the request. */
export function nextLink(request: Request, path: string, limit: number, marker: string): string {
  const next = new URLSearchParams(request.search);
  next.set('limit', String(limit));
  next.set('marker', marker);
  return `${request.base}${path.replace(/:(\w+)/g, (_, name) => encodeURIComponent(request.param(name)))}?${next}`;
}

/** The records that a caller may list: all of them, or those of the caller's project. */
function visible<T extends object>({ rules, tenancy }: Resource<T>, { access }: View): Where<T> {
  const { project } = access.caller;
  if (tenancy && project !== null && !access.allows(`${rules}:list_all`)) {
    authorize(access, `${rules}:list`);
    return tenancy.visibleTo(project);
  }
  authorize(access, `${rules}:${tenancy ? 'list_all' : 'get'}`);
  return {};
}

const SIFTED_AT_ONCE = 500;

/** A page of the records that pass a test, read in as many batches as that takes. */
async function sift<T extends object>(
  table: Table<T>,
  { services }: View,
  where: Where<T>,
  page: Page<T> & { readonly limit: number },
  keep: (record: T) => boolean,
): Promise<T[]> {
  const kept: T[] = [];
  for (let { after } = page; kept.length < page.limit; await breathe()) {
    const batch = await table.list(services.store.read, where, { ...page, after, limit: SIFTED_AT_ONCE });
    kept.push(...batch.filter(keep));
    const last = batch[SIFTED_AT_ONCE - 1];
    if (!last) break;
    after = table.keyOf(last);
  }
  return kept.slice(0, page.limit);
}

async function page<T extends object>(
  resource: Resource<T>,
  request: Request<z.output<typeof listQuery>>,
  path: string,
  where: Where<T>,
  { detail, keep }: { readonly detail: boolean | undefined; readonly keep: ((record: T) => boolean) | undefined },
): Promise<Reply> {
  const { marker, sort_key = 'id', sort_dir, fields } = request.query;
  if (detail && fields) throw invalid("Can't specify ?detail=True and fields in the same request.");
  for (const name of fields ?? []) fieldNamed(resource, name, request);
  const { unsortable, sortRule } = sort_key === 'id' ? {} : fieldNamed(resource, sort_key, request);
  if (unsortable) throw invalid(`The sort_key value ${sort_key} is an invalid field for sorting.`);
  if (sortRule) authorize(request.access, sortRule);

  const limit = pageSize(request, request.query.limit);
  const sortBy = sort_key === 'id' ? undefined : (sort_key as ScalarField<T>);
  const { table, plural } = resource;
  const order = { limit, after: marker, sortBy, descending: sort_dir === 'desc' };
  const records = keep
    ? await sift(table, request, where, order, keep)
    : await table.list(request.services.store.read, where, order);
  const items = records.map(renderer(resource, request, detail ? undefined : (fields ?? resource.summary)));
  const last = records.length === limit ? records.at(-1) : undefined;
  return { body: { [plural]: items, next: last && nextLink(request, path, limit, String(table.keyOf(last))) } };
}

interface Listing<T, Filters extends z.ZodRawShape> {
  /** If not the resource's own. */
  readonly path?: string;
  /** If later than the resource. */
  readonly since?: number;
  /** There is also a `/detail` route, as Ironic's older resources have. */
  readonly withDetailRoute?: boolean;
  /** If it had `?detail` before the others. */
  readonly detailSince?: number | undefined;
  readonly filters?: Filters;
  /** For a filter that the database cannot apply. */
  keep?(request: Request<z.output<z.ZodObject<Filters>>>): ((record: T) => boolean) | undefined;
  where?(request: Request<z.output<z.ZodObject<Filters>>>): Where<T> | Promise<Where<T>>;
}

export function listRoutes<T extends object, Filters extends z.ZodRawShape>(
  resource: Resource<T>,
  listing: Listing<T, Filters> = {},
): Route[] {
  type Query = z.output<typeof listQuery> & z.output<z.ZodObject<Filters>>;
  const { rules, tenancy, plural, table } = resource;
  const { detailSince = DETAIL_SINCE } = listing;
  const marker = table.key === 'uuid' ? paging.marker : z.string().optional();
  const declare = (path: string, shape: z.ZodRawShape, detail?: true): Route => ({
    method: 'GET',
    path,
    since: listing.since ?? resource.since,
    summary: `List ${plural.replaceAll('_', ' ')}${detail ? ' in detail' : ''}`,
    rule: tenancy ? [`${rules}:list_all`, `${rules}:list`] : `${rules}:get`,
    query: z.strictObject({ ...shape, marker, ...listing.filters }),
    answer: () => z.object({ [plural]: z.array(answerSchema(resource)), next: z.string().optional() }),
    async handle(request: Request<Query>): Promise<Reply> {
      // Ironic answers 400 to this one, not 406.
      if (request.query.detail && request.version < detailSince)
        throw invalid(`?detail needs API version 1.${detailSince} or later.`);
      const allowed = table.clause(visible(resource, request));
      const { marker: after } = request.query;
      // Another project's record must be as unknown as one that does not exist.
      if (
        after &&
        allowed.params.length > 0 &&
        !(await table.find(request.services.store.read, allOf(allowed, table.keyIs(after))))
      ) {
        throw table.missing(after);
      }
      const wanted = table.clause((await listing.where?.(request)) ?? {});
      return page(resource, request, path, allOf(allowed, wanted), {
        detail: detail ?? request.query.detail,
        keep: listing.keep?.(request),
      });
    },
  });
  const { path = `/v1/${resource.path}` } = listing;
  return [
    declare(path, listQuery.shape),
    ...(listing.withDetailRoute ? [declare(`${path}/detail`, paging, true)] : []),
  ];
}
