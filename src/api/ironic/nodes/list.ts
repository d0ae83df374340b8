import * as z from 'zod';
import type { Node } from '../../../model/node.ts';
import { FAULTS } from '../../../model/node.ts';
import { commaList, flag, parse } from '../../../model/parse.ts';
import { Problem } from '../../../model/problem.ts';
import { STATE_NAMES } from '../../../model/states.ts';
import { uuidText } from '../../../model/uuid.ts';
import { chassis } from '../../../store/inventory.ts';
import type { Condition, Where } from '../../../store/table.ts';
import { heldBy, nodes } from '../../../store/tables.ts';
import type { Request, Route } from '../../route.ts';
import { since } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { findRecord } from '../records.ts';
import { NODE } from './resource.ts';

const CHILDREN_SINCE = 83;
const text = z.string().optional();

const filters = {
  chassis_uuid: uuidText.optional(),
  instance_uuid: uuidText.optional(),
  associated: flag.optional(),
  maintenance: flag.optional(),
  project: text,
  provision_state: since(9, z.enum(STATE_NAMES).optional()),
  driver: since(16, text),
  resource_class: since(21, text),
  fault: since(42, z.enum(FAULTS).optional()),
  conductor_group: since(46, z.string().toLowerCase().optional()),
  conductor: since(49, text),
  owner: since(50, text),
  description_contains: text,
  retired: flag.optional(),
  lessee: since(65, text),
  shard: since(82, commaList.optional()),
  sharded: since(82, flag.optional()),
  include_children: since(CHILDREN_SINCE, flag.optional()),
  parent_node: since(CHILDREN_SINCE, text),
  instance_name: since(104, text),
};

type Filtered = Request<z.output<z.ZodObject<typeof filters>>>;

const isSet = (wanted: boolean | undefined): Condition | undefined =>
  wanted === undefined ? undefined : wanted ? { not: null } : null;

/** Children are left out unless they are asked for, or the question is which node has an instance. */
async function parentWanted(request: Filtered): Promise<Condition | undefined> {
  const { parent_node, include_children, instance_uuid } = request.query;
  if (parent_node) return (await findRecord(request.services.store.read, NODE, request, parent_node)).uuid;
  return include_children || instance_uuid ? undefined : null;
}

/** The filters that ask for a field to have one value. */
const EXACT = [
  'maintenance',
  'provision_state',
  'driver',
  'resource_class',
  'fault',
  'conductor_group',
  'owner',
  'retired',
  'lessee',
  'instance_name',
  'instance_uuid',
] as const;

async function where(request: Filtered, chassisUuid: string | undefined): Promise<Where<Node>> {
  const { query, services, access } = request;
  const { project } = query;
  if (project && project !== access.caller.project && !access.allows('baremetal:node:list_all')) {
    throw new Problem('forbidden', "Listing another project's nodes needs baremetal:node:list_all.");
  }
  if (chassisUuid && access.allows('baremetal:chassis:get')) await chassis.require(services.store.read, chassisUuid);
  return {
    ...Object.fromEntries(EXACT.map((field) => [field, query[field]])),
    ...(project && heldBy(project)),
    chassis_uuid: chassisUuid,
    parent_node: await parentWanted(request),
    shard: query.shard && { oneOf: query.shard },
    description: query.description_contains === undefined ? undefined : { contains: query.description_contains },
    and: [nodes.clause({ instance_uuid: isSet(query.associated), shard: isSet(query.sharded) })],
  };
}

const keep = ({ query: { conductor }, services }: Filtered): ((node: Node) => boolean) | undefined =>
  conductor === undefined ? undefined : (node) => services.cluster.ownerOf(node)?.hostname === conductor;

export const NODE_LIST_ROUTES: readonly Route[] = [
  ...listRoutes(NODE, {
    withDetailRoute: true,
    keep,
    filters,
    where: (request) => where(request, request.query.chassis_uuid),
  }),
  ...listRoutes(NODE, {
    path: '/v1/chassis/:chassis/nodes',
    withDetailRoute: true,
    keep,
    filters,
    where: (request) => where(request, parse(uuidText, request.param('chassis'), 'chassis')),
  }),
];
