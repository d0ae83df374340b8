/** From records as Ironic's API shows them to Rackwake's own. Pure. */
import * as z from 'zod';
import type { Allocation } from '../../model/allocation.ts';
import { ALLOCATION_DEFAULTS } from '../../model/allocation.ts';
import type { Chassis } from '../../model/chassis.ts';
import { CHASSIS_DEFAULTS } from '../../model/chassis.ts';
import type { Entity } from '../../model/entity.ts';
import { nodeName } from '../../model/inputs.ts';
import type { RuleBody, RuleHead } from '../../model/inspection/rule.ts';
import { actions, conditions, phase, RULE_DEFAULTS } from '../../model/inspection/rule.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { stringsIn } from '../../model/json.ts';
import { macText } from '../../model/mac.ts';
import type { InterfaceNames, Node } from '../../model/node.ts';
import { FAULTS, INTERFACE_KINDS, NODE_DEFAULTS } from '../../model/node.ts';
import { integer, jsonObject, parse } from '../../model/parse.ts';
import type { Port } from '../../model/port.ts';
import { PORT_DEFAULTS } from '../../model/port.ts';
import type { Portgroup } from '../../model/portgroup.ts';
import { PORTGROUP_DEFAULTS } from '../../model/portgroup.ts';
import { invalid } from '../../model/problem.ts';
import type { DeployTemplate, Runbook } from '../../model/recipes.ts';
import { MAX_STEPS, stepFields } from '../../model/recipes.ts';
import { MASK } from '../../model/secrets.ts';
import { STATE_NAMES } from '../../model/states.ts';
import { uuidText } from '../../model/uuid.ts';
import type { VolumeConnector, VolumeTarget } from '../../model/volume.ts';
import { CONNECTOR_DEFAULTS, TARGET_DEFAULTS } from '../../model/volume.ts';

/** Is told of each field that has a value, and no place here. */
export type OnDropped = (field: string) => void;
export type Reader<T> = (given: object, dropped: OnDropped) => T;

const [text, flag, time] = [z.string(), z.boolean(), z.iso.datetime({ offset: true })];
const each = (schema: z.ZodType, names: string): Record<string, z.ZodType> =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, schema]));

/** Links, and what the API works out when it is asked. The guide says that `driver_internal_info` is not carried. */
const DERIVED = ['links', 'ports', 'portgroups', 'states', 'volume', 'nodes', 'conductor', 'driver_internal_info'];
/** What Ironic shows in the place of what its policy keeps from a caller. */
const REDACTED = /^\*\* (Value r|R)edacted\b/;

function reader<T extends Entity>(
  noun: string,
  defaults: object,
  required: Record<string, z.ZodType>,
  optional: Record<string, z.ZodType>,
): Reader<T> {
  const schema = z
    .object({ updated_at: time, ...optional })
    .partial()
    .extend({ uuid: uuidText, created_at: time, ...required });
  return (given, dropped) => {
    const stated = Object.entries(given).filter(([field, value]) => value !== null && !DERIVED.includes(field));
    if (stringsIn(stated as Json).some((value) => REDACTED.test(value)))
      throw invalid(`Ironic's policy hides part of the ${noun}. Log in there as a system administrator.`);
    for (const [field] of stated) if (!Object.hasOwn(schema.shape, field)) dropped(`the ${noun}'s ${field}`);
    return {
      updated_at: null,
      ...defaults,
      ...parse(schema, Object.fromEntries(stated), `The ${noun}`),
    } as unknown as T;
  };
}

const withSecrets = jsonObject.refine(
  (value) => !stringsIn(value).some((part) => part.includes(MASK)),
  `has ${MASK} in the place of a secret`,
);
const state = z.enum(STATE_NAMES);
const power = z.enum(['power on', 'power off']);

/** Its secrets are in the clear, and an older Ironic lacks some interfaces. */
export type BareNode = Omit<Node, keyof InterfaceNames> & Partial<InterfaceNames>;

export const readNode = reader<BareNode>(
  'node',
  NODE_DEFAULTS,
  { driver: text, provision_state: state },
  {
    ...each(
      text,
      `description resource_class conductor_group shard owner lessee instance_name reservation last_error
       maintenance_reason protected_reason retired_reason target_power_state`,
    ),
    ...each(text, INTERFACE_KINDS.map((kind) => `${kind}_interface`).join(' ')),
    ...each(uuidText, 'chassis_uuid parent_node instance_uuid allocation_uuid'),
    ...each(withSecrets, 'driver_info instance_info'),
    ...each(
      jsonObject,
      'properties extra network_data clean_step deploy_step service_step raid_config target_raid_config',
    ),
    ...each(flag, 'maintenance protected retired automated_clean disable_power_off secure_boot console_enabled'),
    ...each(time, 'provision_updated_at inspection_started_at inspection_finished_at'),
    name: nodeName,
    traits: z.array(text).transform((traits) => traits.toSorted()),
    target_provision_state: state,
    // Ironic has "error" for a BMC whose answer it did not understand.
    power_state: z.union([power, z.literal('error').transform(() => null)]),
    fault: z.enum(FAULTS),
    health: z.enum(['OK', 'Warning', 'Critical']),
    boot_mode: z.enum(['bios', 'uefi']),
  },
);

export const readPort = reader<Port>(
  'port',
  PORT_DEFAULTS,
  { node_uuid: uuidText, address: macText },
  {
    ...each(text, 'name description vendor category physical_network'),
    ...each(flag, 'pxe_enabled available_for_dynamic_portgroup is_smartnic'),
    ...each(jsonObject, 'local_link_connection internal_info extra'),
    portgroup_uuid: uuidText,
  },
);

export const readPortgroup = reader<Portgroup>(
  'portgroup',
  PORTGROUP_DEFAULTS,
  { node_uuid: uuidText },
  {
    ...each(text, 'name mode physical_network category'),
    ...each(flag, 'standalone_ports_supported dynamic_portgroup'),
    ...each(jsonObject, 'properties internal_info extra'),
    address: macText,
  },
);

export const readConnector = reader<VolumeConnector>(
  'volume connector',
  CONNECTOR_DEFAULTS,
  { node_uuid: uuidText, type: text, connector_id: text },
  { extra: jsonObject },
);

export const readTarget = reader<Omit<VolumeTarget, 'secrets'>>(
  'volume target',
  TARGET_DEFAULTS,
  { node_uuid: uuidText, volume_type: text, volume_id: text, boot_index: integer(0) },
  { properties: withSecrets, extra: jsonObject },
);

export const readAllocation = reader<Allocation>(
  'allocation',
  ALLOCATION_DEFAULTS,
  { state: z.enum(['active', 'error'], 'shows that Ironic is still at work on it') },
  {
    ...each(text, 'name resource_class owner last_error'),
    ...each(z.array(text), 'traits candidate_nodes'),
    node_uuid: uuidText,
    extra: jsonObject,
  },
);

export const readChassis = reader<Chassis>('chassis', CHASSIS_DEFAULTS, {}, { description: text, extra: jsonObject });

const stepsWith = (rank: string): z.ZodType =>
  z.array(z.object({ ...stepFields, args: withSecrets, [rank]: integer(0) })).max(MAX_STEPS);

export const readTemplate = reader<Omit<DeployTemplate, 'secrets'>>(
  'deploy template',
  { extra: {} },
  { name: text, steps: stepsWith('priority') },
  { extra: jsonObject },
);

export const readRunbook = reader<Omit<Runbook, 'secrets'>>(
  'runbook',
  { extra: {}, description: null, traits: [], disable_ramdisk: false, public: false, owner: null },
  { name: text, steps: stepsWith('order') },
  {
    ...each(text, 'description owner'),
    ...each(flag, 'disable_ramdisk public'),
    traits: z.array(text),
    extra: jsonObject,
  },
);

const readOpenRule = reader<Entity & RuleHead & RuleBody>(
  'inspection rule',
  RULE_DEFAULTS,
  { actions },
  { conditions, phase, description: text, priority: z.int(), sensitive: flag },
);

export const readRule: typeof readOpenRule = (given, dropped) => {
  const rule = given as JsonObject;
  if (rule.sensitive === true || stringsIn(rule).some((part) => part.includes(MASK)))
    throw invalid('Ironic does not show all of it. Create it here from its source.');
  return readOpenRule(given, dropped);
};

const dated = { created_at: time, updated_at: time.nullable().default(null) };

export const detailsShape = z.object({
  bios: z.array(
    z.looseObject({ ...dated, name: text, value: text.nullable() }).transform(({ links: _, ...rest }) => rest),
  ),
  firmware: z.array(z.looseObject({ ...dated, component: text }).transform(({ links: _, ...rest }) => rest)),
  inventory: z.object({ inventory: jsonObject, plugin_data: jsonObject }).optional(),
  history: z.array(z.object({ uuid: text, created_at: time, event: text.nullish() })),
});
export type Details = z.output<typeof detailsShape>;
