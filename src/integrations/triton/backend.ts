/** The back end for a Triton data centre. All that it remembers is in Triton, so any Rackwake can carry on. */

import { groupBy } from '../../model/lists.ts';
import type { Backend, Operation, Verb } from '../../model/networks/backend.ts';
import { attempt, Failure, ofVerb } from '../../model/networks/backend.ts';
import type { Attachment, NetworkRecord } from '../../model/networks/fleet.ts';
import { servicesOn } from '../../model/networks/topology.ts';
import type { Change, Finding } from '../../model/plan.ts';
import { mapBounded } from '../../platform/parallel.ts';
import type { Settings } from '../../platform/settings.ts';
import { setTrait, tagNic } from './cnapi.ts';
import { legacyOn, removeLegacy } from './legacy.ts';
import * as directory from './napi.ts';
import type { Reading, Survey } from './observe.ts';
import { observe } from './observe.ts';
import type { Held } from './sapi.ts';
import { noteHeld, placesOf, writeDescription } from './sapi.ts';
import type { Triton } from './service.ts';
import { connect } from './service.ts';

const heldBy = ({ server, vnic }: Attachment): Held[] =>
  vnic.addresses.map((address) => ({ server: server.id, network: vnic.network, address }));

class TritonBackend implements Backend {
  readonly fleet: Survey['fleet'];
  readonly #survey: Survey;
  readonly #triton: Triton;
  readonly #settings: Settings['triton'];
  #networks: readonly NetworkRecord[];

  constructor(triton: Triton, settings: Settings['triton'], survey: Survey) {
    this.fleet = survey.fleet;
    this.#survey = survey;
    this.#triton = triton;
    this.#settings = settings;
    this.#networks = survey.fleet.registry.networks;
  }

  /** SAPI knows services by name. NAPI also shows zones on the network whose service no role lists. */
  async usesOf(spare: readonly Attachment[]): Promise<Map<string, string>> {
    const { sapi, napi } = this.#triton;
    const uses = new Map<string, string>();
    for (const [network, some] of groupBy(spare, ({ vnic }) => vnic.network)) {
      const [places, zones] = await Promise.all([
        placesOf(sapi, servicesOn(this.fleet.topology, network), this.#settings.concurrency),
        directory.listNics(napi, { network_uuid: this.#network(network).id, belongs_to_type: 'zone' }),
      ]);
      const servicesOf = groupBy(places, ([server]) => server);
      const hosts = new Set(zones.map(({ cn_uuid }) => cn_uuid));
      for (const { server, vnic } of some) {
        const running = new Set(servicesOf.get(server.id)?.map(([, name]) => name));
        if (running.size > 0) uses.set(vnic.id, `it runs ${[...running].sort().join(', ')}`);
        else if (hosts.has(server.id)) uses.set(vnic.id, 'it has zones on that network');
      }
    }
    return uses;
  }

  legacyOn({ id }: Attachment['server']): Promise<string[]> {
    return legacyOn(this.#triton.cnapi, id);
  }

  async perform(operations: readonly Operation[]): Promise<Finding[]> {
    const { cnapi, napi, sapi } = this.#triton;
    const { admin } = this.#survey.datacenter;
    const each = <V extends Verb>(verb: V, work: (operation: Operation<V>) => Promise<unknown>): Promise<Finding[]> =>
      this.#inParallel(ofVerb(operations, verb), work);
    return [
      ...(await each('describe', ({ topology }) =>
        writeDescription(sapi, admin, this.#survey.description, JSON.stringify(topology)),
      )),
      ...(await each('set roles', ({ server, roles }) =>
        setTrait(cnapi, server.id, this.#settings.role_trait, roles.length > 1 ? [...roles] : roles[0]),
      )),
      ...(await each('create tag', ({ tag }) => directory.createTag(napi, tag))),
      ...(await each('set tags', (operation) => this.#setTags(operation))),
      ...(await each('create network', async ({ segment, subnet, fields }) => {
        const owners = [...new Set([admin, ...fields.owners])];
        const made = await directory.createNetwork(napi, segment, subnet, { ...fields, owners });
        this.#networks = [...this.#networks, made];
      })),
      ...(await each('update network', ({ record, fields }) => directory.updateNetwork(napi, record.id, fields))),
      ...(await this.#end([...ofVerb(operations, 'remove vnic'), ...ofVerb(operations, 'release addresses')])),
      ...(await each('create vnic', ({ server, segment: { network } }) => {
        const held = server.vnics.find((vnic) => vnic.network === network && vnic.retired)?.addresses[0];
        return directory.createVnic(napi, server.id, this.#network(network), admin, held);
      })),
      ...(await each('remove legacy', ({ server }) => removeLegacy(cnapi, server.id))),
    ];
  }

  async #inParallel<O extends { readonly change: Change }>(
    operations: readonly O[],
    work: (operation: O) => Promise<unknown>,
  ): Promise<Finding[]> {
    const tried = (one: O): Promise<Finding[]> => attempt([one], () => work(one));
    return (await mapBounded(operations, this.#settings.concurrency, tried)).flat();
  }

  #network(name: string): NetworkRecord {
    const found = this.#networks.find((network) => network.name === name);
    if (!found) throw new Failure('skipped', `The network ${name} was not made.`);
    return found;
  }

  #setTags({ server, link, tags }: Operation<'set tags'>): Promise<unknown> {
    const { cnapi, napi } = this.#triton;
    if (link.aggregated) return directory.tagAggregation(napi, link.id, tags);
    const added = tags.filter((tag) => !link.tags.includes(tag));
    const nic_tags_provided = added.length > 0 ? added : link.tags.filter((tag) => !tags.includes(tag));
    return tagNic(cnapi, server.id, added.length > 0 ? 'update' : 'delete', { mac: link.macs[0], nic_tags_provided });
  }

  /**
   * An address is noted in SAPI before its NIC goes, and struck off after it is free, so a run that is cut off between
   * the two leaks nothing. One that is still up on its server stays noted, for a run after the next reboot.
   */
  async #end(operations: readonly Operation<'remove vnic' | 'release addresses'>[]): Promise<Finding[]> {
    const { napi, sapi } = this.#triton;
    const removals = operations.filter(({ vnic }) => !vnic.retired);
    const unnoted = await attempt(operations, () => noteHeld(sapi, 'update', removals.flatMap(heldBy)));
    if (unnoted.length > 0) return unnoted;
    const freed: (typeof operations)[number][] = [];
    const failures = await this.#inParallel(operations, async (operation) => {
      const { id, network, addresses, retired, onMachine } = operation.vnic;
      const { id: networkId } = this.#network(network);
      if (!retired) await directory.deleteVnic(napi, id, networkId, addresses);
      if (onMachine !== 'absent') return;
      for (const address of addresses) await directory.freeAddress(napi, networkId, address);
      freed.push(operation);
    });
    return [...failures, ...(await attempt(freed, () => noteHeld(sapi, 'delete', freed.flatMap(heldBy))))];
  }
}

export async function openTriton(settings: Settings, reading: Reading): Promise<Backend> {
  const triton = connect(settings.triton);
  return new TritonBackend(triton, settings.triton, await observe(triton, settings, reading));
}
