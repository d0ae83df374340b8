/** A node's ports and portgroups as links that carry NIC tags. */
import { isObject } from '../json.ts';
import type { Mac } from '../mac.ts';
import type { Port } from '../port.ts';
import type { Portgroup } from '../portgroup.ts';
import type { Link } from './fleet.ts';

export type Bond = { readonly mac: Mac; readonly mode: string; readonly options: Record<string, string | number> };

export interface NodeLink extends Link {
  readonly bond: Bond | null;
  readonly boots: boolean;
}

/** In the order of the numbers that Linux also knows them by. */
const BOND_MODES = ['balance-rr', 'active-backup', 'balance-xor', 'broadcast', '802.3ad', 'balance-tlb', 'balance-alb'];
const BOND_OPTIONS = ['miimon', 'lacp_rate', 'xmit_hash_policy', 'updelay', 'downdelay'];

function bondOf({ address, mode, properties }: Portgroup, first: Mac): Bond {
  const given = BOND_OPTIONS.flatMap((name) => {
    const value = properties[name] ?? properties[`bond_${name}`];
    return !isObject(value) && /^[\w+-]+$/.test(`${value ?? ''}`) ? [[name, Number(value) || `${value}`]] : [];
  });
  const named = BOND_MODES.find((each, number) => each === mode || `${number}` === mode);
  // With no monitor, a bond goes on sending to a member whose cable is out.
  return {
    mac: address ?? first,
    mode: named ?? 'active-backup',
    options: { miimon: 100, ...Object.fromEntries(given) },
  };
}

/** `baremetal port set --extra` can write only text, so a list may have commas. */
export function tagsIn({ extra: { nic_tags: given } }: Port | Portgroup): string[] {
  const words = Array.isArray(given) ? given : typeof given === 'string' ? given.split(/[\s,]+/) : [];
  return words.filter((word): word is string => typeof word === 'string' && word !== '');
}

const tagsOf = (parts: readonly (Port | Portgroup)[]): string[] => [
  ...new Set(parts.flatMap((part) => [...tagsIn(part), ...(part.physical_network ? [part.physical_network] : [])])),
];

/** Names are unique across all nodes, so one such as `web1-bond0` also answers to its last part. */
const namesOf = ({ name }: Port | Portgroup): string[] => (name ? [name, name.replace(/^.*[-.]/, '')] : []);

export function linksOf(ports: readonly Port[], groups: readonly Portgroup[]): NodeLink[] {
  const bonds = groups.flatMap((group): NodeLink[] => {
    const members = ports.filter(({ portgroup_uuid }) => portgroup_uuid === group.uuid);
    const macs = members.map(({ address }) => address);
    if (!macs[0]) return [];
    const names = [...namesOf(group), ...(group.address ? [group.address] : []), group.uuid];
    const boots = members.some(({ pxe_enabled }) => pxe_enabled);
    const tags = tagsOf([group, ...members]);
    return [{ id: group.uuid, names, macs, aggregated: true, tags, bond: bondOf(group, macs[0]), boots }];
  });
  const single = ports
    .filter(({ portgroup_uuid }) => portgroup_uuid === null)
    .map((port) => ({
      id: port.uuid,
      names: [port.address, ...namesOf(port), port.uuid],
      macs: [port.address],
      aggregated: false,
      tags: tagsOf([port]),
      bond: null,
      boots: port.pxe_enabled,
    }));
  return [...single, ...bonds];
}
