/** A machine's whole network_data as files for netplan or systemd-networkd. */
import { stringify } from 'yaml';
import { parseMac } from '../../model/mac.ts';
import type { DataLink, NetworkData } from '../../model/network-data.ts';
import { withPrefix } from '../../model/network-data.ts';
import type { ExportFormat } from '../../model/networks/report.ts';
import type { Route } from '../../model/networks/topology.ts';

interface Device {
  /** Made up here, since a link's id may be any text. Ports keep the kernel's name, and are found by MAC. */
  readonly name: string;
  readonly kind: 'port' | 'bond' | 'vlan';
  readonly link: DataLink & Record<string, unknown>;
  readonly mac: string | undefined;
  readonly dhcp4: boolean;
  readonly dhcp6: boolean;
  readonly slaac: boolean;
  readonly addresses: readonly string[];
  readonly routes: readonly Route[];
  readonly resolvers: readonly string[];
}

const kindOf = ({ type }: DataLink): Device['kind'] => (type === 'bond' || type === 'vlan' ? type : 'port');

function devicesOf({ links, networks, services }: NetworkData): Device[] {
  return links.map((link) => {
    const kind = kindOf(link);
    const own = networks.filter((network) => network.link === link.id);
    const has = (type: string): boolean => own.some((network) => network.type === type);
    const addresses = own.flatMap(({ ip_address, netmask }) => (ip_address && withPrefix(ip_address, netmask)) || []);
    return {
      name: `${kind}${links.filter((other) => kindOf(other) === kind).indexOf(link)}`,
      kind,
      link,
      mac: parseMac(link.ethernet_mac_address ?? ''),
      dhcp4: has('ipv4_dhcp'),
      dhcp6: has('ipv6_dhcp'),
      slaac: has('ipv6_slaac'),
      addresses,
      routes: own
        .flatMap(({ routes = [] }) => routes)
        .map(({ network, netmask, gateway }) => ({ to: withPrefix(network, netmask) ?? network, via: gateway })),
      resolvers: addresses.length > 0 ? services.map(({ address }) => address) : [],
    };
  });
}

/** Each by its name in network_data, in netplan and in systemd-networkd. */
const BOND_OPTIONS = [
  ['bond_mode', 'mode', 'Mode', ''],
  ['bond_miimon', 'mii-monitor-interval', 'MIIMonitorSec', 'ms'],
  ['bond_updelay', 'up-delay', 'UpDelaySec', 'ms'],
  ['bond_downdelay', 'down-delay', 'DownDelaySec', 'ms'],
  ['bond_lacp_rate', 'lacp-rate', 'LACPTransmitRate', ''],
  ['bond_xmit_hash_policy', 'transmit-hash-policy', 'TransmitHashPolicy', ''],
] as const;

const bondOptions = ({ link }: Device): { netplan: string; networkd: string; value: string }[] =>
  BOND_OPTIONS.flatMap(([key, netplan, networkd, unit]) => {
    const value = `${link[key] ?? ''}`.replace('802.1ad', '802.3ad');
    const named = key === 'bond_lacp_rate' ? ({ 0: 'slow', 1: 'fast' }[value] ?? value) : value;
    return /^[\w.+-]+$/.test(named) ? [{ netplan, networkd, value: named + unit }] : [];
  });

const membersOf = ({ link }: Device, all: readonly Device[]): Device[] =>
  all.filter((other) => link.bond_links?.includes(other.link.id));

function netplan(devices: readonly Device[]): string {
  const identity = (device: Device): object => {
    const { kind, link, mac } = device;
    if (kind === 'port') return { match: { macaddress: mac } };
    if (kind === 'vlan')
      return { id: link.vlan_id, link: devices.find((each) => each.link.id === link.vlan_link)?.name };
    const parameters = Object.fromEntries(bondOptions(device).map((option) => [option.netplan, option.value]));
    return { interfaces: membersOf(device, devices).map(({ name }) => name), macaddress: mac, parameters };
  };
  const entry = (device: Device): object => ({
    ...identity(device),
    ...(device.link.mtu && { mtu: device.link.mtu }),
    ...(device.dhcp4 && { dhcp4: true }),
    ...(device.dhcp6 && { dhcp6: true }),
    ...(device.slaac && { 'accept-ra': true }),
    ...(device.addresses.length > 0 && { addresses: device.addresses }),
    ...(device.routes.length > 0 && { routes: device.routes }),
    ...(device.resolvers.length > 0 && { nameservers: { addresses: device.resolvers } }),
  });
  const section = (kind: Device['kind']): object | undefined => {
    const own = devices.filter((device) => device.kind === kind);
    return own.length > 0 ? Object.fromEntries(own.map((device) => [device.name, entry(device)])) : undefined;
  };
  const network = { version: 2, ethernets: section('port'), bonds: section('bond'), vlans: section('vlan') };
  // In YAML 1.1 a MAC with no letters is a number, unless it is quoted.
  return stringify({ network }, { version: '1.1', aliasDuplicateObjects: false });
}

type Lines = readonly (string | false | undefined)[];

const unitFile = (...sections: readonly (readonly [string, Lines])[]): string =>
  sections
    .map(([name, lines]) => [`[${name}]`, ...lines.filter(Boolean), ''])
    .filter((lines) => lines.length > 2)
    .map((lines) => lines.join('\n'))
    .join('\n');

function networkd(device: Device, all: readonly Device[]): [string, string][] {
  const { name, kind, link, mac, dhcp4, dhcp6 } = device;
  const bond = all.find((other) => membersOf(other, all).includes(device));
  // A member takes its bond's MAC, and a VLAN its port's.
  const port = bond ? [`PermanentMACAddress=${mac}`] : [`MACAddress=${mac}`, 'Type=ether'];
  const network = unitFile(
    ['Match', kind === 'port' ? port : [`Name=${name}`]],
    ['Link', [Boolean(link.mtu) && `MTUBytes=${link.mtu}`]],
    [
      'Network',
      [
        bond && `Bond=${bond.name}`,
        ...all.filter((other) => other.link.vlan_link === link.id).map((other) => `VLAN=${other.name}`),
        (dhcp4 || dhcp6) && `DHCP=${dhcp4 && dhcp6 ? 'yes' : dhcp4 ? 'ipv4' : 'ipv6'}`,
        device.slaac && 'IPv6AcceptRA=yes',
        ...device.addresses.map((address) => `Address=${address}`),
        ...device.resolvers.map((address) => `DNS=${address}`),
      ],
    ],
    ...device.routes.map(({ to, via }) => ['Route', [`Destination=${to}`, `Gateway=${via}`]] as const),
  );
  const netdev = unitFile(
    ['NetDev', [`Name=${name}`, `Kind=${kind}`, mac && `MACAddress=${mac}`]],
    ['VLAN', [kind === 'vlan' && `Id=${link.vlan_id}`]],
    ['Bond', bondOptions(device).map((option) => `${option.networkd}=${option.value}`)],
  );
  const files: [string, string][] = [[`10-rackwake-${name}.network`, network]];
  return kind === 'port' ? files : [[`10-rackwake-${name}.netdev`, netdev], ...files];
}

/** By file name. */
export function exportFiles(data: NetworkData, format: ExportFormat): Record<string, string> {
  if (format === 'network_data') return { 'network_data.json': `${JSON.stringify(data, null, 2)}\n` };
  const devices = devicesOf(data);
  if (format === 'netplan') return { '60-rackwake.yaml': netplan(devices) };
  return Object.fromEntries(devices.flatMap((device) => networkd(device, devices)));
}
