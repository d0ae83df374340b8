/** The back end for our own nodes. */

import { groupBy } from '../../model/lists.ts';
import type { Backend, Operation, Verb } from '../../model/networks/backend.ts';
import { attempt, findingOf, ofVerb } from '../../model/networks/backend.ts';
import type { Attachment, Fleet } from '../../model/networks/fleet.ts';
import { labelOfSegment } from '../../model/networks/topology.ts';
import type { Finding } from '../../model/plan.ts';
import { mapBounded } from '../../platform/parallel.ts';
import type { Tx } from '../../store/engine.ts';
import { lockNodes, storeTopology, vnics } from '../../store/networking.ts';
import { setRoles, setTags } from './labels.ts';
import { Machines } from './machines.ts';
import { mayHaveOs, observe, unlisted } from './observe.ts';
import type { Site } from './site.ts';
import { assertDescribedAs, createVnics, deleteVnic, stale } from './vnics.ts';

/** Enough for SQLite to share commits, and few enough to leave PostgreSQL's pool to others too. */
const WRITES_AT_ONCE = { sqlite: 64, postgres: 4 };
/** DHCP waits while a unit hands out addresses, so none is long. */
const VNICS_PER_UNIT = 500;

const UNREACHABLE = 'it is deployed, and there is no way to ask it what it runs. Undeploy it, or give SSH access';

/** For a VNIC that no machine has. */
async function forget(tx: Tx, { server, vnic: { id, retired } }: Attachment): Promise<void> {
  const state = (await lockNodes(tx, [server.id])).get(server.id);
  const vnic = await vnics.get(tx, id);
  if (!state || !vnic) return;
  if (vnic.retired !== retired || (!retired && mayHaveOs(state))) throw stale('The node or its VNIC has changed');
  await deleteVnic(tx, vnic);
}

async function createAll(site: Site, { topology }: Fleet, operations: readonly Operation[]): Promise<Finding[]> {
  const failures: Finding[] = [];
  const taken = unlisted(site);
  for (const alike of groupBy(ofVerb(operations, 'create vnic'), ({ segment }) => labelOfSegment(segment)).values()) {
    while (alike[0]) {
      const { segment } = alike[0];
      const batch = alike.splice(0, VNICS_PER_UNIT);
      const uuids = batch.map(({ server }) => server.id);
      const work = (): Promise<void> => site.store.write((tx) => createVnics(tx, topology, segment, uuids, taken));
      failures.push(...(await attempt(batch, work)));
    }
  }
  return failures;
}

export async function openInventory(site: Site): Promise<Backend> {
  const { store, settings } = site;
  const { ssh_concurrency } = settings.networking;
  const fleet = await observe(site);
  const machines = new Machines(site, fleet.topology);

  async function useOf(spare: Attachment): Promise<string> {
    const { reachedBy, name } = spare.server;
    if (reachedBy !== 'ssh') return reachedBy === 'deploy' ? '' : UNREACHABLE;
    return machines
      .usesOf(spare)
      .catch((error: unknown) => `it could not be asked what it runs (${findingOf(name, error).message})`);
  }

  async function perform(operations: readonly Operation[]): Promise<Finding[]> {
    const each = async <V extends Verb>(
      verb: V,
      width: number,
      work: (operation: Operation<V>) => Promise<void>,
    ): Promise<Finding[]> =>
      (await mapBounded(ofVerb(operations, verb), width, (one) => attempt([one], () => work(one)))).flat();
    const write = <V extends Verb>(
      verb: V,
      unit: (tx: Tx, operation: Operation<V>) => Promise<void>,
    ): Promise<Finding[]> =>
      each(verb, WRITES_AT_ONCE[store.read.dialect], (operation) => store.write((tx) => unit(tx, operation)));
    return [
      ...(await write('describe', async (tx, { topology }) => {
        await assertDescribedAs(tx, fleet.topology);
        await storeTopology(tx, topology);
      })),
      ...(await write('set roles', setRoles)),
      ...(await write('set tags', setTags)),
      ...(await write('release addresses', forget)),
      ...(await each('remove vnic', ssh_concurrency, (spare) =>
        spare.server.reachedBy === 'ssh' ? machines.remove(spare) : store.write((tx) => forget(tx, spare)),
      )),
      ...(await createAll(site, fleet, operations)),
      ...(await each('raise vnic', ssh_concurrency, ({ server, segment }) => machines.raise(server, segment.network))),
    ];
  }

  return {
    fleet,
    perform,
    legacyOn: async () => [],
    async usesOf(spare): Promise<Map<string, string>> {
      const uses = await mapBounded(spare, ssh_concurrency, async (one) => [one.vnic.id, await useOf(one)] as const);
      return new Map(uses.filter(([, reason]) => reason));
    },
  };
}
