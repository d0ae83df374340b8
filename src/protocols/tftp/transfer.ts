import type { RemoteInfo, Socket } from 'node:dgram';
import { sendUdp } from '../udp.ts';
import type { ReadRequest } from './packet.ts';
import { dataPacket, decodeTftp, negotiate } from './packet.ts';

/** `declined`: the client only wanted the size, as UEFI firmware does before every download. */
export type TransferResult = 'sent' | 'declined' | 'cancelled' | 'timed out';

/** It is read once, from its start, so it may as well come from another server. */
export interface TftpFile {
  readonly size: number;
  read(): AsyncIterator<Buffer>;
}

const ATTEMPTS = 6;

type Reply = number | 'cancelled' | 'timed out';

/** Sends one file from a socket of its own. */
export async function transfer(
  socket: Socket,
  peer: RemoteInfo,
  request: ReadRequest,
  file: TftpFile,
): Promise<TransferResult> {
  // It may close while the file is being read, when no delivery is listening for that.
  let closed = false;
  socket.once('close', () => {
    closed = true;
  });
  const { size } = file;
  const { blockSize, windowSize, timeoutMs, optionAck } = negotiate(request, size);

  /** Sends blocks `first` onwards until the client acknowledges one of them, and returns which. */
  function deliver(packets: readonly Buffer[], first: number): Promise<Reply> {
    if (closed) return Promise.resolve('cancelled');
    return new Promise((resolve) => {
      let attempts = 0;
      const transmit = (): void => {
        if (attempts++ === ATTEMPTS) finish('timed out');
        else for (const packet of packets) sendUdp(socket, packet, peer);
      };
      const onMessage = (bytes: Buffer, from: RemoteInfo): void => {
        const packet = from.address === peer.address && from.port === peer.port ? decodeTftp(bytes) : undefined;
        if (packet?.kind === 'error') finish('cancelled');
        if (packet?.kind !== 'ack') return;
        // Answering an older acknowledgement would double the traffic from then on: the Sorcerer's Apprentice bug.
        const offset = (packet.block - first) & 0xffff;
        if (offset < packets.length) finish(first + offset);
      };
      const onClose = (): void => finish('cancelled');
      const finish = (reply: Reply): void => {
        clearInterval(timer);
        socket.off('message', onMessage).off('close', onClose);
        resolve(reply);
      };
      const timer = setInterval(transmit, timeoutMs);
      socket.on('message', onMessage).on('close', onClose);
      transmit();
    });
  }

  if (optionAck) {
    const reply = await deliver([optionAck], 0);
    if (reply !== 0) return reply === 'cancelled' ? 'declined' : 'timed out';
  }
  // The last block is the first short one, so a file that fills its blocks ends with an empty one.
  const lastBlock = Math.floor(size / blockSize) + 1;
  const chunks = file.read();
  // What has been read, from the first block that is not yet acknowledged.
  let held: Buffer = Buffer.alloc(0);
  try {
    for (let next = 1; next <= lastBlock; ) {
      const count = Math.min(windowSize, lastBlock - next + 1);
      const bytes = Math.min(count * blockSize, size - (next - 1) * blockSize);
      while (held.length < bytes) {
        const chunk = await chunks.next();
        if (chunk.done) throw new Error(`${request.file} ended before its ${size} bytes`);
        held = Buffer.concat([held, chunk.value]);
      }
      const packets = Array.from({ length: count }, (_, index) =>
        dataPacket(next + index, held.subarray(index * blockSize, Math.min((index + 1) * blockSize, bytes))),
      );
      const reply = await deliver(packets, next);
      if (typeof reply !== 'number') return reply;
      held = held.subarray((reply + 1 - next) * blockSize);
      next = reply + 1;
    }
    return 'sent';
  } finally {
    await chunks.return?.();
  }
}
