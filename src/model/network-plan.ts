/** What a Linux machine must do to take on the settings of a network_data.json. */
import type { JsonObject } from './json.ts';
import type { Mac } from './mac.ts';
import { parseMac } from './mac.ts';
import type { DataLink, DataNetwork, NetworkData } from './network-data.ts';
import { withPrefix } from './network-data.ts';

export type NetworkChange =
  | { readonly ip: readonly string[] }
  | { readonly file: string; readonly text: string }
  | { readonly dhcp: string }
  | { readonly dhcp6: string };

interface NetworkPlan {
  readonly changes: readonly NetworkChange[];
  /** Why some of the networks were left out. */
  readonly problems: readonly string[];
}

const ip = (...words: (string | number | undefined)[]): NetworkChange => ({ ip: words.map(String) });

class Unusable extends Error {}

/** `nameOf` gives the device that has a MAC, if the machine has one. */
export function planNetwork(data: JsonObject, nameOf: (mac: Mac) => string | undefined): NetworkPlan {
  const { links = [], networks = [], services = [] } = data as Partial<NetworkData>;
  const changes: NetworkChange[] = [];
  const problems: string[] = [];
  const raised = new Map<string, string>();

  function linkOf(id: string | undefined): DataLink {
    const link = links.find((each) => each.id === id);
    if (!link) throw new Unusable(`there is no link "${id}"`);
    return link;
  }

  function nic({ id, ethernet_mac_address: text = '', type }: DataLink): string {
    if (type === 'bond' || type === 'vlan') throw new Unusable(`the link "${id}" is in a bond, but is not a NIC`);
    const mac = parseMac(text);
    const name = mac && nameOf(mac);
    if (!name) throw new Unusable(`no NIC has the MAC ${text}`);
    return name;
  }

  function bond(link: DataLink): string {
    const members = (link.bond_links ?? []).map(linkOf).map(nic);
    const name = `bond-${links.indexOf(link)}`;
    const option = (key: string, text = ''): NetworkChange => ({ file: `/sys/class/net/${name}/bonding/${key}`, text });
    changes.push(
      ip('link', 'add', name, 'type', 'bond'),
      option('mode', link.bond_mode?.replace('802.1ad', '802.3ad')),
      option('miimon', '100'),
      ip('link', 'set', name, 'address', parseMac(link.ethernet_mac_address ?? '')),
      ...members.flatMap((member) => [ip('link', 'set', member, 'down'), ip('link', 'set', member, 'master', name)]),
    );
    return name;
  }

  function vlan(link: DataLink): string {
    if (linkOf(link.vlan_link).type === 'vlan') throw new Unusable(`the VLAN "${link.id}" lies on another VLAN`);
    const parent = raise(link.vlan_link);
    const name = `vlan-${links.indexOf(link)}`;
    changes.push(
      ip('link', 'add', 'link', parent, 'name', name, 'type', 'vlan', 'id', link.vlan_id),
      ip('link', 'set', name, 'address', parseMac(link.vlan_mac_address ?? '')),
    );
    return name;
  }

  /** Brings a link up, once, and returns its device. */
  function raise(id: string | undefined): string {
    const link = linkOf(id);
    const known = raised.get(link.id);
    if (known) return known;
    const name = (link.type === 'bond' ? bond : link.type === 'vlan' ? vlan : nic)(link);
    if (link.mtu) changes.push(ip('link', 'set', name, 'mtu', link.mtu));
    changes.push(ip('link', 'set', name, 'up'));
    raised.set(link.id, name);
    return name;
  }

  function join({ link, type, ip_address = '', netmask, routes = [] }: DataNetwork): void {
    const isStatic = type === 'ipv4' || type === 'ipv6';
    const address = ip_address && withPrefix(ip_address, netmask);
    if (isStatic && !address) throw new Unusable('a static network needs ip_address and netmask');
    const device = raise(link);
    if (type === 'ipv4_dhcp') changes.push({ dhcp: device });
    if (type === 'ipv6_dhcp') changes.push({ dhcp6: device });
    // The kernel takes any other IPv6 address from router advertisements by itself.
    if (!isStatic) return;
    changes.push(
      ip('address', 'add', address, 'dev', device),
      ...routes.map((route) =>
        ip('route', 'add', withPrefix(route.network, route.netmask), 'via', route.gateway, 'dev', device),
      ),
    );
  }

  for (const network of networks) {
    try {
      join(network);
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      problems.push(`The network "${network.id}" cannot be set up: ${error.message}.`);
    }
  }
  const ofRoutes = networks.flatMap(({ routes = [] }) => routes.flatMap((route) => route.services ?? []));
  const resolvers = new Set([...services, ...ofRoutes].map(({ address }) => `nameserver ${address}\n`));
  if (changes.length > 0 && resolvers.size > 0)
    changes.push({ file: '/etc/resolv.conf', text: [...resolvers].join('') });
  return { changes, problems };
}
