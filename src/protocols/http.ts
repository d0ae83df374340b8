import type { IncomingMessage } from 'node:http';
import http from 'node:http';
import type { RequestOptions } from 'node:https';
import https from 'node:https';
import type { Access, TokenService } from '../model/access.ts';
import { basicAuthorization, isFor, loginIn, proxyFor, withoutLogin } from '../model/access.ts';
import type { Json } from '../model/json.ts';
import { tryParseJson } from '../model/json.ts';
import { messageOf, upstream } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { formatDuration } from '../model/time.ts';
import { readUpTo } from '../platform/streams.ts';
import { throughProxy } from './http-proxy.ts';

export interface HttpOptions {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly json?: unknown;
  /** The longest that the other side may stay silent, before or during its answer. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  readonly tls?: Pick<RequestOptions, 'agent' | 'ca' | 'rejectUnauthorized' | 'checkServerIdentity'> | undefined;
  /** The URL of an HTTP proxy to go through. */
  readonly proxy?: string | undefined;
}

/** A URL fit for a message: no credentials, and no query, which may hold a token. */
export function showUrl(url: string | URL): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}

/** Resolves with the response's head. Not `fetch`: that refuses some ports, and takes no CA for a single request. */
export async function send(url: string | URL, options: HttpOptions): Promise<IncomingMessage> {
  const { method = 'GET', json, timeoutMs, signal, tls } = options;
  // This is where a conductor finds out that its lease has run out.
  signal?.throwIfAborted();
  const body = json === undefined ? undefined : JSON.stringify(json);
  // Node states no length of its own accord for the body of a DELETE.
  const content = body && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) };
  const headers = { ...content, ...options.headers };
  const target = new URL(url);
  const transport = target.protocol === 'https:' ? https : http;
  // A connection of its own: peers here reboot, and a kept-alive socket to one fails the next request.
  const route = options.proxy
    ? await throughProxy(target, new URL(options.proxy), { ...options, headers })
    : { agent: false };

  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const request = transport.request(url, { method, headers, signal, timeout: timeoutMs, ...route, ...tls });
    // A socket that came from a proxy has no time-out of its own.
    if (options.proxy) request.setTimeout(timeoutMs);
    request.on('timeout', () => (response ?? request).destroy(new Error(`silent for ${formatDuration(timeoutMs)}`)));
    request.on('response', (head) => {
      response = head;
      resolve(head);
    });
    request.on('error', reject).end(body);
  });
}

/** A token can expire or be revoked at any time, so a refusal earns one more try with the next. */
async function sendWithToken(
  url: URL,
  options: HttpOptions,
  service: TokenService,
  refused?: string,
): Promise<IncomingMessage> {
  const { token, tls } = await service.credentials(refused);
  const response = await send(url, {
    ...options,
    tls,
    headers: { ...options.headers, ...(token && { 'x-auth-token': token }) },
  });
  if (response.statusCode !== 401 || !token || refused) return response;
  response.destroy();
  return sendWithToken(url, options, service, token);
}

const MAX_REDIRECTS = 10;

/** A GET that follows redirects. Credentials, in the URL or in `access`, stay with their server. */
export async function download(url: string, options: HttpOptions, access: Access = {}): Promise<IncomingMessage> {
  let location = new URL(url);
  const logins = [loginIn(location), access.login];
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const login = [loginIn(location), ...logins].find((each) => each && isFor(each, location));
    const headers = { ...options.headers, ...(login && { authorization: basicAuthorization(login) }) };
    const response =
      access.service?.origin === location.origin
        ? await sendWithToken(location, options, access.service)
        : await send(withoutLogin(location), { ...options, headers, proxy: proxyFor(location, access) });
    const next = response.headers.location;
    if (!next || ![301, 302, 303, 307, 308].includes(response.statusCode ?? 0)) return response;
    response.destroy();
    const onward = URL.canParse(next, location.href) ? new URL(next, location) : undefined;
    if (!onward || !/^https?:$/.test(onward.protocol))
      throw upstream(`${showUrl(url)} redirects to something that is not an http or https URL.`);
    location = onward;
  }
  throw upstream(`${showUrl(url)} redirects more than ${MAX_REDIRECTS} times.`);
}

export const readBody = (stream: AsyncIterable<Buffer>, limit: number): Promise<Buffer> =>
  readUpTo(stream, limit, () => new Error(`the body is larger than ${formatSize(limit)}`));

export interface JsonAnswer {
  readonly status: number;
  /** `undefined` if there is none, or it is not JSON. */
  readonly body: Json | undefined;
}

/** No answer came. The request may or may not have arrived. */
export class Unreachable extends Error {}

export async function requestJson(url: string | URL, options: HttpOptions): Promise<JsonAnswer> {
  try {
    const response = await send(url, options);
    return { status: response.statusCode ?? 0, body: tryParseJson(String(await readBody(response, 64 * MiB))) };
  } catch (error) {
    options.signal?.throwIfAborted();
    throw new Unreachable(`${new URL(url).origin} did not answer (${messageOf(error)})`);
  }
}
