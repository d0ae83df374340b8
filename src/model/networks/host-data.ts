/** Adds a node's VNICs to its network_data.json. */
import { formatIp, maskOf, parseCidr } from '../ip.ts';
import type { JsonObject } from '../json.ts';
import type { Mac } from '../mac.ts';
import { parseMac } from '../mac.ts';
import type { DataLink, DataNetwork, NetworkData } from '../network-data.ts';
import type { NodeLink } from './links.ts';
import type { Setup } from './setup.ts';
import { isDefaultRoute } from './setup.ts';

export interface Wiring {
  readonly links: readonly NodeLink[];
  readonly setups: readonly Setup[];
}

function split(text: string): { address: string; netmask: string } {
  const cidr = parseCidr(text);
  return { address: text.replace(/\/.*/, ''), netmask: cidr ? formatIp(maskOf(cidr)) : '' };
}

/** What `base` has stays, and a link that it has too is shared. */
export function withVnics(base: JsonObject, wiring: Wiring): NetworkData {
  const data: NetworkData = { links: [], networks: [], services: [], ...structuredClone(base) };
  const { links, networks, services } = data;
  const isBlank = networks.length === 0;

  function unused(stem: string): string {
    let number = 0;
    while ([...links, ...networks].some(({ id }) => id === `${stem}${number}`)) number++;
    return `${stem}${number}`;
  }

  function add(stem: string, link: Omit<DataLink, 'id'>): DataLink {
    const added = { id: unused(stem), ...link };
    links.push(added);
    return added;
  }

  const port = (mac: Mac): DataLink =>
    links.find((link) => link.type !== 'bond' && parseMac(link.ethernet_mac_address ?? '') === mac) ??
    add('port', { type: 'phy', ethernet_mac_address: mac });

  function carrier({ macs, bond }: Pick<Setup, 'macs' | 'bond'>): DataLink {
    const ports = macs.map(port);
    const ids = ports.map(({ id }) => id);
    const known = links.find(({ bond_links }) => bond_links?.some((id) => ids.includes(id)));
    if (known || !bond) return known ?? (ports[0] as DataLink);
    const options = Object.entries(bond.options).map(([name, value]) => [`bond_${name}`, value]);
    const made = add('bond', {
      type: 'bond',
      ethernet_mac_address: bond.mac,
      bond_mode: bond.mode,
      bond_links: ids,
      ...Object.fromEntries(options),
    });
    // A member can carry nothing of its own.
    for (const network of networks) if (ids.includes(network.link)) network.link = made.id;
    for (const link of links) if (ids.includes(link.vlan_link ?? '')) link.vlan_link = made.id;
    return made;
  }

  function device(setup: Setup): DataLink {
    const parent = carrier(setup);
    if (setup.vlan === 0) return parent;
    const place = { vlan_link: parent.id, vlan_id: setup.vlan };
    return (
      links.find(({ vlan_link, vlan_id }) => vlan_link === place.vlan_link && vlan_id === place.vlan_id) ??
      add('vlan', { type: 'vlan', ...place, vlan_mac_address: parent.ethernet_mac_address ?? '' })
    );
  }

  function join(setup: Setup, text: string): DataNetwork {
    const isIpv6 = text.includes(':');
    const { address, netmask } = split(text);
    const routes = setup.routes
      .filter(({ via }) => via.includes(':') === isIpv6)
      .map(({ to, via }) => ({ network: split(to).address, netmask: split(to).netmask, gateway: via }));
    return {
      id: unused('network'),
      network_id: setup.network,
      link: device(setup).id,
      type: isIpv6 ? 'ipv6' : 'ipv4',
      ip_address: address,
      netmask,
      routes,
    };
  }

  // Given any network_data, cloud-init no longer falls back on DHCP, and the machine would lose its only way in.
  const boot = wiring.links.find(({ boots }) => boots) ?? wiring.links[0];
  if (boot && isBlank && !wiring.setups.some(({ routes }) => routes.some(isDefaultRoute)))
    networks.push({ id: unused('network'), network_id: 'provisioning', link: carrier(boot).id, type: 'ipv4_dhcp' });

  for (const setup of wiring.setups) {
    for (const address of setup.addresses) networks.push(join(setup, address));
    for (const address of setup.resolvers)
      if (!services.some((service) => service.address === address)) services.push({ type: 'dns', address });
  }
  return data;
}
