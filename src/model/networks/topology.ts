/** The one description of every zone's networks and of the roles that need them, and what follows from it. */
import type { Cidr, Ip, Range } from '../ip.ts';
import { formatCidr, formatIp, isIpv4, parseCidr, parseIp, parseRange } from '../ip.ts';
import { own } from '../json.ts';

export const FAMILIES = ['ipv4', 'ipv6'] as const;
export type Family = (typeof FAMILIES)[number];

export const familyOf = (address: Ip): Family => (isIpv4(address) ? 'ipv4' : 'ipv6');

export type Addressing = { subnet: string; range?: string; gateway?: string };

export type Placement = { vlan: number; ipv4?: Addressing; ipv6?: Addressing; resolvers: string[] };

export type Network = {
  tag: string;
  owners: string[];
  /** Its hosts reach its other zones through their own zone's gateway. */
  routed: boolean;
  default_route: boolean;
  zones: Record<string, Placement>;
};

export type Role = {
  /** It gets a VNIC on each. */
  networks: string[];
  /** Needed beside those of its networks. */
  tags: string[];
  /** While a server runs one of these, it keeps the role's VNICs. */
  services: string[];
};

/** As it is stored and shown. Only `readTopology` makes one, so its text is canonical and its parts agree. */
export type Topology = { zones: string[]; networks: Record<string, Network>; roles: Record<string, Role> };

export const NO_TOPOLOGY: Topology = { zones: [], networks: {}, roles: {} };

export interface Pool {
  readonly family: Family;
  readonly cidr: Cidr;
  /** Without one, somebody else hands out the addresses. */
  readonly range: Range | undefined;
  readonly gateway: Ip | undefined;
}

export type Route = { readonly to: string; readonly via: string };

/** One network in one zone. */
export interface Segment extends Pick<Network, 'tag' | 'owners' | 'default_route'> {
  readonly network: string;
  readonly zone: string;
  readonly vlan: number;
  readonly resolvers: string[];
  readonly pools: readonly Pool[];
  /** To the same network in the other zones. */
  readonly routes: readonly Route[];
}

const poolsOf = (placement: Placement): Pool[] =>
  FAMILIES.flatMap((family) => {
    const { subnet = '', range = '', gateway = '' } = placement[family] ?? {};
    const cidr = parseCidr(subnet);
    return cidr ? [{ family, cidr, range: parseRange(range), gateway: parseIp(gateway) }] : [];
  });

export function segmentsOf({ networks }: Pick<Topology, 'networks'>): Segment[] {
  return Object.entries(networks).flatMap(([network, { zones, routed, ...shared }]) => {
    const placed = Object.entries(zones).map(([zone, placement]) => ({ zone, placement, pools: poolsOf(placement) }));
    return placed.map(({ zone, placement: { vlan, resolvers }, pools }) => {
      const elsewhere = routed ? placed.filter((other) => other.zone !== zone).flatMap((other) => other.pools) : [];
      const routes = elsewhere.flatMap(({ family, cidr }) => {
        const gateway = pools.find((pool) => pool.family === family)?.gateway;
        return gateway === undefined ? [] : [{ to: formatCidr(cidr), via: formatIp(gateway) }];
      });
      return { ...shared, network, zone, vlan, resolvers, pools, routes };
    });
  });
}

export const segmentIn = (
  segments: readonly Segment[],
  zone: string | undefined,
  network: string,
): Segment | undefined => segments.find((each) => each.zone === zone && each.network === network);

export const labelOfSegment = ({ network, zone }: Pick<Segment, 'network' | 'zone'>): string => `${network} in ${zone}`;

/** All that some roles ask for. A role that is not described asks for nothing. */
export const needsOf = ({ roles }: Topology, names: readonly string[], what: keyof Role): string[] => [
  ...new Set(names.flatMap((name) => own(roles, name)?.[what] ?? [])),
];

/** A server with no owner is the operator's own. */
export const admits = ({ owners }: Pick<Network, 'owners'>, owner: string | null): boolean =>
  owner === null || owners.length === 0 || owners.includes(owner);

/** The services of whichever roles need a network. */
export const servicesOn = ({ roles }: Topology, network: string): string[] => [
  ...new Set(Object.values(roles).flatMap((role) => (role.networks.includes(network) ? role.services : []))),
];
