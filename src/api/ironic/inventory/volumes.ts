import * as z from 'zod';
import type { Entity } from '../../../model/entity.ts';
import { newEntity } from '../../../model/entity.ts';
import type { Node } from '../../../model/node.ts';
import type { VolumeConnector, VolumeTarget } from '../../../model/volume.ts';
import { CONNECTOR_DEFAULTS, TARGET_DEFAULTS } from '../../../model/volume.ts';
import { assertStorageIdle, keepProperties } from '../../../provisioning/inventory/volumes.ts';
import { volumeConnectors, volumeTargets } from '../../../store/inventory.ts';
import type { Where } from '../../../store/table.ts';
import { revise } from '../../../store/tables.ts';
import type { Reply, Request, Route, View } from '../../route.ts';
import { route } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { showRoute } from '../crud.ts';
import { NODE } from '../nodes/resource.ts';
import { readRoute } from '../records.ts';
import type { Resource } from '../resource.ts';
import { LINKS, linksTo, WRITABLE_OBJECT } from '../resource.ts';
import {
  createPartRoute,
  deletePartRoute,
  heldWithNode,
  listedNode,
  PART_FIELDS,
  patchPartRoute,
} from './node-parts.ts';

const SINCE = 32;
const VIEW_PROPERTIES = 'baremetal:volume:view_target_properties';
const REDACTED = {
  redacted_contents: `** Value redacted: Requires permission ${VIEW_PROPERTIES} access. Permission denied. **`,
};
const REQUIRED_TEXT = { input: z.string().max(255), required: true };

const CONNECTOR: Resource<VolumeConnector> = {
  path: 'volume/connectors',
  singular: 'volume_connector',
  plural: 'connectors',
  since: SINCE,
  table: volumeConnectors,
  rules: 'baremetal:volume',
  tenancy: heldWithNode(),
  defaults: CONNECTOR_DEFAULTS,
  summary: ['uuid', 'node_uuid', 'type', 'connector_id'],
  fields: { ...PART_FIELDS, type: REQUIRED_TEXT, connector_id: REQUIRED_TEXT, extra: WRITABLE_OBJECT },
};

const TARGET: Resource<VolumeTarget> = {
  path: 'volume/targets',
  singular: 'volume_target',
  plural: 'targets',
  since: SINCE,
  table: volumeTargets,
  rules: 'baremetal:volume',
  tenancy: heldWithNode(),
  defaults: TARGET_DEFAULTS,
  summary: ['uuid', 'node_uuid', 'volume_type', 'boot_index', 'volume_id'],
  fields: {
    ...PART_FIELDS,
    volume_type: REQUIRED_TEXT,
    volume_id: REQUIRED_TEXT,
    boot_index: { input: z.int32(), required: true },
    properties: {
      ...WRITABLE_OBJECT,
      show: ({ properties }, { access }) => (access.allows(VIEW_PROPERTIES) ? properties : REDACTED),
    },
    extra: WRITABLE_OBJECT,
  },
};

const filters = { node: z.string().optional() };

/** `stored` turns the fields that a client gave into those that are kept. */
function volumeRoutes<T extends Entity & { readonly node_uuid: string }>(
  resource: Resource<T>,
  stored: (fields: Partial<T>, view: View, before?: T) => Partial<T> = (fields) => fields,
): Route[] {
  const { table, path, defaults } = resource;
  const assertIdle = (node: Node, action: string): void =>
    assertStorageIdle(node, `${table.noun.toLowerCase()} ${action}`);
  const where = async (request: Request<{ node?: string | undefined }>): Promise<Where<T>> =>
    ({ node_uuid: await listedNode(request, request.query.node) }) as Where<unknown> as Where<T>;
  return [
    ...listRoutes(resource, { filters, where, detailSince: resource.since }),
    ...listRoutes(resource, { filters, where, path: `/v1/nodes/:node/${path}`, detailSince: resource.since }),
    createPartRoute<T, Partial<T>>(resource, {
      async create(tx, _, given, request): Promise<T> {
        const record = { ...stored({ ...defaults, ...given }, request), ...newEntity(given) } as T;
        await table.insert(tx, record);
        return record;
      },
    }),
    showRoute(resource),
    patchPartRoute(resource, (tx, node, record, change, destination, request) => {
      for (const each of [node, destination]) assertIdle(each, 'update');
      return revise(tx, table, record, stored(change, request, record));
    }),
    deletePartRoute(resource, (tx, node, { uuid }) => {
      assertIdle(node, 'deletion');
      return table.delete(tx, { uuid } as Where<T>);
    }),
  ];
}

const index = {
  method: 'GET',
  since: SINCE,
  rule: 'baremetal:volume:get',
  answer: () => z.object({ links: LINKS, connectors: LINKS, targets: LINKS }),
} as const;

const indexAt = (view: View, path: string): Reply => ({
  body: {
    links: linksTo(view, path),
    connectors: linksTo(view, `${path}connectors`),
    targets: linksTo(view, `${path}targets`),
  },
});

export const VOLUME_ROUTES: readonly Route[] = [
  route({
    ...index,
    path: '/v1/volume',
    summary: 'Link to the volume resources',
    handle: async (request) => indexAt(request, 'volume/'),
  }),
  readRoute(NODE, {
    ...index,
    path: '/volume',
    summary: "Link to a node's volume resources",
    handle: (_, request) => indexAt(request, `nodes/${request.param('node')}/volume/`),
  }),
  ...volumeRoutes(CONNECTOR),
  ...volumeRoutes(TARGET, (fields, { services }, before) => ({
    ...fields,
    ...(fields.properties && keepProperties(services.vault, fields.properties, before)),
  })),
];
