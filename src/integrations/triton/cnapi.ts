/** CNAPI, which knows the servers and can act on them. */
import * as z from 'zod';
import type { Json } from '../../model/json.ts';
import type { Mac } from '../../model/mac.ts';
import { parseMac } from '../../model/mac.ts';
import { jsonObject } from '../../model/parse.ts';
import type { Service } from './service.ts';

/** illumos leaves out leading zeros. A device with any other kind of address has no MAC to us. */
const mac = z
  .string()
  .transform((text) => parseMac(text.replace(/\b[\da-f]\b/gi, '0$&')))
  .optional();

const devices = z
  .record(
    z.string(),
    z.object({ 'MAC Address': mac, 'NIC Names': z.array(z.string()).default([]), ip4addr: z.string().optional() }),
  )
  .default({});

const server = z.object({
  uuid: z.string(),
  hostname: z.string().nullish(),
  headnode: z.boolean().default(false),
  traits: jsonObject.nullish(),
  sysinfo: z.object({ 'Network Interfaces': devices, 'Virtual Network Interfaces': devices }).nullish(),
});

export type CnapiServer = z.output<typeof server>;

export const listServers = (cnapi: Service): Promise<CnapiServer[]> =>
  cnapi.list(server, ({ uuid }) => uuid, '/servers', { setup: 'true', extras: 'sysinfo' });

/** CNAPI replaces all traits at once, so the others are read again just before. `undefined` removes it. */
export async function setTrait(cnapi: Service, uuid: string, name: string, value: Json | undefined): Promise<void> {
  const { traits } = await cnapi.get(server, `/servers/${uuid}`);
  await cnapi.call('POST', `/servers/${uuid}`, { traits: { ...traits, [name]: value } });
}

/** Starts a job, which takes some seconds to reach the server and NAPI. */
export const tagNic = (
  cnapi: Service,
  uuid: string,
  action: 'update' | 'delete',
  nic: { mac: Mac | undefined; nic_tags_provided: readonly string[] },
): Promise<unknown> => cnapi.call('PUT', `/servers/${uuid}/nics`, { action, nics: [nic] });

/** As root in the global zone. Returns what it printed, and fails if the script does. */
export async function execute(cnapi: Service, uuid: string, script: string): Promise<string> {
  const printed = await cnapi.call('POST', `/servers/${uuid}/execute`, { script });
  return typeof printed === 'string' ? printed : '';
}
