import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import http from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Json } from '../../model/json.ts';
import { tryParseJson } from '../../model/json.ts';
import { codeOf, messageOf, Problem, upstream } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import { readUpTo } from '../../platform/streams.ts';
import type { Deadline } from '../deadline.ts';
import { timeLeft } from '../deadline.ts';
import { NoAnswer } from './errors.ts';
import type { Trust } from './trust.ts';
import { tlsAgent } from './trust.ts';

export type Method = 'GET' | 'POST' | 'PATCH' | 'PUT' | 'DELETE';

/** A body that is too large to hold. It may be opened more than once. */
export interface Upload {
  readonly type: string;
  readonly length: number;
  open(): AsyncIterable<Buffer>;
}

export interface Request {
  readonly method: Method;
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly json?: Json;
  readonly upload?: Upload;
}

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** `undefined` if there is none, or it is not JSON. */
  readonly body: Json | undefined;
}

/** The largest resources are BIOS attribute registries, of 1 or 2 MiB. */
const MAX_ANSWER: number = 16 * MiB;
/** A BMC has a small processor and few sockets. */
export const MAX_AT_ONCE = 4;
const POOLING = { keepAlive: true, timeout: 75_000, scheduling: 'lifo' } as const;

/** HTTP to one BMC and to no other host. */
export class Connection {
  readonly name: string;
  readonly #origin: string;
  readonly #trust: Trust;
  #agent: Promise<http.Agent> | undefined;
  #running = 0;
  readonly #queue = new Set<() => void>();

  constructor(origin: string, trust: Trust) {
    this.name = `The BMC at ${new URL(origin).host}`;
    this.#origin = origin;
    this.#trust = trust;
  }

  async send(request: Request, deadline: Deadline): Promise<Answer> {
    const { ms, signal } = deadline;
    signal?.throwIfAborted();
    const stop = new AbortController();
    const abort = (): void => stop.abort();
    const timer = setTimeout(abort, timeLeft(deadline));
    signal?.addEventListener('abort', abort);
    const progress = { connected: false, reused: false };
    try {
      return await this.#inTurn(stop.signal, async () => {
        for (;;) {
          const agent = await this.#pool();
          signal?.throwIfAborted();
          try {
            return await this.#read(await this.#start(request, agent, stop.signal, progress));
          } catch (error) {
            // A BMC closes idle connections when it likes. A POST may have been acted on all the same.
            const stale = progress.reused && ['ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
            if (!stale || request.method === 'POST' || stop.signal.aborted) throw error;
          }
        }
      });
    } catch (error) {
      signal?.throwIfAborted();
      if (!progress.connected && error instanceof Problem) this.close();
      if (error instanceof Problem) throw error;
      const what = stop.signal.aborted
        ? `did not answer ${request.method} ${request.path} within ${formatDuration(ms)}.`
        : explain(error, progress.connected);
      throw new NoAnswer(`${this.name} ${what}`, progress.connected);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  /** A later request connects again, and reads the CA file afresh. */
  close(): void {
    this.#agent?.then(
      (agent) => agent.destroy(),
      () => {},
    );
    this.#agent = undefined;
  }

  #pool(): Promise<http.Agent> {
    this.#agent ??= this.#origin.startsWith('https:')
      ? tlsAgent(this.name, this.#trust, POOLING)
      : Promise.resolve(new http.Agent(POOLING));
    return this.#agent;
  }

  /** The agent's own queue would send a request long after its caller's lease was checked. */
  async #inTurn<T>(stop: AbortSignal, work: () => Promise<T>): Promise<T> {
    if (this.#running < MAX_AT_ONCE) this.#running++;
    else {
      await new Promise<void>((resolve, reject) => {
        this.#queue.add(resolve);
        stop.addEventListener('abort', () => this.#queue.delete(resolve) && reject(stop.reason));
      });
    }
    try {
      return await work();
    } finally {
      const [next] = this.#queue;
      if (next && this.#queue.delete(next)) next();
      else this.#running--;
    }
  }

  #start(
    { method, path, json, upload, ...request }: Request,
    agent: http.Agent,
    signal: AbortSignal,
    progress: { connected: boolean; reused: boolean },
  ): Promise<IncomingMessage> {
    const body = json === undefined ? undefined : Buffer.from(JSON.stringify(json));
    const content = upload ?? (body && { type: 'application/json', length: body.length });
    // Some BMCs match the names of headers by case, and few take a chunked body.
    const headers = {
      Accept: 'application/json',
      'OData-Version': '4.0',
      ...(content && { 'Content-Type': content.type, 'Content-Length': content.length }),
      ...request.headers,
    };
    const secure = this.#origin.startsWith('https:');
    return new Promise((resolve, reject) => {
      const sent = (secure ? https : http).request(this.#origin + path, { method, headers, agent, signal }, resolve);
      sent.on('error', reject).on('socket', (socket) => {
        progress.reused = sent.reusedSocket;
        if (sent.reusedSocket) progress.connected = true;
        else socket.once(secure ? 'secureConnect' : 'connect', () => (progress.connected ||= !socket.destroyed));
      });
      if (upload) pipeline(upload.open(), sent).catch(reject);
      else sent.end(body);
    });
  }

  async #read(response: IncomingMessage): Promise<Answer> {
    const tooLarge = (): Problem => upstream(`${this.name} sent an answer of more than ${formatSize(MAX_ANSWER)}.`);
    let bytes = await readUpTo(response, MAX_ANSWER, tooLarge);
    // iLO compresses its registries unasked, and does not always say so.
    if (bytes[0] === 0x1f && bytes[1] === 0x8b) {
      bytes = await promisify(gunzip)(bytes, { maxOutputLength: MAX_ANSWER }).catch((error: unknown) => {
        throw codeOf(error) === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : error;
      });
    }
    const body = bytes.length > 0 ? tryParseJson(new TextDecoder().decode(bytes)) : undefined;
    return { status: response.statusCode ?? 0, headers: response.headers, body };
  }
}

function explain(error: unknown, connected: boolean): string {
  if (connected) return `broke off its answer (${messageOf(error)}).`;
  const code = codeOf(error) ?? '';
  if (code === 'ECONNREFUSED') return 'refuses connections. Check its address, and that Redfish is enabled.';
  if (code === 'EPROTO' || code.startsWith('ERR_SSL'))
    return 'does not speak TLS 1.2 or later on that port. Update its firmware or, for plain HTTP, start its address with http://.';
  return `cannot be reached (${messageOf(error)}). Check its address.`;
}
