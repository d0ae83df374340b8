import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';

/** The answers of one listener that go on until somebody ends them. */
export class Streams {
  readonly #open = new Map<AbortController, Promise<void>>();

  /** Takes the next piece only when the client has taken the last, so a slow one costs no more memory than a piece. */
  async send(reply: FastifyReply, pieces: (signal: AbortSignal) => AsyncIterable<string>): Promise<void> {
    const { raw, request } = reply.hijack();
    const stop = new AbortController();
    const { signal } = stop;
    raw.once('close', () => stop.abort());
    // The last header keeps nginx from holding pieces back.
    const headers = { ...reply.getHeaders(), 'cache-control': 'no-store', 'x-accel-buffering': 'no' };
    raw.writeHead(reply.statusCode, headers as OutgoingHttpHeaders);

    const pump = async (): Promise<void> => {
      // A client that left while its request was being handled has had its `close` already.
      if (request.method === 'HEAD' || request.socket.destroyed) return;
      for await (const piece of pieces(signal)) {
        if (!raw.write(piece)) await once(raw, 'drain', { signal });
      }
    };
    const sent = pump()
      .catch((error: unknown) => {
        if (!signal.aborted) throw error;
      })
      .finally(() => {
        this.#open.delete(stop);
        raw.end();
      });
    this.#open.set(stop, sent);
    await sent;
  }

  async endAll(): Promise<void> {
    for (const stop of this.#open.keys()) stop.abort();
    await Promise.allSettled(this.#open.values());
  }
}
