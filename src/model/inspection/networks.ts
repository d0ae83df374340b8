import type { Ip } from '../ip.ts';
import { cidrOf, isIpv4, sameFamily } from '../ip.ts';
import { parseIpv4 } from '../ipv4.ts';
import { parseIpv6 } from '../ipv6.ts';

/** With room for brackets and a zone. */
const LONGEST_ADDRESS = 100;

/** An address as machines and their operators write it: one of IPv6 may have brackets and a zone. */
export function addressIn(text: string): Ip | undefined {
  if (text.length > LONGEST_ADDRESS) return undefined;
  return parseIpv4(text) ?? parseIpv6(text.trim().replace(/^\[|(%[\w.-]*)?\]?$/g, ''));
}

/** The test for being in a network such as `192.0.2.0/24` or `2001:db8::/32`. */
export function parseNetwork(text: string): ((address: string) => boolean) | undefined {
  const [, host = '', length] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text.trim()) ?? [];
  const base = addressIn(host);
  if (base === undefined) return undefined;
  const width = isIpv4(base) ? 32 : 128;
  const prefix = Number(length ?? width);
  if (prefix > width) return undefined;
  const { network } = cidrOf(base, prefix);
  return (address) => {
    const other = addressIn(address);
    return other !== undefined && sameFamily(other, network) && cidrOf(other, prefix).network === network;
  };
}

const NOWHERE = ['127.0.0.0/8', '0.0.0.0', '::1', '::'].map(parseNetwork);

/** Loopback, or the zeros that stand for no address. Neither tells one machine from another. */
export const isNowhere = (address: string): boolean => NOWHERE.some((holds) => holds?.(address));
