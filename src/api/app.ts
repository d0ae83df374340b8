import type { ServerOptions } from 'node:https';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import Fastify from 'fastify';
import * as z from 'zod';
import type { Access } from '../auth/access.ts';
import { STRANGER } from '../auth/access.ts';
import { NodeLocked } from '../model/lifecycle.ts';
import { codeOf, Problem } from '../model/problem.ts';
import { formatSize } from '../model/size.ts';
import { newUuid } from '../model/uuid.ts';
import { sleep } from '../platform/clock.ts';
import { hostPort } from '../platform/hosts.ts';
import type { Services } from '../provisioning/services.ts';
import { audited } from './audited.ts';
import { assertStorable, MAX_BODY_BYTES, MAX_REPORT_BYTES, parseBody } from './body.ts';
import { failureOf } from './errors.ts';
import type { Trust } from './forward.ts';
import { forward, ownerElsewhere } from './forward.ts';
import { NODE } from './ironic/nodes/resource.ts';
import { findRecord } from './ironic/records.ts';
import { observer } from './observe.ts';
import type { Reply, Route, View } from './route.ts';
import { PUBLIC, readInput } from './route.ts';
import { choose, isIronicOptions, negotiate, normalise, unrouted } from './routing.ts';
import { Streams } from './streams.ts';

export interface AppOptions {
  readonly services: Services;
  readonly routes: readonly Route[];
  /** What links start with, if not with the request's own host. */
  readonly base?: string | undefined;
  readonly tls?: ServerOptions | undefined;
  /** What vouches for conductors' certificates, besides the system's authorities. */
  readonly trust?: Trust;
  /** Says who is calling a route that is not public, or throws. */
  admit(request: FastifyRequest): Promise<Access>;
}

const NO_QUERY = z.strictObject({});

function baseOf({ headers: { host }, protocol, socket }: FastifyRequest): string {
  if (host === undefined) return `${protocol}://${hostPort(socket.localAddress ?? '', socket.localPort ?? 0)}`;
  if (!/^[\w.:[\]-]{1,260}$/.test(host)) throw new Problem('invalid', 'The Host header is not a host name or address.');
  return `${protocol}://${host}`;
}

/** Routes differ in how large a body they take. */
function namingLimit(error: unknown, request: FastifyRequest): unknown {
  if (codeOf(error) !== 'FST_ERR_CTP_BODY_TOO_LARGE') return error;
  const limit = formatSize(request.routeOptions.bodyLimit);
  return new Problem('too-large', `The request body is larger than the limit of ${limit}.`);
}

interface Admitted {
  readonly route: Route;
  readonly view: View;
  counted?: boolean;
}

/** Most requests have no query, and what a schema makes of none never changes. */
const EMPTY_QUERIES = new WeakMap<z.ZodType, unknown>();

function queryOf(schema: z.ZodType, search: URLSearchParams, view: View): unknown {
  if (search.size === 0 && EMPTY_QUERIES.has(schema)) return EMPTY_QUERIES.get(schema);
  for (const text of search.values()) assertStorable(text);
  // A list may come as `shard=a&shard=b`. Taking only the last would silently narrow the answer.
  const given = [...new Set(search.keys())].map((key) => [key, [...new Set(search.getAll(key))].join(',')]);
  const query = readInput(schema, Object.fromEntries(given), 'query', view);
  if (search.size === 0) EMPTY_QUERIES.set(schema, query);
  return query;
}

function call({ route, view }: Admitted, request: FastifyRequest): Promise<Reply> {
  const params = request.params as Record<string, string>;
  const queryAt = request.url.indexOf('?');
  const search = new URLSearchParams(queryAt < 0 ? undefined : request.url.slice(queryAt + 1));
  for (const text of Object.values(params)) assertStorable(text);
  const { access, write } = audited(route, view, request);
  // Spelt out: spreading an object and then adding to it is many times slower.
  return route.handle({
    version: view.version,
    base: view.base,
    services: view.services,
    access,
    write,
    search,
    headers: request.headers,
    query: queryOf(route.query ?? NO_QUERY, search, view),
    body: route.body && readInput(route.body, request.body ?? {}, 'body', view),
    param: (name) => params[name] ?? '',
  });
}

/** A request that finds its node locked has changed nothing. As in Ironic, it waits a little before it is refused. */
async function patiently(attempt: () => Promise<Reply>, waitMs: number): Promise<Reply> {
  for (let pause = 4, waited = 0; ; waited += pause, pause = Math.min(2 * pause, 250)) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof NodeLocked) || waited >= waitMs) throw error;
      await sleep(pause);
    }
  }
}

/** An HTTP server for a set of routes, with Ironic's conventions for paths, versions and errors. */
export function createApp({ services, routes, base, tls, trust = {}, admit }: AppOptions): FastifyInstance {
  const observe = observer(services);
  const streams = new Streams();
  const lockWaitMs = 1000 * services.settings.conductor.node_locked_wait;

  const logFailure = (err: unknown, { id, method, routeOptions }: FastifyRequest): void =>
    services.log.error({ err, request: id, method, route: routeOptions.url }, 'A request failed');

  function fail(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
    const { status, headers, body } = failureOf(namingLimit(error, request), request.id);
    if (status === 500) logFailure(error, request);
    reply.code(status).headers(headers).send(body);
  }

  async function answer(request: FastifyRequest, reply: FastifyReply): Promise<unknown> {
    const admitted = request.getDecorator<Admitted>('admitted');
    const { route, view } = admitted;
    if (route.callsBmc) {
      const { node: ident = '' } = request.params as Record<string, string>;
      const node = await findRecord(services.store.read, NODE, view, ident, route.rule);
      if (route.method !== 'GET') services.cluster.assertRunning();
      const owner = ownerElsewhere(services, node, request.headers);
      if (owner) return forward(owner, request, reply, trust);
    }
    const {
      status = route.status ?? 200,
      body,
      type,
      stream,
      location,
    } = await patiently(() => call(admitted, request), lockWaitMs);
    reply.code(status);
    if (type) reply.type(type);
    if (location) reply.header('location', view.base + encodeURI(location));
    if (!stream) return reply.send(body);

    // Counted as it opens: how long a client stays is no latency.
    admitted.counted = true;
    observe(reply, route, view.access.caller);
    return streams
      .send(reply, (signal) => stream({ signal, admitAgain: () => admit(request) }))
      .catch((error: unknown) => {
        if (!(error instanceof Problem)) logFailure(error, request);
      });
  }

  const resources = new Set(routes.flatMap(({ path }) => /^\/v1\/(\w+)/.exec(path)?.[1] ?? []));
  const app = Fastify({
    https: tls ?? null,
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 120_000,
    forceCloseConnections: true,
    exposeHeadRoutes: false,
    genReqId: () => `req-${newUuid()}`,
    rewriteUrl: (request) => normalise(request, resources),
    routerOptions: { maxParamLength: 1024 },
    frameworkErrors: fail,
  });
  app.setErrorHandler(fail);
  app.setNotFoundHandler(async (request, reply) => {
    if (isIronicOptions(request)) return reply.send();
    throw unrouted(request, reply);
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'string' }, async (request: FastifyRequest, text: string) =>
    request.is404
      ? undefined
      : parseBody(text, request.getDecorator<Admitted | undefined>('admitted')?.route.takesReport),
  );
  app.decorateRequest('admitted');
  app.addHook('onResponse', (request, reply, done) => {
    const admitted = request.getDecorator<Admitted | undefined>('admitted');
    if (!admitted?.counted) observe(reply, admitted?.route, admitted?.view.access.caller);
    done();
  });
  app.addHook('preClose', () => streams.endAll());

  for (const url of new Set(routes.map(({ path }) => path))) {
    const candidates = routes.filter(({ path }) => path === url);
    app.all(url, {
      bodyLimit: Math.max(
        ...candidates.map(({ takesReport, extraBytes = 0 }) =>
          takesReport ? MAX_REPORT_BYTES : MAX_BODY_BYTES + extraBytes,
        ),
      ),
      // Before the body is read, so that a stranger cannot make us parse one.
      async onRequest(request, reply): Promise<unknown> {
        if (isIronicOptions(request)) return reply.send();
        const version = negotiate(request, reply, candidates[0]?.assumes);
        const route = choose(candidates, reply, version);
        const access = route.rule === PUBLIC ? STRANGER : await admit(request);
        request.setDecorator<Admitted>('admitted', {
          route,
          view: { version, base: base ?? baseOf(request), access, services },
        });
        return undefined;
      },
      handler: answer,
    });
  }
  return app;
}
