import { codeOf, messageOf, Problem, upstream } from '../model/problem.ts';
import { formatDuration } from '../model/time.ts';
import { sleep } from '../platform/clock.ts';
import { download, showUrl } from '../protocols/http.ts';

export interface Patience {
  /** How long to go without a new byte before giving up. It outlasts a restart of the server. */
  readonly giveUpMs: number;
  readonly pauseMs: number;
  /** How long one connection may be silent. */
  readonly silenceMs: number;
}

export const PATIENCE: Patience = { giveUpMs: 180_000, pauseMs: 2000, silenceMs: 60_000 };

/** OpenSSL's verdicts on a chain that leads to no CA that we know. Waiting does not change them. */
const UNTRUSTED = /SELF_SIGNED_CERT|^UNABLE_TO_(VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)/;

export interface Download {
  readonly url: string;
  readonly patience: Patience;
  readonly signal: AbortSignal;
  /** Told the file's size before any of it, if the server says. */
  onSize(bytes: number): void;
}

/**
 * A file's bytes, in order, across as many connections as it takes.
 * If the file is replaced between two of them the result is a mixture, which the checksum then rejects.
 */
export async function* resumableDownload({ url, patience, signal, onSize }: Download): AsyncGenerator<Buffer> {
  let received = 0;
  let progressAt = performance.now();
  for (;;) {
    try {
      const headers = received > 0 ? { range: `bytes=${received}-` } : undefined;
      const response = await download(url, { headers, timeoutMs: patience.silenceMs, signal });
      try {
        const { statusCode: status = 0, headers: answer } = response;
        // The connection broke after the last byte.
        if (status === 416 && received > 0) return;
        if (status >= 500 || status === 408 || status === 429) throw new Error(`HTTP ${status}`);
        if (status !== 200 && status !== 206)
          throw upstream(`${showUrl(url)} answered HTTP ${status}. Check image_source.`);
        if (status === 200 && answer['content-length']) onSize(Number(answer['content-length']));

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
      if (UNTRUSTED.test(codeOf(error) ?? '')) {
        throw upstream(
          `The agent does not trust the certificate of ${showUrl(url)} (${codeOf(error)}). Add its CA with \`rackwake setup --add CA.crt\`.`,
        );
      }
      if (performance.now() - progressAt >= patience.giveUpMs) {
        throw upstream(
          `Could not download ${showUrl(url)}: ${messageOf(error)}, with ${received} bytes received and none for ${formatDuration(patience.giveUpMs)}. Check that the machine can reach it from the provisioning network.`,
        );
      }
      await sleep(patience.pauseMs, undefined, { signal });
    }
  }
}
