import * as z from 'zod';
import { patchDocument } from '../../formats/json-patch.ts';
import type { Node } from '../../model/node.ts';
import { INTERFACE_KINDS } from '../../model/node.ts';
import { commaList, flag } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { STATE_NAMES } from '../../model/states.ts';
import { uuidText } from '../../model/uuid.ts';
import { createNode, deleteNode, setMaintenance, updateNode } from '../../provisioning/nodes.ts';
import type { Condition } from '../../store/table.ts';
import type { Reply, Route } from '../route.ts';
import { route, since } from '../route.ts';
import { fieldsQuery, listRoutes, show } from './collection.ts';
import { assertNodeName, NODE, nodeOf, withNode } from './node-resource.ts';
import { creationSchema, givenFields, patchedFields } from './resource.ts';

const text = z.string().optional();

const filters = {
  instance_uuid: uuidText.optional(),
  associated: flag.optional(),
  maintenance: flag.optional(),
  provision_state: since(9, z.enum(STATE_NAMES).optional()),
  driver: since(16, text),
  resource_class: since(21, text),
  fault: since(42, z.enum(['power failure', 'clean failure', 'rescue abort failure']).optional()),
  conductor_group: since(46, z.string().toLowerCase().optional()),
  owner: since(50, text),
  description_contains: since(51, text),
  retired: since(61, flag.optional()),
  lessee: since(65, text),
  shard: since(82, commaList.optional()),
  sharded: since(82, flag.optional()),
};

const isSet = (wanted: boolean | undefined): Condition | undefined =>
  wanted === undefined ? undefined : wanted ? { not: null } : null;

const DEFAULT_INTERFACES = Object.fromEntries(INTERFACE_KINDS.map((kind) => [`${kind}_interface`, null]));

export const NODE_ROUTES: readonly Route[] = [
  ...listRoutes(NODE, {
    path: '/v1/nodes',
    filters,
    async where({ query }) {
      const { maintenance, provision_state, driver, resource_class, fault, conductor_group, owner, retired, lessee } =
        query;
      return {
        ...{ maintenance, provision_state, driver, resource_class, fault, conductor_group, owner, retired, lessee },
        instance_uuid: query.instance_uuid ?? isSet(query.associated),
        shard: query.shard ? { oneOf: query.shard } : isSet(query.sharded),
        description: query.description_contains === undefined ? undefined : { contains: query.description_contains },
      };
    },
  }),

  route({
    method: 'POST',
    path: '/v1/nodes',
    summary: 'Enrol a node',
    body: creationSchema(NODE),
    async handle(request): Promise<Reply> {
      const { services, version } = request;
      const fields = givenFields<Partial<Node> & Pick<Node, 'driver'>>(request.body);
      assertNodeName(request, fields.name);
      const provision_state = version < 11 ? 'available' : 'enroll';
      const node = await services.store.write((tx) => createNode(tx, services, { ...fields, provision_state }));
      return { status: 201, body: show(NODE, request, node), location: `/v1/nodes/${node.uuid}` };
    },
  }),

  route({
    method: 'GET',
    path: '/v1/nodes/:node',
    summary: 'Show a node',
    query: fieldsQuery,
    handle: async (request) => ({
      body: show(NODE, request, await nodeOf(request.services.store.read, request), request.query.fields),
    }),
  }),

  route({
    method: 'PATCH',
    path: '/v1/nodes/:node',
    summary: 'Update a node',
    query: z.strictObject({ reset_interfaces: since(45, flag.optional()) }),
    body: patchDocument,
    async handle(request): Promise<Reply> {
      const { services, query, body } = request;
      const updated = await withNode(request, (tx, node) => {
        const change = patchedFields(NODE, { ...node, ...services.vault.reveal(node) }, body, request);
        assertNodeName(request, change.name);
        if (query.reset_interfaces && !change.driver) {
          throw invalid("The reset_interfaces parameter can only be used when changing the node's driver.");
        }
        return updateNode(tx, services, node, { ...(query.reset_interfaces && DEFAULT_INTERFACES), ...change });
      });
      return { body: show(NODE, request, updated) };
    },
  }),

  route({
    method: 'DELETE',
    path: '/v1/nodes/:node',
    summary: 'Delete a node',
    async handle(request): Promise<Reply> {
      await withNode(request, deleteNode);
      return { status: 204 };
    },
  }),

  route({
    method: 'PUT',
    path: '/v1/nodes/:node/maintenance',
    summary: 'Put a node in maintenance',
    body: z.strictObject({ reason: z.string().max(4096).nullish() }),
    async handle(request): Promise<Reply> {
      await withNode(request, (tx, node) => setMaintenance(tx, node, true, request.body.reason));
      return { status: 202 };
    },
  }),

  route({
    method: 'DELETE',
    path: '/v1/nodes/:node/maintenance',
    summary: 'Take a node out of maintenance',
    async handle(request): Promise<Reply> {
      await withNode(request, (tx, node) => setMaintenance(tx, node, false));
      return { status: 202 };
    },
  }),

  route({
    method: 'GET',
    path: '/v1/nodes/:node/validate',
    summary: "Check a node's settings for each interface",
    async handle(request): Promise<Reply> {
      const { services } = request;
      const node = await nodeOf(services.store.read, request);
      const interfaces = services.interfacesOf(node);
      const kinds = INTERFACE_KINDS.filter((kind) => kind !== 'vendor' && kind !== 'firmware');
      const verdicts = kinds.map((kind) => {
        const reason = interfaces[kind].validate({ kit: services, node }).join(' ');
        return [kind, reason ? { result: false, reason } : { result: true }];
      });
      return { body: Object.fromEntries(verdicts) };
    },
  }),
];
