import type { Wiring } from '../model/networks/host-data.ts';
import { linksOf } from '../model/networks/links.ts';
import { rolesIn } from '../model/networks/roles.ts';
import type { Setup, VnicRecord } from '../model/networks/setup.ts';
import { setupOf } from '../model/networks/setup.ts';
import type { Topology } from '../model/networks/topology.ts';
import { admits, NO_TOPOLOGY, needsOf, segmentsOf } from '../model/networks/topology.ts';
import type { Node } from '../model/node.ts';
import type { State } from '../model/states.ts';
import type { Reader, Tx } from './engine.ts';
import { portgroups, ports } from './inventory.ts';
import { readMeta, writeMeta } from './meta.ts';
import { Table } from './table.ts';

/** A unit locks a node before it touches the node's VNICs. */
export const vnics = new Table<VnicRecord>({
  name: 'vnics',
  noun: 'VNIC',
  key: 'uuid',
  columns: ['node_uuid', 'network'],
  defaults: { installed: null, delivered: null },
});

export async function storedTopology(db: Reader): Promise<Topology> {
  const text = await readMeta(db, 'topology');
  return text === undefined ? NO_TOPOLOGY : JSON.parse(text);
}

export const storeTopology = (tx: Tx, topology: Topology): Promise<void> =>
  writeMeta(tx, 'topology', JSON.stringify(topology));

/** Locks nodes, in one order for all callers. Returns the state of each that still exists. */
export async function lockNodes(tx: Tx, uuids: readonly string[]): Promise<Map<string, State>> {
  const sql = `select uuid, provision_state from nodes where uuid in (${uuids.map(() => '?')}) order by id${tx.lock}`;
  return new Map(await tx.all<[string, State]>(sql, uuids));
}

const linksOfNode = async (db: Reader, node_uuid: string): Promise<Wiring['links']> =>
  linksOf(await ports.list(db, { node_uuid }), await portgroups.list(db, { node_uuid }));

/** What a node's machine should have. `undefined` for a node with no VNICs. */
export async function wiringOf(db: Reader, node_uuid: string): Promise<Wiring | undefined> {
  const records = await vnics.list(db, { node_uuid });
  if (records.length === 0) return undefined;
  const segments = segmentsOf(await storedTopology(db));
  const links = await linksOfNode(db, node_uuid);
  const setups = records.flatMap((record) => setupOf(record, segments, links) ?? []);
  return setups.length > 0 ? { links, setups } : undefined;
}

/**
 * For a machine whose OS is about to go. If the next one gets a config drive, this fixes what that holds, so that the
 * drive and the records agree whatever changes during the deploy. The unit must have locked the node.
 */
export async function noteNewOs(tx: Tx, node: Node, getsDrive: boolean): Promise<void> {
  const records = await vnics.list(tx, { node_uuid: node.uuid });
  if (records.length === 0) return;
  const topology = await storedTopology(tx);
  // A VNIC that only awaits its removal must not be handed to the machine's next user.
  const isDue = ({ network }: Setup): boolean =>
    needsOf(topology, rolesIn(node.traits), 'networks').includes(network) &&
    admits(topology.networks[network] ?? { owners: [] }, node.owner);
  const setups = getsDrive ? (await wiringOf(tx, node.uuid))?.setups.filter(isDue) : undefined;
  for (const record of records) {
    const installed = setups?.find(({ network }) => network === record.network) ?? null;
    await vnics.update(tx, record, { ...record, installed, delivered: installed });
  }
}

/** What `noteNewOs` fixed. */
export async function installedWiring(db: Reader, node_uuid: string): Promise<Wiring | undefined> {
  const setups = (await vnics.list(db, { node_uuid })).flatMap(({ installed }) => installed ?? []);
  return setups.length > 0 ? { links: await linksOfNode(db, node_uuid), setups } : undefined;
}
