import * as z from 'zod';
import { nodeTarget } from '../../../auth/access.ts';
import { macText, parseMac } from '../../../model/mac.ts';
import { flag, textAs } from '../../../model/parse.ts';
import type { Port } from '../../../model/port.ts';
import { PORT_DEFAULTS } from '../../../model/port.ts';
import { uuidText } from '../../../model/uuid.ts';
import { createPort, deletePort, updatePort } from '../../../provisioning/inventory/ports.ts';
import { referredNode } from '../../../provisioning/nodes.ts';
import { ports } from '../../../store/inventory.ts';
import { heldBy, nodes, ofNodes } from '../../../store/tables.ts';
import type { Route } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { createRoute, deleteRoute, patchRoute, showRoute } from '../crud.ts';
import { NODE } from '../nodes/resource.ts';
import { findRecord, referredRecord } from '../records.ts';
import type { Resource } from '../resource.ts';
import { ENTITY_FIELDS, OBJECT, TEXT, WRITABLE_OBJECT } from '../resource.ts';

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
  singular: 'port',
  plural: 'ports',
  table: ports,
  rules: 'baremetal:port',
  tenancy: {
    targetOf: async (port, db) => nodeTarget(await referredNode(db, port.node_uuid)),
    visibleTo: (project) => ({ and: [ofNodes(heldBy(project))] }),
  },
  defaults: PORT_DEFAULTS,
  summary: ['uuid', 'address'],
  fields: {
    ...ENTITY_FIELDS,
    address: { input: macText, required: true },
    node_uuid: { input: uuidText, required: true },
    extra: WRITABLE_OBJECT,
    internal_info: { since: 18, ...OBJECT },
    pxe_enabled: { since: 19, input: flag },
    local_link_connection: { since: 19, input: localLink, unsortable: true },
    portgroup_uuid: { since: 24, ...TEXT },
    physical_network: { since: 34, input: z.string().min(1).max(64) },
    is_smartnic: { since: 53, input: flag },
  },
};

export const PORT_ROUTES: readonly Route[] = [
  ...listRoutes(PORT, {
    withDetailRoute: true,
    filters: { node: z.string().optional(), node_uuid: uuidText.optional(), address: macText.optional() },
    async where(request) {
      const { node_uuid, node = node_uuid, address } = request.query;
      return { address, node_uuid: node && (await findRecord(request.services.store.read, NODE, request, node)).uuid };
    },
  }),

  ...listRoutes(PORT, {
    path: '/v1/nodes/:node/ports',
    withDetailRoute: true,
    filters: { address: macText.optional() },
    where: async (request) => ({
      address: request.query.address,
      node_uuid: (await findRecord(request.services.store.read, NODE, request, request.param('node'))).uuid,
    }),
  }),

  createRoute<Port, Partial<Port> & Pick<Port, 'address' | 'node_uuid'>>(PORT, {
    create: async (tx, given, request) =>
      createPort(tx, await referredRecord(tx, NODE, request, given.node_uuid), given),
  }),
  showRoute(PORT),
  patchRoute(PORT, {
    update: async (tx, port, change) => updatePort(tx, await nodes.require(tx, port.node_uuid), port, change),
  }),
  deleteRoute(PORT, { remove: async (tx, port) => deletePort(tx, await nodes.require(tx, port.node_uuid), port) }),
];
