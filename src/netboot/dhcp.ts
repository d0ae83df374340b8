import { parseDomain } from '../model/domain.ts';
import { formatCidr, inCidr } from '../model/ip.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import { merged } from '../model/json.ts';
import type { Claimant } from '../networking/addresses.ts';
import { isNews, leaseAddress, offerAddress, returnAddress } from '../networking/addresses.ts';
import { serversOf, withOwnDns } from '../networking/subnets.ts';
import type { DhcpPacket } from '../protocols/dhcp/packet.ts';
import { addressOption, OPTION, textOption } from '../protocols/dhcp/packet.ts';
import { bootClientOf, machineIdOf } from '../protocols/dhcp/pxe.ts';
import type { Store } from '../store/engine.ts';
import type { Asker, DhcpSite } from './dhcp-asker.ts';
import { meet } from './dhcp-asker.ts';
import { directionsFor, rowOf } from './dhcp-directions.ts';
import type { Answer } from './dhcp-reply.ts';
import { proxyReplyTo, replyTo, subnetFor, withLeaseFor } from './dhcp-reply.ts';

type Verdict = Pick<Answer, 'type' | 'address'> | { readonly warning: string } | undefined;

async function decide(
  store: Store,
  request: DhcpPacket,
  claimant: Claimant<Ipv4>,
  { reservations }: Asker,
): Promise<Verdict> {
  const wanted = addressOption(request, OPTION.requestedAddress) ?? request.clientAddress;
  // A reservation is on disk already, so its holder waits for no write, and for no lock in a cluster.
  const reserved = reservations.find(({ address }) => inCidr(claimant.subnet.cidr, address));
  switch (request.type) {
    case 'discover': {
      const address = reserved?.address ?? (await store.write((tx) => offerAddress(tx, claimant, wanted)));
      if (address !== undefined) return { type: 'offer', address };
      return { warning: `no address is free on ${formatCidr(claimant.subnet.cidr)}. Widen its range, or reserve one` };
    }
    case 'request': {
      if (reserved?.address === wanted && !isNews(reserved, claimant.said)) return { type: 'ack', address: wanted };
      const result = await store.write((tx) => leaseAddress(tx, claimant, wanted));
      return result === 'granted'
        ? { type: 'ack', address: wanted }
        : result === 'refused'
          ? { type: 'nak' }
          : undefined;
    }
    case 'decline':
      await store.write((tx) => returnAddress(tx, claimant, wanted, true));
      return { warning: `another host is using ${formatIpv4(wanted)}. Keep fixed addresses out of the range` };
    case 'release':
      await store.write((tx) => returnAddress(tx, claimant, wanted, false));
      return undefined;
    case 'inform':
      return { type: 'ack' };
    default:
      return undefined;
  }
}

/** It says nothing to a client that it has no boot file for, since that is the other server's alone. */
async function answerAsProxy(
  site: DhcpSite<Ipv4>,
  request: DhcpPacket,
  type: 'offer' | 'ack',
): Promise<DhcpPacket | undefined> {
  if (!bootClientOf(request)) return undefined;
  const asker = await meet(site, `ProxyDHCP ${request.type}`, request.mac, machineIdOf(request));
  if (!asker || (await asker.mustWait())) return undefined;
  const { bootFile } = directionsFor(site, request, asker, rowOf(site, request));
  if (!bootFile) return asker.known ? undefined : asker.note('ignored, since no node has this MAC');
  asker.gave(type, undefined, bootFile);
  return proxyReplyTo(request, { type, server: site.address, bootFile });
}

/** On port 4011, where a client that has had a proxy's offer and another server's address asks for its boot file. */
export const answerBootRequest = async (site: DhcpSite<Ipv4>, request: DhcpPacket): Promise<DhcpPacket | undefined> =>
  request.type === 'request' || request.type === 'inform' ? answerAsProxy(site, request, 'ack') : undefined;

/** The answer to one DHCP message, once any lease in it is on disk. `undefined` where the right answer is silence. */
export async function answerDhcp(site: DhcpSite<Ipv4>, request: DhcpPacket): Promise<DhcpPacket | undefined> {
  const { store, settings, subnets } = site.services;
  const { mac, relayAddress } = request;
  const network = subnetFor(request, site.address, subnets);
  if (!network && settings.dhcp.proxy)
    return request.type === 'discover' ? answerAsProxy(site, request, 'offer') : undefined;
  const asker = await meet(site, `DHCP ${request.type}`, mac, machineIdOf(request));
  if (!asker) return undefined;

  const chosenServer = addressOption(request, OPTION.serverId) ?? site.address;
  if (chosenServer !== site.address) {
    return asker.known && asker.note(`it chose another DHCP server, ${formatIpv4(chosenServer)}`, 'warning');
  }
  if (!network) return asker.note(`no subnet is configured for ${formatIpv4(relayAddress || site.address)}`, 'warning');
  if (request.type === 'discover' && bootClientOf(request) && (await asker.mustWait())) return undefined;
  if (!(await asker.isWelcome())) return asker.note('ignored, since no node has this MAC');

  const row = rowOf(site, request);
  const subnet = withLeaseFor(request, withOwnDns(network, settings, site.address), row);
  const taken = [site.address, relayAddress, ...serversOf(subnet)];
  const said = {
    vendor_class: textOption(request, OPTION.vendorClass),
    host_name: textOption(request, OPTION.hostName),
  };
  const verdict = await decide(store, request, { subnet, mac, taken, now: Date.now(), said }, asker);
  if (!verdict || 'warning' in verdict) return verdict && asker.note(verdict.warning, 'warning');

  const directions = verdict.type === 'nak' ? undefined : directionsFor(site, request, asker, row);
  asker.gave(verdict.type, verdict.address, directions?.bootFile);
  const name = settings.dns.zone && asker.known?.node.name;
  const hostName = name ? parseDomain(name) : undefined;
  return replyTo(request, merged(verdict, directions ?? {}, { server: site.address, subnet, hostName }));
}
