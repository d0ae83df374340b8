/** The subnets, the table of clients and the reservations, as a configuration for ISC's dhcpd. Pure. */
import { BOOT_FILES, FILES_FOR, PXELINUX } from '../artifacts/boot-files.ts';
import { IMPLEMENTATIONS } from '../drivers/implementations.ts';
import type { Branch, Lines } from '../formats/dhcpd.ts';
import { block, chain, hex, joined, quoted } from '../formats/dhcpd.ts';
import type { Subnet } from '../model/address.ts';
import type { Blanks, ClientOption, ClientRow } from '../model/dhcp-clients.ts';
import { ANY_PLATFORM, fillIn, LOADER, matchesAll } from '../model/dhcp-clients.ts';
import { parseDomain } from '../model/domain.ts';
import type { Range } from '../model/ip.ts';
import { formatCidr, inRange } from '../model/ip.ts';
import type { Ipv4 } from '../model/ipv4.ts';
import { formatIpv4, netmask } from '../model/ipv4.ts';
import { own } from '../model/json.ts';
import { serversOf, withOwnDns } from '../networking/subnets.ts';
import type { Settings } from '../platform/settings.ts';
import { encodeOption } from '../protocols/dhcp/options.ts';
import type { DhcpHost } from '../store/names.ts';

interface DhcpdSite {
  readonly settings: Settings;
  /** Each with the address at which its machines reach Rackwake. */
  readonly subnets: readonly { readonly subnet: Subnet<Ipv4>; readonly server: Ipv4 }[];
  /** Of the listener for machines at that address. */
  readonly httpPortAt: (server: Ipv4) => number;
  readonly hosts: readonly DhcpHost[];
  /** Addresses that dhcpd must not lease, since we have given them out for good. */
  readonly taken: readonly Ipv4[];
}

const startsWith = (option: string, start: string, from = 0): string =>
  `substring(option ${option}, ${from}, ${start.length}) = ${quoted(start)}`;
const firmwareIs = (type: number): string =>
  `substring(option client-architecture, 0, 2) = ${hex(Buffer.of(type >> 8, type & 255))}`;
const firmwareIn = (...types: number[]): string => joined(types.map(firmwareIs), 'or');
const ASKED_FOR = 'concat(",", binary-to-ascii(10, 8, ",", option dhcp-parameter-request-list), ",")';

const conditionOf = (row: ClientRow): string | undefined =>
  matchesAll(row)
    ? undefined
    : joined(
        [
          row.vendor_class.map((start) => startsWith('vendor-class-identifier', start)),
          row.user_class.flatMap((start) => [0, 1].map((from) => startsWith('user-class', start, from))),
          row.architecture.map(firmwareIs),
          row.asks_for.map((code) => `${ASKED_FOR} ~= ",${code},"`),
        ].flatMap((tests) => (tests.length > 0 ? [joined(tests, 'or')] : [])),
        'and',
      );

const byteOfMac = (at: number): string =>
  `suffix(concat("0", binary-to-ascii(16, 8, "", substring(hardware, ${at}, 1))), 2)`;
const MAC = [1, 2, 3, 4, 5, 6].map(byteOfMac).join(', "-", ');

/** Only the MAC differs from client to client. ONIE names its platform again when it downloads. */
function expression(template: string, blanks: Blanks): string {
  const parts = template.split('{mac}').map((part) => quoted(fillIn(part, blanks)));
  return parts.length > 1 ? `concat(${parts.join(`, ${MAC}, `)})` : parts.join();
}

const file = (name: string): string => `filename ${quoted(name)};`;

/** For the `ipxe` boot interface. Nodes with another are in a group of their own. */
function loaders({ http }: Blanks): Lines {
  const overHttp = (name: string): Lines => [
    'option vendor-class-identifier "HTTPClient";',
    file(`${http}/loaders/${name}`),
  ];
  return chain([
    [
      joined(['option user-class = "iPXE"', 'exists ipxe.http'], 'and'),
      ['option ipxe.no-pxedhcp 1;', file(`${http}/boot.ipxe`)],
    ],
    [firmwareIn(7, 9), [file(FILES_FOR.x86_64.ipxe)]],
    [firmwareIn(11), [file(FILES_FOR.arm64.ipxe)]],
    [firmwareIn(16), overHttp(FILES_FOR.x86_64.ipxe)],
    [firmwareIn(19), overHttp(FILES_FOR.arm64.ipxe)],
    [undefined, [file(BOOT_FILES.biosLoader)]],
  ]);
}

const NATIVE_LOADERS = chain([
  [firmwareIn(0), [file(PXELINUX)]],
  ['option user-class = "iPXE"', ['# An iPXE that runs already gets its script.']],
  [firmwareIn(7, 9), [file(FILES_FOR.x86_64.shim)]],
  [firmwareIn(11), [file(FILES_FOR.arm64.shim)]],
]);

const setOption = (option: ClientOption, blanks: Blanks): string =>
  `option option-${option.code}-bytes = ${option.type === 'text' ? expression(option.value, blanks) : hex(encodeOption(option, blanks))};`;

/** dhcpd sends only what a client asks for, unless the list of that is added to. */
const sendAnyway = (options: readonly ClientOption[]): Lines =>
  options.length === 0
    ? []
    : block('if exists dhcp-parameter-request-list', [
        `option dhcp-parameter-request-list = concat(option dhcp-parameter-request-list, ${hex(Buffer.from(options.map(({ code }) => code)))});`,
      ]);

const branchOf = (row: ClientRow, blanks: Blanks): Branch => [
  conditionOf(row),
  [
    `# ${row.name.replace(/[^ -~]/g, '?')}`,
    ...(row.boot_file === LOADER
      ? loaders(blanks)
      : row.boot_file
        ? [`filename = ${expression(row.boot_file, blanks)};`]
        : []),
    ...row.options.map((option) => setOption(option, blanks)),
    ...sendAnyway(row.options),
    ...(row.max_lease_seconds
      ? ['min', 'default', 'max'].map((kind) => `${kind}-lease-time ${row.max_lease_seconds};`)
      : []),
  ],
];

/** dhcpd would lease a fixed address that lies in a range to somebody else as well. */
function without(range: Range<Ipv4>, taken: readonly Ipv4[]): Range<Ipv4>[] {
  const holes = [...new Set(taken)].filter((address) => inRange(range, address)).sort((a, b) => a - b);
  return [range.first - 1, ...holes]
    .map((before, at) => ({ first: before + 1, last: (holes[at] ?? range.last + 1) - 1 }))
    .filter(({ first, last }) => first <= last);
}

function subnetBlock({ settings, taken, httpPortAt }: DhcpdSite, given: Subnet<Ipv4>, server: Ipv4): Lines {
  const subnet = withOwnDns(given, settings, server);
  const { cidr, range } = subnet;
  const address = formatIpv4(server);
  const blanks = {
    http: `http://${address}:${httpPortAt(server)}`,
    server: address,
    mac: '',
    platform: ANY_PLATFORM,
  };
  const options = {
    routers: subnet.router === undefined ? '' : formatIpv4(subnet.router),
    'domain-name-servers': subnet.dnsServers.map(formatIpv4).join(', '),
    'domain-name': subnet.domain && quoted(subnet.domain),
    'domain-search': subnet.search.map(quoted).join(', '),
    'ntp-servers': subnet.ntpServers.map(formatIpv4).join(', '),
    'log-servers': subnet.logServers.map(formatIpv4).join(', '),
    'interface-mtu': subnet.mtu,
    tcode: subnet.timeZone && quoted(subnet.timeZone),
  };
  const ranges = range ? without(range, [...taken, server, ...serversOf(subnet)]) : [];
  const pool = [
    ...(settings.dhcp.unknown_clients || settings.auto_discovery.enabled ? [] : ['deny unknown-clients;']),
    ...ranges.map(({ first, last }) => `range ${formatIpv4(first)} ${formatIpv4(last)};`),
  ];
  return [
    `# ${formatCidr(cidr)}`,
    ...block(`subnet ${formatIpv4(cidr.network)} netmask ${formatIpv4(netmask(cidr.prefix))}`, [
      'authoritative;',
      `min-lease-time ${subnet.minLeaseSeconds};`,
      `default-lease-time ${subnet.leaseSeconds};`,
      `max-lease-time ${subnet.maxLeaseSeconds};`,
      `next-server ${address};`,
      ...Object.entries(options).flatMap(([name, value]) => (value ? [`option ${name} ${value};`] : [])),
      ...chain(settings.clients.map((row) => branchOf(row, blanks))),
      ...(ranges.length > 0 ? block('pool', pool) : []),
    ]),
  ];
}

function hostLine({ mac, name, addresses }: DhcpHost): string {
  const hostName = name && parseDomain(name);
  const statements = [
    `hardware ethernet ${mac};`,
    addresses.length > 0 && `fixed-address ${addresses.map(formatIpv4).join(', ')};`,
    hostName && `option host-name ${quoted(hostName)};`,
  ];
  return `host mac-${mac.replaceAll(':', '-')} { ${statements.filter(Boolean).join(' ')} }`;
}

export function dhcpdConf(site: DhcpdSite): string {
  const codes = new Set(site.settings.clients.flatMap(({ options }) => options.map(({ code }) => code)));
  const isNative = ({ bootInterface }: DhcpHost): boolean =>
    own(IMPLEMENTATIONS.boot, bootInterface ?? '')?.loader === 'native';
  const native = site.hosts.filter(isNative);
  return [
    '# Made by `rackwake dhcp export`. Make it again when reservations or settings change.',
    'ddns-update-style none;',
    '# Firmware, loader and system each have their own client identifier, and are to share one lease.',
    'ignore-client-uids true;',
    'option client-architecture code 93 = unsigned integer 16;',
    'option tcode code 101 = text;',
    'option space ipxe;',
    'option ipxe-options code 175 = encapsulate ipxe;',
    'option ipxe.http code 19 = unsigned integer 8;',
    'option ipxe.no-pxedhcp code 176 = unsigned integer 8;',
    ...[...codes].map((code) => `option option-${code}-bytes code ${code} = string;`),
    ...site.subnets.flatMap(({ subnet, server }) => ['', ...subnetBlock(site, subnet, server)]),
    '',
    ...site.hosts.filter((host) => !isNative(host)).map(hostLine),
    ...(native.length > 0 ? block('group', NATIVE_LOADERS.concat(native.map(hostLine))) : []),
    '',
  ].join('\n');
}
