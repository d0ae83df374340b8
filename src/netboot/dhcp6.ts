/** The DHCPv6 server. It leases by MAC, so firmware, loader and agent get one address though each has its own DUID. */
import { createHash } from 'node:crypto';
import { isUrl } from '../artifacts/sources.ts';
import type { Subnet } from '../model/address.ts';
import { subnetHolding } from '../model/address.ts';
import { formatCidr, formatIp, inCidr } from '../model/ip.ts';
import type { Ipv6 } from '../model/ipv6.ts';
import { ipv6ToBytes, ipv6ToNumber, isLinkLocal } from '../model/ipv6.ts';
import type { Claimant } from '../networking/addresses.ts';
import { leaseAddress, offerAddress, returnAddress } from '../networking/addresses.ts';
import { serversOf, withOwnDns } from '../networking/subnets.ts';
import { duidOfUuid, machineIdOf6, macOf6 } from '../protocols/dhcp/identity6.ts';
import type { Dhcp6Packet, Lease6, Options6 } from '../protocols/dhcp/packet6.ts';
import {
  associationIn,
  associationOption,
  OPTION6,
  optionIn,
  STATUS6,
  statusOption,
} from '../protocols/dhcp/packet6.ts';
import { bootClientOf6, HTTP_CLIENT_CLASS } from '../protocols/dhcp/pxe.ts';
import { encodeName } from '../protocols/dns/message.ts';
import type { Tx } from '../store/engine.ts';
import type { DhcpSite } from './dhcp-asker.ts';
import { meet } from './dhcp-asker.ts';

/** Made from the address, so that it outlasts a restart and differs between processes. */
const serverIdOf = (address: Ipv6): Buffer => duidOfUuid(createHash('sha256').update(address).digest().subarray(0, 16));

/** RFC 8415, section 16: some messages must name their server, and others must not. */
function isForUs({ type, options }: Dhcp6Packet, serverId: Buffer): boolean {
  const named = optionIn(options, OPTION6.serverId);
  if (type === 'information-request') return named?.equals(serverId) ?? true;
  if (!optionIn(options, OPTION6.clientId)) return false;
  if (['solicit', 'confirm', 'rebind'].includes(type)) return !named;
  return ['request', 'renew', 'release', 'decline'].includes(type) && named?.equals(serverId) === true;
}

const commitsAtOnce = ({ type, options }: Dhcp6Packet): boolean =>
  type === 'solicit' && optionIn(options, OPTION6.rapidCommit) !== undefined;

interface Verdict {
  readonly options: Options6;
  readonly address?: Ipv6 | undefined;
  readonly warning?: string;
}

const SUCCESS = [statusOption(STATUS6.success)];

/** `undefined` where the right answer is silence. */
async function decide(tx: Tx, request: Dhcp6Packet, claimant: Claimant<Ipv6>): Promise<Verdict | undefined> {
  const { type } = request;
  const { subnet } = claimant;
  const association = associationIn(request.options);
  if (type === 'information-request') return { options: [] };
  if (!association) return undefined;
  const had = association.leases.map(({ address }) => address);
  const [wish] = had;

  if (type === 'confirm') {
    const onLink = had.every((address) => inCidr(subnet.cidr, address));
    return wish && { options: onLink ? SUCCESS : [statusOption(STATUS6.notOnLink)] };
  }
  if (type === 'release' || type === 'decline') {
    if (wish) await returnAddress(tx, claimant, wish, type === 'decline');
    const warning =
      wish && type === 'decline' && `another host is using ${formatIp(wish)}. Keep fixed addresses out of the range`;
    return { options: SUCCESS, ...(warning && { warning }) };
  }
  if (type === 'rebind' && wish && (await leaseAddress(tx, claimant, wish)) === 'foreign') return undefined;

  const address = await offerAddress(tx, claimant, wish);
  if (address && (type !== 'solicit' || commitsAtOnce(request))) await leaseAddress(tx, claimant, address);
  const withdrawn = type === 'renew' || type === 'rebind' ? had.filter((each) => each !== address) : [];
  const leases: Lease6[] = [
    ...(address ? [{ address, seconds: subnet.leaseSeconds }] : []),
    ...withdrawn.map((each) => ({ address: each, seconds: 0 })),
  ];
  if (address) return { address, options: [associationOption({ ...association, leases })] };
  return {
    options: [associationOption({ ...association, leases }, [statusOption(STATUS6.noAddresses)])],
    warning: `no address is free on ${formatCidr(subnet.cidr)}. Widen its range, or reserve one`,
  };
}

function replyTo(
  request: Dhcp6Packet,
  serverId: Buffer,
  { dnsServers, search, ntpServers, timeZone }: Subnet<Ipv6>,
  own: Options6,
  bootUrl?: string,
): Dhcp6Packet {
  const only = (options: Options6, ...codes: number[]): Options6 => options.filter(([code]) => codes.includes(code));
  const options = [
    ...only(request.options, OPTION6.clientId, ...(commitsAtOnce(request) ? [OPTION6.rapidCommit] : [])),
    [OPTION6.serverId, serverId] as const,
    ...own,
  ];
  if (dnsServers.length > 0) options.push([OPTION6.dnsServers, Buffer.concat(dnsServers.map(ipv6ToBytes))]);
  if (search.length > 0) options.push([OPTION6.domainSearch, Buffer.concat(search.map(encodeName))]);
  if (ntpServers.length > 0) options.push([OPTION6.timeServers, Buffer.concat(ntpServers.map(ipv6ToBytes))]);
  if (timeZone) options.push([OPTION6.timeZone, Buffer.from(timeZone)]);
  if (bootUrl) options.push([OPTION6.bootFileUrl, Buffer.from(bootUrl)]);
  if (bootUrl && bootClientOf6(request)?.kind === 'HTTPClient') options.push([OPTION6.vendorClass, HTTP_CLIENT_CLASS]);
  return {
    type: request.type === 'solicit' && !commitsAtOnce(request) ? 'advertise' : 'reply',
    transaction: request.transaction,
    options,
    relays: request.relays.map((relay) => ({ ...relay, options: only(relay.options, OPTION6.interfaceId) })),
  };
}

/** The answer to one message, once any lease in it is on disk. `undefined` where the right answer is silence. */
export async function answerDhcp6(
  site: DhcpSite<Ipv6>,
  request: Dhcp6Packet,
  sender: Ipv6,
): Promise<Dhcp6Packet | undefined> {
  const { store, subnets, settings } = site.services;
  const serverId = serverIdOf(site.address);
  if (!isForUs(request, serverId)) return undefined;
  const what = `DHCPv6 ${request.type}`;
  const mac = macOf6(request, sender);
  if (!mac) {
    const message = `${what} from ${formatIp(request.relays[0]?.peer ?? sender)}: ignored, since neither that address nor its DUID holds a MAC`;
    site.traffic.note(undefined, { kind: 'dhcp', message });
    return undefined;
  }
  const asker = await meet(site, what, mac, machineIdOf6(request));
  if (!asker) return undefined;
  // A switch that relays has no address on the network, and leaves naming it to the router after it.
  const link =
    request.relays.map((relay) => relay.link).find((each) => ipv6ToNumber(each) > 0n && !isLinkLocal(each)) ??
    site.address;
  const subnet = subnetHolding(subnets, link);
  if (!subnet) return asker.note(`no subnet is configured for ${formatIp(link)}`, 'warning');
  if (request.type === 'solicit' && bootClientOf6(request) && (await asker.mustWait())) return undefined;
  if (!(await asker.isWelcome())) return asker.note('ignored, since no node has this MAC');

  const claimant = { subnet, mac, taken: [site.address, link, ...serversOf(subnet)], now: Date.now() };
  const verdict = await store.write((tx) => decide(tx, request, claimant));
  if (!verdict) return undefined;
  const { address, warning } = verdict;
  const file = address || request.type === 'information-request' ? asker.bootFile(bootClientOf6(request)) : undefined;
  const bootUrl = file && (isUrl(file) ? file : `tftp://[${formatIp(site.address)}]/${file}`);
  const reply = replyTo(request, serverId, withOwnDns(subnet, settings, site.address), verdict.options, bootUrl);
  if (warning) asker.note(warning, 'warning');
  else asker.gave(reply.type, address, bootUrl);
  return reply;
}
