/** What a DHCP answer says, and where it goes. Pure. */
import type { Subnet } from '../model/address.ts';
import { subnetHolding } from '../model/address.ts';
import type { ClientRow } from '../model/dhcp-clients.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { formatIpv4, netmask } from '../model/ipv4.ts';
import type { Settings } from '../platform/settings.ts';
import type { DhcpPacket } from '../protocols/dhcp/packet.ts';
import { LONGEST_BOOT_FILE, OPTION } from '../protocols/dhcp/packet.ts';
import { bootClientOf, IPXE_NO_PROXY, PXE_NO_DISCOVERY } from '../protocols/dhcp/pxe.ts';
import { encodeName } from '../protocols/dns/message.ts';
import { words } from '../protocols/numbers.ts';

/** The subnet that a client is on: its relay's, its own address's if it is renewing from afar, or the interface's. */
export function subnetFor(request: DhcpPacket, server: Ipv4, subnets: readonly Subnet[]): Subnet<Ipv4> | undefined {
  const holding = (address: Ipv4): Subnet<Ipv4> | undefined => subnetHolding(subnets, address);
  if (request.relayAddress) return holding(request.relayAddress);
  return (request.type === 'discover' ? undefined : holding(request.clientAddress)) ?? holding(server);
}

export interface Answer {
  readonly type: 'offer' | 'ack' | 'nak';
  readonly server: Ipv4;
  readonly subnet: Subnet<Ipv4>;
  /** Absent in a refusal, and for a client that has an address and asks only for the options. */
  readonly address?: Ipv4 | undefined;
  readonly bootFile?: string | undefined;
  /** From the table of clients. They go out whether they were asked for or not. */
  readonly options?: Iterable<readonly [number, Buffer]>;
  readonly hostName?: string | undefined;
}

/** A subnet as one client has it: with the lease time that it wished for, as far as the subnet and its row allow. */
export function withLeaseFor(request: DhcpPacket, subnet: Subnet<Ipv4>, row: ClientRow | undefined): Subnet<Ipv4> {
  const wish = request.options.get(OPTION.leaseTime);
  const asked = wish?.length === 4 ? Math.max(wish.readUInt32BE(), subnet.minLeaseSeconds) : subnet.leaseSeconds;
  const leaseSeconds = Math.min(asked, subnet.maxLeaseSeconds, row?.max_lease_seconds ?? asked);
  return leaseSeconds === subnet.leaseSeconds ? subnet : { ...subnet, leaseSeconds };
}

const text = (value: string | undefined): Buffer | undefined => (value ? Buffer.from(value) : undefined);

/** These go only to a client that asks for them, or for nothing in particular: boot ROMs have room for little. */
const ON_REQUEST: readonly (readonly [number, (answer: Answer) => Buffer | undefined])[] = [
  [OPTION.logServers, ({ subnet }) => words(...subnet.logServers)],
  [OPTION.hostName, ({ hostName }) => text(hostName)],
  [OPTION.domain, ({ subnet }) => text(subnet.domain)],
  [OPTION.mtu, ({ subnet: { mtu } }) => (mtu ? words(mtu).subarray(2) : undefined)],
  [OPTION.ntpServers, ({ subnet }) => words(...subnet.ntpServers)],
  [OPTION.timeZone, ({ subnet }) => text(subnet.timeZone)],
  [OPTION.domainSearch, ({ subnet }) => Buffer.concat(subnet.search.map(encodeName))],
];

export function replyTo(request: DhcpPacket, answer: Answer): DhcpPacket {
  const { type, server, subnet, address, bootFile } = answer;
  const options = new Map<number, Buffer>([[OPTION.serverId, words(server)]]);
  if (address !== undefined) {
    const lease = subnet.leaseSeconds;
    options.set(OPTION.leaseTime, words(lease));
    options.set(OPTION.renewalTime, words(Math.floor(lease / 2)));
    options.set(OPTION.rebindingTime, words(Math.floor((lease * 7) / 8)));
  }
  if (type !== 'nak') {
    // Behind a relay a machine cannot reach us without a router, and the relay nearly always is one.
    const router = subnet.router ?? (request.relayAddress || undefined);
    options.set(OPTION.netmask, words(netmask(subnet.cidr.prefix)));
    if (router !== undefined) options.set(OPTION.router, words(router));
    if (subnet.dnsServers.length > 0) options.set(OPTION.dnsServers, words(...subnet.dnsServers));
    const wanted = request.options.get(OPTION.wanted);
    for (const [code, encode] of ON_REQUEST) {
      const value = (wanted?.includes(code) ?? true) ? encode(answer) : undefined;
      if (value?.length) options.set(code, value);
    }
    for (const [code, value] of answer.options ?? []) options.set(code, value);
  }
  const kind = bootFile && bootClientOf(request)?.kind;
  if (kind === 'iPXE') options.set(OPTION.ipxe, IPXE_NO_PROXY);
  // HTTP boot ignores an offer without this. A PXE client would take its own for the mark of a proxy.
  if (kind === 'HTTPClient') options.set(OPTION.vendorClass, Buffer.from(kind));
  const reply = packetFor(request, { type, server, address, bootFile }, options);
  // ONIE gets no boot file, and asks only the next server for its default names by TFTP.
  return type !== 'nak' && [...(answer.options ?? [])].length > 0 ? { ...reply, nextServer: server } : reply;
}

/** A boot file and no address, from a server that stands beside the one that leases (PXE 2.1, section 2.2.3). */
export function proxyReplyTo(request: DhcpPacket, answer: Pick<Answer, 'type' | 'server' | 'bootFile'>): DhcpPacket {
  const client = bootClientOf(request);
  const options = new Map<number, Buffer>([
    [OPTION.serverId, words(answer.server)],
    [OPTION.vendorClass, Buffer.from(client?.kind === 'HTTPClient' ? client.kind : 'PXEClient')],
  ]);
  const machineId = request.options.get(OPTION.machineId);
  if (machineId) options.set(OPTION.machineId, machineId);
  // Some UEFI firmware ignores an offer that bypasses discovery. Without one it asks again, on port 4011.
  if (client?.isBios || client?.kind === 'iPXE') options.set(OPTION.vendorOptions, PXE_NO_DISCOVERY);
  return { ...packetFor(request, answer, options), broadcast: request.broadcast || answer.type === 'offer' };
}

function packetFor(
  request: DhcpPacket,
  { type, server, address, bootFile }: Omit<Answer, 'subnet'>,
  options: Map<number, Buffer>,
): DhcpPacket {
  const fits = (bootFile?.length ?? 0) <= LONGEST_BOOT_FILE;
  if (bootFile && !fits) options.set(OPTION.bootFile, Buffer.from(bootFile));
  // Both come back unchanged (RFC 6842, RFC 3046), the relay's last.
  for (const code of [OPTION.clientId, OPTION.relayAgent]) {
    const value = request.options.get(code);
    if (value) options.set(code, value);
  }
  return {
    ...request,
    type,
    // A refused client has no address at which a relay could reach it.
    broadcast: request.broadcast || type === 'nak',
    clientAddress: type === 'ack' ? request.clientAddress : 0,
    yourAddress: address ?? 0,
    nextServer: bootFile ? server : 0,
    bootFile: (fits && bootFile) || '',
    options,
  };
}

/** RFC 2131, section 4.1. Unicast to a client that has no address yet would need a raw socket, so those get a broadcast. */
export function destinationOf(reply: DhcpPacket, ports: Settings['dhcp']): { address: string; port: number } {
  if (reply.relayAddress) return { address: formatIpv4(reply.relayAddress), port: ports.port };
  return {
    address: reply.clientAddress ? formatIpv4(reply.clientAddress) : '255.255.255.255',
    port: ports.client_port,
  };
}
