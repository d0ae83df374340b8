/** Lists, with the paging, sorting and choice of fields that all of them share. */
import * as z from 'zod';
import { commaList, flag, integer } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { uuidText } from '../../model/uuid.ts';
import type { ScalarField, Where } from '../../store/table.ts';
import type { Reply, Request, Route, View } from '../route.ts';
import { route, since } from '../route.ts';
import type { Resource } from './resource.ts';
import { fieldNamed, renderer } from './resource.ts';

const paging = {
  limit: integer(1).optional(),
  marker: uuidText.optional(),
  sort_key: z.string().optional(),
  sort_dir: z.enum(['asc', 'desc']).optional(),
};
const fields = since(8, commaList.optional());
const listQuery = z.object({ ...paging, fields, detail: since(43, flag.optional()) });

/** The query of a GET for one record. */
export const fieldsQuery = z.strictObject({ fields });

/** Renders one record, with the fields that the request chose. */
export function show<T extends { readonly uuid: string }>(
  resource: Resource<T>,
  view: View,
  record: T,
  names?: readonly string[],
): object {
  for (const name of names ?? []) fieldNamed(resource, name, view);
  return renderer(resource, view, names)(record);
}

async function page<T extends { readonly uuid: string }>(
  resource: Resource<T>,
  request: Request<z.output<typeof listQuery>>,
  path: string,
  where: Where<T>,
): Promise<Reply> {
  const { services, query } = request;
  const { marker, sort_key = 'id', sort_dir, detail } = query;
  if (detail && query.fields) throw invalid("Can't specify ?detail=True and fields in the same request.");
  for (const name of query.fields ?? []) fieldNamed(resource, name, request);
  if (sort_key !== 'id' && fieldNamed(resource, sort_key, request).unsortable) {
    throw invalid(`The sort_key value ${sort_key} is an invalid field for sorting.`);
  }

  const limit = Math.min(query.limit ?? Number.POSITIVE_INFINITY, services.settings.api.max_limit);
  const sortBy = sort_key === 'id' ? undefined : (sort_key as ScalarField<T>);
  const records = await resource.table.list(services.store.read, where, {
    limit,
    after: marker,
    sortBy,
    descending: sort_dir === 'desc',
  });
  const items = records.map(renderer(resource, request, detail ? undefined : (query.fields ?? resource.summary)));
  const last = records.length === limit ? records.at(-1) : undefined;
  if (!last) return { body: { [resource.plural]: items } };

  const next = new URLSearchParams(request.search);
  next.set('limit', String(limit));
  next.set('marker', last.uuid);
  return { body: { [resource.plural]: items, next: `${request.base}${path}?${next}` } };
}

interface Listing<T, Filters extends z.ZodRawShape> {
  readonly path: string;
  readonly since?: number;
  readonly filters: Filters;
  where(request: Request<z.output<z.ZodObject<Filters>>>): Promise<Where<T>>;
}

/** `GET path` and `GET path/detail`. */
export function listRoutes<T extends { readonly uuid: string }, Filters extends z.ZodRawShape>(
  resource: Resource<T>,
  listing: Listing<T, Filters>,
): Route[] {
  type Query = z.output<typeof listQuery> & z.output<z.ZodObject<Filters>>;
  const declare = (path: string, shape: z.ZodRawShape, forced: { detail?: true }): Route =>
    route({
      method: 'GET',
      path,
      since: listing.since,
      summary: `List ${resource.plural}${forced.detail ? ' in detail' : ''}`,
      query: z.strictObject({ ...shape, ...listing.filters }) as z.ZodType as z.ZodType<Query>,
      async handle(request): Promise<Reply> {
        const ownPath = path.replace(/:(\w+)/g, (_, name) => encodeURIComponent(request.param(name)));
        return page(
          resource,
          { ...request, query: { ...request.query, ...forced } },
          ownPath,
          await listing.where(request),
        );
      },
    });
  return [declare(listing.path, listQuery.shape, {}), declare(`${listing.path}/detail`, paging, { detail: true })];
}
