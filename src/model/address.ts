import type { Cidr, Ipv4, Range } from './ipv4.ts';
import type { Mac } from './mac.ts';

/** A network that we hand out addresses on. */
export interface Subnet {
  readonly cidr: Cidr;
  /** Without one, only reservations are answered. */
  readonly range: Range | undefined;
  readonly router: Ipv4 | undefined;
  readonly dnsServers: readonly Ipv4[];
  readonly leaseSeconds: number;
}

/** Who has an address. No two assignments share one, whoever made them. */
export interface Assignment {
  readonly address: Ipv4;
  /** `blocked`: a client found some other host using it. */
  readonly kind: 'reserved' | 'offered' | 'leased' | 'blocked';
  readonly mac: Mac | null;
  /** `null` for a reservation. An expired row stays until its address is needed, so a machine gets it back. */
  readonly expires_at: number | null;
}
