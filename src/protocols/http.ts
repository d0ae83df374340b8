import type { IncomingMessage } from 'node:http';
import http from 'node:http';
import type { RequestOptions } from 'node:https';
import https from 'node:https';
import type { Json } from '../model/json.ts';
import { tryParseJson } from '../model/json.ts';
import { messageOf, upstream } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { formatDuration } from '../model/time.ts';

export interface HttpOptions {
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly json?: unknown;
  /** The longest that the other side may stay silent, before or during its answer. */
  readonly timeoutMs: number;
  readonly signal?: AbortSignal | undefined;
  readonly tls?: Pick<RequestOptions, 'ca' | 'rejectUnauthorized' | 'checkServerIdentity'> | undefined;
}

/** A URL fit for a message: no credentials, and no query, which may hold a token. */
export function showUrl(url: string | URL): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

/** Resolves with the response's head. Not `fetch`: that refuses some ports, and takes no CA for a single request. */
export function send(url: string | URL, options: HttpOptions): Promise<IncomingMessage> {
  const { method = 'GET', json, timeoutMs, signal, tls } = options;
  const body = json === undefined ? undefined : JSON.stringify(json);
  // Node states no length of its own accord for the body of a DELETE.
  const content = body && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) };
  const headers = { ...content, ...options.headers };
  const transport = new URL(url).protocol === 'https:' ? https : http;

  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    // A connection of its own: peers here reboot, and a kept-alive socket to one fails the next request.
    const request = transport.request(url, { method, headers, signal, timeout: timeoutMs, agent: false, ...tls });
    request.on('timeout', () => (response ?? request).destroy(new Error(`silent for ${formatDuration(timeoutMs)}`)));
    request.on('response', (head) => {
      response = head;
      resolve(head);
    });
    request.on('error', reject).end(body);
  });
}

const MAX_REDIRECTS = 10;

/** A GET that follows redirects. Credentials in the URL stay with their host. */
export async function download(url: string, options: HttpOptions): Promise<IncomingMessage> {
  let location = new URL(url);
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await send(location, options);
    const next = response.headers.location;
    if (!next || ![301, 302, 303, 307, 308].includes(response.statusCode ?? 0)) return response;
    response.destroy();
    location = new URL(next, location);
  }
  throw upstream(`${showUrl(url)} redirects more than ${MAX_REDIRECTS} times.`);
}

export async function readBody(stream: AsyncIterable<Buffer>, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) throw new Error(`the body is larger than ${formatSize(limit)}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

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
