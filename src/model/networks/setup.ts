/** A VNIC of one of our own nodes: its record, and what the machine must set up for it. */
import type { Ip } from '../ip.ts';
import { formatIp, inCidr } from '../ip.ts';
import type { Mac } from '../mac.ts';
import { linkWith } from './fleet.ts';
import type { Bond, NodeLink } from './links.ts';
import type { Route, Segment } from './topology.ts';
import { segmentIn } from './topology.ts';

export interface Setup {
  readonly network: string;
  /** Of its port, or of its bond's members. */
  readonly macs: readonly Mac[];
  readonly bond: Bond | null;
  /** 0 for none. */
  readonly vlan: number;
  /** Each with its prefix. */
  readonly addresses: readonly string[];
  readonly routes: readonly Route[];
  readonly resolvers: readonly string[];
}

export interface VnicRecord {
  readonly uuid: string;
  readonly node_uuid: string;
  readonly network: string;
  readonly zone: string;
  readonly addresses: readonly Ip[];
  readonly retired: boolean;
  /** What the present OS got in its config drive, and so sets up by itself at each boot. */
  readonly installed: Setup | null;
  /** What the present OS was last given, by either way. */
  readonly delivered: Setup | null;
}

const EVERYWHERE = { ipv4: '0.0.0.0/0', ipv6: '::/0' } as const;

export const isDefaultRoute = ({ to }: Route): boolean => to.endsWith('/0');

/** `undefined` for one that is retired, or has no network or no tagged link to be on. */
export function setupOf(vnic: VnicRecord, segments: readonly Segment[], links: readonly NodeLink[]): Setup | undefined {
  const segment = segmentIn(segments, vnic.zone, vnic.network);
  const link = segment && linkWith(links, segment.tag);
  if (!link || vnic.retired) return undefined;
  const held = segment.pools.flatMap((pool) =>
    vnic.addresses.filter((address) => inCidr(pool.cidr, address)).map((address) => ({ ...pool, address })),
  );
  const routes = held.flatMap(({ family, gateway }) => {
    const via = gateway === undefined ? undefined : formatIp(gateway);
    const onward = segment.routes.filter((route) => route.via === via);
    return via && segment.default_route ? [...onward, { to: EVERYWHERE[family], via }] : onward;
  });
  return {
    network: vnic.network,
    macs: link.macs,
    bond: link.bond,
    vlan: segment.vlan,
    addresses: held.map(({ address, cidr }) => `${formatIp(address)}/${cidr.prefix}`),
    routes,
    resolvers: segment.resolvers,
  };
}

export const isSamePlace = (one: Setup, other: Setup): boolean =>
  one.vlan === other.vlan && one.macs.some((mac) => other.macs.includes(mac));

/** In all that can be changed on a running machine. */
export const isSameSetup = (one: Setup, other: Setup): boolean =>
  isSamePlace(one, other) &&
  JSON.stringify([one.addresses, one.routes]) === JSON.stringify([other.addresses, other.routes]);
