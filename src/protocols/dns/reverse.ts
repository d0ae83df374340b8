/** The names under which addresses are looked up. */
import type { Cidr, Ip } from '../../model/ip.ts';
import { formatIp, isIpv4 } from '../../model/ip.ts';
import { parseIpv4 } from '../../model/ipv4.ts';
import type { Ipv6 } from '../../model/ipv6.ts';

/** With a prefix, the smallest zone that is cut at a label and holds only addresses with that prefix, or else a /24. */
export function reverseName(address: Ip, prefix?: number): string {
  const [labels, bits, root] = isIpv4(address)
    ? [formatIp(address).split('.'), 8, 'in-addr.arpa']
    : [[...address], 4, 'ip6.arpa'];
  const kept = prefix === undefined ? labels.length : Math.min(Math.ceil(prefix / bits), labels.length - 1);
  return [...labels.slice(0, kept).reverse(), root].join('.');
}

/** The network that a name in lower case stands for. A whole address has the longest prefix. */
export function parseReverseName(name: string): Cidr | undefined {
  const [, front = '', family] = /^(.*)\.(in-addr|ip6)\.arpa$/.exec(name) ?? [];
  const labels = front.split('.').reverse();
  if (family === 'ip6') {
    const valid = labels.length <= 32 && labels.every((label) => /^[\da-f]$/.test(label));
    return valid ? { network: labels.join('').padEnd(32, '0') as Ipv6, prefix: 4 * labels.length } : undefined;
  }
  const valid = labels.length <= 4 && labels.every((label) => /^\d+$/.test(label));
  const network = valid ? parseIpv4([...labels, '0', '0', '0'].slice(0, 4).join('.')) : undefined;
  return network === undefined ? undefined : { network, prefix: 8 * labels.length };
}
