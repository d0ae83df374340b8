/** An IPv4 address as an unsigned number, so that ranges are arithmetic. */
export type Ipv4 = number;

/** Refuses leading zeros, which some programs read as octal. */
export function parseIpv4(text: string): Ipv4 | undefined {
  const octets = text.trim().split('.');
  const valid = octets.length === 4 && octets.every((octet) => /^(0|[1-9]\d{0,2})$/.test(octet) && Number(octet) < 256);
  return valid ? octets.reduce((sum, octet) => sum * 256 + Number(octet), 0) : undefined;
}

export const formatIpv4 = (address: Ipv4): string => [24, 16, 8, 0].map((bits) => (address >>> bits) & 255).join('.');

export const netmask = (prefix: number): Ipv4 => 2 ** 32 - 2 ** (32 - prefix);
