import * as z from 'zod';
import { patchDocument } from '../../formats/json-patch.ts';
import { macText, parseMac } from '../../model/mac.ts';
import type { Node } from '../../model/node.ts';
import { flag, jsonObject, parse, textAs } from '../../model/parse.ts';
import type { Port } from '../../model/port.ts';
import { PORT_DEFAULTS } from '../../model/port.ts';
import { uuidText } from '../../model/uuid.ts';
import { referredNode } from '../../provisioning/nodes.ts';
import { createPort, deletePort, updatePort } from '../../provisioning/ports.ts';
import type { Reader, Tx } from '../../store/engine.ts';
import { nodes, ports } from '../../store/tables.ts';
import type { Reply, Request, Route } from '../route.ts';
import { route } from '../route.ts';
import { fieldsQuery, listRoutes, show } from './collection.ts';
import { nodeOf } from './node-resource.ts';
import type { Resource } from './resource.ts';
import { creationSchema, givenFields, patchedFields } from './resource.ts';

const switchId = textAs(
  (text) => parseMac(text) ?? (/^0x[0-9a-f]{16}$/i.test(text) ? text.toLowerCase() : undefined),
  'a MAC address or an OpenFlow datapath id',
);

const localLink = z
  .strictObject({
    switch_id: switchId,
    port_id: z.string(),
    switch_info: z.string(),
    hostname: z.string(),
    network_type: z.enum(['managed', 'unmanaged']),
  })
  .partial()
  .refine(
    (link) =>
      Object.keys(link).length === 0 ||
      link.network_type === 'unmanaged' ||
      (link.port_id && (link.switch_id ?? link.hostname)),
    'needs port_id, with switch_id or hostname',
  );

const PORT: Resource<Port> = {
  path: 'ports',
  plural: 'ports',
  table: ports,
  defaults: PORT_DEFAULTS,
  summary: ['uuid', 'address'],
  fields: {
    uuid: { input: uuidText, only: 'create' },
    address: { input: macText, required: true },
    node_uuid: { input: uuidText, required: true },
    extra: { input: jsonObject, unsortable: true },
    internal_info: { since: 18, unsortable: true },
    pxe_enabled: { since: 19, input: flag },
    local_link_connection: { since: 19, input: localLink, unsortable: true },
    portgroup_uuid: { since: 24 },
    physical_network: { since: 34, input: z.string().min(1).max(64) },
    is_smartnic: { since: 53, input: flag },
    created_at: {},
    updated_at: {},
  },
};

const portOf = (db: Reader, request: Request): Promise<Port> =>
  ports.require(db, parse(uuidText, request.param('port'), 'port'));

async function withPort<T>(request: Request, operation: (tx: Tx, node: Node, port: Port) => Promise<T>): Promise<T> {
  return request.services.store.write(async (tx) => {
    const port = await portOf(tx, request);
    return operation(tx, await nodes.require(tx, port.node_uuid), port);
  });
}

export const PORT_ROUTES: readonly Route[] = [
  ...listRoutes(PORT, {
    path: '/v1/ports',
    filters: { node: z.string().optional(), node_uuid: uuidText.optional(), address: macText.optional() },
    async where(request) {
      const { node_uuid, node = node_uuid, address } = request.query;
      return { address, node_uuid: node && (await nodeOf(request.services.store.read, request, node)).uuid };
    },
  }),

  ...listRoutes(PORT, {
    path: '/v1/nodes/:node/ports',
    filters: { address: macText.optional() },
    where: async (request) => ({
      address: request.query.address,
      node_uuid: (await nodeOf(request.services.store.read, request)).uuid,
    }),
  }),

  route({
    method: 'POST',
    path: '/v1/ports',
    summary: 'Create a port',
    body: creationSchema(PORT),
    async handle(request): Promise<Reply> {
      const fields = givenFields<Partial<Port> & Pick<Port, 'address' | 'node_uuid'>>(request.body);
      const port = await request.services.store.write(async (tx) =>
        createPort(tx, await referredNode(tx, fields.node_uuid), fields),
      );
      return { status: 201, body: show(PORT, request, port), location: `/v1/ports/${port.uuid}` };
    },
  }),

  route({
    method: 'GET',
    path: '/v1/ports/:port',
    summary: 'Show a port',
    query: fieldsQuery,
    handle: async (request) => ({
      body: show(PORT, request, await portOf(request.services.store.read, request), request.query.fields),
    }),
  }),

  route({
    method: 'PATCH',
    path: '/v1/ports/:port',
    summary: 'Update a port',
    body: patchDocument,
    async handle(request): Promise<Reply> {
      const updated = await withPort(request, (tx, node, port) =>
        updatePort(tx, node, port, patchedFields(PORT, port, request.body, request)),
      );
      return { body: show(PORT, request, updated) };
    },
  }),

  route({
    method: 'DELETE',
    path: '/v1/ports/:port',
    summary: 'Delete a port',
    async handle(request): Promise<Reply> {
      await withPort(request, deletePort);
      return { status: 204 };
    },
  }),
];
