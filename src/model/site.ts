/** A site as one document. What an entry leaves out stays as it is. */
import * as z from 'zod';
import { logicalName, NODE_INPUTS, nodeName, PORT_INPUTS } from './inputs.ts';
import type { JsonObject } from './json.ts';
import { isObject } from './json.ts';
import { macText } from './mac.ts';
import type { InterfaceNames } from './node.ts';
import { INTERFACE_KINDS } from './node.ts';
import { flag, jsonObject, jsonValue, numberAsText } from './parse.ts';
import { ipv4Text, portName, serialText, switchDefinition, switchName } from './switch.ts';
import { MAX_TRAITS, trait } from './traits.ts';
import { uuidText } from './uuid.ts';

/** All of an apply is one transaction, and other writers wait for it. */
export const MAX_SITE_NODES = 20_000;

const text = (max: number): z.ZodType<string> => numberAsText(z.string().min(1).max(max));

const portFields = z
  .strictObject({
    ...PORT_INPUTS,
    uuid: uuidText,
    address: numberAsText(macText),
    is_smartnic: flag,
    extra: jsonObject,
  })
  .partial()
  .required({ address: true });
const sitePort = z.preprocess((value) => (isObject(value) ? value : { address: value }), portFields);
const sitePorts = z.array(sitePort).max(256);

const sitePortgroup = z
  .strictObject({
    uuid: uuidText,
    name: logicalName,
    address: numberAsText(macText),
    mode: text(255),
    standalone_ports_supported: flag,
    physical_network: PORT_INPUTS.physical_network,
    category: PORT_INPUTS.category,
    properties: jsonObject,
    extra: jsonObject,
    ports: sitePorts,
  })
  .partial()
  .refine(
    ({ uuid, name, address, ports }) => uuid ?? name ?? address ?? ports?.length,
    'needs a name, an address or ports',
  );

const interfaces = Object.fromEntries(INTERFACE_KINDS.map((kind) => [`${kind}_interface`, text(255)])) as Record<
  keyof InterfaceNames,
  z.ZodType<string>
>;

/** Those that go onto the node as they are. */
export const NODE_FIELDS = {
  name: numberAsText(nodeName),
  driver: NODE_INPUTS.driver,
  description: numberAsText(NODE_INPUTS.description).nullable(),
  resource_class: numberAsText(NODE_INPUTS.resource_class).nullable(),
  conductor_group: numberAsText(NODE_INPUTS.conductor_group),
  shard: numberAsText(NODE_INPUTS.shard).nullable(),
  owner: numberAsText(NODE_INPUTS.owner).nullable(),
  lessee: numberAsText(NODE_INPUTS.lessee).nullable(),
  chassis_uuid: uuidText.nullable(),
  instance_uuid: uuidText,
  network_data: NODE_INPUTS.network_data,
  automated_clean: flag.nullable(),
  disable_power_off: flag,
  maintenance: flag,
  retired: flag,
  ...interfaces,
} as const;

/** These are changed key by key, and `null` removes a key. */
export const MERGED_FIELDS = ['driver_info', 'instance_info', 'properties', 'extra'] as const;

export const siteNode = z
  .strictObject({
    uuid: uuidText,
    ...NODE_FIELDS,
    driver_info: jsonObject,
    instance_info: jsonObject,
    properties: jsonObject,
    extra: jsonObject,
    parent_node: text(255).describe("The parent's name or UUID"),
    traits: z.array(trait).max(MAX_TRAITS),
    profiles: z.array(text(255)).max(100).describe('Hardware profiles to attach'),
    ports: sitePorts.describe('MACs, or ports with their fields'),
    portgroups: z.array(sitePortgroup).max(64),
    image: z.strictObject({ url: text(4096), checksum: text(4096).optional() }).describe('What it is to run'),
    bmc_address: text(255).describe(
      'https://HOST for Redfish, or HOST[:PORT] for IPMI. Without it the BMC is left to discovery',
    ),
    bmc_username: text(64),
    bmc_password: text(256),
    bmc_mac: numberAsText(macText),
    bmc_switch: numberAsText(switchName),
    bmc_port: numberAsText(portName),
    serial: numberAsText(serialText),
    switch: numberAsText(switchName).describe('Where its first NIC is plugged in'),
    switch_port: numberAsText(portName),
    ip_address: ipv4Text.describe('To reserve for the NIC on that cable'),
  })
  .partial();

export const siteChassis = z
  .strictObject({
    uuid: uuidText,
    description: text(255),
    extra: jsonObject,
    nodes: z.array(siteNode).max(MAX_SITE_NODES),
  })
  .partial()
  .refine(({ uuid, description }) => uuid ?? description, 'needs a description or a uuid');

export const siteSwitch = z.preprocess(
  (value) =>
    isObject(value) && typeof value.parent_port === 'number'
      ? { ...value, parent_port: String(value.parent_port) }
      : value,
  switchDefinition,
);

export const siteShape = z
  .strictObject({
    switches: z.array(siteSwitch).max(MAX_SITE_NODES),
    networks: jsonObject.describe('Zones, networks and roles, as `rackwake networking set` takes them'),
    profiles: z
      .array(jsonValue)
      .max(2000)
      .describe('Hardware profiles, and with a `kind` also tasks, parameters and releases'),
    chassis: z.array(siteChassis).max(MAX_SITE_NODES),
    nodes: z.array(siteNode).max(MAX_SITE_NODES),
  })
  .partial();

export type Site = z.output<typeof siteShape>;
export type SiteNode = z.output<typeof siteNode>;
export type SitePort = z.output<typeof portFields>;
export type SitePortgroup = z.output<typeof sitePortgroup>;

/** What an apply may do beyond adding and changing records. */
export const siteLicence = z.strictObject({
  prune: z.boolean().default(false),
  /** `new`: the nodes that are not deployed. `all`: also those that run another image. */
  deploy: z.enum(['none', 'new', 'all']).default('none'),
});
export type Licence = z.output<typeof siteLicence>;

export const portsIn = ({ ports = [], portgroups = [] }: SiteNode): SitePort[] => [
  ...ports,
  ...portgroups.flatMap((group) => group.ports ?? []),
];

/** What a plan calls an entry. */
export const labelOfEntry = (entry: SiteNode): string =>
  entry.name ?? entry.uuid ?? portsIn(entry)[0]?.address ?? 'A node';

export const nodesIn = ({ nodes = [], chassis = [] }: Site): SiteNode[] => [
  ...nodes,
  ...chassis.flatMap((each) => each.nodes ?? []),
];

export const withKeys = (stored: JsonObject, given: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries({ ...stored, ...given }).filter(([key]) => given[key] !== null));
