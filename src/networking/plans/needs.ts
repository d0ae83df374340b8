/** What a server's roles ask of it, beside what it has. `show` reports this, and `apply` acts on it. */
import { inCidr } from '../../model/ip.ts';
import { own } from '../../model/json.ts';
import type { Fleet, Server, Vnic } from '../../model/networks/fleet.ts';
import { linkWith } from '../../model/networks/fleet.ts';
import type { Pool, Segment } from '../../model/networks/topology.ts';
import { admits, labelOfSegment, needsOf, segmentIn } from '../../model/networks/topology.ts';
import type { Finding } from '../../model/plan.ts';
import { offer } from '../../model/spelling.ts';

export interface Need {
  readonly segment: Segment;
  /** It may be a retired one. */
  readonly vnic: Vnic | undefined;
  /** Those that it has no address in yet. */
  readonly lacking: readonly Pool[];
  /** Whether anything can be done about it now. */
  readonly possible: boolean;
}

export interface Assessment {
  readonly server: Server;
  readonly needs: readonly Need[];
  /** VNICs that its roles do not ask for, or that belong in another zone. */
  readonly spare: readonly Vnic[];
  /** What only the operator can mend. */
  readonly obstacles: readonly Finding[];
}

const fits = ({ pools }: Segment, { addresses }: Vnic): boolean =>
  addresses.every((address) => pools.some(({ cidr }) => inCidr(cidr, address)));

export function assess(server: Server, { topology, families }: Fleet, segments: readonly Segment[]): Assessment {
  const { name, zone, owner, roles, links, vnics } = server;
  const obstacles: Finding[] = [];
  const note = (kind: string, message: string): [] => {
    obstacles.push({ subject: name, kind, message });
    return [];
  };
  const strange = roles.filter((role) => !own(topology.roles, role));
  for (const role of strange)
    note('unknown role', `${role} is not described. ${offer(role, Object.keys(topology.roles))}`);
  if (roles.length > 0 && !topology.zones.includes(zone ?? '')) {
    const advice = `Set one with \`rackwake networking role --zone\`. ${offer(zone ?? '', topology.zones)}`;
    note('unknown zone', `${zone ? `${zone} is not described.` : 'It is in no zone.'} ${advice}`);
    return { server, needs: [], spare: [], obstacles };
  }

  const networks = needsOf(topology, roles, 'networks');
  const spare = vnics.filter((vnic) => {
    const segment = segmentIn(segments, zone, vnic.network);
    // A misspelt role is not a lost one.
    return networks.includes(vnic.network) ? !segment || !fits(segment, vnic) : strange.length === 0;
  });
  const needs = networks.flatMap((network): Need[] => {
    const segment = segmentIn(segments, zone, network);
    if (!segment) return note('missing network', `${network} is not described in ${zone}.`);
    const pools = segment.pools.filter(({ range, family }) => range && families.includes(family));
    if (pools.length === 0) return note('missing network', `${labelOfSegment(segment)} has no usable range.`);
    if (!admits(segment, owner)) return note('not an owner', `Its owner, ${owner}, is not among those of ${network}.`);
    const vnic = vnics.find((each) => each.network === network && !spare.includes(each));
    const lacking = pools.filter(({ cidr }) => !vnic?.addresses.some((address) => inCidr(cidr, address)));
    return [{ segment, vnic, lacking, possible: linkWith(links, segment.tag) !== undefined }];
  });
  for (const tag of new Set([...needs.map(({ segment }) => segment.tag), ...needsOf(topology, roles, 'tags')]))
    if (!linkWith(links, tag))
      note('missing tag', `No NIC has the tag ${tag}. Add it with \`rackwake networking tag\`.`);
  return { server, needs, spare, obstacles };
}

export const isUnmet = ({ vnic, lacking }: Need): boolean => !vnic || vnic.retired || lacking.length > 0;
