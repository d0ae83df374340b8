/** Carries DNS messages over UDP and TCP, as a server and as a client. */

import type { Socket as UdpSocket } from 'node:dgram';
import { createSocket } from 'node:dgram';
import { on, once } from 'node:events';
import type { Server, Socket } from 'node:net';
import { connect, createServer } from 'node:net';
import { codeOf } from '../../model/problem.ts';
import { shorts } from '../numbers.ts';
import { bindUdp, closeUdp, sendUdp } from '../udp.ts';
import { HEADER_LENGTH } from './message.ts';

export type Transport = 'udp' | 'tcp';

export interface Peer {
  readonly address: string;
  readonly port: number;
}

/** No question is longer, even with every EDNS option. Longer ones are dropped. */
const LONGEST_QUERY = 1232;
const MAX_PENDING = 500;
const MAX_CONNECTIONS = 100;
/** A connection ends after this long whatever it is doing, so that slow clients cannot keep the others out. */
const CONNECTION_MS = 10_000;

const framed = (message: Buffer): Buffer => Buffer.concat([shorts(message.length), message]);

/** Ends at a message that is longer than `limit`. */
async function* messagesOn(socket: Socket, limit: number): AsyncGenerator<Buffer> {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 2) {
      const length = pending.readUInt16BE();
      if (length > limit) return;
      if (pending.length < 2 + length) break;
      yield pending.subarray(2, 2 + length);
      pending = pending.subarray(2 + length);
    }
  }
}

/** Sends one message, and returns the first that comes back with its id. */
export async function exchange(peer: Peer, transport: Transport, query: Buffer, signal: AbortSignal): Promise<Buffer> {
  const isAnswer = (bytes: Buffer): boolean =>
    bytes.length >= HEADER_LENGTH && bytes.readUInt16BE() === query.readUInt16BE();
  if (transport === 'tcp') {
    const socket = connect({ host: peer.address, port: peer.port, signal });
    socket.write(framed(query));
    for await (const message of messagesOn(socket, 0xffff)) if (isAnswer(message)) return message;
  } else {
    // A socket of its own gives each question a random port, which is what keeps forged answers out.
    const socket = createSocket(peer.address.includes(':') ? 'udp6' : 'udp4');
    try {
      socket.connect(peer.port, peer.address);
      await once(socket, 'connect', { signal });
      socket.send(query);
      for await (const [message] of on(socket, 'message', { signal })) if (isAnswer(message)) return message;
    } finally {
      socket.close();
    }
  }
  throw new Error('it closed the connection');
}

interface DnsHandler {
  /** `undefined` where the right answer is silence. */
  answer(query: Buffer, client: string, transport: Transport): Promise<Buffer | undefined>;
  failed(error: unknown): void;
}

export interface DnsServer {
  readonly port: number;
  close(): Promise<unknown>;
}

/** Opens UDP and TCP on one port. The kernel's pick for port 0 is free for UDP alone, so it may have to pick again. */
async function bindBeside(tcp: Server, address: string, wanted: number, picks = 20): Promise<UdpSocket> {
  const udp = await bindUdp(address, wanted);
  try {
    await once(tcp.listen(udp.address().port, address), 'listening');
    return udp;
  } catch (error) {
    await closeUdp(udp);
    if (wanted !== 0 || picks === 1 || codeOf(error) !== 'EADDRINUSE') throw error;
    return bindBeside(tcp, address, wanted, picks - 1);
  }
}

export async function serveDns(address: string, wanted: number, { answer, failed }: DnsHandler): Promise<DnsServer> {
  const connections = new Set<Socket>();
  async function converse(socket: Socket): Promise<void> {
    for await (const query of messagesOn(socket, LONGEST_QUERY)) {
      const reply = await answer(query, socket.remoteAddress ?? '', 'tcp').catch(failed);
      if (!reply) return;
      await new Promise((resolve) => socket.write(framed(reply), resolve));
    }
  }
  const tcp = createServer({ allowHalfOpen: true }, (socket) => {
    const deadline = setTimeout(() => socket.destroy(), CONNECTION_MS);
    connections.add(socket);
    converse(socket)
      // A client that hangs up is no news.
      .catch(() => {})
      .finally(() => {
        clearTimeout(deadline);
        connections.delete(socket.destroy());
      });
  });
  tcp.maxConnections = MAX_CONNECTIONS;

  const udp = await bindBeside(tcp, address, wanted);
  const { port } = udp.address();
  let pending = 0;
  tcp.on('error', failed);
  udp.on('error', failed).on('message', (query, sender) => {
    if (query.length > LONGEST_QUERY || pending >= MAX_PENDING) return;
    pending++;
    answer(query, sender.address, 'udp')
      .then((reply) => reply && sendUdp(udp, reply, sender))
      .catch(failed)
      .finally(() => pending--);
  });
  return {
    port,
    close(): Promise<unknown> {
      for (const socket of connections) socket.destroy();
      return Promise.all([closeUdp(udp), once(tcp.close(), 'close')]);
    },
  };
}
