import * as z from 'zod';
import { nodeTarget } from '../../../auth/access.ts';
import { leaseLost } from '../../../conductor/lease.ts';
import type { Call } from '../../../drivers/interfaces.ts';
import { actorOf } from '../../../model/caller.ts';
import { NODE_INPUTS, nodeName } from '../../../model/inputs.ts';
import type { Json, JsonObject } from '../../../model/json.ts';
import { assertNotPaused } from '../../../model/lifecycle.ts';
import type { InterfaceKind, Node } from '../../../model/node.ts';
import { INTERFACE_KINDS, NODE_DEFAULTS } from '../../../model/node.ts';
import { flag, parse } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import { MASK } from '../../../model/secrets.ts';
import type { State } from '../../../model/states.ts';
import { timestamp } from '../../../model/time.ts';
import { uuidText } from '../../../model/uuid.ts';
import type { Job } from '../../../provisioning/services.ts';
import type { Tx } from '../../../store/engine.ts';
import { heldBy, nodes } from '../../../store/tables.ts';
import type { View } from '../../route.ts';
import type { Field, Resource } from '../resource.ts';
import { ENTITY_FIELDS, FLAG, linkField, OBJECT, TEXT, WRITABLE_OBJECT } from '../resource.ts';

const NAMES_SINCE = 5;
const SEES_ALL = 'baremetal:node:get:filter_threshold';

/** When each kind of interface became a field of nodes. */
export const interfaceSince = (kind: InterfaceKind): number =>
  (({ network: 20, storage: 33, rescue: 38, bios: 40, firmware: 86 }) as Partial<Record<InterfaceKind, number>>)[
    kind
  ] ?? 31;

const text = (max: number): z.ZodString => z.string().max(max);
const update = (what: string): string => `baremetal:node:update:${what}`;

/** Two states had other names, or none, in early microversions. */
function stateFor({ version }: View, state: State): State | null {
  if (state === 'available' && version < 2) return null;
  return state === 'inspect wait' && version < 39 ? 'inspecting' : state;
}

/** Ironic keeps its working state in this field. We keep ours typed, and show the parts that clients read. */
function internalInfo({ agent, installer_report: report, unreachable_since, paused_at }: Node): JsonObject {
  const info: JsonObject = {
    ...(unreachable_since && { unreachable_since }),
    ...(paused_at && { paused_at }),
    ...(report && { agent_status: report.status, agent_status_message: report.message }),
  };
  if (!agent) return info;
  const { url, version = null, at } = agent.contact ?? {};
  const contact = url && at && { agent_url: url, agent_version: version, agent_last_heartbeat: timestamp(at) };
  return { ...info, agent_secret_token: MASK, ...contact };
}

/** For what a lessee may not see of the machine's management. */
function redactable(name: string, read: (node: Node) => Json, form: 'text' | 'object'): Field<Node>['show'] {
  const rule = `baremetal:node:get:${name}`;
  const redacted = `** Redacted - requires ${rule} permission. **`;
  return (node, { access }) => {
    const target = nodeTarget(node);
    if (access.allows(SEES_ALL, target) || access.allows(rule, target)) return read(node);
    return form === 'text' ? redacted : { content: redacted };
  };
}

export const NODE: Resource<Node> = {
  path: 'nodes',
  singular: 'node',
  plural: 'nodes',
  namedSince: NAMES_SINCE,
  table: nodes,
  rules: 'baremetal:node',
  tenancy: { targetOf: nodeTarget, visibleTo: heldBy },
  defaults: NODE_DEFAULTS,
  summary: ['uuid', 'name', 'instance_uuid', 'instance_name', 'maintenance', 'power_state', 'provision_state'],
  fields: {
    ...ENTITY_FIELDS,
    name: { since: NAMES_SINCE, input: z.string(), rule: update('name') },
    description: { since: 51, input: NODE_INPUTS.description },
    driver: { input: NODE_INPUTS.driver, required: true, rule: update('driver_interfaces') },
    driver_info: {
      ...WRITABLE_OBJECT,
      rule: update('driver_info'),
      show: redactable('driver_info', (node) => node.driver_info, 'object'),
    },
    driver_internal_info: { since: 3, ...OBJECT, show: redactable('driver_internal_info', internalInfo, 'object') },
    instance_info: { ...WRITABLE_OBJECT, rule: 'baremetal:node:update_instance_info' },
    instance_uuid: { input: uuidText, rule: update('instance_uuid') },
    instance_name: { since: 104, input: text(255), rule: 'baremetal:node:update_instance_info' },
    properties: { ...WRITABLE_OBJECT, rule: update('properties') },
    extra: { ...WRITABLE_OBJECT, rule: 'baremetal:node:update_extra' },
    network_data: { since: 66, input: NODE_INPUTS.network_data, unsortable: true, rule: update('network_data') },
    resource_class: { since: 21, input: NODE_INPUTS.resource_class },
    conductor: {
      since: 49,
      ...TEXT,
      unsortable: true,
      show: (node, { services }) => services.cluster.ownerOf(node)?.hostname ?? null,
    },
    conductor_group: {
      since: 46,
      input: NODE_INPUTS.conductor_group,
      rule: update('conductor_group'),
      guarded: true,
    },
    shard: { since: 82, input: NODE_INPUTS.shard, rule: update('shard'), guarded: true },
    owner: { since: 50, input: NODE_INPUTS.owner, rule: update('owner') },
    lessee: { since: 65, input: NODE_INPUTS.lessee, rule: update('lessee') },
    traits: { since: 37, output: z.array(z.string()), unsortable: true },
    chassis_uuid: { input: uuidText, rule: update('chassis_uuid'), guarded: true },
    parent_node: { since: 83, input: text(255), rule: update('parent_node') },
    allocation_uuid: { since: 52, ...TEXT },
    ...Object.fromEntries(
      INTERFACE_KINDS.map((kind) => [
        `${kind}_interface`,
        { since: interfaceSince(kind), input: text(255), rule: update('driver_interfaces') },
      ]),
    ),

    provision_state: { ...TEXT, show: (node, view) => stateFor(view, node.provision_state) },
    target_provision_state: TEXT,
    provision_updated_at: TEXT,
    power_state: TEXT,
    target_power_state: TEXT,
    reservation: { ...TEXT, sortRule: SEES_ALL, show: redactable('reservation', (node) => node.reservation, 'text') },
    last_error: { ...TEXT, sortRule: SEES_ALL, show: redactable('last_error', (node) => node.last_error, 'text') },
    clean_step: { since: 7, ...OBJECT },
    deploy_step: { since: 44, ...OBJECT },
    service_step: { since: 87, ...OBJECT },
    inspection_started_at: { since: 6, ...TEXT },
    inspection_finished_at: { since: 6, ...TEXT },

    maintenance: {
      input: flag,
      rule: ({ value }) => `baremetal:node:${flag.safeParse(value).data ? 'set' : 'clear'}_maintenance`,
    },
    maintenance_reason: TEXT,
    fault: { since: 42, ...TEXT },
    health: { since: 109, ...TEXT },
    protected: { since: 48, input: flag, only: 'patch' },
    protected_reason: { since: 48, input: text(4096), only: 'patch' },
    retired: { since: 61, input: flag, rule: update('retired') },
    retired_reason: { since: 61, input: text(4096), rule: update('retired') },
    automated_clean: {
      since: 47,
      input: flag,
      rule: ({ value }) =>
        flag.safeParse(value).data === false ? 'baremetal:node:disable_cleaning' : 'baremetal:node:update',
    },
    disable_power_off: { since: 95, input: flag, rule: update('disable_power_off'), guarded: true },

    boot_mode: { since: 75, input: z.enum(['bios', 'uefi']), only: 'create' },
    secure_boot: { since: 75, input: flag, only: 'create' },
    console_enabled: { ...FLAG, input: flag, only: 'create' },
    raid_config: { since: 12, ...OBJECT },
    target_raid_config: { since: 12, ...OBJECT },

    ports: linkField('nodes', 'ports'),
    states: linkField('nodes', 'states', 14),
    portgroups: linkField('nodes', 'portgroups', 24),
    volume: linkField('nodes', 'volume', 32),
  },
};

const HOST_NAME = /^(?=.{1,255}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.|$))+$/;

export function assertNodeName({ version }: View, name: string | null | undefined): void {
  if (typeof name !== 'string') return;
  parse(nodeName, name, 'name');
  if (version < 10 && !HOST_NAME.test(name))
    throw invalid('Before API version 1.10 a name must be a lower-case host name.');
}

/** The operation that a request asks for, on a node that its unit has read. */
export const jobOf = (tx: Tx, node: Node, { services, access }: View): Job => ({
  tx,
  kit: services,
  node,
  actor: actorOf(access.caller),
});

/** The call to a node's BMC that a request asks for. Like a step, it sends nothing once the lease has run out. */
export function callOf(node: Node, { services }: View): Call {
  assertNotPaused(node);
  const { lease } = services.cluster;
  if (!lease) throw leaseLost();
  return { kit: services, node, signal: lease.signal };
}
