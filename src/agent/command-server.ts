import type { IncomingMessage, Server } from 'node:http';
import { createServer } from 'node:http';
import * as z from 'zod';
import { tryParseJson } from '../model/json.ts';
import { jsonObject, parse, parseBoolean } from '../model/parse.ts';
import type { ProblemKind } from '../model/problem.ts';
import { messageOf, notFound, Problem } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { sameSecret } from '../platform/vault.ts';
import { readBody } from '../protocols/http.ts';
import type { CommandQueue } from './commands.ts';

const STATUS: Partial<Record<ProblemKind, number>> = { unauthenticated: 401, 'not-found': 404, conflict: 409 };
/** Ironic sends a config drive three times in one request, and one of 64 MiB takes 86 MiB in base64. */
const MAX_REQUEST = 260 * MiB;
const commandRequest = z.object({ name: z.string(), params: jsonObject });

async function answer(request: IncomingMessage, queue: CommandQueue, token: string): Promise<object> {
  const { pathname, searchParams } = new URL(request.url ?? '/', 'http://agent');
  if (!sameSecret(searchParams.get('agent_token') ?? '', token)) throw new Problem('unauthenticated', 'Token invalid.');
  const [path, id] = /^\/v1\/commands\/?([\w-]*)$/.exec(pathname) ?? [];
  if (path && !id && request.method === 'POST') {
    const { name, params } = parse(commandRequest, tryParseJson(String(await readBody(request, MAX_REQUEST))), 'body');
    return queue.execute(name, params, parseBoolean(searchParams.get('wait') ?? '') ?? false);
  }
  const found = id ? queue.results.find((result) => result.id === id) : { commands: queue.results };
  if (!path || !found || request.method !== 'GET') throw notFound('There is nothing at this path.');
  return found;
}

/** The agent's own API, through which the conductor gives it work. */
export function createCommandServer(queue: CommandQueue, token: string): Server {
  return createServer((request, response) => {
    const send = (status: number, body: object): unknown =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    answer(request, queue, token).then(
      (body) => send(200, body),
      (error: unknown) =>
        send((error instanceof Problem && STATUS[error.kind]) || 400, {
          faultcode: 'Client',
          faultstring: messageOf(error),
        }),
    );
  });
}
