/** What may be written to the fields of nodes and ports. The API and the inspection rules take the same. */
import * as z from 'zod';
import { parseMac } from './mac.ts';
import { networkData } from './network-data.ts';
import { flag, jsonObject, textAs } from './parse.ts';
import { parseUuid } from './uuid.ts';

const text = (max: number): z.ZodString => z.string().max(max);

/** A name that is safe in a URL, and cannot be taken for a UUID or for a step along the path. */
export const logicalName: z.ZodType<string> = z
  .string()
  .regex(/^[A-Za-z0-9._~-]{1,255}$/, 'must be 1 to 255 letters, digits and "-._~"')
  .refine((name) => !parseUuid(name), 'must not look like a UUID')
  .refine((name) => !['detail', '.', '..'].includes(name), 'is a reserved word');

/** They are paths under `/v1/nodes`, or would be taken for them. */
const RESERVED_NODE_NAMES = ['maintenance', 'management', 'states', 'validate', 'vendor_passthru'];

export const nodeName: z.ZodType<string> = logicalName.refine(
  (name) => !RESERVED_NODE_NAMES.includes(name),
  'is a reserved word',
);

const emptyOrNetworkData = jsonObject.superRefine((value, context) => {
  const { error } = Object.keys(value).length > 0 ? networkData.safeParse(value) : {};
  for (const { message, path } of error?.issues ?? [])
    context.addIssue({ code: 'custom', message: `is invalid: ${message}`, path });
});

export const NODE_INPUTS = {
  description: text(4096),
  driver: text(255),
  network_data: emptyOrNetworkData,
  resource_class: text(80),
  conductor_group: text(255)
    .regex(/^[\w.-]*$/, 'may hold only letters, digits, "_", "-" and "."')
    .toLowerCase(),
  shard: text(255),
  owner: text(255),
  lessee: text(255),
} as const;

export const VTEP_KEYS: readonly string[] = ['vtep-logical-switch', 'vtep-physical-switch'];

const switchId = textAs(
  (text) => parseMac(text) ?? (/^[0-9a-f]{16}$/i.test(text) ? text.toLowerCase() : undefined),
  'a MAC address or an OpenFlow datapath id of 16 hexadecimal digits',
);

/** With `port_id`, each of these says whose port it is: a switch's, a smart NIC's or an OVN gateway's. */
const FAR_ENDS = [['switch_id'], ['hostname'], VTEP_KEYS];

/** What is at the other end of a port's cable. */
const localLink: z.ZodType = z
  .strictObject({
    switch_id: switchId,
    port_id: z.string(),
    switch_info: z.string(),
    hostname: z.string(),
    network_type: z.enum(['managed', 'unmanaged']),
    'vtep-logical-switch': z.string(),
    'vtep-physical-switch': z.string(),
  })
  .partial()
  .refine(
    (link) =>
      Object.keys(link).length === 0 ||
      link.network_type === 'unmanaged' ||
      ('port_id' in link && FAR_ENDS.some((keys) => keys.every((key) => key in link))),
    'needs port_id, with switch_id or hostname',
  );

export const PORT_INPUTS = {
  name: logicalName,
  description: text(255),
  vendor: text(32),
  category: text(80),
  pxe_enabled: flag,
  available_for_dynamic_portgroup: flag,
  physical_network: text(64).min(1),
  local_link_connection: localLink,
} as const;
