import type * as z from 'zod';
import { textAs } from './parse.ts';

/** An IPv4 address as an unsigned number, so that ranges are arithmetic. */
export type Ipv4 = number;

export interface Cidr {
  readonly network: Ipv4;
  readonly prefix: number;
}

export interface Range {
  readonly first: Ipv4;
  readonly last: Ipv4;
}

/** Refuses leading zeros, which some programs read as octal. */
export function parseIpv4(text: string): Ipv4 | undefined {
  const octets = text.trim().split('.');
  const valid = octets.length === 4 && octets.every((octet) => /^(0|[1-9]\d{0,2})$/.test(octet) && Number(octet) < 256);
  return valid ? octets.reduce((sum, octet) => sum * 256 + Number(octet), 0) : undefined;
}

export const formatIpv4 = (address: Ipv4): string => [24, 16, 8, 0].map((bits) => (address >>> bits) & 255).join('.');

const sizeOf = (prefix: number): number => 2 ** (32 - prefix);

export const cidrOf = (address: Ipv4, prefix: number): Cidr => ({
  network: address - (address % sizeOf(prefix)),
  prefix,
});

export function parseCidr(text: string): Cidr | undefined {
  const [, host = '', prefix = ''] = /^(.+)\/(\d{1,2})$/.exec(text.trim()) ?? [];
  const address = parseIpv4(host);
  return address !== undefined && Number(prefix) <= 32 ? cidrOf(address, Number(prefix)) : undefined;
}

export const formatCidr = (cidr: Cidr): string => `${formatIpv4(cidr.network)}/${cidr.prefix}`;

export const netmask = (cidr: Cidr): Ipv4 => 2 ** 32 - sizeOf(cidr.prefix);

/** Every address that a host may have: all but the network's own and its broadcast address. */
export const hostRange = (cidr: Cidr): Range => ({
  first: cidr.network + 1,
  last: cidr.network + sizeOf(cidr.prefix) - 2,
});

export const inRange = (range: Range, address: Ipv4): boolean => range.first <= address && address <= range.last;

export const inCidr = (cidr: Cidr, address: Ipv4): boolean => inRange(hostRange(cidr), address);

export function parseRange(text: string): Range | undefined {
  const [first, last, ...rest] = text.split(/[-,]/).map(parseIpv4);
  return first !== undefined && last !== undefined && first <= last && rest.length === 0 ? { first, last } : undefined;
}

export const formatRange = (range: Range): string => `${formatIpv4(range.first)}-${formatIpv4(range.last)}`;

export const ipv4Text: z.ZodType<Ipv4, string> = textAs(parseIpv4, 'an IPv4 address');
export const cidrText: z.ZodType<Cidr, string> = textAs(parseCidr, 'a network such as 192.0.2.0/24');
export const rangeText: z.ZodType<Range, string> = textAs(parseRange, 'a range such as 192.0.2.100-192.0.2.200');
