import type { RemoteInfo, Socket } from 'node:dgram';
import { bindUdp, closeUdp, sendUdp } from '../udp.ts';
import type { ReadRequest } from './packet.ts';
import { decodeTftp, errorPacket, TFTP_ERROR } from './packet.ts';
import type { TftpFile, TransferResult } from './transfer.ts';
import { transfer } from './transfer.ts';

interface TftpHandlers {
  open(name: string): Promise<TftpFile | undefined>;
  finished(client: string, name: string, result: TransferResult | 'not found' | Error): void;
  failed(error: unknown): void;
}

export interface TftpServer {
  readonly port: number;
  close(): Promise<void>;
}

/** Each holds a socket and a file. Past this, requests go unanswered until their clients repeat them. */
const MAX_TRANSFERS = 2000;

/** A read-only TFTP server. */
export async function serveTftp(address: string, port: number, handlers: TftpHandlers): Promise<TftpServer> {
  const listener = await bindUdp(address, port);
  const sockets = new Set<Socket>([listener]);
  const requests = new Map<string, Promise<unknown>>();

  async function answer(request: ReadRequest, peer: RemoteInfo): Promise<void> {
    const file = await handlers.open(request.file);
    if (!file) {
      sendUdp(listener, errorPacket(TFTP_ERROR.notFound, 'No such file'), peer);
      return handlers.finished(peer.address, request.file, 'not found');
    }
    let socket: Socket | undefined;
    try {
      socket = (await bindUdp(address, 0)).on('error', handlers.failed);
      sockets.add(socket);
      if (sockets.has(listener))
        handlers.finished(peer.address, request.file, await transfer(socket, peer, request, file));
    } finally {
      if (socket && sockets.delete(socket)) socket.close();
    }
  }

  listener.on('error', handlers.failed).on('message', (bytes, peer) => {
    const packet = decodeTftp(bytes);
    if (packet?.kind === 'write') sendUdp(listener, errorPacket(TFTP_ERROR.accessViolation, 'Read-only server'), peer);
    if (packet?.kind !== 'read') return;
    if (packet.mode !== 'octet')
      return sendUdp(listener, errorPacket(TFTP_ERROR.other, 'Use binary (octet) mode'), peer);
    // A client that is slow to hear from us repeats its request. It must not get two transfers.
    const key = `${peer.address}:${peer.port} ${bytes.toString('latin1')}`;
    if (requests.has(key) || requests.size >= MAX_TRANSFERS) return;
    requests.set(
      key,
      answer(packet, peer)
        .catch((error: Error) => {
          sendUdp(listener, errorPacket(TFTP_ERROR.other, 'The file cannot be read'), peer);
          handlers.finished(peer.address, packet.file, error);
        })
        .finally(() => requests.delete(key)),
    );
  });

  return {
    port: listener.address().port,
    async close(): Promise<void> {
      const open = [...sockets];
      sockets.clear();
      await Promise.all([...open.map(closeUdp), ...requests.values()]);
    },
  };
}
