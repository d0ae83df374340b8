/** Changes VNICs on running machines, and records what each machine has. */
import { formatIp } from '../../model/ip.ts';
import { Failure } from '../../model/networks/backend.ts';
import type { Attachment, Server } from '../../model/networks/fleet.ts';
import type { Setup, VnicRecord } from '../../model/networks/setup.ts';
import type { Topology } from '../../model/networks/topology.ts';
import { servicesOn } from '../../model/networks/topology.ts';
import { record } from '../../store/journal.ts';
import { lockNodes, vnics, wiringOf } from '../../store/networking.ts';
import { nodes } from '../../store/tables.ts';
import { addressesHeldBy } from '../addresses.ts';
import { raiseScript, removalScript, usesScript } from '../host/scripts.ts';
import type { Shell } from '../host/shell.ts';
import { openShell } from '../host/shell.ts';
import type { Site } from './site.ts';
import { deleteVnic, retireVnic, stale } from './vnics.ts';

const earlierOf = ({ installed, delivered }: VnicRecord): Setup[] =>
  [installed, delivered].filter((each) => each !== null);

export class Machines {
  readonly #site: Site;
  readonly #topology: Topology;
  #shell: Promise<Shell> | undefined;

  constructor(site: Site, topology: Topology) {
    this.#site = site;
    this.#topology = topology;
  }

  /** Why a VNIC is in use, or nothing. */
  async usesOf({ server, vnic }: Attachment): Promise<string> {
    const macs = server.links.flatMap((link) => link.macs);
    const script = usesScript(servicesOn(this.#topology, vnic.network), vnic.addresses.map(formatIp), macs);
    return (await this.#run(server, script)).trim().split('\n').join(', and ');
  }

  async raise(server: Server, network: string): Promise<void> {
    const { store } = this.#site;
    const vnic = await vnics.find(store.read, { node_uuid: server.id, network });
    const setup = await this.#setupOf(server, network);
    if (!vnic || !setup) throw new Failure('skipped', `It has no VNIC on ${network} to bring up.`);
    await this.#run(server, raiseScript(setup, earlierOf(vnic)));
    await store.write(async (tx) => {
      const state = (await lockNodes(tx, [server.id])).get(server.id);
      const now = await vnics.get(tx, vnic.uuid);
      if (!now || state !== 'active') throw stale('The node or its VNIC has changed');
      await vnics.update(tx, now, { ...now, delivered: setup });
      await record(tx, server.id, { kind: 'network', message: `Brought up the VNIC on ${network} over SSH` });
    });
  }

  /** The machine lets go of the addresses before the allocator does. */
  async remove({ server, vnic: { id, network } }: Attachment): Promise<void> {
    const { store } = this.#site;
    const vnic = await vnics.get(store.read, id);
    if (!vnic) return;
    // A run may have been cut off after it changed the machine and before it recorded that.
    const setup = await this.#setupOf(server, network);
    await this.#run(server, removalScript(network, [...earlierOf(vnic), ...(setup ? [setup] : [])], !!vnic.installed));
    await store.write(async (tx) => {
      const state = (await lockNodes(tx, [server.id])).get(server.id);
      const now = await vnics.get(tx, id);
      if (now) await (now.installed || state !== 'active' ? retireVnic : deleteVnic)(tx, now);
    });
  }

  async #setupOf(server: Server, network: string): Promise<Setup | undefined> {
    return (await wiringOf(this.#site.store.read, server.id))?.setups.find((setup) => setup.network === network);
  }

  /** The address is in `driver_info`, which lessees cannot write, or else it is the one that DHCP gave. */
  async #run({ id, links }: Server, script: string): Promise<string> {
    const { store, settings } = this.#site;
    const node = await nodes.require(store.read, id);
    if (node.provision_state !== 'active') throw stale(`It has gone into "${node.provision_state}"`);
    const given = node.driver_info.os_address;
    const leased = async (): Promise<string[]> =>
      (
        await addressesHeldBy(
          store.read,
          links.flatMap(({ macs }) => macs),
        )
      ).map(formatIp);
    const [host] = typeof given === 'string' && given ? [given] : await leased();
    if (!host) throw new Failure('no address', 'It has no DHCP lease. Put its address in driver_info.os_address.');
    this.#shell ??= openShell(settings);
    return (await this.#shell)(host, script);
  }
}
