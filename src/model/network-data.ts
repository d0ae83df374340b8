/** OpenStack's network_data.json. Keys that it does not name pass through. */
import * as z from 'zod';
import { parseMac } from './mac.ts';

const mac = z.string().refine((text) => parseMac(text) !== undefined, 'must be a MAC address');
const common = { id: z.string(), mtu: z.number().min(1).max(65535).nullish(), vif_id: z.string().optional() };

const link = z.discriminatedUnion('type', [
  z.looseObject({
    ...common,
    type: z.enum(['bridge', 'dvs', 'hw_veb', 'hyperv', 'ovs', 'tap', 'vhostuser', 'vif', 'phy']),
    ethernet_mac_address: mac,
  }),
  z.looseObject({
    ...common,
    type: z.literal('bond'),
    ethernet_mac_address: mac,
    // Ironic's schema has "802.1ad", a slip for the mode that Linux calls 802.3ad.
    bond_mode: z.enum([
      '802.3ad',
      '802.1ad',
      'balance-rr',
      'active-backup',
      'balance-xor',
      'broadcast',
      'balance-tlb',
      'balance-alb',
    ]),
    bond_links: z.array(z.string()),
  }),
  z.looseObject({ ...common, type: z.literal('vlan'), vlan_mac_address: mac, vlan_id: z.int(), vlan_link: z.string() }),
]);

const ipv4 = z.ipv4('must be an IPv4 address');
const ipv6 = z.union([z.ipv6(), z.cidrv6()], 'must be an IPv6 address');
const services = z.array(
  z.looseObject({ type: z.literal('dns'), address: z.union([ipv4, ipv6], 'must be an IP address') }),
);

const networkOf = (types: [string, ...string[]], address: z.ZodType<string>): z.ZodObject =>
  z.looseObject({
    id: z.string(),
    link: z.string(),
    network_id: z.string(),
    type: z.enum(types),
    ip_address: address.optional(),
    netmask: address.optional(),
    routes: z
      .array(z.looseObject({ network: address, netmask: address, gateway: address, services: services.optional() }))
      .optional(),
  });

const network = z.discriminatedUnion('type', [
  networkOf(['ipv4', 'ipv4_dhcp'], ipv4),
  networkOf(['ipv6', 'ipv6_dhcp', 'ipv6_slaac'], ipv6),
]);

export const networkData: z.ZodType = z.looseObject({ links: z.array(link), networks: z.array(network), services });

// The parts that we read or write, of a document that `networkData` has passed.
export type DataLink = {
  id: string;
  type: string;
  mtu?: number | null;
  ethernet_mac_address?: string;
  bond_mode?: string;
  bond_links?: string[];
  vlan_link?: string;
  vlan_id?: number;
  vlan_mac_address?: string;
};

type Service = { type: string; address: string };

export type DataNetwork = {
  id: string;
  network_id: string;
  link: string;
  type: string;
  ip_address?: string;
  netmask?: string;
  routes?: { network: string; netmask: string; gateway: string; services?: Service[] }[];
};

export type NetworkData = { links: DataLink[]; networks: DataNetwork[]; services: Service[] };

/** The length of a mask's prefix, in either family. */
function prefixOf(mask: string): number {
  const groups = mask.split(/[.:]/).map((group) => Number.parseInt(group || '0', mask.includes(':') ? 16 : 10));
  return groups.map((group) => group.toString(2).replaceAll('0', '')).join('').length;
}

export const withPrefix = (address: string, mask: string | undefined): string | undefined =>
  address.includes('/') ? address : mask && `${address}/${prefixOf(mask)}`;
