/** Options that are more than an address or a number. */
import type { Blanks, ClientOption, Traits } from '../../model/dhcp-clients.ts';
import { fillIn } from '../../model/dhcp-clients.ts';
import { parseIpv4 } from '../../model/ipv4.ts';
import { words } from '../numbers.ts';
import type { DhcpPacket } from './packet.ts';
import { OPTION } from './packet.ts';
import { firmwareTypeOf } from './pxe.ts';

export const traitsOf = (packet: DhcpPacket): Traits => ({
  vendorClass: packet.options.get(OPTION.vendorClass)?.toString('latin1') ?? '',
  userClass: packet.options.get(OPTION.userClass)?.toString('latin1') ?? '',
  architecture: firmwareTypeOf(packet),
  asksFor: packet.options.get(OPTION.wanted),
});

const OPEN_COMPUTE = 42623;
const INSTALLER_URL = 1;

export function encodeOption({ type, value }: ClientOption, blanks: Blanks): Buffer {
  const text = fillIn(value, blanks);
  switch (type) {
    case 'text':
      return Buffer.from(text);
    case 'ip':
      return words(...text.split(/[\s,]+/).flatMap((word) => parseIpv4(word) ?? []));
    case 'hex':
      return Buffer.from(text.replaceAll(':', ''), 'hex');
    case 'onie':
      return Buffer.concat([
        words(OPEN_COMPUTE),
        Buffer.of(text.length + 2, INSTALLER_URL, text.length),
        Buffer.from(text),
      ]);
  }
}
