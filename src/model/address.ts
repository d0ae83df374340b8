import type { Cidr, Ip, Range } from './ip.ts';
import { inCidr } from './ip.ts';
import type { Mac } from './mac.ts';

/** A network that we hand out addresses on. */
export interface Subnet<A extends Ip = Ip> {
  readonly cidr: Cidr<A>;
  /** Without one, only reservations are answered. */
  readonly range: Range<A> | undefined;
  /** IPv6 has none here: router advertisements name it. */
  readonly router: A | undefined;
  readonly dnsServers: readonly A[];
  readonly ntpServers: readonly A[];
  readonly logServers: readonly A[];
  readonly domain: string | undefined;
  readonly search: readonly string[];
  readonly mtu: number | undefined;
  readonly timeZone: string | undefined;
  /** For a client that has no wish of its own. */
  readonly leaseSeconds: number;
  readonly minLeaseSeconds: number;
  readonly maxLeaseSeconds: number;
}

/** The subnet that holds an address. All of a subnet's addresses are of one family. */
export const subnetHolding = <A extends Ip>(subnets: readonly Subnet[], address: A): Subnet<A> | undefined =>
  subnets.find((subnet): subnet is Subnet<A> => inCidr(subnet.cidr, address));

/** What a DHCP client last said of itself. Anyone can say anything. */
export interface Introduction {
  readonly vendor_class?: string | undefined;
  readonly host_name?: string | undefined;
}

/** Who has an address. No two assignments share one, whoever made them. */
export interface Assignment<A extends Ip = Ip> extends Introduction {
  readonly address: A;
  /** `blocked`: a client found some other host using it. `vnic`: a node's VNIC has it, and DHCP never offers it. */
  readonly kind: 'reserved' | 'offered' | 'leased' | 'blocked' | 'vnic';
  readonly mac: Mac | null;
  /** `null` for a reservation. An expired row stays until its address is needed, so a machine gets it back. */
  readonly expires_at: number | null;
}
