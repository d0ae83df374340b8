/** `networking import`: a `manta-net.sh` file becomes part of the description, and its servers get roles. */
import { own } from '../../model/json.ts';
import type { Fleet, Server } from '../../model/networks/fleet.ts';
import { linkWith } from '../../model/networks/fleet.ts';
import type { Network, Topology } from '../../model/networks/topology.ts';
import { needsOf } from '../../model/networks/topology.ts';
import type { Findings } from '../findings.ts';
import type { MantaNet } from '../manta-net.ts';
import { anyMantaRole, mantaRoles } from '../manta-roles.ts';
import { readTopology } from '../topology-input.ts';
import { planDescription } from './describe.ts';
import { serverFinder } from './naming.ts';
import { checkZone, planRoles } from './roles.ts';
import { locate } from './tags.ts';

/** Whatever the file has no way to say stays as it was described. */
function merge(stored: Topology, { zones, blocks, marlinNodes }: MantaNet): Topology {
  const networks = { ...stored.networks };
  for (const { name, zones: placements, ...block } of Object.values(blocks)) {
    const known: Network = own(networks, name) ?? { ...block, owners: [], zones: {} };
    const placed = Object.entries(placements).map(([zone, placement]) => {
      const was = own(known.zones, zone);
      const ipv4 = { ...was?.ipv4, ...placement.ipv4 };
      return [zone, { ...placement, ...was, ipv4, ...(placement.ipv4?.range && { vlan: placement.vlan }) }];
    });
    networks[name] = { ...known, tag: block.tag, zones: { ...known.zones, ...Object.fromEntries(placed) } };
  }
  const { manta, marlin } = blocks;
  const preset = manta && {
    ...mantaRoles(manta.name, marlin?.tag),
    ...(!marlinNodes && { manta: anyMantaRole(manta.name) }),
  };
  return { zones: [...new Set([...stored.zones, ...zones])], networks, roles: { ...preset, ...stored.roles } };
}

export function planImport(fleet: Fleet, file: MantaNet, found: Findings): void {
  const { zone, blocks, mantaNodes, marlinNodes } = file;
  const find = serverFinder(fleet, found);
  const listed = [...new Set([...mantaNodes, ...(marlinNodes ?? [])])].flatMap((uuid) => find(uuid) ?? []);
  for (const { server, link, tag } of locate(file.taggings, find, found)) {
    if (linkWith(server.links, tag)) continue;
    found.warn(server.name, 'proposed tag', `${tag} on ${link.names[0]}`);
  }
  checkZone(fleet, zone, found);
  if (!blocks.manta || file.zones.length === 0) return;

  const topology = readTopology(merge(fleet.topology, file), found);
  const computing = new Set(marlinNodes);
  const roleOf = ({ id }: Server): string => (computing.has(id) ? 'storage' : marlinNodes ? 'metadata' : 'manta');
  const assigned = new Map<Server, Server>();
  for (const server of listed) {
    // The operator's own choice of role is better than what the file lets us guess.
    const isCast = needsOf(topology, server.roles, 'networks').includes(blocks.manta.name);
    assigned.set(server, planRoles(server, isCast ? server.roles : [...server.roles, roleOf(server)], zone, found));
  }
  const servers = fleet.servers.map((server) => assigned.get(server) ?? server);
  planDescription({ ...fleet, servers }, topology, found);
}
