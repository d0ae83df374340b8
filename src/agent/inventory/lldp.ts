/** Node cannot open a packet socket, so tcpdump does the listening. */

import { writeFile } from 'node:fs/promises';
import type { System } from '../system.ts';
import { runWithin } from '../system.ts';

/** A type and its value in hex, as inventories have them. */
export type Tlv = [number, string];

const ETHER_TYPE = 0x88cc;
const VLAN_TAG = 0x8100;

/** The frame that `tcpdump -xx` printed, in lines such as `\t0x0010:  0423 ab01`. */
const frameIn = (dump: string): Buffer =>
  Buffer.from(
    [...dump.matchAll(/^\s+0x[\da-f]{4}: +([\da-f ]+)$/gm)]
      .map(([, hex]) => hex)
      .join('')
      .replaceAll(' ', ''),
    'hex',
  );

/** As far as they are whole (IEEE 802.1AB, section 8.4). */
export function tlvsOf(frame: Buffer): Tlv[] {
  const word = (at: number): number => (at + 2 <= frame.length ? frame.readUInt16BE(at) : 0);
  const typeAt = word(12) === VLAN_TAG ? 16 : 12;
  const tlvs: Tlv[] = [];
  if (word(typeAt) !== ETHER_TYPE) return tlvs;
  for (let at = typeAt + 2; word(at) >> 9 !== 0; ) {
    const end = at + 2 + (word(at) & 0x1ff);
    if (end > frame.length) break;
    tlvs.push([word(at) >> 9, frame.toString('hex', at + 2, end)]);
    at = end;
  }
  return tlvs;
}

/** tcpdump insists on changing to some user, and the ramdisk has none. */
export async function prepareToListen(system: System): Promise<void> {
  await writeFile(system.path('/etc/passwd'), 'root:x:0:0::/root:/bin/sh\n', { flag: 'wx' }).catch(() => {});
}

/** The first announcement that a NIC receives, or nothing if none comes in time. */
export async function hearLldp(system: System, nic: string, mac: string, seconds: number): Promise<Tlv[]> {
  // Some NICs' firmware sends announcements of its own, and hands them back to the host.
  const filter = `ether proto ${ETHER_TYPE} and not ether src ${mac}`;
  const flags = ['-Z', 'root', '-i', nic, '-c', '1', '--immediate-mode', '-n', '-q', '-xx'];
  return tlvsOf(frameIn(await runWithin(system, seconds, 'tcpdump', ...flags, filter)));
}
