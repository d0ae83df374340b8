/**
 * Passes a request that needs a BMC's answer to the conductor that has that BMC. It goes with the caller's own
 * credentials, and the conductor admits it as any API process would.
 */
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import http from 'node:http';
import type { RequestOptions } from 'node:https';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import { pipeline } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Member } from '../model/conductor.ts';
import type { Node } from '../model/node.ts';
import type { Problem } from '../model/problem.ts';
import { messageOf, unavailable } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { unbracketed } from '../model/url.ts';
import { readBody } from '../protocols/http.ts';
import type { Services } from '../provisioning/services.ts';
import { failureOf } from './errors.ts';
import { refuseUpgrade } from './native/console-upgrade.ts';

const FORWARDED = 'x-rackwake-forwarded';
const TIMEOUT_MS = 120_000;
const WATCH_MS = 500;
const OWN_HEADERS = ['connection', 'keep-alive', 'content-length', 'transfer-encoding', 'date'];

export type Trust = Pick<RequestOptions, 'ca'>;

const tryAgain = (why: string): Problem => unavailable(`${why} Try again in a moment.`, 2);

interface Owner extends Member {
  /** Whether it is in the ring still, under the same lease. */
  isLive(): boolean;
}

/** The other process that must answer, or `undefined` if this one is to. */
export function ownerElsewhere({ cluster }: Services, node: Node, headers: IncomingHttpHeaders): Owner | undefined {
  const owner = cluster.requireOwner(node);
  const meantFor = headers[FORWARDED];
  // Two processes that disagree would pass it back and forth. One that was frozen would carry out what had long been refused.
  if (meantFor && !(cluster.isSelf(owner) && meantFor === owner.lease))
    throw tryAgain('The node is passing to another conductor.');
  if (cluster.isSelf(owner)) return undefined;
  return { ...owner, isLive: () => cluster.members.some(({ lease }) => lease === owner.lease) };
}

const noAnswer = ({ hostname, url }: Owner, error: unknown): Problem =>
  tryAgain(`The node's conductor, ${hostname}, does not answer at ${url} (${messageOf(error)}).`);

function open(
  owner: Owner,
  { method, url = '/', socket }: IncomingMessage,
  headers: IncomingHttpHeaders,
  trust: Trust,
): http.ClientRequest {
  const { protocol, hostname, port } = new URL(owner.url);
  const host = unbracketed(hostname);
  const chain = [headers['x-forwarded-for'], socket.remoteAddress].filter(Boolean).join(', ');
  const call = (protocol === 'https:' ? https : http).request({
    ...trust,
    ...{ host, port, method, path: url, agent: false },
    // The Host header stays the caller's, for links. The certificate must be the conductor's.
    servername: /^[\d.]+$|:/.test(host) ? '' : host,
    headers: { ...headers, [FORWARDED]: owner.lease, 'x-forwarded-for': chain },
  });
  // A frozen process still accepts connections.
  const watch = setInterval(() => owner.isLive() || call.destroy(new Error('it has left the ring')), WATCH_MS);
  return call.once('close', () => clearInterval(watch));
}

export async function forward(
  owner: Owner,
  request: FastifyRequest,
  reply: FastifyReply,
  trust: Trust,
): Promise<unknown> {
  const without = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
    Object.fromEntries(Object.entries(headers).filter(([name]) => !OWN_HEADERS.includes(name)));
  const body = request.body === undefined ? '' : JSON.stringify(request.body);
  const headers = { ...without(request.headers), 'content-length': String(Buffer.byteLength(body)) };
  try {
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = open(owner, request.raw, headers, trust).on('response', resolve).on('error', reject);
      call.setTimeout(TIMEOUT_MS, () => call.destroy(new Error('it timed out'))).end(body);
    });
    const bytes = await readBody(answer, 16 * MiB);
    return reply
      .code(answer.statusCode ?? 502)
      .headers(without(answer.headers))
      .send(bytes.length > 0 ? bytes : undefined);
  } catch (error) {
    throw noAnswer(owner, error);
  }
}

/** The same for a WebSocket: once the conductor has answered, bytes pass both ways untouched. */
export function forwardUpgrade(owner: Owner, request: IncomingMessage, client: Duplex, trust: Trust): void {
  const headOf = ({ statusCode, statusMessage, rawHeaders }: IncomingMessage): string =>
    `HTTP/1.1 ${statusCode} ${statusMessage}\r\n${rawHeaders.map((text, at) => text + (at % 2 ? '\r\n' : ': ')).join('')}\r\n`;
  const call = open(owner, request, request.headers, trust);
  client.once('close', () => call.destroy());
  let answered = false;
  call.on('error', (error) =>
    answered ? client.destroy() : refuseUpgrade(client, failureOf(noAnswer(owner, error), '')),
  );
  call.on('response', (refusal) => {
    answered = true;
    client.write(headOf(refusal));
    pipeline(refusal, client, () => client.destroy());
  });
  call.on('upgrade', (answer, conductor, head) => {
    answered = true;
    client.write(headOf(answer));
    client.write(head);
    pipeline(client, conductor, client, () => conductor.destroy());
  });
  call.end();
}
