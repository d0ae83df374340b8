import type { Socket } from 'node:dgram';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';

export async function bindUdp(address: string, port: number): Promise<Socket> {
  const socket = createSocket(address.includes(':') ? 'udp6' : 'udp4');
  try {
    await once(socket.bind({ address, port, exclusive: true }), 'listening');
    return socket;
  } catch (error) {
    socket.close();
    throw error;
  }
}

/** Sends and forgets. A datagram that cannot leave is a lost one, which every protocol here survives. */
export function sendUdp(socket: Socket, packet: Buffer, to: { address: string; port: number }): void {
  try {
    socket.send(packet, to.port, to.address, () => {});
  } catch {
    // The socket closed meanwhile, or the peer claims to be on port 0.
  }
}

export const closeUdp = (socket: Socket): Promise<void> => new Promise((resolve) => socket.close(resolve));
