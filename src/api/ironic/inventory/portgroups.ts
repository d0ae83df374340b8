import * as z from 'zod';
import type { Operation } from '../../../formats/json-patch.ts';
import { logicalName, PORT_INPUTS } from '../../../model/inputs.ts';
import { macText } from '../../../model/mac.ts';
import { flag, jsonObject } from '../../../model/parse.ts';
import type { Portgroup } from '../../../model/portgroup.ts';
import { PORTGROUP_DEFAULTS } from '../../../model/portgroup.ts';
import { createPortgroup, deletePortgroup, updatePortgroup } from '../../../provisioning/inventory/portgroups.ts';
import { portgroups } from '../../../store/inventory.ts';
import type { Where } from '../../../store/table.ts';
import type { Request, Route } from '../../route.ts';
import { requireVersion, since } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { showRoute } from '../crud.ts';
import type { Resource } from '../resource.ts';
import { FLAG, linkField, OBJECT, WRITABLE_OBJECT } from '../resource.ts';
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
    mode: { input: mode, required: true },
    properties: WRITABLE_OBJECT,
    physical_network: { since: 102, input: PORT_INPUTS.physical_network },
    category: { since: 103, input: PORT_INPUTS.category },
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

/**
 * Before 1.26 Ironic refuses a request that names `mode` or `properties`. Yet it shows both, and lets a patch reach
 * the keys inside `properties`, and its own tests rely on that. So they are not simply fields of that version.
 */
const guardingMode = (route: Route): Route => ({
  ...route,
  async handle(request: Request<{ fields?: string[]; sort_key?: string }>) {
    const { fields = [], sort_key } = request.query;
    const patched = route.method === 'PATCH' ? (request.body as Operation[]).map(({ path }) => path.slice(1)) : [];
    const named = [...fields, sort_key, ...patched].find((name) => name === 'mode' || name === 'properties');
    if (named) requireVersion(request, MODE_SINCE, `the field "${named}"`);
    return route.handle(request);
  },
});

export const PORTGROUP_ROUTES: readonly Route[] = [
  ...listRoutes(PORTGROUP, listing),
  ...listRoutes(PORTGROUP, { ...listing, path: '/v1/nodes/:node/portgroups', since: MEMBERS_SINCE }),
  createPartRoute<Portgroup, Partial<Portgroup>>(PORTGROUP, {
    // A patch cannot remove the mode, but a new group need not state one.
    also: { mode: since(MODE_SINCE, mode.nullish()), properties: since(MODE_SINCE, jsonObject.nullish()) },
    create: (tx, node, given, { services }) =>
      createPortgroup(tx, node, { mode: services.settings.DEFAULT.default_portgroup_mode, ...given }),
  }),
  showRoute(PORTGROUP),
  patchPartRoute(PORTGROUP, updatePortgroup),
  deletePartRoute(PORTGROUP, deletePortgroup),
].map(guardingMode);
