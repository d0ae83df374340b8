/** Which route and microversion a request means, by Ironic's conventions. */
import type { IncomingMessage } from 'node:http';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Problem } from '../model/problem.ts';
import { Unrouted } from './errors.ts';
import {
  assertSupported,
  LEGACY_HEADER,
  MAX_VERSION,
  RANGE_HEADERS,
  requestedVersion,
  STANDARD_HEADER,
  versionText,
} from './microversions.ts';
import type { Route } from './route.ts';
import { requireVersion } from './route.ts';

const JSON_IS_A_NAME_SINCE = 91;
/** An accident of Ironic's router that its own tests rely on. */
const CONSOLE_FIRST = /^\/nodes\/states\/console\/([^/]+)$/;
const SECOND_REQUEST_ID_SINCE = 107;

export const isIronicPath = (url: string): boolean => /^\/v1(?:$|[/?])/.test(url);

/** Ironic answers these with an empty 200, whatever the path and whoever asks. */
export const isIronicOptions = ({ method, url }: FastifyRequest): boolean => method === 'OPTIONS' && isIronicPath(url);

function stripsJson({ headers }: IncomingMessage): boolean {
  try {
    return requestedVersion(versionText(headers)) < JSON_IS_A_NAME_SINCE;
  } catch {
    // The version is refused once the request has a route to be refused on.
    return true;
  }
}

/** Ironic answers with or without `/v1`, a final slash and, at older versions, a `.json` suffix. */
export function normalise(request: IncomingMessage, resources: ReadonlySet<string>): string {
  const { url = '/' } = request;
  const [, first = '', rest = '', query = ''] = /^\/(\w+)([^?]*)(.*)$/s.exec(url) ?? [];
  if (first !== 'v1' && !resources.has(first)) return url;
  const bare = rest.endsWith('/') ? rest.slice(0, -1) : rest;
  const path = bare.endsWith('.json') && stripsJson(request) ? bare.slice(0, -'.json'.length) : bare;
  return `${first === 'v1' ? '' : '/v1'}/${first}${path.replace(CONSOLE_FIRST, '/nodes/$1/states/console')}${query}`;
}

/** The request's microversion. Sets the headers that every routed answer has. */
export function negotiate({ id, url, headers }: FastifyRequest, reply: FastifyReply, assumed?: number): number {
  reply.header('openstack-request-id', id);
  let version = MAX_VERSION;
  if (isIronicPath(url)) {
    const text = versionText(headers);
    version = text === undefined && assumed ? assumed : requestedVersion(text);
    reply.headers(RANGE_HEADERS);
    assertSupported(version, text);
    reply.header(LEGACY_HEADER, `1.${version}`);
    if (headers[STANDARD_HEADER]) reply.header(STANDARD_HEADER, `baremetal 1.${version}`);
  }
  if (version >= SECOND_REQUEST_ID_SINCE && url !== '/') reply.header('x-openstack-request-id', id);
  return version;
}

/** Ironic's `/` takes any method, and nothing under `/v1` takes HEAD. */
function meantMethod({ method, url, routeOptions }: FastifyRequest): string {
  return routeOptions.url === '/' || (method === 'HEAD' && !isIronicPath(url)) ? 'GET' : method;
}

/** One of the routes that share a path. */
export function choose(candidates: readonly Route[], reply: FastifyReply, version: number): Route {
  const { request } = reply;
  const taking = (method: string): Route | undefined => candidates.find((route) => route.method === method);
  const chosen = taking(request.method) ?? taking(meantMethod(request));
  const tooOld = version < (chosen?.since ?? 0);
  if (!chosen || (tooOld && chosen.before === 'wrong-method')) {
    const allowed = candidates.filter(({ since = 0 }) => version >= since).map(({ method }) => method);
    reply.header('allow', allowed.sort().join(', '));
    throw new Unrouted('wrong-method', `This path does not take ${request.method} at API version 1.${version}.`);
  }
  if (chosen.before === 'wrong-version') requireVersion({ version }, chosen.since, 'this route');
  if (tooOld) throw new Problem('not-found', `This route needs API version 1.${chosen.since} or later.`);
  return chosen;
}

/** Why the router found nothing. A bad version is refused first, as in Ironic. */
export function unrouted(request: FastifyRequest, reply: FastifyReply): Error {
  negotiate(request, reply);
  // The router knows only the usual methods, so it misses a path that exists when asked with another.
  return request.server.findRoute({ method: 'GET', url: request.url })
    ? new Unrouted('wrong-method', `This path does not take ${request.method}.`)
    : new Unrouted('not-found', 'There is nothing at this path.');
}
