/** How dracut, in an installer's ramdisk, is told to bring up the network. */
import type { JsonObject } from '../../model/json.ts';
import type { Mac } from '../../model/mac.ts';
import { parseMac } from '../../model/mac.ts';
import type { DataLink, DataNetwork, NetworkData } from '../../model/network-data.ts';
import { withPrefix } from '../../model/network-data.ts';

/** DHCP on the NIC that booted, or on any if that is not known. */
export function dhcpParams(mac: Mac | undefined, origin: string, vlan?: number): string[] {
  const method = origin.includes('[') ? 'dhcp6' : 'dhcp';
  if (mac && vlan) return [`ifname=boot0:${mac}`, `vlan=boot0.${vlan}:boot0`, `ip=boot0.${vlan}:${method}`];
  // dracut drops the first pair, which PXELINUX uses for the kind of link.
  return [...(mac ? [`BOOTIF=01-${mac.replaceAll(':', '-')}`] : []), `ip=${method}`];
}

const METHODS: Readonly<Record<string, string>> = { ipv4_dhcp: 'dhcp', ipv6_dhcp: 'dhcp6', ipv6_slaac: 'auto6' };

const bracketed = (address: string): string => (address.includes(':') ? `[${address}]` : address);

/** For a network_data.json in which `planNetwork` finds no problem. */
export function networkDataParams(data: JsonObject): string[] {
  const { links = [], networks = [], services = [] } = data as Partial<NetworkData>;
  const params = new Set<string>();
  const linkOf = (id: string | undefined): DataLink | undefined => links.find((link) => link.id === id);

  function deviceOf(id: string | undefined): string {
    const link = linkOf(id);
    const name = `${link?.type === 'bond' ? 'bond' : 'nic'}${link && links.indexOf(link)}`;
    if (link?.type === 'vlan') {
      const parent = deviceOf(link.vlan_link);
      params.add(`vlan=${parent}.${link.vlan_id}:${parent}`);
      return `${parent}.${link.vlan_id}`;
    }
    if (link?.type === 'bond') {
      const mode = link.bond_mode?.replace('802.1ad', '802.3ad');
      params.add(`bond=${name}:${link.bond_links?.map(deviceOf).join(',')}:mode=${mode},miimon=100`);
    } else params.add(`ifname=${name}:${parseMac(link?.ethernet_mac_address ?? '')}`);
    return name;
  }

  function join({ link, type, ip_address = '', netmask, routes = [] }: DataNetwork): string {
    const device = deviceOf(link);
    const mtu = linkOf(link)?.mtu ? `:${linkOf(link)?.mtu}` : '';
    if (METHODS[type]) {
      params.add(`ip=${device}:${METHODS[type]}${mtu}`);
      return device;
    }
    const [address = '', prefix] = withPrefix(ip_address, netmask)?.split('/') ?? [];
    const targets = routes.map((route) => ({ to: withPrefix(route.network, route.netmask) ?? '', via: route.gateway }));
    const gateway = targets.find(({ to }) => to.endsWith('/0'))?.via ?? '';
    const mask = type === 'ipv4' ? netmask : prefix;
    params.add(`ip=${bracketed(address)}::${bracketed(gateway)}:${mask}::${device}:none${mtu}`);
    for (const { to, via } of targets)
      if (!to.endsWith('/0')) params.add(`rd.route=${bracketed(to)}:${bracketed(via)}:${device}`);
    return device;
  }

  const [first, second] = networks.map(join);
  const ofRoutes = networks.flatMap(({ routes = [] }) => routes.flatMap((route) => route.services ?? []));
  for (const { address } of [...services, ...ofRoutes]) params.add(`nameserver=${bracketed(address)}`);
  // dracut refuses several `ip=` without this.
  return [...params, ...(second ? [`bootdev=${first}`] : [])];
}
