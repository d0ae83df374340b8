import type { Subnet } from '../model/address.ts';
import type { Cidr } from '../model/ip.ts';
import { formatCidr, formatIp, formatRange, hostRange, inCidr, isIpv4, sameFamily } from '../model/ip.ts';
import { invalid } from '../model/problem.ts';
import type { SubnetSettings } from '../platform/settings.ts';

function resolve(given: SubnetSettings, attached: readonly Cidr[]): Subnet {
  const { name, range, router } = given;
  const cidr = given.cidr ?? attached.find((network) => range && inCidr(network, range.first));
  if (!cidr) {
    const subject = range ? `The DHCP range ${formatRange(range)}` : `[${name}]`;
    throw invalid(
      `${subject} is on none of the named interfaces (${attached.map(formatCidr).join(', ')}). Correct it or, for a network behind a relay, give its cidr in a [subnet:NAME] section.`,
    );
  }
  if (router !== undefined && !isIpv4(cidr.network))
    throw invalid(`[${name}]: DHCPv6 names no router. Machines learn theirs from router advertisements.`);
  const outside = [range?.first, range?.last, router].find(
    (address) => address !== undefined && !inCidr(cidr, address),
  );
  if (outside !== undefined)
    throw invalid(`[${name}]: ${formatIp(outside)} is not a host address in ${formatCidr(cidr)}.`);
  // One --dhcp-dns serves the ranges of both families.
  const dnsServers = given.dns_servers.filter((address) => sameFamily(address, cidr.network));
  return { cidr, range, router, dnsServers, leaseSeconds: given.lease_seconds };
}

/** Checks the configured subnets against each other and against the networks that this host is attached to. */
export function resolveSubnets(given: readonly SubnetSettings[], attached: readonly Cidr[]): Subnet[] {
  const subnets = given.map((one) => resolve(one, attached));
  for (const subnet of subnets) {
    const other = subnets.find((each) => each !== subnet && inCidr(each.cidr, hostRange(subnet.cidr).first));
    if (other)
      throw invalid(
        `The subnets ${formatCidr(subnet.cidr)} and ${formatCidr(other.cidr)} overlap. Give each network once.`,
      );
  }
  return subnets;
}
