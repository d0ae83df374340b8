/** A new switch that asks who it is, as xCAT's `documulusdiscovery` does. */
import { once } from 'node:events';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import type { Mac } from '../../model/mac.ts';
import { bindUdp, closeUdp, sendUdp } from '../../protocols/udp.ts';

interface Newcomer {
  /** The loopback address that it has leased. */
  readonly address: string;
  readonly mac: Mac;
  readonly serial: string;
}

interface FindmeRoute {
  readonly server: { readonly address: string; readonly port: number };
  /** 301 and 3001 on a real one. */
  readonly sourcePort: number;
  readonly replyPort: number;
}

export const findmeDocument = ({ address, mac, serial }: Newcomer): string => `<xcatrequest>
<command>findme</command><sequential>1</sequential>
<nodetype>switch</nodetype><arch>x86_64</arch>
<vendor>Rackwake</vendor><mtm>Simulated</mtm><serial>${serial}</serial>
<mac>igb|eth0|${mac}|${address}/8</mac>
<uuid>simulated-${serial}-${mac}</uuid>
</xcatrequest>
`;

/** Sends one request, and resolves with the words that it is told, up to the one that settles it. */
export async function sendFindme(newcomer: Newcomer, route: FindmeRoute, signal: AbortSignal): Promise<string[]> {
  const words: string[] = [];
  const listener = createServer(async (connection) => {
    const word = await text(connection).catch(() => '');
    words.push(word);
    if (word !== 'processing') listener.emit('settled');
  });
  const socket = await bindUdp(newcomer.address, route.sourcePort);
  try {
    await once(listener.listen(route.replyPort, newcomer.address), 'listening');
    sendUdp(socket, gzipSync(findmeDocument(newcomer)), route.server);
    await once(listener, 'settled', { signal });
    return words;
  } finally {
    listener.close();
    await closeUdp(socket);
  }
}
