/** VNICs and their addresses are written in one unit, so neither can outlive the other. */
import type { Ip } from '../../model/ip.ts';
import { formatIp, inCidr } from '../../model/ip.ts';
import type { Note } from '../../model/journal.ts';
import { Failure } from '../../model/networks/backend.ts';
import type { VnicRecord } from '../../model/networks/setup.ts';
import type { Segment, Topology } from '../../model/networks/topology.ts';
import { labelOfSegment } from '../../model/networks/topology.ts';
import { newUuid } from '../../model/uuid.ts';
import type { Tx } from '../../store/engine.ts';
import { record, recordEach } from '../../store/journal.ts';
import { lockNodes, storedTopology, vnics } from '../../store/networking.ts';
import { lockAddresses, releaseAddresses, takeAddresses } from '../addresses.ts';

export const stale = (what: string): Failure => new Failure('changed meanwhile', `${what} since the plan was made.`);

const noteOf = (verb: string, { network, addresses }: VnicRecord): Note => ({
  kind: 'network',
  message: `${verb} the VNIC on ${network} (${addresses.map(formatIp).join(', ')})`,
});

/** Also keeps the description as it is until the unit ends. */
export async function assertDescribedAs(tx: Tx, topology: Topology): Promise<void> {
  await lockAddresses(tx);
  if (JSON.stringify(await storedTopology(tx)) !== JSON.stringify(topology)) throw stale('The description has changed');
}

/** Gives each node a whole VNIC on a segment, or fails for all. What another run has just done is not done again. */
export async function createVnics(
  tx: Tx,
  topology: Topology,
  segment: Segment,
  nodeUuids: readonly string[],
  taken: ReadonlySet<Ip>,
): Promise<void> {
  const { network, zone } = segment;
  const present = [...(await lockNodes(tx, nodeUuids)).keys()];
  await assertDescribedAs(tx, topology);
  const known = await vnics.list(tx, { network, node_uuid: { oneOf: present } });
  const byNode = new Map(known.map((vnic) => [vnic.node_uuid, vnic]));
  const drafts = present
    .map((node_uuid) => ({ node_uuid, old: byNode.get(node_uuid), gained: [] as Ip[] }))
    // One that could not be removed from its former zone has been reported by that failure.
    .filter(({ old }) => !old || old.zone === zone);

  for (const { cidr, range } of segment.pools) {
    const lacking = drafts.filter(({ old }) => !old?.addresses.some((address) => inCidr(cidr, address)));
    if (!range || lacking.length === 0) continue;
    const given = await takeAddresses(tx, range, lacking.length, taken);
    if (given.length < lacking.length) throw new Failure('exhausted range', `${labelOfSegment(segment)} has run out.`);
    for (const [index, address] of given.entries()) lacking[index]?.gained.push(address);
  }

  const created: VnicRecord[] = [];
  for (const { node_uuid, old, gained } of drafts) {
    if (!old) {
      const unsent = { retired: false, installed: null, delivered: null };
      created.push({ uuid: newUuid(), node_uuid, network, zone, addresses: gained, ...unsent });
    } else if (old.retired || gained.length > 0) {
      const renewed = { ...old, retired: false, addresses: [...old.addresses, ...gained] };
      await vnics.update(tx, old, renewed);
      await record(tx, node_uuid, noteOf('Renewed', renewed));
    }
  }
  await vnics.insertAll(tx, created);
  await recordEach(
    tx,
    created.map((vnic) => [vnic.node_uuid, noteOf('Created', vnic)]),
  );
}

/** The unit must have locked the node. */
export async function deleteVnic(tx: Tx, vnic: VnicRecord): Promise<void> {
  await releaseAddresses(tx, vnic.addresses);
  await vnics.delete(tx, { uuid: vnic.uuid });
  await record(tx, vnic.node_uuid, noteOf('Deleted', vnic));
}

export async function retireVnic(tx: Tx, vnic: VnicRecord): Promise<void> {
  await vnics.update(tx, vnic, { ...vnic, retired: true, delivered: null });
  await record(tx, vnic.node_uuid, noteOf('Removed, but kept the addresses of,', vnic));
}

/** For a node that leaves the inventory. */
export async function dropVnics(tx: Tx, node: { readonly uuid: string }): Promise<void> {
  for (const vnic of await vnics.list(tx, { node_uuid: node.uuid })) await deleteVnic(tx, vnic);
}
