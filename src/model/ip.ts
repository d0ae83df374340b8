/** Addresses, networks and ranges of either family. */
import type * as z from 'zod';
import type { Ipv4 } from './ipv4.ts';
import { formatIpv4, netmask, parseIpv4 } from './ipv4.ts';
import type { Ipv6 } from './ipv6.ts';
import { formatIpv6, ipv6FromNumber, ipv6ToBytes, ipv6ToNumber, parseIpv6 } from './ipv6.ts';
import { textAs } from './parse.ts';

export type Ip = Ipv4 | Ipv6;

export interface Cidr<A extends Ip = Ip> {
  readonly network: A;
  readonly prefix: number;
}

export interface Range<A extends Ip = Ip> {
  readonly first: A;
  readonly last: A;
}

export const isIpv4 = (address: Ip): address is Ipv4 => typeof address === 'number';

export const sameFamily = (one: Ip, other: Ip): boolean => isIpv4(one) === isIpv4(other);

export const parseIp = (text: string): Ip | undefined => parseIpv4(text) ?? parseIpv6(text);

export const formatIp = (address: Ip): string => (isIpv4(address) ? formatIpv4(address) : formatIpv6(address));

/** An address in the one spelling that `formatIp` gives it. Other text stays as it is. */
export function plainIp(text: string): string {
  const address = parseIp(text);
  return address === undefined ? text : formatIp(address);
}

export const ipToBytes = (address: Ip): Buffer =>
  isIpv4(address) ? Buffer.from(address.toString(16).padStart(8, '0'), 'hex') : ipv6ToBytes(address);

export const nextIp = <A extends Ip>(address: A): A =>
  (isIpv4(address) ? address + 1 : ipv6FromNumber(ipv6ToNumber(address as Ipv6) + 1n)) as A;

const hostBits = (prefix: number): bigint => 2n ** BigInt(128 - prefix) - 1n;

export const cidrOf = (address: Ip, prefix: number): Cidr =>
  isIpv4(address)
    ? { network: address - (address % 2 ** (32 - prefix)), prefix }
    : { network: ipv6FromNumber(ipv6ToNumber(address) & ~hostBits(prefix)), prefix };

/** Every address that a host may have: all but the network's own, and IPv4's broadcast address. */
export function hostRange({ network, prefix }: Cidr): Range {
  if (isIpv4(network)) return { first: network + 1, last: network + 2 ** (32 - prefix) - 2 };
  return { first: nextIp(network), last: ipv6FromNumber(ipv6ToNumber(network) | hostBits(prefix)) };
}

export const maskOf = ({ network, prefix }: Cidr): Ip =>
  isIpv4(network) ? netmask(prefix) : ipv6FromNumber(hostBits(0) ^ hostBits(prefix));

export const overlap = (one: Cidr, other: Cidr): boolean => {
  const prefix = Math.min(one.prefix, other.prefix);
  return (
    sameFamily(one.network, other.network) &&
    cidrOf(one.network, prefix).network === cidrOf(other.network, prefix).network
  );
};

/** Not exact for the vast ranges of IPv6. */
export const sizeOf = ({ first, last }: Range): number =>
  1 + (isIpv4(first) ? (last as Ipv4) - first : Number(ipv6ToNumber(last as Ipv6) - ipv6ToNumber(first)));

export const inRange = ({ first, last }: Range, address: Ip): boolean =>
  sameFamily(first, address) && first <= address && address <= last;

export const inCidr = (cidr: Cidr, address: Ip): boolean => inRange(hostRange(cidr), address);

export function parseCidr(text: string): Cidr | undefined {
  const [, host = '', prefix = ''] = /^(.+)\/(\d{1,3})$/.exec(text.trim()) ?? [];
  const address = parseIp(host);
  const fits = address !== undefined && Number(prefix) <= (isIpv4(address) ? 32 : 128);
  return fits ? cidrOf(address, Number(prefix)) : undefined;
}

export function parseRange(text: string): Range | undefined {
  const [first, last, ...rest] = text.split(/[-,]/).map(parseIp);
  if (first === undefined || last === undefined || rest.length > 0) return undefined;
  return sameFamily(first, last) && first <= last ? { first, last } : undefined;
}

export const formatCidr = ({ network, prefix }: Cidr): string => `${formatIp(network)}/${prefix}`;

export const formatRange = ({ first, last }: Range): string => `${formatIp(first)}-${formatIp(last)}`;

export const ipText: z.ZodType<Ip, string> = textAs(parseIp, 'an IP address');
export const cidrText: z.ZodType<Cidr, string> = textAs(parseCidr, 'a network such as 192.0.2.0/24');
export const rangeText: z.ZodType<Range, string> = textAs(parseRange, 'a range such as 192.0.2.100-192.0.2.200');
