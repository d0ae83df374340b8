/** What each request leaves behind: a count, and a line in the log. */
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Caller } from '../model/caller.ts';
import { printable } from '../model/json.ts';
import type { Services } from '../provisioning/services.ts';
import type { Route } from './route.ts';
import { PUBLIC } from './route.ts';

/** In seconds. */
export const LATENCY_BOUNDS: readonly number[] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10];

/** Plain numbers, so that no request waits for a metrics library, nor the start for loading one. */
export interface Tally {
  readonly method: string;
  readonly route: string;
  readonly byStatus: Map<number, number>;
  /** How many took at most each of the bounds. */
  readonly within: number[];
  count: number;
  seconds: number;
}

const tallies = new WeakMap<Services, Map<string, Tally>>();

/** Of all of one server's listeners. */
export const talliesOf = (services: Services): Tally[] => [...(tallies.get(services)?.values() ?? [])];

/** Never the query, nor the path of a public route: either may hold a secret. */
export function shownPath(route: Route | undefined, { url }: FastifyRequest): string | undefined {
  return route && route.rule !== PUBLIC ? printable(url.split('?', 1)[0] ?? '', 300) : undefined;
}

type Observer = (reply: FastifyReply, route: Route | undefined, caller: Caller | undefined) => void;

export function observer(services: Services): Observer {
  const { log } = services;
  const all = tallies.get(services) ?? new Map<string, Tally>();
  tallies.set(services, all);

  function count(method: string, route: string, status: number, seconds: number): void {
    const key = `${method} ${route}`;
    let tally = all.get(key);
    if (!tally) {
      tally = { method, route, byStatus: new Map(), within: LATENCY_BOUNDS.map(() => 0), count: 0, seconds: 0 };
      all.set(key, tally);
    }
    tally.byStatus.set(status, (tally.byStatus.get(status) ?? 0) + 1);
    tally.count++;
    tally.seconds += seconds;
    for (let at = LATENCY_BOUNDS.length - 1; seconds <= (LATENCY_BOUNDS[at] ?? -1); at--) {
      tally.within[at] = (tally.within[at] ?? 0) + 1;
    }
  }

  return ({ request, statusCode: status, elapsedTime }, route, caller) => {
    const { method } = request;
    // The declared path, never the client's own, so that nobody can make up new series.
    const pattern = request.routeOptions.url ?? 'unmatched';
    count(method, pattern, status, elapsedTime / 1000);

    const level = status >= 400 || !['GET', 'HEAD', 'OPTIONS'].includes(method) ? 'info' : 'debug';
    if (!log.isLevelEnabled(level)) return;
    const line = {
      request: request.id,
      method,
      route: pattern,
      path: shownPath(route, request),
      status,
      ms: Math.round(elapsedTime * 10) / 10,
      client: request.socket.remoteAddress,
      user: caller?.name,
      project: caller?.project ?? undefined,
    };
    log[level](line, 'Answered a request');
  };
}
