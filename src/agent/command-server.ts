import type { IncomingMessage, RequestListener, Server } from 'node:http';
import http from 'node:http';
import https from 'node:https';
import * as z from 'zod';
import type { KeyedCertificate } from '../formats/x509.ts';
import { tryParseJson } from '../model/json.ts';
import { jsonObject, parse, parseBoolean } from '../model/parse.ts';
import type { ProblemKind } from '../model/problem.ts';
import { messageOf, notFound, Problem, unauthenticated } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { VERSION } from '../platform/installation.ts';
import { sameSecret } from '../platform/vault.ts';
import { readBody } from '../protocols/http.ts';
import type { CommandQueue } from './commands.ts';

interface CommandServerOptions {
  readonly tls?: KeyedCertificate | undefined;
  /** Older releases of Ironic send no token when they ask how commands went. */
  readonly listsForAnyone?: boolean;
  /** Called once the answer to the agent's last command is on its way. */
  onRetired?(): void;
}

const STATUS: Partial<Record<ProblemKind, number>> = { unauthenticated: 401, 'not-found': 404, conflict: 409 };
/** Ironic sends a config drive three times in one request, and one of 64 MiB takes 86 MiB in base64. */
const MAX_REQUEST = 260 * MiB;
/** Far longer than a conductor keeps a connection, so that it is the one to close. */
const IDLE_MS = 60_000;
const commandRequest = z.object({ name: z.string(), params: jsonObject });

/** The agent's own API, through which the conductor gives it work. */
export function createCommandServer(queue: CommandQueue, token: string, options: CommandServerOptions = {}): Server {
  const status = { started_at: Date.now() / 1000, version: VERSION };

  async function answer(request: IncomingMessage): Promise<object> {
    const { pathname, searchParams } = new URL(request.url ?? '/', 'http://agent');
    const reads = request.method === 'GET';
    if (reads && /^\/v1\/status\/?$/.test(pathname)) return status;
    if (!(reads && options.listsForAnyone) && !sameSecret(searchParams.get('agent_token') ?? '', token))
      throw unauthenticated('Token invalid.');
    const [path, id] = /^\/v1\/commands\/?([\w-]*)$/.exec(pathname) ?? [];
    if (path && !id && request.method === 'POST') {
      const body = tryParseJson(String(await readBody(request, MAX_REQUEST)));
      const { name, params } = parse(commandRequest, body, 'body');
      return queue.execute(name, params, parseBoolean(searchParams.get('wait') ?? '') ?? false);
    }
    const found = id ? queue.results.find((result) => result.id === id) : { commands: queue.results };
    if (!path || !found || !reads) throw notFound('There is nothing at this path.');
    return found;
  }

  const listener: RequestListener = (request, response) => {
    const send = (code: number, body: object): void => {
      // Ironic states no time-out, and would reuse a connection just as Node closes it for being idle.
      const connection = code === 200 && request.headers['keep-alive'] ? 'keep-alive' : 'close';
      response.writeHead(code, { 'content-type': 'application/json', connection }).end(JSON.stringify(body));
    };
    const refuse = (error: unknown): unknown =>
      send((error instanceof Problem && STATUS[error.kind]) || 400, {
        faultcode: 'Client',
        faultstring: messageOf(error),
      });
    if (request.method === 'POST') response.once('close', () => queue.retired && options.onRetired?.());
    answer(request).then((body) => send(200, body), refuse);
  };
  const server = options.tls ? https.createServer(options.tls, listener) : http.createServer(listener);
  server.keepAliveTimeout = IDLE_MS;
  return server;
}
