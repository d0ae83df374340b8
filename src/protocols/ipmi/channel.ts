import type { Socket } from 'node:dgram';
import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';

/** When a call must be over, by `performance.now()`, and how it is called off before that. */
export interface Deadline {
  readonly at: number;
  readonly signal: AbortSignal | undefined;
}

/** An earlier deadline, so that a first attempt leaves time for a second. */
export function shareOf(deadline: Deadline, fraction: number): Deadline {
  const now = performance.now();
  return { ...deadline, at: now + (deadline.at - now) * fraction };
}

/** The BMC did not answer in time. */
export class Silence extends Error {}

const RETRANSMIT_MS = 1000;

/** Rejects with Silence unless the work ends by the deadline. */
export function within<T>(deadline: Deadline, doing: string, work: Promise<T>): Promise<T> {
  const { signal } = deadline;
  let timer: NodeJS.Timeout;
  let abort: () => void;
  return new Promise<T>((resolve, reject) => {
    abort = (): void => reject(signal?.reason);
    timer = setTimeout(() => reject(new Silence(doing)), Math.max(0, deadline.at - performance.now()));
    work.then(resolve, reject);
    signal?.addEventListener('abort', abort);
    if (signal?.aborted) abort();
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  });
}

/** A socket to one BMC. Each has its own, so a slow or noisy BMC cannot delay another. */
export class Channel {
  readonly #socket: Socket;

  private constructor(socket: Socket) {
    this.#socket = socket;
  }

  static async open(host: string, port: number, deadline: Deadline): Promise<Channel> {
    const { address, family } = await within(deadline, 'the look-up of its name', lookup(host));
    const socket = createSocket(family === 6 ? 'udp6' : 'udp4').unref();
    // An error between exchanges, such as a late ICMP message, concerns nobody.
    socket.on('error', () => {});
    try {
      socket.connect(port, address);
      await once(socket, 'connect');
      return new Channel(socket);
    } catch (error) {
      socket.close();
      throw error;
    }
  }

  /** Sends `request()` until `accept` recognises an answer. One exchange at a time. */
  async exchange<T>(
    doing: string,
    request: () => Buffer,
    accept: (packet: Buffer) => T | undefined,
    deadline: Deadline,
  ): Promise<T> {
    deadline.signal?.throwIfAborted();
    if (performance.now() >= deadline.at) throw new Silence(doing);
    const socket = this.#socket;
    const transmit = (): void => socket.send(request());
    const timer = setInterval(transmit, RETRANSMIT_MS);
    let onMessage = (_packet: Buffer): void => {};
    let onError = (_error: Error): void => {};
    const answer = new Promise<T>((resolve, reject) => {
      onError = reject;
      onMessage = (packet): void => {
        const accepted = accept(packet);
        if (accepted !== undefined) resolve(accepted);
      };
    });
    socket.on('message', onMessage).on('error', onError);
    try {
      transmit();
      return await within(deadline, doing, answer);
    } finally {
      clearInterval(timer);
      socket.off('message', onMessage).off('error', onError);
    }
  }

  /** For a message that gets no answer. */
  send(packet: Buffer): Promise<unknown> {
    return new Promise((resolve) => this.#socket.send(packet, resolve));
  }

  close(): void {
    this.#socket.close();
  }
}
