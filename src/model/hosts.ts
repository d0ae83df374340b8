/** Which names the fleet has. The DNS server, the updates and the hosts file all go by this. */
import { isWithin, nameIn, parseDomain } from './domain.ts';
import type { Ip } from './ip.ts';
import { formatIp } from './ip.ts';

export interface Host {
  readonly kind: 'switch' | 'node';
  /** As the inventory has it. */
  readonly name: string;
  readonly address: Ip;
}

/** One record on a name server of the site's. */
export interface NameRecord {
  readonly key: string;
  readonly direction: 'forward' | 'reverse';
  readonly name: string;
  readonly address: Ip;
}

/** What the built-in server calls itself in the zone, and where ONIE looks for an installer. No host may take either. */
export const OWN_NAMES = { server: 'rackwake', onie: 'onie-server' } as const;

export interface Names {
  /** By full name. */
  readonly addresses: ReadonlyMap<string, readonly Ip[]>;
  /** A sentence on each host that has no name here. */
  readonly leftOut: readonly string[];
}

/** Of two whose names differ only in case or by the zone, the first keeps it. Clients' own host names are never believed. */
export function namesOf(hosts: readonly Host[], zone: string | undefined): Names {
  const fullName = (own: string): string | undefined => (zone ? nameIn(zone, own) : parseDomain(own));
  const holders = new Map(Object.values(OWN_NAMES).map((name) => [fullName(name), 'this server']));
  const addresses = new Map<string, Ip[]>();
  const leftOut = new Set<string>();
  for (const host of hosts) {
    const [name, label] = [fullName(host.name), `${host.kind} ${host.name}`];
    const holder = holders.get(name) ?? label;
    if (!name) leftOut.add(`${label}: a host name has only letters, digits and "-", in parts of at most 63`);
    else if (holder !== label) leftOut.add(`${label}: ${holder} is ${name}`);
    else {
      holders.set(name, label);
      addresses.set(name, [...(addresses.get(name) ?? []), host.address]);
    }
  }
  return { addresses, leftOut: [...leftOut] };
}

export const recordsOf = ({ addresses }: Names): NameRecord[] =>
  [...addresses].flatMap(([name, own]) =>
    own.flatMap((address) =>
      (['forward', 'reverse'] as const).map((direction) => ({
        key: `${direction} ${name} ${formatIp(address)}`,
        direction,
        name,
        address,
      })),
    ),
  );

/** In the form of /etc/hosts. */
export function hostsFile({ addresses, leftOut }: Names, zone: string | undefined): string {
  const short = (name: string): string => (zone && isWithin(zone, name) ? ` ${name.slice(0, -zone.length - 1)}` : '');
  const lines = [...addresses].flatMap(([name, own]) =>
    own.map((address) => `${formatIp(address)} ${name}${short(name)}`),
  );
  return ['# Made by `rackwake dns hosts`.', ...leftOut.map((why) => `# Left out ${why}.`), ...lines, ''].join('\n');
}
