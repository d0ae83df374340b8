/** SAPI. In master mode its records are shared by all zones, so that is where the one description is kept. */
import * as z from 'zod';
import type { Ip } from '../../model/ip.ts';
import { formatIp, parseIp } from '../../model/ip.ts';
import type { JsonObject } from '../../model/json.ts';
import { Failure } from '../../model/networks/backend.ts';
import { jsonObject } from '../../model/parse.ts';
import { mapBounded } from '../../platform/parallel.ts';
import type { Service } from './service.ts';

/** With a fixed UUID, so that two zones that start at once still make one. */
const OURS = { name: 'rackwake-networking', uuid: '5f1d6c0e-8a43-4b7e-9c52-7a0b3e6d9f14' };
const EVERY_ZONE = { include_master: 'true' };

const application = z.object({ uuid: z.string(), metadata: jsonObject.default({}) });
const service = z.object({ uuid: z.string(), name: z.string() });
const instance = z.object({ params: z.object({ server_uuid: z.string().optional() }).default({}) });

export interface Datacenter {
  readonly name: string;
  readonly admin: string;
  readonly hasFabrics: boolean;
}

export async function readDatacenter(sapi: Service): Promise<Datacenter> {
  const [sdc] = await sapi.get(z.array(application), '/applications', { name: 'sdc' });
  const { datacenter_name: name, ufds_admin_uuid: admin, fabric_cfg } = sdc?.metadata ?? {};
  if (typeof name === 'string' && typeof admin === 'string') return { name, admin, hasFabrics: Boolean(fabric_cfg) };
  throw new Failure('SAPI failed', 'SAPI has no sdc application with a datacenter_name and a ufds_admin_uuid.');
}

/** The metadata of our application, if there is one yet. */
export async function readShared(sapi: Service): Promise<JsonObject | undefined> {
  const found = await sapi.find(z.array(application), '/applications', { name: OURS.name, ...EVERY_ZONE });
  return found?.find(({ uuid }) => uuid === OURS.uuid)?.metadata;
}

/** SAPI merges metadata key by key. */
const amend = (sapi: Service, action: 'update' | 'delete', metadata: JsonObject): Promise<unknown> =>
  sapi.call('PUT', `/applications/${OURS.uuid}`, { action, metadata });

/** SAPI has no conditional write, so it is read again at the last moment, in case another zone has changed it. */
export async function writeDescription(sapi: Service, owner: string, old: unknown, text: string): Promise<void> {
  const shared = await readShared(sapi);
  if (shared?.description === text) return;
  if (shared?.description !== old) throw new Failure('changed meanwhile', 'The description in SAPI has just changed.');
  if (shared) return void (await amend(sapi, 'update', { description: text }));
  const created = { ...OURS, owner_uuid: owner, master: true, metadata: { description: text } };
  await sapi.create('/applications', created, async () => (await readShared(sapi))?.description === text);
}

/** The address of a VNIC that has left NAPI, but that its server keeps using until it reboots. */
export interface Held {
  readonly server: string;
  readonly network: string;
  readonly address: Ip;
}

const keyOf = ({ server, network }: Held): string => `held:${server}:${network}`;

export const heldIn = (shared: JsonObject): Held[] =>
  Object.entries(shared).flatMap(([key, value]) => {
    const [kind, server = '', network = ''] = key.split(':');
    const address = kind === 'held' ? parseIp(`${value}`) : undefined;
    return address === undefined ? [] : [{ server, network, address }];
  });

export async function noteHeld(sapi: Service, action: 'update' | 'delete', held: readonly Held[]): Promise<void> {
  const entries = held.map((each) => [keyOf(each), formatIp(each.address)]);
  if (entries.length > 0) await amend(sapi, action, Object.fromEntries(entries));
}

/** Where the named services have instances, as pairs of a server and a service. */
export async function placesOf(sapi: Service, names: readonly string[], width: number): Promise<[string, string][]> {
  const services = (await sapi.get(z.array(service), '/services', EVERY_ZONE)).filter(({ name }) =>
    names.includes(name),
  );
  const places = await mapBounded(services, width, async ({ uuid, name }) => {
    const instances = await sapi.get(z.array(instance), '/instances', { service_uuid: uuid, ...EVERY_ZONE });
    return instances.map(({ params }): [string, string] => [params.server_uuid ?? '', name]);
  });
  return places.flat();
}
