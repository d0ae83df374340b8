/** A Triton data centre as a fleet. */

import { formatIp } from '../../model/ip.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { own } from '../../model/json.ts';
import { groupBy } from '../../model/lists.ts';
import type { Fleet, Link, NetworkRecord, Registry, Server, Vnic } from '../../model/networks/fleet.ts';
import type { Topology } from '../../model/networks/topology.ts';
import type { Settings } from '../../platform/settings.ts';
import type { CnapiServer } from './cnapi.ts';
import { listServers } from './cnapi.ts';
import type { Aggregation, Nic } from './napi.ts';
import { listAggregations, listNetworks, listNics, listTags, macFor, takenOn } from './napi.ts';
import type { Datacenter, Held } from './sapi.ts';
import { heldIn, readDatacenter, readShared } from './sapi.ts';
import type { Triton } from './service.ts';

const NO_FABRICS = 'Fabrics are off here, and Triton may then not make VNICs at boot. Try one server first.';
const HEADNODE = 'A headnode boots from its own networking.json. Regenerate that before its next reboot.';

/** NAPI's tags are the ones that the next boot has, and sysinfo's those of the running system. */
function linksOf({ sysinfo }: CnapiServer, nics: readonly Nic[], aggregations: readonly Aggregation[]): Link[] {
  const devices = sysinfo?.['Network Interfaces'] ?? {};
  const bonds = aggregations.map(({ id, name, macs, nic_tags_provided: tags }): Link => {
    const pendingTags = tags.filter((tag) => !own(devices, name)?.['NIC Names'].includes(tag));
    return { id, names: [name], macs, aggregated: true, tags, pendingTags };
  });
  const single = Object.entries(devices).flatMap(([name, { 'MAC Address': mac, 'NIC Names': live }]): Link[] => {
    if (!mac || bonds.some(({ macs, names }) => macs.includes(mac) || names.includes(name))) return [];
    const tags = [...new Set([...(nics.find((nic) => nic.mac === mac)?.nic_tags_provided ?? []), ...live])];
    return [{ id: mac, names: [mac, name], macs: [mac], aggregated: false, tags }];
  });
  return [...single, ...bonds];
}

function vnicsOf(
  { uuid, sysinfo }: CnapiServer,
  nics: readonly Nic[],
  held: readonly Held[],
  networks: readonly NetworkRecord[],
  { roles }: Topology,
): Vnic[] {
  const live = Object.values(sysinfo?.['Virtual Network Interfaces'] ?? {});
  const physical = Object.values(sysinfo?.['Network Interfaces'] ?? {}).map((device) => device['MAC Address']);
  const present = nics
    .toSorted((a, b) => (a.mac < b.mac ? -1 : 1))
    .flatMap(({ mac, ip, network_uuid }): Vnic[] => {
      const network = networks.find(({ id }) => id === network_uuid)?.name;
      if (!network || ip === undefined || physical.includes(mac)) return [];
      const ours = mac === macFor(uuid, network);
      // What other tools made on a network that no role names is none of our business.
      if (!ours && !Object.values(roles).some((role) => role.networks.includes(network))) return [];
      const onMachine = live.some((device) => device['MAC Address'] === mac) ? 'current' : 'absent';
      return [{ id: mac, network, addresses: [ip], ours, retired: false, onMachine }];
    });
  const retired = held
    .filter(
      ({ network }) =>
        !present.some((vnic) => vnic.network === network) && networks.some(({ name }) => name === network),
    )
    .map(({ network, address }): Vnic => {
      const isUp = !sysinfo || live.some(({ ip4addr }) => ip4addr === formatIp(address));
      const onMachine = isUp ? 'outdated' : 'absent';
      return { id: `${uuid} ${network}`, network, addresses: [address], ours: true, retired: true, onMachine };
    });
  return [...present, ...retired];
}

const rolesIn = (trait: Json | undefined): string[] => [trait ?? []].flat().map(String);

export interface Survey {
  readonly fleet: Fleet & { readonly registry: Registry };
  readonly datacenter: Datacenter;
  /** As it is stored. */
  readonly description: Json | undefined;
}

export interface Reading {
  /** Networks that are about to be described, whose addresses are wanted too. */
  readonly coming: readonly string[];
  /** Anyone with SAPI can edit the description, so it is checked like a file. */
  topologyOf(description: Json | undefined): Topology;
}

export async function observe({ cnapi, napi, sapi }: Triton, settings: Settings, reading: Reading): Promise<Survey> {
  async function described(): Promise<{
    shared: JsonObject;
    topology: Topology;
    all: NetworkRecord[];
    taken: Fleet['taken'];
  }> {
    const [shared = {}, all] = await Promise.all([readShared(sapi), listNetworks(napi)]);
    const topology = reading.topologyOf(shared.description);
    const names = [...reading.coming, ...Object.keys(topology.networks)];
    const taken = await Promise.all(all.filter(({ name }) => names.includes(name)).map(({ id }) => takenOn(napi, id)));
    return { shared, topology, all, taken: new Set(taken.flat()) };
  }
  const [{ shared, topology, all, taken }, datacenter, found, tags, nics, aggregations] = await Promise.all([
    described(),
    readDatacenter(sapi),
    listServers(cnapi),
    listTags(napi),
    listNics(napi, { belongs_to_type: 'server' }),
    listAggregations(napi),
  ]);
  const zone = settings.networking.zone ?? datacenter.name;
  const ours = all.filter(({ name }) => own(topology.networks, name));
  const nicsOf = groupBy(nics, ({ belongs_to_uuid }) => belongs_to_uuid);
  const aggregationsOf = groupBy(aggregations, ({ belongs_to_uuid }) => belongs_to_uuid);
  const heldOf = groupBy(heldIn(shared), ({ server }) => server);
  const servers = found.map((server): Server => {
    const { uuid, hostname, headnode, traits } = server;
    return {
      id: uuid,
      name: hostname || uuid,
      zone,
      owner: null,
      roles: rolesIn(own(traits ?? {}, settings.triton.role_trait)),
      links: linksOf(server, nicsOf.get(uuid) ?? [], aggregationsOf.get(uuid) ?? []),
      vnics: vnicsOf(server, nicsOf.get(uuid) ?? [], heldOf.get(uuid) ?? [], ours, topology),
      reachedBy: 'reboot',
      bootCaveat: datacenter.hasFabrics ? (headnode ? HEADNODE : undefined) : NO_FABRICS,
    };
  });
  // The services promise no order, and a plan's digest needs one.
  servers.sort((a, b) => (`${a.name} ${a.id}` < `${b.name} ${b.id}` ? -1 : 1));
  const registry = { zone, tags, networks: all };
  return {
    fleet: { topology, servers, families: ['ipv4'], taken, registry },
    datacenter,
    description: shared.description,
  };
}
