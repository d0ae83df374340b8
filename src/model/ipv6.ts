import type { Mac } from './mac.ts';
import { macFromBytes } from './mac.ts';

/** An IPv6 address as 32 lower-case hex digits, so that text order is address order, in a database too. */
export type Ipv6 = string & { readonly brand: 'Ipv6' };

export const ipv6FromBytes = (bytes: Buffer): Ipv6 => bytes.toString('hex', 0, 16) as Ipv6;

export const ipv6ToBytes = (address: Ipv6): Buffer => Buffer.from(address, 'hex');

export const ipv6FromNumber = (value: bigint): Ipv6 => value.toString(16).padStart(32, '0') as Ipv6;

export const ipv6ToNumber = (address: Ipv6): bigint => BigInt(`0x${address}`);

/** The URL parser knows every notation, and writes the one of RFC 5952. */
const canonical = (text: string): string => new URL(`http://[${text}]`).hostname.slice(1, -1);

export function parseIpv6(text: string): Ipv6 | undefined {
  const trimmed = text.trim();
  if (!/^[\da-f:.]+$/i.test(trimmed) || !URL.canParse(`http://[${trimmed}]`)) return undefined;
  const [head = '', tail = ''] = canonical(trimmed)
    .split('::')
    .map((half) => half.replace(/[^:]+:?/g, (group) => group.replace(':', '').padStart(4, '0')));
  return (head.padEnd(32 - tail.length, '0') + tail) as Ipv6;
}

export const formatIpv6 = (address: Ipv6): string => canonical(address.replace(/.{4}(?!$)/g, '$&:'));

export const isLinkLocal = (address: Ipv6): boolean => /^fe[89ab]/.test(address);

/** The MAC that an address was made from, if it was (RFC 4291, appendix A). Firmware's link-local addresses are. */
export function macInIpv6(address: Ipv6): Mac | undefined {
  const [first = 0, ...rest] = ipv6ToBytes(address).subarray(8);
  if (rest[2] !== 0xff || rest[3] !== 0xfe) return undefined;
  return macFromBytes(Uint8Array.of(first ^ 2, ...rest.toSpliced(2, 2)));
}
