/** Shell scripts that change one VNIC on a running Linux machine, with iproute2. Each can be run again and again. */
import { formatCidr, parseCidr } from '../../model/ip.ts';
import type { Setup } from '../../model/networks/setup.ts';
import { isDefaultRoute, isSamePlace } from '../../model/networks/setup.ts';
import type { Route } from '../../model/networks/topology.ts';
import { shellWord } from '../../model/shell.ts';

const PRELUDE = String.raw`set -eu
PATH=$PATH:/usr/sbin:/sbin
fail() { echo "$*" >&2; exit 1; }
# The port with one of these MACs, or the bond or bridge that it is in.
link_of() {
  for path in /sys/class/net/*/; do
    ls -d "$path"lower_* >/dev/null 2>&1 && continue
    mac=$(cat "$path"bonding_slave/perm_hwaddr 2>/dev/null || cat "$path"address 2>/dev/null) || continue
    case " $* " in *" $mac "*) ;; *) continue ;; esac
    while [ -d "$path"master/bonding ] || [ -d "$path"master/bridge ]; do path=$(readlink -f "$path"master)/; done
    basename "$path"
    return
  done
}
# The device for a VLAN on a link, whoever made it.
device_of() {
  if [ "$2" = 0 ]; then echo "$1"; return; fi
  ip -o -d link show type vlan | sed -n "s/^[0-9]*: \([^@]*\)@$1: .* id $2 .*/\1/p"
}`;

const ip = (address: string): string => (address.includes(':') ? 'ip -6' : 'ip -4');
const words = (texts: readonly string[]): string => texts.map(shellWord).join(' ');
const routeWords = ({ to, via }: Route): string => `${words([to, 'via', via])} dev "$dev"`;

const locate = ({ macs, vlan }: Setup): string[] => [
  `link=$(link_of ${words(macs)})`,
  `dev=$(device_of "$link" ${vlan})`,
];

/** Takes away what `old` has and `next` has not. A VLAN that is left with no address goes too. */
function undo(old: Setup, next: Setup | undefined): string[] {
  const kept = next && isSamePlace(old, next) ? next : undefined;
  const routes = old.routes.filter(({ to, via }) => !kept?.routes.some((each) => each.to === to && each.via === via));
  const addresses = old.addresses.filter((address) => !kept?.addresses.includes(address));
  if (routes.length + addresses.length === 0) return [];
  const isIdle = '[ -z "$(ip -o address show dev "$dev" scope global)" ] && [ ! -e "/sys/class/net/$dev/master" ]';
  return [
    ...locate(old),
    'if [ -n "$dev" ]; then',
    ...routes.map((route) => `  ${ip(route.via)} route del ${routeWords(route)} 2>/dev/null || true`),
    ...addresses.map((address) => {
      const has = `ip -o address show dev "$dev" | grep -qF ${shellWord(` ${address} `)}`;
      return `  if ${has}; then ip address del ${shellWord(address)} dev "$dev"; fi`;
    }),
    ...(old.vlan > 0 && !kept ? [`  if ${isIdle}; then ip link del "$dev"; fi`] : []),
    'fi',
  ];
}

/** Looks before it changes anything: a route that another interface has is never taken over. */
function raise(setup: Setup): string[] {
  const { network, macs, bond, vlan, addresses, routes } = setup;
  const onward = routes.filter((route) => !isDefaultRoute(route));
  const subnets = addresses.flatMap((address) => parseCidr(address) ?? []).map(formatCidr);
  const name = shellWord(`${network.slice(0, 14)}0`);
  const unbonded = 'Its ports are not bonded, and bonding them would disturb them. Rebuild the node.';
  return [
    ...locate(setup),
    `[ -n "$link" ] || fail ${shellWord(`It has no NIC with the MAC ${macs.join(' or ')}.`)}`,
    ...(bond
      ? [`[ -d "/sys/class/net/$link/bonding" ] || [ -d "/sys/class/net/$link/bridge" ] || fail '${unbonded}'`]
      : []),
    ...[...subnets, ...onward.map(({ to }) => to)].map((to) => {
      const elsewhere = `${ip(to)} -o route show exact ${shellWord(to)} | grep -qvF " dev $dev "`;
      return `if ${elsewhere}; then fail ${shellWord(`Another interface has a route to ${to}.`)}; fi`;
    }),
    'ip link set "$link" up',
    ...(vlan > 0
      ? [
          `[ -n "$dev" ] || { dev=${name}; ip link add link "$link" name "$dev" type vlan id ${vlan}; }`,
          'ip link set "$dev" up',
        ]
      : []),
    ...addresses.map((address) => `ip address replace ${shellWord(address)} dev "$dev"`),
    ...onward.map((route) => `${ip(route.via)} route replace ${routeWords(route)}`),
    ...routes
      .filter(isDefaultRoute)
      .map(
        (route) => `[ -n "$(${ip(route.via)} route show default)" ] || ${ip(route.via)} route add ${routeWords(route)}`,
      ),
  ];
}

const unitOf = (network: string): string => `rackwake-vnic-${network}`;
const pathsOf = (network: string): Record<'script' | 'unit' | 'wanted', string> => ({
  script: `/usr/local/sbin/${unitOf(network)}`,
  unit: `/etc/systemd/system/${unitOf(network)}.service`,
  wanted: `/etc/systemd/system/multi-user.target.wants/${unitOf(network)}.service`,
});

/** A unit of its own works beside any network manager, and needs none of them to reload. */
function atEachBoot(network: string, body: readonly string[]): string[] {
  const { script, unit, wanted } = pathsOf(network);
  const file = (path: string, lines: readonly string[]): string[] => [
    `cat >${path}.new <<'RACKWAKE'`,
    ...lines,
    'RACKWAKE',
    `mv ${path}.new ${path}`,
  ];
  return [
    'mkdir -p /usr/local/sbin /etc/systemd/system/multi-user.target.wants',
    ...file(script, ['# Rackwake wrote this, and will replace it.', PRELUDE, ...body]),
    ...file(unit, [
      '[Unit]',
      `Description=Rackwake's VNIC on ${network}`,
      'Wants=network-online.target',
      'After=network-online.target',
      '[Service]',
      'Type=oneshot',
      'RemainAfterExit=yes',
      `ExecStart=/bin/sh ${script}`,
      '[Install]',
      'WantedBy=multi-user.target',
    ]),
    `ln -sf ${unit} ${wanted}`,
  ];
}

/** The braces make the shell read all of it first, so a connection that breaks leaves no half of it to run. */
const script = (lines: readonly string[]): string => `{\n${PRELUDE}\n${lines.join('\n')}\n}\n`;

/** `earlier` is all that the machine may have for this network, now or after a boot. */
export function raiseScript(setup: Setup, earlier: readonly Setup[]): string {
  const body = [...new Set(earlier.map((old) => undo(old, setup).join('\n'))), ...raise(setup)].filter(Boolean);
  return script([...body, ...atEachBoot(setup.network, body)]);
}

/** What the OS was installed with comes back at each boot, so then the removal has to be repeated too. */
export function removalScript(network: string, earlier: readonly Setup[], isInstalled: boolean): string {
  const body = [...new Set(earlier.map((old) => undo(old, undefined).join('\n')))];
  const after = isInstalled ? atEachBoot(network, body) : [`rm -f ${Object.values(pathsOf(network)).join(' ')}`];
  return script([...body, ...after]);
}

/** Prints why a VNIC is in use, if it is. It changes nothing. */
export function usesScript(services: readonly string[], addresses: readonly string[], macs: readonly string[]): string {
  const runs = (name: string): string =>
    `grep -qsxF ${shellWord(name.slice(0, 15))} /proc/[0-9]*/comm || systemctl is-active -q ${shellWord(name)} 2>/dev/null`;
  return script([
    // A lease may have passed to another machine whose key we also know.
    `[ -n "$(link_of ${words(macs)})" ] || fail "It has none of the node's NICs, so it is some other machine."`,
    ...services.map((name) => `if ${runs(name)}; then echo ${shellWord(`it runs ${name}`)}; fi`),
    ...addresses.flatMap((address) => [
      `sockets=$(ss -Htn state established state listening src ${shellWord(address.includes(':') ? `[${address}]` : address)})`,
      `if [ -n "$sockets" ]; then echo ${shellWord(`it has TCP sockets on ${address}`)}; fi`,
    ]),
  ]);
}
