/** DHCPv4 on the wire (RFC 2131 and 2132). */
import type { Ipv4 } from '../../model/ipv4.ts';
import { printable } from '../../model/json.ts';
import type { Mac } from '../../model/mac.ts';
import { macFromBytes, macToBytes } from '../../model/mac.ts';
import { words } from '../numbers.ts';

export const OPTION = {
  pad: 0,
  netmask: 1,
  router: 3,
  dnsServers: 6,
  logServers: 7,
  hostName: 12,
  domain: 15,
  mtu: 26,
  ntpServers: 42,
  vendorOptions: 43,
  requestedAddress: 50,
  leaseTime: 51,
  overload: 52,
  messageType: 53,
  serverId: 54,
  wanted: 55,
  message: 56,
  renewalTime: 58,
  rebindingTime: 59,
  vendorClass: 60,
  clientId: 61,
  bootFile: 67,
  userClass: 77,
  /** RFC 3046. */
  relayAgent: 82,
  /** RFC 4578. */
  architecture: 93,
  machineId: 97,
  /** RFC 4833: a name from the tz database. */
  timeZone: 101,
  defaultUrl: 114,
  /** RFC 3397. */
  domainSearch: 119,
  /** RFC 3925. */
  vendorSpecific: 125,
  ipxe: 175,
  /** RFC 5071. */
  configFile: 209,
  cumulusScript: 239,
  end: 255,
} as const;

const MESSAGE_TYPES = ['discover', 'offer', 'request', 'decline', 'ack', 'nak', 'release', 'inform'] as const;
export type MessageType = (typeof MESSAGE_TYPES)[number];
const FROM_SERVER: readonly MessageType[] = ['offer', 'ack', 'nak'];

export interface DhcpPacket {
  readonly type: MessageType;
  readonly transaction: number;
  readonly broadcast: boolean;
  readonly mac: Mac;
  /** `ciaddr`. This and the other addresses are 0 when unset. */
  readonly clientAddress: Ipv4;
  /** `yiaddr`. */
  readonly yourAddress: Ipv4;
  /** `siaddr`: where to fetch the boot file. */
  readonly nextServer: Ipv4;
  /** `giaddr`. */
  readonly relayAddress: Ipv4;
  readonly bootFile: string;
  readonly options: ReadonlyMap<number, Buffer>;
}

const AT = { transaction: 4, flags: 10, addresses: 12, mac: 28, serverName: 44, file: 108, cookie: 236, options: 240 };
export const LONGEST_BOOT_FILE: number = AT.cookie - AT.file - 1;
/** One Ethernet frame. No client sends more, and its client identifier would come back in our answer. */
const MAXIMUM_LENGTH = 1500;
const MAGIC_COOKIE = 0x63825363;
const ETHERNET = 1;
const BROADCAST_FLAG = 0x8000;
/** Relays and boot ROMs may drop anything shorter than a BOOTP packet (RFC 1542). */
const MINIMUM_LENGTH = 300;

/** False if an option runs past the end. The parts of a repeated option are joined (RFC 3396). */
function readOptions(bytes: Buffer, options: Map<number, Buffer>): boolean {
  for (let at = 0; at < bytes.length; ) {
    const code = bytes.readUInt8(at++);
    if (code === OPTION.end) break;
    if (code === OPTION.pad) continue;
    const length = bytes[at++];
    if (length === undefined || at + length > bytes.length) return false;
    options.set(code, Buffer.concat([options.get(code) ?? Buffer.alloc(0), bytes.subarray(at, at + length)]));
    at += length;
  }
  return true;
}

/** `undefined` for anything but well-formed DHCP over Ethernet. */
export function decodeDhcp(bytes: Buffer): DhcpPacket | undefined {
  if (bytes.length < AT.options || bytes.length > MAXIMUM_LENGTH) return undefined;
  if (bytes.readUInt32BE(AT.cookie) !== MAGIC_COOKIE) return undefined;
  if (bytes[1] !== ETHERNET || bytes[2] !== 6) return undefined;

  const options = new Map<number, Buffer>();
  if (!readOptions(bytes.subarray(AT.options), options)) return undefined;
  const overload = options.get(OPTION.overload)?.[0] ?? 0;
  const file = bytes.subarray(AT.file, AT.cookie);
  if (overload & 1 && !readOptions(file, options)) return undefined;
  if (overload & 2 && !readOptions(bytes.subarray(AT.serverName, AT.file), options)) return undefined;

  const type = MESSAGE_TYPES[(options.get(OPTION.messageType)?.[0] ?? 0) - 1];
  if (!type || bytes[0] !== opcodeOf(type)) return undefined;
  options.delete(OPTION.messageType);
  const address = (index: number): Ipv4 => bytes.readUInt32BE(AT.addresses + 4 * index);
  return {
    type,
    transaction: bytes.readUInt32BE(AT.transaction),
    broadcast: (bytes.readUInt16BE(AT.flags) & BROADCAST_FLAG) !== 0,
    mac: macFromBytes(bytes.subarray(AT.mac)),
    clientAddress: address(0),
    yourAddress: address(1),
    nextServer: address(2),
    relayAddress: address(3),
    bootFile: overload & 1 ? '' : (file.toString('latin1').split('\0')[0] ?? ''),
    options,
  };
}

const opcodeOf = (type: MessageType): number => (FROM_SERVER.includes(type) ? 2 : 1);

export function encodeDhcp(packet: DhcpPacket): Buffer {
  const head = Buffer.alloc(AT.options);
  head.set([opcodeOf(packet.type), ETHERNET, 6]);
  head.writeUInt32BE(packet.transaction, AT.transaction);
  head.writeUInt16BE(packet.broadcast ? BROADCAST_FLAG : 0, AT.flags);
  head.set(words(packet.clientAddress, packet.yourAddress, packet.nextServer, packet.relayAddress), AT.addresses);
  head.set(macToBytes(packet.mac), AT.mac);
  head.write(packet.bootFile, AT.file, LONGEST_BOOT_FILE, 'latin1');
  head.writeUInt32BE(MAGIC_COOKIE, AT.cookie);

  const parts: Buffer[] = [head, Buffer.of(OPTION.messageType, 1, MESSAGE_TYPES.indexOf(packet.type) + 1)];
  for (const [code, value] of packet.options) {
    for (let at = 0; at === 0 || at < value.length; at += 255) {
      const part = value.subarray(at, at + 255);
      parts.push(Buffer.of(code, part.length), part);
    }
  }
  const bytes = Buffer.concat([...parts, Buffer.of(OPTION.end)]);
  return Buffer.concat([bytes], Math.max(bytes.length, MINIMUM_LENGTH));
}

export function addressOption(packet: DhcpPacket, code: number): Ipv4 | undefined {
  const value = packet.options.get(code);
  return value?.length === 4 ? value.readUInt32BE() : undefined;
}

/** Fit to store and to show. Some clients end their text with a NUL. */
export function textOption(packet: DhcpPacket, code: number): string | undefined {
  const value = packet.options.get(code);
  return (value && printable(value.toString('latin1'), 255).trim()) || undefined;
}
