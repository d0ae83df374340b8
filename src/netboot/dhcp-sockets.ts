/** The sockets of the DHCP servers. */
import type { RemoteInfo, Socket } from 'node:dgram';
import type { Ip } from '../model/ip.ts';
import { formatIp, isIpv4, sameFamily } from '../model/ip.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import type { Ipv6 } from '../model/ipv6.ts';
import { parseIpv6 } from '../model/ipv6.ts';
import { listenProblem } from '../platform/listening.ts';
import { bindToDevice } from '../protocols/device-socket.ts';
import { decodeDhcp, encodeDhcp } from '../protocols/dhcp/packet.ts';
import { decodeDhcp6, encodeDhcp6, SERVERS_ON_LINK, SERVERS_ON_SITE } from '../protocols/dhcp/packet6.ts';
import { bindUdp, closeUdp, sendUdp } from '../protocols/udp.ts';
import type { Services } from '../provisioning/services.ts';
import type { Attachment } from './attachments.ts';
import { answerBootRequest, answerDhcp } from './dhcp.ts';
import type { DhcpSite } from './dhcp-asker.ts';
import { destinationOf } from './dhcp-reply.ts';
import { answerDhcp6 } from './dhcp6.ts';
import type { Traffic } from './traffic.ts';

interface Closable {
  close(): Promise<unknown>;
}

/** Past this many unanswered requests, more are dropped: their clients will ask again. */
const MAX_PENDING = 2000;

interface Service {
  readonly service: string;
  readonly port: number;
  readonly setting: string;
  open(port: number): Promise<Socket>;
  /** With no address in it, the answer goes back to the sender. */
  answer(
    bytes: Buffer,
    sender: RemoteInfo,
  ): Promise<{ bytes: Buffer; to?: { address: string; port: number } } | undefined>;
}

const dhcp = (site: DhcpSite<Ipv4>, device: string): Service => ({
  service: 'DHCP',
  port: site.services.settings.dhcp.port,
  setting: '[dhcp] port',
  open: (port) => bindToDevice(device, port),
  async answer(bytes) {
    const request = decodeDhcp(bytes);
    const reply = request && (await answerDhcp(site, request));
    return reply && { bytes: encodeDhcp(reply), to: destinationOf(reply, site.services.settings.dhcp) };
  },
});

const bootService = (site: DhcpSite<Ipv4>): Service => ({
  service: 'ProxyDHCP',
  port: site.services.settings.dhcp.proxy_port,
  setting: '[dhcp] proxy_port',
  open: (port) => bindUdp(formatIp(site.address), port),
  async answer(bytes) {
    const request = decodeDhcp(bytes);
    const reply = request && (await answerBootRequest(site, request));
    return reply && { bytes: encodeDhcp(reply) };
  },
});

const dhcp6 = (site: DhcpSite<Ipv6>, device: string): Service => ({
  service: 'DHCPv6',
  port: site.services.settings.dhcp.v6_port,
  setting: '[dhcp] v6_port',
  async open(port) {
    const socket = await bindToDevice(device, port, 'udp6');
    try {
      for (const group of [SERVERS_ON_LINK, SERVERS_ON_SITE]) socket.addMembership(group, `::%${device}`);
      return socket;
    } catch (error) {
      socket.close();
      throw error;
    }
  },
  async answer(bytes, { address }) {
    const [request, sender] = [decodeDhcp6(bytes), parseIpv6(address.replace(/%.*/, ''))];
    const reply = request && sender && (await answerDhcp6(site, request, sender));
    return reply && { bytes: encodeDhcp6(reply) };
  },
});

/** Starts what the settings ask for on one attachment. Each may fail by itself. */
export function startDhcp(
  services: Services,
  traffic: Traffic,
  { device, address }: Attachment,
  httpOrigin: string,
): Promise<Closable>[] {
  const siteAt = <A extends Ip>(own: A): DhcpSite<A> => ({ services, traffic, address: own, httpOrigin });
  const leases = services.subnets.some(({ cidr }) => sameFamily(cidr.network, address));

  function wanted(): Service[] {
    if (!services.settings.dhcp.enabled) return [];
    if (!isIpv4(address)) return leases ? [dhcp6(siteAt(address), device)] : [];
    if (services.settings.dhcp.proxy) return [dhcp(siteAt(address), device), bootService(siteAt(address))];
    return leases ? [dhcp(siteAt(address), device)] : [];
  }

  return wanted().map(async ({ open, answer, ...listener }) => {
    const socket = await open(listener.port).catch((error: unknown) => {
      throw listenProblem(error, { ...listener, protocol: 'udp', host: device });
    });
    let pending = 0;
    socket.on('error', traffic.failed).on('message', (bytes, sender) => {
      if (pending >= MAX_PENDING || services.cluster.paused !== undefined) return;
      pending++;
      answer(bytes, sender)
        .then((reply) => reply && sendUdp(socket, reply.bytes, reply.to ?? sender))
        .catch(traffic.failed)
        .finally(() => pending--);
    });
    return { close: () => closeUdp(socket) };
  });
}
