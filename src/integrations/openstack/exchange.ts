/** One request to an OpenStack service, tried again while that may help. */
import type { IncomingHttpHeaders } from 'node:http';
import type * as z from 'zod';
import type { Json } from '../../model/json.ts';
import { isObject, printable, tryParseJson } from '../../model/json.ts';
import { check } from '../../model/parse.ts';
import type { Problem } from '../../model/problem.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import type { HttpOptions } from '../../protocols/http.ts';
import { readBody, send } from '../../protocols/http.ts';

export interface Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Json | undefined;
  /** Which service said so, and to what. */
  readonly from: string;
}

const PAUSES_MS = [100, 400];

async function once(url: string, options: HttpOptions): Promise<Omit<Answer, 'from'>> {
  // A server that trickles is never silent, so the whole exchange has a limit too.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), options.timeoutMs);
  try {
    options.signal?.throwIfAborted();
    const response = await send(url, {
      ...options,
      signal: AbortSignal.any([late.signal, options.signal ?? late.signal]),
    });
    const text = String(await readBody(response, 64 * MiB));
    return { status: response.statusCode ?? 0, headers: response.headers, body: tryParseJson(text) ?? text };
  } catch (error) {
    throw late.signal.aborted ? new Error(`no answer within ${formatDuration(options.timeoutMs)}`) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** Each service wraps its sentence in another way, and Glance sends a web page. */
function wordsIn(body: Json | undefined): string {
  if (typeof body === 'string')
    return body
      .replace(/<[^<>]*>/g, ' ')
      .replace(/\s+/g, ' ')
      .trim();
  if (!isObject(body)) return '';
  return wordsIn(body.message ?? Object.values(body).find(isObject));
}

const verdictOf = ({ status, body }: Pick<Answer, 'status' | 'body'>): string =>
  [`HTTP ${status}`, printable(wordsIn(body), 300).replace(/\.$/, '')].filter(Boolean).join(': ');

export const refusalIn = (answer: Answer): Problem => upstream(`${answer.from} with ${verdictOf(answer)}.`);

/** The request may arrive more than once. Failures are `upstream`, since work waits out `unavailable` without end. */
export async function exchange(service: string, url: string, options: HttpOptions): Promise<Answer> {
  const { origin, pathname } = new URL(url);
  const request = `${options.method ?? 'GET'} ${pathname}`;
  for (let tries = 1; ; tries++) {
    let cause: string;
    try {
      const answer = await once(url, options);
      if (answer.status < 500 && answer.status !== 429) return { ...answer, from: `${service} answered ${request}` };
      cause = verdictOf(answer);
    } catch (error) {
      options.signal?.throwIfAborted();
      cause = messageOf(error);
    }
    const pause = PAUSES_MS[tries - 1];
    if (pause === undefined) throw upstream(`${service} at ${origin} failed ${request} ${tries} times (${cause}).`);
    await sleep(pause, undefined, { signal: options.signal });
  }
}

/** The body of a good answer. */
export function bodyOf<T>(schema: z.ZodType<T>, answer: Answer): T {
  if (answer.status >= 300) throw refusalIn(answer);
  const { data, issues } = check(schema, answer.body);
  if (data !== undefined) return data;
  const [issue] = issues;
  throw upstream(
    `${answer.from} with something else than its API has: ${issue?.path.join('.') || 'the body'} ${issue?.message}.`,
  );
}
