/** What rules may read of a node, and which fields of nodes and ports they may write. */
import * as z from 'zod';
import { NODE_INPUTS, nodeName, PORT_INPUTS } from '../inputs.ts';
import type { JsonObject } from '../json.ts';
import { own } from '../json.ts';
import type { Node } from '../node.ts';
import { INTERFACE_KINDS, NODE_DEFAULTS } from '../node.ts';
import { flag, jsonObject, parse } from '../parse.ts';
import { PORT_DEFAULTS } from '../port.ts';
import { offer } from '../spelling.ts';
import type { Edit, Path } from './paths.ts';
import { changesBetween, editAt, pathText } from './paths.ts';

/** Each field takes what a PATCH of it takes. None is a state, or ties the record to another. */
interface Writable {
  readonly noun: string;
  readonly inputs: Readonly<Record<string, z.ZodType>>;
  /** What a field becomes when it is removed. */
  readonly defaults: object;
  readonly required?: string;
}

export const NODE_FIELDS: Writable = {
  noun: 'node',
  defaults: NODE_DEFAULTS,
  required: 'driver',
  inputs: {
    name: nodeName,
    ...NODE_INPUTS,
    driver_info: jsonObject,
    instance_info: jsonObject,
    properties: jsonObject,
    extra: jsonObject,
    automated_clean: flag,
    disable_power_off: flag,
    ...Object.fromEntries(INTERFACE_KINDS.map((kind) => [`${kind}_interface`, z.string().max(255)])),
  },
};

export const PORT_FIELDS: Writable = {
  noun: 'port',
  defaults: PORT_DEFAULTS,
  inputs: { ...PORT_INPUTS, extra: jsonObject },
};

const ALSO_READABLE: readonly (keyof Node)[] = [
  ...(['uuid', 'traits', 'chassis_uuid', 'parent_node', 'instance_uuid', 'created_at', 'updated_at'] as const),
  ...(['provision_state', 'power_state', 'maintenance', 'maintenance_reason', 'retired', 'health'] as const),
  ...(['boot_mode', 'secure_boot', 'raid_config', 'target_raid_config'] as const),
];

/** By name, so that no token or sealed value that a node gains later comes within reach of rules. */
export const nodeForRules = (node: Node): JsonObject =>
  Object.fromEntries(
    [...Object.keys(NODE_FIELDS.inputs), ...ALSO_READABLE].map((name) => [name, node[name as keyof Node]]),
  ) as JsonObject;

export const pathInto = ({ noun, inputs }: Writable): z.ZodType<Path, string> =>
  pathText.superRefine(([field], context) => {
    if (own(inputs, field)) return;
    const advice = offer(field, Object.keys(inputs)).replace(/\.$/, '');
    context.addIssue(`is not in a field of the ${noun} that rules may change. ${advice}`);
  });

export function editField({ defaults }: Writable, record: JsonObject, path: Path, edit: Edit): JsonObject {
  const [field] = path;
  return { ...record, [field]: editAt(record, path, edit)[field] ?? own(defaults as JsonObject, field) ?? null };
}

/** Parses what a whole rule changed, as a PATCH does: the steps on the way there need not be valid. */
export function checked({ noun, inputs, required }: Writable, before: JsonObject, after: JsonObject): JsonObject {
  const parsed = Object.entries(changesBetween(before, after)).map(([field, value]) => {
    const input = value === null && field !== required ? undefined : own(inputs, field);
    return [field, input ? parse(input, value ?? undefined, `${noun}.${field}`) : value];
  });
  return { ...after, ...Object.fromEntries(parsed) };
}
