import * as z from 'zod';
import { PORT_INPUTS } from '../../../model/inputs.ts';
import { assertUnlocked } from '../../../model/lifecycle.ts';
import { macText } from '../../../model/mac.ts';
import { flag } from '../../../model/parse.ts';
import type { Port } from '../../../model/port.ts';
import { PORT_DEFAULTS } from '../../../model/port.ts';
import { invalid } from '../../../model/problem.ts';
import { uuidText } from '../../../model/uuid.ts';
import { createPort, deletePort, updatePort } from '../../../provisioning/inventory/ports.ts';
import { ports } from '../../../store/inventory.ts';
import type { Where } from '../../../store/table.ts';
import type { Request, Route } from '../../route.ts';
import { since } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { showRoute } from '../crud.ts';
import { findRecord } from '../records.ts';
import type { Resource } from '../resource.ts';
import { OBJECT, WRITABLE_OBJECT } from '../resource.ts';
import { assertLinkFits, linkFor } from './local-link.ts';
import {
  createPartRoute,
  deletePartRoute,
  fleetFilters,
  heldWithNode,
  inFleet,
  listedNode,
  PART_FIELDS,
  patchPartRoute,
} from './node-parts.ts';
import { MEMBERS_SINCE, PORTGROUP } from './portgroups.ts';

const NAMES_SINCE = 88;
const DESCRIPTION_SINCE = 97;

const PORT: Resource<Port> = {
  path: 'ports',
  singular: 'port',
  plural: 'ports',
  namedSince: NAMES_SINCE,
  table: ports,
  rules: 'baremetal:port',
  tenancy: heldWithNode(),
  defaults: PORT_DEFAULTS,
  summary: ['uuid', 'address'],
  fields: {
    ...PART_FIELDS,
    address: { input: macText, required: true },
    extra: WRITABLE_OBJECT,
    internal_info: { since: 18, ...OBJECT },
    pxe_enabled: { since: 19, input: flag },
    local_link_connection: {
      since: 19,
      input: PORT_INPUTS.local_link_connection,
      unsortable: true,
      show: (port, view) => linkFor(view, port.local_link_connection),
    },
    portgroup_uuid: { since: MEMBERS_SINCE, input: uuidText },
    physical_network: { since: 34, input: PORT_INPUTS.physical_network },
    is_smartnic: { since: 53, input: flag },
    name: { since: NAMES_SINCE, input: PORT_INPUTS.name },
    description: { since: DESCRIPTION_SINCE, input: PORT_INPUTS.description },
    vendor: { since: 100, input: PORT_INPUTS.vendor },
    category: { since: 101, input: PORT_INPUTS.category },
    available_for_dynamic_portgroup: { since: 111, input: flag },
  },
};

const filters = {
  node: z.string().optional(),
  node_uuid: uuidText.optional(),
  address: macText.optional(),
  portgroup: since(MEMBERS_SINCE, z.string().optional()),
  description_contains: since(DESCRIPTION_SINCE, z.string().optional()),
  ...fleetFilters(82),
};

async function where(request: Request<z.output<z.ZodObject<typeof filters>>>): Promise<Where<Port>> {
  const { query, services } = request;
  const ident = request.param('portgroup') || query.portgroup;
  const group = ident ? await findRecord(services.store.read, PORTGROUP, request, ident) : undefined;
  return {
    node_uuid: (await listedNode(request, query.node_uuid ?? query.node)) ?? group?.node_uuid,
    portgroup_uuid: group?.uuid,
    address: query.address,
    description: query.description_contains ? { contains: query.description_contains } : undefined,
    and: inFleet(query),
  };
}

type NewPort = Partial<Port> & Pick<Port, 'address'> & { readonly node_ident?: string };

const listing = { withDetailRoute: true, filters, where };

export const PORT_ROUTES: readonly Route[] = [
  ...listRoutes(PORT, listing),
  ...listRoutes(PORT, { ...listing, path: '/v1/nodes/:node/ports' }),
  ...listRoutes(PORT, { ...listing, path: '/v1/portgroups/:portgroup/ports', since: MEMBERS_SINCE }),

  createPartRoute<Port, NewPort>(PORT, {
    also: { node_uuid: uuidText.nullish(), node_ident: since(94, z.string().min(1).max(255).nullish()) },
    nodeOf({ node_uuid, node_ident }): string {
      if (node_uuid && node_ident) throw invalid('Give node_uuid or node_ident, not both.');
      const ident = node_uuid ?? node_ident;
      if (!ident) throw invalid('body.node_uuid is required.');
      return ident;
    },
    create(tx, node, { node_ident: _, ...given }, request): Promise<Port> {
      const { is_smartnic, local_link_connection: link = {} } = given;
      assertLinkFits(request, link);
      if (is_smartnic && !('port_id' in link && 'hostname' in link)) {
        throw invalid("A smart NIC's port must have port_id and hostname in local_link_connection.");
      }
      assertUnlocked(node);
      return createPort(tx, node, given);
    },
  }),
  showRoute(PORT),
  patchPartRoute(PORT, (tx, node, port, change, destination, request) => {
    assertLinkFits(request, change.local_link_connection, port.local_link_connection);
    return updatePort(tx, node, port, change, destination);
  }),
  deletePartRoute(PORT, deletePort),
];
