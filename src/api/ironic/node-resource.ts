import * as z from 'zod';
import type { JsonObject } from '../../model/json.ts';
import type { InterfaceKind, Node } from '../../model/node.ts';
import { INTERFACE_KINDS, NODE_DEFAULTS } from '../../model/node.ts';
import { flag, jsonObject } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { MASK } from '../../model/secrets.ts';
import type { State } from '../../model/states.ts';
import { timestamp } from '../../model/time.ts';
import { parseUuid, uuidText } from '../../model/uuid.ts';
import { findNode } from '../../provisioning/nodes.ts';
import type { Reader, Tx } from '../../store/engine.ts';
import { nodes } from '../../store/tables.ts';
import type { Request, View } from '../route.ts';
import type { Field, Resource } from './resource.ts';
import { linksTo } from './resource.ts';

const NAMES_SINCE = 5;
const UNRESERVED_NAME = /^[A-Za-z0-9._~-]{1,255}$/;
const HOST_NAME = /^(?=.{1,255}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.?)+$/;
/** They are paths under `/v1/nodes`, or would be taken for them. */
const RESERVED_NAMES = ['detail', 'maintenance', 'management', 'states', 'validate', 'vendor_passthru', '.', '..'];

const INTERFACE_SINCE: Partial<Record<InterfaceKind, number>> = {
  network: 20,
  storage: 33,
  rescue: 38,
  bios: 40,
  firmware: 86,
};

const text = (max: number): z.ZodString => z.string().max(max);
const object = { input: jsonObject, unsortable: true } as const;

const subresource = (since: number, path: string): Field<Node> => ({
  since,
  unsortable: true,
  show: (node, view) => linksTo(view, `nodes/${node.uuid}/${path}`),
});

/** Two states had other names, or none, in early microversions. */
export function stateFor({ version }: View, state: State): State | null {
  if (state === 'available' && version < 2) return null;
  return state === 'inspect wait' && version < 39 ? 'inspecting' : state;
}

/** Ironic keeps its working state in this field. We keep ours typed, and show the parts that clients read. */
function internalInfo({ agent }: Node): JsonObject {
  if (!agent) return {};
  const { url, version = null, at } = agent.contact ?? {};
  return {
    agent_secret_token: MASK,
    ...(url && at && { agent_url: url, agent_version: version, agent_last_heartbeat: timestamp(at) }),
  };
}

export const NODE: Resource<Node> = {
  path: 'nodes',
  plural: 'nodes',
  table: nodes,
  defaults: NODE_DEFAULTS,
  summary: ['uuid', 'name', 'instance_uuid', 'maintenance', 'power_state', 'provision_state'],
  fields: {
    uuid: { input: uuidText, only: 'create' },
    name: { since: NAMES_SINCE, input: z.string() },
    description: { since: 51, input: text(4096) },
    driver: { input: text(255), required: true },
    driver_info: object,
    driver_internal_info: { since: 3, unsortable: true, show: internalInfo },
    instance_info: object,
    instance_uuid: { input: uuidText },
    properties: object,
    extra: object,
    network_data: { since: 66, ...object },
    resource_class: { since: 21, input: text(80) },
    conductor: { since: 49, unsortable: true, show: (_, { services }) => services.settings.DEFAULT.host },
    conductor_group: {
      since: 46,
      input: text(255)
        .regex(/^[\w.-]*$/, 'may hold only letters, digits, "_", "-" and "."')
        .toLowerCase(),
    },
    shard: { since: 82, input: text(255) },
    owner: { since: 50, input: text(255) },
    lessee: { since: 65, input: text(255) },
    traits: { since: 37, unsortable: true },
    chassis_uuid: {},
    allocation_uuid: { since: 52 },
    ...Object.fromEntries(
      INTERFACE_KINDS.map((kind) => [`${kind}_interface`, { since: INTERFACE_SINCE[kind] ?? 31, input: text(255) }]),
    ),

    provision_state: { show: (node, view) => stateFor(view, node.provision_state) },
    target_provision_state: {},
    provision_updated_at: {},
    power_state: {},
    target_power_state: {},
    reservation: {},
    last_error: {},
    clean_step: { since: 7, unsortable: true },
    deploy_step: { since: 44, unsortable: true },
    inspection_started_at: { since: 6 },
    inspection_finished_at: { since: 6 },

    maintenance: { input: flag },
    maintenance_reason: {},
    fault: { since: 42 },
    protected: { since: 48, input: flag, only: 'patch' },
    protected_reason: { since: 48, input: text(4096), only: 'patch' },
    retired: { since: 61 },
    retired_reason: { since: 61 },
    automated_clean: { since: 47, input: flag },

    boot_mode: { since: 75 },
    secure_boot: { since: 75 },
    console_enabled: {},
    raid_config: { since: 12, unsortable: true },
    target_raid_config: { since: 12, unsortable: true },
    created_at: {},
    updated_at: {},

    ports: subresource(1, 'ports'),
    states: subresource(14, 'states'),
  },
};

export function assertNodeName({ version }: View, name: string | null | undefined): void {
  if (typeof name !== 'string') return;
  if (!(version < 10 ? HOST_NAME : UNRESERVED_NAME).test(name) || parseUuid(name)) {
    const allowed = version < 10 ? 'a lower-case host name' : 'up to 255 letters, digits and "-._~"';
    throw invalid(`The node name is invalid: it must be ${allowed}, and not a UUID.`);
  }
  if (RESERVED_NAMES.includes(name))
    throw invalid(`The word "${name}" is reserved and can not be used as a node name.`);
}

/** The node that a request names, by default in its path. */
export async function nodeOf(db: Reader, request: Request, ident: string = request.param('node')): Promise<Node> {
  if (parseUuid(ident)) return findNode(db, ident);
  if (!UNRESERVED_NAME.test(ident)) throw invalid('Expected the name or UUID of a node.');
  if (request.version < NAMES_SINCE) throw nodes.missing(ident);
  return findNode(db, ident);
}

/** Runs an operation on the request's node, in one unit of writing. */
export function withNode<T>(request: Request, operation: (tx: Tx, node: Node) => Promise<T>): Promise<T> {
  return request.services.store.write(async (tx) => operation(tx, await nodeOf(tx, request)));
}
