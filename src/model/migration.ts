/** What goes from Ironic to Rackwake. Each record is as Ironic's API shows it, with its secrets in the clear. */
import * as z from 'zod';
import type { JsonObject } from './json.ts';
import { groupBy } from './lists.ts';
import type { Node } from './node.ts';
import { jsonObject } from './parse.ts';
import type { Finding } from './plan.ts';
import { uuidText } from './uuid.ts';

const records = z.array(jsonObject).default([]);

const machineShape = z.strictObject({
  node: z.looseObject({ uuid: uuidText, name: z.string().nullish(), parent_node: uuidText.nullish() }),
  ports: records,
  portgroups: records,
  connectors: records,
  targets: records,
  allocations: records,
  /** They take requests of their own for each node. If absent, those that are stored stay. */
  details: z
    .strictObject({ bios: records, firmware: records, history: records, inventory: jsonObject.optional() })
    .optional(),
});
export type Machine = z.output<typeof machineShape>;

export const consignmentShape = z.strictObject({
  machines: z.array(machineShape).max(5000).default([]),
  chassis: records,
  deploy_templates: records,
  runbooks: records,
  inspection_rules: records,
  /** Those that hold no node. */
  allocations: records,
});
export type Consignment = z.output<typeof consignmentShape>;

export const LEFT_OUT = 'left out';
export const leftOut = (subject: string, message: string): Finding => ({ subject, kind: LEFT_OUT, message });

export const labelOfMachine = ({ node }: Machine): string => node.name ?? node.uuid;

interface Relative {
  readonly uuid: string;
  readonly parent_node?: string | null | undefined;
}

/** A node and those inside it share their power, so one system must control them all. */
export function familiesOf<T>(members: readonly T[], nodeOf: (member: T) => Relative): T[][] {
  const parents = new Map(members.map(nodeOf).map(({ uuid, parent_node }) => [uuid, parent_node]));
  function rootOf(uuid: string): string {
    const line = new Set([uuid]);
    for (let above = parents.get(uuid); above && !line.has(above); above = parents.get(above)) line.add(above);
    return [...line].at(-1) ?? uuid;
  }
  return [...groupBy(members, (member) => rootOf(nodeOf(member).uuid)).values()];
}

type Upkeep = Pick<Node, 'maintenance' | 'maintenance_reason' | 'fault'>;

const HANDED_OVER =
  /^Moved to Rackwake\.(?<was> Before that it was in maintenance(?<power> for a power failure)?: (?<reason>.*))?$/s;

/** Ironic is kept off a node by maintenance. The reason holds what that replaces, so that no step has to remember it. */
export function handoverReason({ maintenance, maintenance_reason, fault }: Upkeep): string {
  const why = fault === 'power failure' ? ' for a power failure' : '';
  return `Moved to Rackwake.${maintenance ? ` Before that it was in maintenance${why}: ${maintenance_reason ?? ''}` : ''}`;
}

/** `undefined` unless the node has been handed over. */
export function beforeHandover({ maintenance, maintenance_reason, fault }: Upkeep): Upkeep | undefined {
  const match = maintenance ? HANDED_OVER.exec(maintenance_reason ?? '') : null;
  if (!match) return undefined;
  const { was, power, reason } = match.groups ?? {};
  return { maintenance: was !== undefined, maintenance_reason: reason || null, fault: power ? 'power failure' : fault };
}

const USE = ['provision_state', 'instance_uuid', 'power_state', 'protected', 'retired', 'owner', 'lessee'] as const;
export const USE_FIELDS = [...USE, 'name', 'parent_node', 'maintenance_reason'] as const;

/** Ironic acts on its own record: it would hand out a node that it takes for free, and power off one that it takes for off. */
export function differencesInUse(ours: Pick<Node, (typeof USE)[number]>, theirs: JsonObject): string[] {
  return USE.filter((field) => field in theirs && ours[field] !== theirs[field])
    .filter((field) => field !== 'power_state' || theirs.power_state !== null)
    .map((field) => `${field} is ${ours[field] ?? 'unset'} here and ${theirs[field] ?? 'unset'} in Ironic`);
}
