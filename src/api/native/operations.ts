import * as z from 'zod';
import { jsonObject, textAs } from '../../model/parse.ts';
import { MAX_VERSION, MIN_VERSION } from '../microversions.ts';
import type { Route } from '../route.ts';
import { route } from '../route.ts';
import { AUDIT_ROUTE } from './audit.ts';
import { eventsRoute } from './events.ts';
import { HEALTH_ROUTES } from './health.ts';

const METRICS_ROUTE = route({
  method: 'GET',
  path: '/metrics',
  summary: 'Report figures for Prometheus',
  rule: 'rackwake:metrics:get',
  media: ['text/plain'],
  handle: async ({ services }) => ({
    type: 'text/plain; version=0.0.4; charset=utf-8',
    body: await (await import('./metrics.ts')).exposition(services),
  }),
});

const microversion = textAs((text) => {
  const minor = text === 'latest' ? MAX_VERSION : Number(/^1\.(\d+)$/.exec(text)?.[1]);
  return minor >= MIN_VERSION && minor <= MAX_VERSION ? minor : undefined;
}, `a version from 1.${MIN_VERSION} to 1.${MAX_VERSION}, or "latest"`);

/** The routes for running the server. `described` are all the others. */
export function operationRoutes(described: readonly Route[]): Route[] {
  const own: Route[] = [
    ...HEALTH_ROUTES,
    METRICS_ROUTE,
    AUDIT_ROUTE,
    eventsRoute(described),
    route({
      method: 'GET',
      path: '/api/openapi.json',
      summary: 'Describe the API at one microversion',
      rule: 'rackwake:openapi:get',
      query: z.strictObject({ version: microversion.optional() }),
      answer: () => jsonObject,
      handle: async ({ base, query: { version = MAX_VERSION } }) => ({
        body: (await import('./openapi.ts')).openApiDocument([...described, ...own], version, base),
      }),
    }),
  ];
  return own;
}
