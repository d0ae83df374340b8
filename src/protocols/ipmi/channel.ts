import { lookup } from 'node:dns/promises';
import { isIPv4, SocketAddress } from 'node:net';
import type { Deadline } from '../deadline.ts';
import { timeLeft } from '../deadline.ts';
import type { Peer, Receiver, Seat } from './sockets.ts';
import { probe, takeSeat } from './sockets.ts';
import { onAbort, Silence, within } from './waiting.ts';

const RETRANSMIT_MS = 1000;

interface Exchange<T> {
  /** For messages: "did not answer ...". */
  readonly doing: string;
  /** It is not sent again, since the BMC might obey twice. */
  readonly once?: boolean | undefined;
  request(): Buffer;
  /** `undefined` for a packet that is not the answer. */
  accept(packet: Buffer): T | undefined;
}

async function resolve(host: string, deadline: Deadline): Promise<string> {
  const { address, family } = await within(deadline, 'the look-up of its name', lookup(host));
  if (family === 4) return address;
  const [bare = '', ...zone] = address.split('%');
  return [new SocketAddress({ address: bare, family: 'ipv6' }).address, ...zone].join('%');
}

/** A conversation with one BMC. */
export class Channel implements Receiver {
  /** Gets every packet, whether or not an exchange is waiting. */
  listener: ((packet: Buffer) => void) | undefined;
  readonly #peer: Peer;
  readonly #seat: Seat;
  #waiting: Receiver | undefined;
  #heard = false;

  private constructor(peer: Peer) {
    this.#peer = peer;
    this.#seat = takeSeat(peer, this);
  }

  static async open(host: string, port: number, deadline: Deadline): Promise<Channel> {
    return new Channel({ address: isIPv4(host) ? host : await resolve(host, deadline), port });
  }

  receive(packet: Buffer): void {
    this.#heard = true;
    this.#waiting?.receive(packet);
    this.listener?.(packet);
  }

  fail(error: Error): void {
    this.#waiting?.fail(error);
  }

  /** Sends a request until its answer comes. One exchange at a time. */
  exchange<T>({ doing, once, request, accept }: Exchange<T>, deadline: Deadline): Promise<T> {
    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      let sent = 0;
      const settle = <Value>(how: (value: Value) => void, value: Value): void => {
        clearTimeout(timer);
        stopListening();
        if (this.#waiting === waiting) this.#waiting = undefined;
        how(value);
      };
      const waiting = {
        fail: (error: unknown): void => settle(reject, error),
        receive(packet: Buffer): void {
          const answer = accept(packet);
          if (answer !== undefined) settle(resolve, answer);
        },
      };
      const stopListening = onAbort(deadline.signal, waiting.fail);
      const transmit = (): void => {
        try {
          deadline.signal?.throwIfAborted();
          const left = timeLeft(deadline);
          if (left === 0) throw new Silence(doing);
          const last = once || left <= RETRANSMIT_MS;
          timer = last ? setTimeout(() => waiting.fail(new Silence(doing)), left) : setTimeout(transmit, RETRANSMIT_MS);
          this.#seat.send(request());
          if (++sent === 2 && !this.#heard) probe(this.#peer, request(), waiting.fail);
        } catch (error) {
          waiting.fail(error);
        }
      };
      this.#waiting = waiting;
      transmit();
    });
  }

  /** For a message that gets no answer. */
  send(packet: Buffer): void {
    this.#seat.send(packet);
  }

  close(): void {
    this.fail(new Error('the conversation was closed'));
    this.#seat.leave();
  }
}
