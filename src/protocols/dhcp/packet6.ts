/** DHCPv6 on the wire (RFC 8415). */
import type { Ipv6 } from '../../model/ipv6.ts';
import { ipv6FromBytes, ipv6ToBytes } from '../../model/ipv6.ts';
import { shorts, words } from '../numbers.ts';

export const OPTION6 = {
  clientId: 1,
  serverId: 2,
  /** IA_NA. */
  association: 3,
  address: 5,
  wanted: 6,
  elapsedTime: 8,
  relayMessage: 9,
  status: 13,
  rapidCommit: 14,
  userClass: 15,
  vendorClass: 16,
  interfaceId: 18,
  /** RFC 3646. */
  dnsServers: 23,
  domainSearch: 24,
  /** RFC 4075. */
  timeServers: 31,
  /** RFC 4833. */
  timeZone: 42,
  /** RFC 5970. */
  bootFileUrl: 59,
  architecture: 61,
  /** RFC 6939. */
  clientMac: 79,
} as const;

export const STATUS6 = { success: 0, noAddresses: 2, notOnLink: 4 } as const;

export const CLIENT_PORT6 = 546;
export const SERVER_PORT6 = 547;
/** Where clients send, and where relays do that know no server's address. */
export const SERVERS_ON_LINK = 'ff02::1:2';
export const SERVERS_ON_SITE = 'ff05::1:3';

const TYPES = [
  ...['solicit', 'advertise', 'request', 'confirm', 'renew', 'rebind'],
  ...['reply', 'release', 'decline', 'reconfigure', 'information-request'],
] as const;
export type MessageType6 = (typeof TYPES)[number];
const RELAY_FORWARD = 12;
const RELAY_REPLY = 13;
const RELAY_HEAD = 34;
const MAX_RELAYS = 8;
/** A frame from the client, and room for what each relay adds. Much of it comes back in our answer. */
const MAXIMUM_LENGTH = 4096;

/** A code may repeat, and then each stands for itself. */
export type Options6 = readonly (readonly [code: number, value: Buffer])[];

export interface Relay {
  readonly hops: number;
  /** An address on the client's network, or zero. */
  readonly link: Ipv6;
  /** Whom the relay heard it from. */
  readonly peer: Ipv6;
  readonly options: Options6;
}

export interface Dhcp6Packet {
  readonly type: MessageType6;
  readonly transaction: number;
  readonly options: Options6;
  /** The one nearest to the client comes first. */
  readonly relays: readonly Relay[];
}

export const optionIn = (options: Options6, code: number): Buffer | undefined =>
  options.find(([each]) => each === code)?.[1];

function readOptions(bytes: Buffer): Options6 | undefined {
  const options: [number, Buffer][] = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + 4 + (at + 4 <= bytes.length ? bytes.readUInt16BE(at + 2) : 0);
    if (end > bytes.length) return undefined;
    options.push([bytes.readUInt16BE(at), bytes.subarray(at + 4, end)]);
    at = end;
  }
  return options;
}

const writeOptions = (options: Options6): Buffer =>
  Buffer.concat(options.flatMap(([code, value]) => [shorts(code, value.length), value]));

/** `undefined` for anything but a well-formed message. */
export function decodeDhcp6(bytes: Buffer, relays: readonly Relay[] = []): Dhcp6Packet | undefined {
  const isRelayed = bytes[0] === RELAY_FORWARD || bytes[0] === RELAY_REPLY;
  const head = isRelayed ? RELAY_HEAD : 4;
  const options =
    bytes.length >= head && bytes.length <= MAXIMUM_LENGTH ? readOptions(bytes.subarray(head)) : undefined;
  if (!options) return undefined;
  if (!isRelayed) {
    const type = TYPES[bytes.readUInt8(0) - 1];
    return type && { type, transaction: bytes.readUIntBE(1, 3), options, relays };
  }
  const inner = optionIn(options, OPTION6.relayMessage);
  const relay: Relay = {
    hops: bytes.readUInt8(1),
    link: ipv6FromBytes(bytes.subarray(2)),
    peer: ipv6FromBytes(bytes.subarray(18)),
    options: options.filter(([code]) => code !== OPTION6.relayMessage),
  };
  return inner && relays.length < MAX_RELAYS ? decodeDhcp6(inner, [relay, ...relays]) : undefined;
}

export function encodeDhcp6({ type, transaction, options, relays }: Dhcp6Packet): Buffer {
  const head = words(transaction);
  head[0] = TYPES.indexOf(type) + 1;
  const relayType = type === 'advertise' || type === 'reply' ? RELAY_REPLY : RELAY_FORWARD;
  return relays.reduce(
    (inner, relay) =>
      Buffer.concat([
        Buffer.of(relayType, relay.hops),
        ipv6ToBytes(relay.link),
        ipv6ToBytes(relay.peer),
        writeOptions([...relay.options, [OPTION6.relayMessage, inner]]),
      ]),
    Buffer.concat([head, writeOptions(options)]),
  );
}

export interface Lease6 {
  readonly address: Ipv6;
  /** 0 takes the address away. */
  readonly seconds: number;
}

/** What a client has, or wants, on one of its interfaces. */
interface Association {
  readonly id: number;
  readonly leases: readonly Lease6[];
}

export function associationIn(options: Options6): Association | undefined {
  const value = optionIn(options, OPTION6.association);
  const inner = value && value.length >= 12 && readOptions(value.subarray(12));
  if (!inner) return undefined;
  const leases = inner
    .filter(([code, lease]) => code === OPTION6.address && lease.length >= 24)
    .map(([, lease]) => ({ address: ipv6FromBytes(lease), seconds: lease.readUInt32BE(20) }));
  return { id: value.readUInt32BE(), leases };
}

export const statusOption = (status: number): Options6[number] => [OPTION6.status, shorts(status)];

/** It is to be renewed after half of its time, and rebound after four fifths. */
export function associationOption({ id, leases }: Association, more: Options6 = []): Options6[number] {
  const longest = Math.max(0, ...leases.map(({ seconds }) => seconds));
  const inner = leases.map(({ address, seconds }): Options6[number] => [
    OPTION6.address,
    Buffer.concat([ipv6ToBytes(address), words(seconds, seconds)]),
  ]);
  const times = words(id, Math.floor(longest / 2), Math.floor(longest * 0.8));
  return [OPTION6.association, Buffer.concat([times, writeOptions([...inner, ...more])])];
}
