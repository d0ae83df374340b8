/** A few UDP sockets that all conversations with BMCs share, so that a fleet's size is not bound by open files. */
import type { Socket } from 'node:dgram';
import { createSocket } from 'node:dgram';
import { MiB } from '../../model/size.ts';
import { isLoopback } from '../../platform/hosts.ts';

export interface Peer {
  /** An IP address in its canonical form, which is the one that its answers will come from. */
  readonly address: string;
  readonly port: number;
}

export interface Receiver {
  receive(packet: Buffer): void;
  fail(error: Error): void;
}

/** One conversation's place on a socket. */
export interface Seat {
  send(packet: Buffer): void;
  leave(): void;
}

/** If all of them answer at once, their packets still fit in the receive buffer that a stock Linux allows. */
const PEERS_PER_SOCKET = 256;

const keyOf = ({ address, port }: Peer): string => `${address.split('%', 1)[0]} ${port}`;

function newSocket(address: string): Socket {
  const family = address.includes(':') ? 6 : 4;
  return createSocket({
    type: `udp${family}`,
    // Node would put each send off until it had "resolved" the address, and a lease may end meanwhile.
    lookup: (literal, _, done) => done(null, literal, family),
  }).unref();
}

function localAddressFor({ address }: Peer): string {
  if (address.includes(':')) return isLoopback(address) ? '::1' : '::';
  return isLoopback(address) ? '127.0.0.1' : '0.0.0.0';
}

class SharedSocket {
  readonly local: string;
  readonly receivers = new Map<string, Receiver>();
  readonly socket: Socket;

  constructor(local: string) {
    this.local = local;
    this.socket = newSocket(local)
      .on('message', (packet, from) => this.receivers.get(keyOf(from))?.receive(packet))
      .on('listening', () => this.socket.setRecvBufferSize(MiB / 2))
      .on('error', (error) => {
        open.delete(this);
        for (const receiver of this.receivers.values()) receiver.fail(error);
      });
  }
}

const open = new Set<SharedSocket>();

export const openSockets = (): number => open.size;

/** Two conversations with one BMC never share a socket: some BMCs tell sessions apart by their source port. */
export function takeSeat(peer: Peer, receiver: Receiver): Seat {
  const [key, local] = [keyOf(peer), localAddressFor(peer)];
  const roomy = [...open].find(
    (each) => each.local === local && each.receivers.size < PEERS_PER_SOCKET && !each.receivers.has(key),
  );
  const shared = roomy ?? new SharedSocket(local);
  const { socket, receivers } = shared;
  receivers.set(key, receiver);
  if (!roomy) {
    open.add(shared);
    socket.bind({ address: local, port: 0, exclusive: true });
  }
  const seated = (): boolean => receivers.get(key) === receiver;
  const sent = (error: Error | null): void => void (error && receiver.fail(error));
  return {
    send: (packet) => void (seated() && socket.send(packet, peer.port, peer.address, sent)),
    leave(): void {
      if (!seated()) return;
      receivers.delete(key);
      if (receivers.size > 0) return;
      open.delete(shared);
      socket.close();
    },
  };
}

const MAX_PROBES = 16;
const PROBE_MS = 250;
let probes = 0;

/**
 * Only a socket with a single peer hears the ICMP message that says why a packet was turned away. This sends one from
 * such a socket, for the sake of a better explanation, unless many are doing so already.
 */
export function probe(peer: Peer, packet: Buffer, turnedAway: (error: Error) => void): void {
  if (probes >= MAX_PROBES) return;
  probes++;
  const socket = newSocket(peer.address).on('error', turnedAway);
  socket.bind({ address: localAddressFor(peer), port: 0, exclusive: true }, () =>
    socket.connect(peer.port, peer.address, (error?: Error) => (error ? turnedAway(error) : socket.send(packet))),
  );
  setTimeout(() => {
    probes--;
    socket.close();
  }, PROBE_MS).unref();
}
