import type { ServerOptions } from 'node:https';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import Fastify from 'fastify';
import * as z from 'zod';
import type { Access } from '../auth/access.ts';
import { STRANGER } from '../auth/access.ts';
import { Problem } from '../model/problem.ts';
import { newUuid } from '../model/uuid.ts';
import { hostPort } from '../platform/listening.ts';
import type { Services } from '../provisioning/services.ts';
import { assertStorable, MAX_BODY_BYTES, parseBody } from './body.ts';
import { failureOf } from './errors.ts';
import type { Route, View } from './route.ts';
import { PUBLIC, readInput } from './route.ts';
import { choose, isIronicOptions, negotiate, normalise, unrouted } from './routing.ts';

export interface AppOptions {
  readonly services: Services;
  readonly routes: readonly Route[];
  /** What links start with, if not with the request's own host. */
  readonly base?: string | undefined;
  readonly tls?: ServerOptions | undefined;
  /** Says who is calling a route that is not public, or throws. */
  admit(request: FastifyRequest): Promise<Access>;
}

const NO_QUERY = z.strictObject({});

function baseOf({ headers: { host }, protocol, socket }: FastifyRequest): string {
  if (host === undefined) return `${protocol}://${hostPort(socket.localAddress ?? '', socket.localPort ?? 0)}`;
  if (!/^[\w.:[\]-]{1,260}$/.test(host)) throw new Problem('invalid', 'The Host header is not a host name or address.');
  return `${protocol}://${host}`;
}

/** An HTTP server for a set of routes, with Ironic's conventions for paths, versions and errors. */
export function createApp({ services, routes, base, tls, admit }: AppOptions): FastifyInstance {
  const fail = (error: unknown, request: FastifyRequest, reply: FastifyReply): void => {
    const { status, body } = failureOf(error, request.id);
    if (status === 500)
      services.log.error(
        { err: error, request: request.id, method: request.method, route: request.routeOptions.url },
        'A request failed',
      );
    if (status === 401) reply.header('www-authenticate', 'Basic realm="Baremetal API"');
    reply.code(status).send(body);
  };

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
    request.is404 ? undefined : parseBody(text),
  );
  app.decorateRequest('admitted');

  for (const url of new Set(routes.map(({ path }) => path))) {
    const candidates = routes.filter(({ path }) => path === url);
    app.all(url, {
      // Before the body is read, so that a stranger cannot make us parse one.
      async onRequest(request, reply): Promise<unknown> {
        if (isIronicOptions(request)) return reply.send();
        const version = negotiate(request, reply);
        const route = choose(candidates, reply, version);
        const access = route.rule === PUBLIC ? STRANGER : await admit(request);
        request.setDecorator<Admitted>('admitted', {
          route,
          view: { version, base: base ?? baseOf(request), access, services },
        });
        return undefined;
      },
      handler: (request, reply) => answer(request.getDecorator<Admitted>('admitted'), request, reply),
    });
  }
  return app;
}

interface Admitted {
  readonly route: Route;
  readonly view: View;
}

async function answer({ route, view }: Admitted, request: FastifyRequest, reply: FastifyReply): Promise<unknown> {
  const params = request.params as Record<string, string>;
  const search = new URLSearchParams(/\?(.*)$/s.exec(request.url)?.[1]);
  for (const text of [...Object.values(params), ...search.values()]) assertStorable(text);
  const {
    status = route.status ?? 200,
    body,
    location,
  } = await route.handle({
    ...view,
    search,
    query: readInput(route.query ?? NO_QUERY, Object.fromEntries(search), 'query', view),
    body: route.body && readInput(route.body, request.body ?? {}, 'body', view),
    param: (name) => params[name] ?? '',
    write: (unit) => view.services.store.write(unit),
  });
  if (location) reply.header('location', view.base + encodeURI(location));
  return reply.code(status).send(body);
}
