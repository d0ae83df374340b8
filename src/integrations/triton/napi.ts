/** NAPI, the directory of tags, networks, NICs and addresses. It changes nothing on a server. */
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Ip } from '../../model/ip.ts';
import { cidrText, formatIp, ipText } from '../../model/ip.ts';
import type { Mac } from '../../model/mac.ts';
import { macFromBytes, macText } from '../../model/mac.ts';
import { Failure } from '../../model/networks/backend.ts';
import type { NetworkFields, NetworkRecord } from '../../model/networks/fleet.ts';
import type { Segment } from '../../model/networks/topology.ts';
import type { Query, Service } from './service.ts';
import { unlessAbsent } from './service.ts';

const words = z.array(z.string()).default([]);
const tag = z.object({ name: z.string() });

const network = z
  .object({
    uuid: z.string(),
    name: z.string(),
    nic_tag: z.string(),
    vlan_id: z.number(),
    subnet: cidrText,
    provision_start_ip: z.string(),
    provision_end_ip: z.string(),
    gateway: z.string().nullish(),
    resolvers: words,
    routes: z.record(z.string(), z.string()).default({}),
    owner_uuids: words,
  })
  .transform(
    (found): NetworkRecord => ({
      id: found.uuid,
      name: found.name,
      tag: found.nic_tag,
      vlan: found.vlan_id,
      cidr: found.subnet,
      range: `${found.provision_start_ip}-${found.provision_end_ip}`,
      gateway: found.gateway || null,
      resolvers: found.resolvers,
      routes: found.routes,
      owners: found.owner_uuids,
    }),
  );

const nic = z.object({
  mac: macText,
  belongs_to_uuid: z.string(),
  network_uuid: z.string().optional(),
  ip: ipText.optional(),
  cn_uuid: z.string().optional(),
  nic_tags_provided: words,
});

const aggregation = z.object({
  id: z.string(),
  name: z.string(),
  belongs_to_uuid: z.string(),
  macs: z.array(macText),
  nic_tags_provided: words,
});

const address = z.object({ ip: ipText, reserved: z.boolean().default(false), belongs_to_uuid: z.string().optional() });

export type Nic = z.output<typeof nic>;
export type Aggregation = z.output<typeof aggregation>;

export const listTags = async (napi: Service): Promise<string[]> =>
  (await napi.list(tag, ({ name }) => name, '/nic_tags')).map(({ name }) => name);

/** Not tenants' fabric networks: those may have any name and subnet. */
export const listNetworks = async (napi: Service, query: Query = {}): Promise<NetworkRecord[]> => {
  const either = z.union([z.object({ uuid: z.string(), fabric: z.literal(true) }), network]);
  const all = await napi.list(either, (each) => ('id' in each ? each.id : each.uuid), '/networks', query);
  return all.filter((each) => 'id' in each);
};

export const listNics = (napi: Service, query: Query): Promise<Nic[]> =>
  napi.list(nic, ({ mac }) => mac, '/nics', query);

export const listAggregations = (napi: Service): Promise<Aggregation[]> =>
  napi.list(aggregation, ({ id }) => id, '/aggregations');

export async function takenOn(napi: Service, networkId: string): Promise<Ip[]> {
  const all = await napi.list(address, ({ ip }) => `${ip}`, `/networks/${networkId}/ips`);
  return all.filter(({ reserved, belongs_to_uuid }) => reserved || belongs_to_uuid).map(({ ip }) => ip);
}

export const createTag = (napi: Service, name: string): Promise<void> =>
  napi.create('/nic_tags', { name }, () => napi.find(tag, `/nic_tags/${name}`));

function paramsOf({ range, gateway, resolvers, routes, owners }: Partial<NetworkFields>): object {
  const [provision_start_ip, provision_end_ip] = range?.split('-') ?? [];
  return {
    provision_start_ip,
    provision_end_ip,
    gateway: gateway ?? undefined,
    resolvers: resolvers?.length ? resolvers : undefined,
    routes,
    owner_uuids: owners,
  };
}

export async function createNetwork(
  napi: Service,
  segment: Segment,
  subnet: string,
  fields: NetworkFields,
): Promise<NetworkRecord> {
  const { network: name, tag: nic_tag, vlan: vlan_id } = segment;
  const find = async (): Promise<NetworkRecord | undefined> => (await listNetworks(napi, { name }))[0];
  await napi.create('/networks', { name, nic_tag, vlan_id, subnet, ...paramsOf(fields) }, find);
  const made = await find();
  if (!made) throw new Failure('NAPI failed', `NAPI took the network ${name}, and does not list it.`);
  return made;
}

export const updateNetwork = (napi: Service, id: string, fields: Partial<NetworkFields>): Promise<unknown> =>
  napi.call('PUT', `/networks/${id}`, paramsOf(fields));

/**
 * A local unicast MAC that follows from the server and the network. NAPI takes each MAC once, so no retry and no
 * second operator can make a second VNIC. It also tells our VNICs from those of other tools. It must never change.
 */
export function macFor(server: string, networkName: string): Mac {
  const bytes = createHash('sha256').update(`rackwake vnic ${server} ${networkName}`).digest();
  bytes[0] = (bytes.readUInt8(0) & 0xfc) | 0x02;
  return macFromBytes(bytes);
}

const nicPath = (mac: string): string => `/nics/${mac.replaceAll(':', '')}`;
const ipPath = (networkId: string, ip: Ip): string => `/networks/${networkId}/ips/${formatIp(ip)}`;

const isSetAside = async (napi: Service, networkId: string, ip: Ip): Promise<boolean> => {
  const { reserved, belongs_to_uuid } = await napi.get(address, ipPath(networkId, ip));
  return reserved && !belongs_to_uuid;
};

/** It gets `former` again, if that is still set aside. */
export async function createVnic(
  napi: Service,
  server: string,
  on: NetworkRecord,
  owner: string,
  former?: Ip,
): Promise<void> {
  const mac = macFor(server, on.name);
  const ip = former !== undefined && (await isSetAside(napi, on.id, former)) ? former : undefined;
  const params = {
    mac,
    ip: ip === undefined ? undefined : formatIp(ip),
    belongs_to_uuid: server,
    belongs_to_type: 'server',
    network_uuid: on.id,
    owner_uuid: owner,
    reserved: true,
  };
  return napi.create('/nics', params, async () => {
    const found = await napi.find(nic, nicPath(mac));
    return found?.belongs_to_uuid === server && found.network_uuid === on.id;
  });
}

/** Its addresses stay reserved. */
export async function deleteVnic(napi: Service, mac: string, networkId: string, ips: readonly Ip[]): Promise<void> {
  for (const ip of ips) await napi.call('PUT', ipPath(networkId, ip), { reserved: true });
  await napi.call('DELETE', nicPath(mac)).catch(unlessAbsent);
}

/** NAPI would free it even from under a NIC, so one that has been taken again is left alone. */
export async function freeAddress(napi: Service, networkId: string, ip: Ip): Promise<void> {
  if (await isSetAside(napi, networkId, ip)) await napi.call('PUT', ipPath(networkId, ip), { free: true });
}

export const tagAggregation = (napi: Service, id: string, tags: readonly string[]): Promise<unknown> =>
  napi.call('PUT', `/aggregations/${encodeURIComponent(id)}`, { nic_tags_provided: tags });
