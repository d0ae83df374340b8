import type { Access } from '../model/access.ts';
import { codeOf, messageOf, Problem, upstream } from '../model/problem.ts';
import { formatDuration } from '../model/time.ts';
import { sleep } from '../platform/clock.ts';
import { download, showUrl } from './http.ts';

export interface Patience {
  /** How long to go without a new byte before giving up. It outlasts a restart of the server. */
  readonly giveUpMs: number;
  readonly pauseMs: number;
  /** How long one connection may be silent. */
  readonly silenceMs: number;
}

/** OpenSSL's verdicts on a chain that leads to no CA that we know. Waiting does not change them. */
const UNTRUSTED = /SELF_SIGNED_CERT|^UNABLE_TO_(VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)/;
/** Nor do these change. */
const UNFIT = /^(CERT_HAS_EXPIRED|ERR_TLS_CERT_ALTNAME_INVALID)$/;

/** Who downloads, and what an operator can do when it cannot. */
export interface Downloader {
  readonly name: string;
  readonly patience: Patience;
  readonly ifUntrusted: string;
  readonly ifUnreachable: string;
}

interface Download {
  readonly url: string;
  /** The field that gave the URL. */
  readonly field: string;
  readonly access: Access;
  readonly by: Downloader;
  readonly signal: AbortSignal;
  /** Told the file's size before any of it, if the server says. */
  onSize?(bytes: number): void;
}

function refusal({ url, field, access }: Download, status: number): Problem {
  if (access.service) return upstream(`${access.service.name} answered HTTP ${status} for ${showUrl(url)}.`);
  const advice = {
    401: `Put a login in ${field}, or check [deploy] image_server_user and image_server_password.`,
    403: `Check ${field}, and its login or signature.`,
    407: "Check the login in the proxy's URL.",
  }[status];
  return upstream(`${showUrl(url)} answered HTTP ${status}. ${advice ?? `Check ${field}.`}`);
}

function certificateProblem({ url, by }: Download, error: unknown): Problem | undefined {
  const code = codeOf(error) ?? '';
  const advice = UNTRUSTED.test(code) ? by.ifUntrusted : UNFIT.test(code) && 'Check its names and its dates.';
  return advice
    ? upstream(`${by.name} does not trust the certificate of ${showUrl(url)} (${code}). ${advice}`)
    : undefined;
}

/**
 * A file's bytes, in order, across as many connections as it takes.
 * If the file is replaced between two of them the result is a mixture, which the checksum then rejects.
 */
export async function* resumableDownload(wanted: Download): AsyncGenerator<Buffer> {
  const { url, access, by, signal, onSize } = wanted;
  const { patience } = by;
  let received = 0;
  let progressAt = performance.now();
  for (;;) {
    try {
      const headers = received > 0 ? { range: `bytes=${received}-` } : undefined;
      const response = await download(url, { headers, timeoutMs: patience.silenceMs, signal }, access);
      try {
        const { statusCode: status = 0, headers: answer } = response;
        // The connection broke after the last byte.
        if (status === 416 && received > 0) return;
        if (status >= 500 || status === 408 || status === 429) throw new Error(`HTTP ${status}`);
        if (status !== 200 && status !== 206) throw refusal(wanted, status);
        if (status === 200 && answer['content-length']) onSize?.(Number(answer['content-length']));

        // A server that ignores ranges starts again from the top.
        let position = Number(/^bytes (\d+)-/.exec(answer['content-range'] ?? '')?.[1] ?? 0);
        for await (const chunk of response as AsyncIterable<Buffer>) {
          const fresh = chunk.subarray(Math.max(0, received - position));
          position += chunk.length;
          if (fresh.length === 0) continue;
          received += fresh.length;
          yield fresh;
          progressAt = performance.now();
        }
        return;
      } finally {
        response.destroy();
      }
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Problem) throw error;
      const untrusted = certificateProblem(wanted, error);
      if (untrusted) throw untrusted;
      if (performance.now() - progressAt >= patience.giveUpMs) {
        throw upstream(
          `${by.name} could not download ${showUrl(url)}: ${messageOf(error)}, with ${received} bytes received and none for ${formatDuration(performance.now() - progressAt)}. ${access.service ? `Check ${access.service.name}.` : by.ifUnreachable}`,
        );
      }
      await sleep(patience.pauseMs, undefined, { signal });
    }
  }
}
