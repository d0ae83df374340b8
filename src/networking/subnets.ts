import type { Subnet } from '../model/address.ts';
import type { Cidr, Ip } from '../model/ip.ts';
import { formatCidr, formatIp, formatRange, hostRange, inCidr, isIpv4, sameFamily } from '../model/ip.ts';
import { invalid } from '../model/problem.ts';
import type { Settings, SubnetSettings } from '../platform/settings.ts';

function resolve(given: SubnetSettings, attached: readonly Cidr[], zone: string | undefined): Subnet {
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
  const { lease_seconds, min_lease_seconds = lease_seconds, max_lease_seconds = lease_seconds } = given;
  if (min_lease_seconds > lease_seconds || lease_seconds > max_lease_seconds)
    throw invalid(
      `[${name}]: lease_seconds is ${lease_seconds}, and must lie between min_lease_seconds and max_lease_seconds.`,
    );
  if (!isIpv4(cidr.network) && (given.mtu !== undefined || given.log_servers.length > 0))
    throw invalid(`[${name}]: DHCPv6 has no option for mtu or log_servers.`);
  const alien = [...given.ntp_servers, ...given.log_servers].find((address) => !sameFamily(address, cidr.network));
  if (alien !== undefined)
    throw invalid(`[${name}]: ${formatIp(alien)} is not of the same family as ${formatCidr(cidr)}.`);
  const domain = given.domain_name ?? zone;
  return {
    cidr,
    range,
    router,
    // One --dhcp-dns serves the ranges of both families.
    dnsServers: given.dns_servers.filter((address) => sameFamily(address, cidr.network)),
    ntpServers: given.ntp_servers,
    logServers: given.log_servers,
    domain,
    search: given.domain_search.length > 0 || !domain ? given.domain_search : [domain],
    mtu: given.mtu,
    timeZone: given.time_zone,
    leaseSeconds: lease_seconds,
    minLeaseSeconds: min_lease_seconds,
    maxLeaseSeconds: max_lease_seconds,
  };
}

/** A subnet that names no name server gets the one that runs beside its DHCP server, if there is one. */
export const withOwnDns = <A extends Ip>(subnet: Subnet<A>, { dns }: Settings, server: A): Subnet<A> =>
  dns.zone && dns.enabled && subnet.dnsServers.length === 0 ? { ...subnet, dnsServers: [server] } : subnet;

/** The addresses that a subnet's settings show to be in use. */
export const serversOf = <A extends Ip>({ router, dnsServers, ntpServers, logServers }: Subnet<A>): A[] =>
  dnsServers.concat(ntpServers, logServers, router ?? []);

/** Checks the configured subnets against each other and against the networks that this host is attached to. */
export function resolveSubnets(given: readonly SubnetSettings[], attached: readonly Cidr[], zone?: string): Subnet[] {
  const subnets = given.map((one) => resolve(one, attached, zone));
  for (const subnet of subnets) {
    const other = subnets.find((each) => each !== subnet && inCidr(each.cidr, hostRange(subnet.cidr).first));
    if (other)
      throw invalid(
        `The subnets ${formatCidr(subnet.cidr)} and ${formatCidr(other.cidr)} overlap. Give each network once.`,
      );
  }
  return subnets;
}
