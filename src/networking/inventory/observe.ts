/** Our own nodes as a fleet. */
import type { Ip } from '../../model/ip.ts';
import { parseIp } from '../../model/ip.ts';
import { groupBy } from '../../model/lists.ts';
import type { Fleet, Server, Vnic } from '../../model/networks/fleet.ts';
import type { NodeLink } from '../../model/networks/links.ts';
import { linksOf } from '../../model/networks/links.ts';
import { rolesIn } from '../../model/networks/roles.ts';
import type { Setup, VnicRecord } from '../../model/networks/setup.ts';
import { isSameSetup, setupOf } from '../../model/networks/setup.ts';
import { FAMILIES, segmentsOf } from '../../model/networks/topology.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import type { State } from '../../model/states.ts';
import { STATES } from '../../model/states.ts';
import { ownAddresses } from '../../platform/hosts.ts';
import type { Reader } from '../../store/engine.ts';
import { portgroups, ports } from '../../store/inventory.ts';
import { storedTopology, vnics } from '../../store/networking.ts';
import type { Table } from '../../store/table.ts';
import { nodes } from '../../store/tables.ts';
import { assignedAddresses } from '../addresses.ts';
import type { Site } from './site.ts';

/** Whether the machine may be running an OS that has its VNICs. */
export function mayHaveOs(state: State): boolean {
  const { target = state } = STATES[state];
  return state === 'deleting' || !['enroll', 'manageable', 'available'].includes(target);
}

/** Addresses that are in use though the allocator gave them to nobody. */
export const unlisted = ({ subnets }: Site): Set<Ip> =>
  new Set([...ownAddresses().flatMap((text) => parseIp(text) ?? []), ...subnets.flatMap(({ router }) => router ?? [])]);

function reachOf({ provision_state: state, power_state }: Node, hasSsh: boolean): Server['reachedBy'] {
  if (!mayHaveOs(state)) return 'deploy';
  return hasSsh && state === 'active' && power_state !== 'power off' ? 'ssh' : 'rebuild';
}

function presenceOf(
  { retired, installed, delivered }: VnicRecord,
  setup: Setup | undefined,
  node: Node,
): Vnic['onMachine'] {
  if (!mayHaveOs(node.provision_state)) return 'absent';
  // Between two deploys, nobody knows which OS is running.
  if (retired) return installed || node.provision_state !== 'active' ? 'outdated' : 'absent';
  if (!delivered) return 'absent';
  return setup && isSameSetup(setup, delivered) ? 'current' : 'outdated';
}

/** In pages, so that other requests get their turn. */
async function everyOne<T extends object>(db: Reader, table: Table<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const page of table.scan(db, {}, 1000)) {
    all.push(...page);
    await new Promise(setImmediate);
  }
  return all;
}

export async function observe(site: Site): Promise<Fleet> {
  const { zone: usual, ssh_key_file } = site.settings.networking;
  const db = site.store.read;
  const byNode = async <T extends { node_uuid: string }>(table: Table<T>): Promise<Map<string, T[]>> =>
    groupBy(await everyOne(db, table), ({ node_uuid }) => node_uuid);
  const topology = await storedTopology(db);
  // Before the VNICs: what another run takes meanwhile must not be counted both as gone and as still wanted.
  const taken = new Set([...unlisted(site), ...(await assignedAddresses(db))]);
  const [portsOf, groupsOf, vnicsOf] = [await byNode(ports), await byNode(portgroups), await byNode(vnics)];
  const segments = segmentsOf(topology);

  const vnicOf = (record: VnicRecord, node: Node, links: readonly NodeLink[]): Vnic => ({
    id: record.uuid,
    network: record.network,
    addresses: record.addresses,
    ours: true,
    retired: record.retired,
    onMachine: presenceOf(record, record.delivered ? setupOf(record, segments, links) : undefined, node),
  });
  const servers = (await everyOne(db, nodes)).map((node): Server => {
    const links = linksOf(portsOf.get(node.uuid) ?? [], groupsOf.get(node.uuid) ?? []);
    const named = node.properties.availability_zone;
    return {
      id: node.uuid,
      name: labelOf(node),
      zone: named ? `${named}` : (usual ?? (topology.zones.length === 1 ? topology.zones[0] : undefined)),
      owner: node.owner,
      roles: rolesIn(node.traits),
      links,
      vnics: (vnicsOf.get(node.uuid) ?? []).map((record) => vnicOf(record, node, links)),
      reachedBy: reachOf(node, ssh_key_file !== undefined),
    };
  });
  return { topology, servers, families: FAMILIES, taken };
}
