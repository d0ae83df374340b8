/** What a DHCP answer says, and where it goes. Pure. */
import { BOOT_FILES } from '../artifacts/boot-files.ts';
import type { Subnet } from '../model/address.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { formatIpv4, inCidr, netmask } from '../model/ipv4.ts';
import type { Settings } from '../platform/settings.ts';
import type { DhcpPacket } from '../protocols/dhcp/packet.ts';
import { OPTION, words } from '../protocols/dhcp/packet.ts';
import { bootClientOf, IPXE_NO_PROXY } from '../protocols/dhcp/pxe.ts';
import { bootUrl, SCRIPT } from './script.ts';

/** The subnet that a client is on: its relay's, its own address's if it is renewing from afar, or the interface's. */
export function subnetFor(request: DhcpPacket, server: Ipv4, subnets: readonly Subnet[]): Subnet | undefined {
  const holding = (address: Ipv4): Subnet | undefined => subnets.find(({ cidr }) => inCidr(cidr, address));
  if (request.relayAddress) return holding(request.relayAddress);
  return (request.type === 'discover' ? undefined : holding(request.clientAddress)) ?? holding(server);
}

/** A boot ROM gets iPXE over TFTP, and iPXE gets its script over HTTP. */
export function bootFileFor(request: DhcpPacket, httpOrigin: string): string | undefined {
  const client = bootClientOf(request);
  if (client === 'ipxe') return bootUrl(httpOrigin, request.mac, SCRIPT);
  return client === 'bios' ? BOOT_FILES.biosLoader : client === 'uefi-x64' ? BOOT_FILES.uefiLoader : undefined;
}

export interface Answer {
  readonly type: 'offer' | 'ack' | 'nak';
  readonly server: Ipv4;
  readonly subnet: Subnet;
  /** Absent in a refusal, and for a client that has an address and asks only for the options. */
  readonly address?: Ipv4 | undefined;
  readonly bootFile?: string | undefined;
}

export function replyTo(request: DhcpPacket, { type, server, subnet, address, bootFile }: Answer): DhcpPacket {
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
    options.set(OPTION.netmask, words(netmask(subnet.cidr)));
    if (router !== undefined) options.set(OPTION.router, words(router));
    if (subnet.dnsServers.length > 0) options.set(OPTION.dnsServers, words(...subnet.dnsServers));
  }
  if (bootFile && bootClientOf(request) === 'ipxe') options.set(OPTION.ipxe, IPXE_NO_PROXY);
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
    bootFile: bootFile ?? '',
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
