import * as z from 'zod';
import { macText } from '../../../model/mac.ts';
import { flag } from '../../../model/parse.ts';
import type { Portgroup } from '../../../model/portgroup.ts';
import { PORTGROUP_DEFAULTS } from '../../../model/portgroup.ts';
import { createPortgroup, deletePortgroup, updatePortgroup } from '../../../provisioning/inventory/portgroups.ts';
import { portgroups } from '../../../store/inventory.ts';
import type { Where } from '../../../store/table.ts';
import type { Request, Route } from '../../route.ts';
import { since } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { showRoute } from '../crud.ts';
import type { Resource } from '../resource.ts';
import { FLAG, linkField, logicalName, OBJECT, WRITABLE_OBJECT } from '../resource.ts';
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

const SINCE = 23;
/** From this microversion on, ports can be put in portgroups. */
export const MEMBERS_SINCE = 24;
const MODE_SINCE = 26;

export const physicalNetwork: z.ZodString = z.string().min(1).max(64);
export const category: z.ZodString = z.string().max(80);
const mode = z.string().max(255);

export const PORTGROUP: Resource<Portgroup> = {
  path: 'portgroups',
  singular: 'portgroup',
  plural: 'portgroups',
  since: SINCE,
  namedSince: SINCE,
  table: portgroups,
  rules: 'baremetal:portgroup',
  tenancy: heldWithNode(),
  defaults: PORTGROUP_DEFAULTS,
  summary: ['uuid', 'address', 'name'],
  fields: {
    ...PART_FIELDS,
    name: { input: logicalName },
    address: { input: macText },
    standalone_ports_supported: { input: flag },
    extra: WRITABLE_OBJECT,
    internal_info: OBJECT,
    ports: linkField('portgroups', 'ports'),
    mode: { since: MODE_SINCE, input: mode, required: true },
    properties: { since: MODE_SINCE, ...WRITABLE_OBJECT },
    physical_network: { since: 102, input: physicalNetwork },
    category: { since: 103, input: category },
    dynamic_portgroup: { since: 111, ...FLAG },
  },
};

const filters = { node: z.string().optional(), address: macText.optional(), ...fleetFilters(106) };

const where = async (request: Request<z.output<z.ZodObject<typeof filters>>>): Promise<Where<Portgroup>> => ({
  node_uuid: await listedNode(request, request.query.node),
  address: request.query.address,
  and: inFleet(request.query),
});

const listing = { withDetailRoute: true, filters, where };

export const PORTGROUP_ROUTES: readonly Route[] = [
  ...listRoutes(PORTGROUP, listing),
  ...listRoutes(PORTGROUP, { ...listing, path: '/v1/nodes/:node/portgroups', since: MEMBERS_SINCE }),
  createPartRoute<Portgroup, Partial<Portgroup>>(PORTGROUP, {
    // A patch cannot remove the mode, but a new group need not state one.
    also: { mode: since(MODE_SINCE, mode.nullish()) },
    create: createPortgroup,
  }),
  showRoute(PORTGROUP),
  patchPartRoute(PORTGROUP, updatePortgroup),
  deletePartRoute(PORTGROUP, deletePortgroup),
];
