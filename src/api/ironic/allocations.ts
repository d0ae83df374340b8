import * as z from 'zod';
import { authorize } from '../../auth/access.ts';
import type { Allocation } from '../../model/allocation.ts';
import { ALLOCATION_DEFAULTS, ALLOCATION_STATES } from '../../model/allocation.ts';
import { logicalName } from '../../model/inputs.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { invalid, notFound } from '../../model/problem.ts';
import { MAX_TRAITS, trait } from '../../model/traits.ts';
import { backfillAllocation, createAllocation, deleteAllocation } from '../../provisioning/allocations.ts';
import type { Reader } from '../../store/engine.ts';
import { allocations, revise } from '../../store/tables.ts';
import type { Route, View } from '../route.ts';
import { since } from '../route.ts';
import { listRoutes } from './collection.ts';
import { createRoute, deleteRoute, fieldsQuery, patchRoute, showRoute } from './crud.ts';
import { NODE } from './nodes/resource.ts';
import { findRecord, readRoute, referredRecord, writeRoute } from './records.ts';
import type { Resource } from './resource.ts';
import { answerSchema, ENTITY_FIELDS, show, TEXT, WRITABLE_OBJECT } from './resource.ts';

const SINCE = 52;
const BACKFILL_SINCE = 58;
const OWNER_SINCE = 60;
const MAX_CANDIDATES = 1000;

const fields = {
  ...ENTITY_FIELDS,
  name: { input: logicalName },
  extra: WRITABLE_OBJECT,
  resource_class: { input: z.string().max(80), only: 'create' },
  traits: { input: z.array(trait).max(MAX_TRAITS), only: 'create', unsortable: true },
  candidate_nodes: { input: z.array(z.string()).max(MAX_CANDIDATES), only: 'create', unsortable: true },
  owner: { since: OWNER_SINCE, input: z.string().max(255), only: 'create' },
  state: TEXT,
  node_uuid: TEXT,
  last_error: TEXT,
} as const;

export const ALLOCATION: Resource<Allocation> = {
  path: 'allocations',
  singular: 'allocation',
  plural: 'allocations',
  since: SINCE,
  writesBefore: 'wrong-method',
  namedSince: SINCE,
  table: allocations,
  rules: 'baremetal:allocation',
  tenancy: { targetOf: ({ owner }) => ({ 'allocation.owner': owner }), visibleTo: (owner) => ({ owner }) },
  defaults: ALLOCATION_DEFAULTS,
  summary: Object.keys(fields),
  fields,
};

/** A project's members allocate for that project, and so only among its nodes. */
function ownerFor({ access }: View, wanted: string | null | undefined): string | null {
  const { project } = access.caller;
  if (project !== null && wanted && wanted !== project) authorize(access, 'baremetal:allocation:create_restricted');
  return wanted || project;
}

function allocationOf(db: Reader, node: Node, view: View, rule?: string): Promise<Allocation> {
  if (!node.allocation_uuid) throw notFound(`Allocation for node ${labelOf(node)} was not found.`);
  return findRecord(db, ALLOCATION, view, node.allocation_uuid, rule);
}

export const ALLOCATION_ROUTES: readonly Route[] = [
  ...listRoutes(ALLOCATION, {
    filters: {
      node: z.string().optional(),
      resource_class: z.string().optional(),
      state: z.enum(ALLOCATION_STATES).optional(),
      owner: since(OWNER_SINCE, z.string().optional()),
    },
    async where(request) {
      const { node, resource_class, state, owner } = request.query;
      const node_uuid = node && (await referredRecord(request.services.store.read, NODE, request, node)).uuid;
      return { node_uuid, resource_class, state, owner };
    },
  }),

  createRoute<Allocation, Partial<Allocation> & { readonly node?: string }>(ALLOCATION, {
    also: { node: z.string().nullish() },
    prepare: async (_, given, request) => ({ ...given, owner: ownerFor(request, given.owner) }),
    async create(tx, { node, candidate_nodes = [], ...given }, request): Promise<Allocation> {
      const unit = { tx, kit: request.services };
      const candidates: string[] = [];
      for (const ident of candidate_nodes) candidates.push((await referredRecord(tx, NODE, request, ident)).uuid);
      const wanted = { ...given, candidate_nodes: candidates };
      if (node) {
        if (request.version < BACKFILL_SINCE)
          throw invalid(`Naming an allocation's node needs API version 1.${BACKFILL_SINCE} or later.`);
        return backfillAllocation(unit, await referredRecord(tx, NODE, request, node), wanted);
      }
      if (!wanted.resource_class) throw invalid('The resource_class field is mandatory when not backfilling.');
      return createAllocation(unit, wanted);
    },
  }),

  showRoute(ALLOCATION),
  patchRoute(ALLOCATION, {
    since: 57,
    update: (tx, allocation, change) => revise(tx, allocations, allocation, change),
  }),
  deleteRoute(ALLOCATION, { remove: (tx, allocation, { services: kit }) => deleteAllocation({ tx, kit }, allocation) }),

  readRoute(NODE, {
    method: 'GET',
    path: '/allocation',
    summary: "Show a node's allocation",
    since: SINCE,
    rule: 'baremetal:node:get',
    query: fieldsQuery,
    answer: () => answerSchema(ALLOCATION),
    handle: async (node, request) => ({
      body: show(
        ALLOCATION,
        request,
        await allocationOf(request.services.store.read, node, request),
        request.query.fields,
      ),
    }),
  }),

  writeRoute(NODE, {
    method: 'DELETE',
    path: '/allocation',
    summary: "Delete a node's allocation",
    since: SINCE,
    rule: 'baremetal:allocation:delete',
    checksRule: true,
    write: async (tx, node, request) =>
      deleteAllocation(
        { tx, kit: request.services },
        await allocationOf(tx, node, request, 'baremetal:allocation:delete'),
      ),
  }),
];
