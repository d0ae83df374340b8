import { parseIpv4 } from '../ipv4.ts';

/** With room for brackets and a zone. */
const LONGEST_ADDRESS = 100;

/** An IPv4 or IPv6 address as a string of 32 or 128 binary digits, so that a network is a prefix of its addresses. */
export function addressBits(text: string): string | undefined {
  if (text.length > LONGEST_ADDRESS) return undefined;
  const v4 = parseIpv4(text);
  if (v4 !== undefined) return v4.toString(2).padStart(32, '0');
  const bare = text.trim().replace(/^\[|(%[\w.-]*)?\]?$/g, '');
  if (!/^[\da-f:.]+$/i.test(bare) || !URL.canParse(`http://[${bare}]`)) return undefined;
  const halves = new URL(`http://[${bare}]`).hostname.slice(1, -1).split('::');
  const [head = '', tail = ''] = halves.map((half) =>
    (half.match(/\w+/g) ?? []).map((group) => Number.parseInt(group, 16).toString(2).padStart(16, '0')).join(''),
  );
  return head + tail.padStart(128 - head.length, '0');
}

/** The test for being in a network such as `192.0.2.0/24` or `2001:db8::/32`. */
export function parseNetwork(text: string): ((address: string) => boolean) | undefined {
  const [, host = '', length] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text.trim()) ?? [];
  const bits = addressBits(host);
  if (bits === undefined || Number(length) > bits.length) return undefined;
  const prefix = bits.slice(0, Number(length ?? bits.length));
  return (address) => {
    const other = addressBits(address);
    return other?.length === bits.length && other.startsWith(prefix);
  };
}

const NOWHERE = ['127.0.0.0/8', '0.0.0.0', '::1', '::'].map(parseNetwork);

/** Loopback, or the zeros that stand for no address. Neither tells one machine from another. */
export const isNowhere = (address: string): boolean => NOWHERE.some((holds) => holds?.(address));
