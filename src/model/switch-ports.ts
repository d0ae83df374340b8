/** What a switch sees on its ports, and which port an operator's name for one means. */
import type { Mac } from './mac.ts';

export interface Learned {
  readonly mac: Mac;
  readonly port: string;
  /** If the switch tells. */
  readonly vlan?: number | undefined;
}

/** By LLDP. */
export interface Neighbour {
  readonly port: string;
  /** Those that it gave as its chassis and its port. */
  readonly macs: readonly Mac[];
  readonly name: string | null;
}

export interface PortView {
  /** Also those on which nothing is seen. */
  readonly ports: readonly string[];
  readonly learned: readonly Learned[];
  readonly neighbours: readonly Neighbour[];
}

/** VLANs, bonds and the like have numbers too, and no cable. */
const NOT_A_SOCKET =
  /vl|null|^nu\d|console|stack|trunk|trk|lag|cpu|management|mgmt|bond|bridge|^br|^lo|^po(?!rt ?#? ?\d)|^ae\d/i;

function endsIn(port: string, ending: string): boolean {
  const before = port.slice(0, -ending.length);
  // `swp1s2` is a lane of port 1, and `swp1.2` a VLAN on it.
  return port.endsWith(ending) && /\D$/.test(before) && !/\d[s.:]$/.test(before);
}

/**
 * The ports that a name may mean: the one that has it, or else each that ends in it. So `10` means `swp10` and
 * `Gi1/0/10`, and never `swp110`. On a stack it means several.
 */
export function portsMeant(name: string, ports: readonly string[]): string[] {
  const wanted = physicalPort(name).toLowerCase();
  const exact = ports.filter((port) => port.toLowerCase() === wanted);
  if (exact.length > 0) return exact;
  const meant = ports.filter((port) => !NOT_A_SOCKET.test(port) && endsIn(port.toLowerCase(), wanted));
  // On Linux, `eth0` and `eth1` beside `swp1` are management ports.
  return meant.some((port) => port.startsWith('swp')) ? meant.filter((port) => !/^eth\d/.test(port)) : meant;
}

/** Junos learns on a port's unit 0, and lists the two apart. */
export const physicalPort = (name: string): string => name.replace(/\.0$/, '');
