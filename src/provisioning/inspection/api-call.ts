import type { ApiCall } from '../../model/inspection/actions.ts';
import { messageOf } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import { download, send, showUrl } from '../../protocols/http.ts';

const PASSING_TROUBLES = [429, 500, 502, 503, 504];
const MAX_PAUSE_MS = 30_000;

/** Makes the GET of an `api-call` action. Returns why it failed, if it did. */
export async function callApi(call: ApiCall, stop: AbortSignal): Promise<string | undefined> {
  const timeoutMs = Math.ceil(1000 * call.timeout);
  // Headers may hold a token, which must not follow a redirect to another host.
  const get = Object.keys(call.headers ?? {}).length > 0 ? send : download;
  for (let attempt = 0; ; attempt++) {
    // A server that drips its answer is never silent, so the attempt as a whole has the limit too.
    const limit = AbortSignal.timeout(timeoutMs);
    const options = { headers: call.headers ?? undefined, timeoutMs, signal: AbortSignal.any([stop, limit]) };
    const answer = await get(call.url, options).then(
      (response) => response.destroy().statusCode ?? 0,
      (error: unknown) => (limit.aborted ? `silent for ${call.timeout} s` : messageOf(error)),
    );
    if (typeof answer === 'number' && answer < 300) return undefined;
    if (attempt >= call.retries || (typeof answer === 'number' && !PASSING_TROUBLES.includes(answer)))
      return `${showUrl(call.url)} ${typeof answer === 'number' ? `answered ${answer}` : `did not answer (${answer})`}.`;
    await sleep(Math.min(MAX_PAUSE_MS, 1000 * call.backoff_factor * 2 ** attempt), undefined, { signal: stop });
  }
}
