/** What ports, portgroups and volumes share: each belongs to a node, and the node's owner and lessee hold it. */
import * as z from 'zod';
import type { Target } from '../../../auth/access.ts';
import { authorize, nodeTarget } from '../../../auth/access.ts';
import type { Entity } from '../../../model/entity.ts';
import { printable } from '../../../model/json.ts';
import type { Node } from '../../../model/node.ts';
import { commaList } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import { parseUuid, uuidText } from '../../../model/uuid.ts';
import type { Reader, Tx } from '../../../store/engine.ts';
import type { Clause } from '../../../store/table.ts';
import { allOf } from '../../../store/table.ts';
import { heldBy, nodes, ofNodes } from '../../../store/tables.ts';
import type { Request, Route } from '../../route.ts';
import { requireVersion, since } from '../../route.ts';
import { createRoute, deleteRoute, patchRoute } from '../crud.ts';
import { NODE } from '../nodes/resource.ts';
import { findRecord } from '../records.ts';
import type { Resource } from '../resource.ts';
import { ENTITY_FIELDS } from '../resource.ts';

type Part = Entity & { readonly node_uuid: string };

export const PART_FIELDS = { ...ENTITY_FIELDS, node_uuid: { input: uuidText, required: true } } as const;

/** A node that does not exist is nobody's, so a project is refused alike for that and for another's node. */
const targetOf = (node: Node | undefined): Target => nodeTarget(node ?? { owner: null, lessee: null });

const unknownNode = (ident: string): Error => invalid(nodes.missing(printable(ident, 255)).message);

export const heldWithNode = <T extends Part>(): NonNullable<Resource<T>['tenancy']> => ({
  targetOf: async ({ node_uuid }, db: Reader) => targetOf(await nodes.get(db, node_uuid)),
  visibleTo: (project) => allOf(ofNodes(heldBy(project))),
});

/** The UUID of the node that a list is about, named in its path or else by `filter`. */
export async function listedNode(request: Request, filter: string | undefined): Promise<string | undefined> {
  const inPath = request.param('node');
  const ident = inPath || filter;
  if (!ident) return undefined;
  if (!inPath && !parseUuid(ident)) requireVersion(request, NODE.namedSince, "a node's name");
  return (await findRecord(request.services.store.read, NODE, request, ident)).uuid;
}

/** Filters on the node, by which a client that serves part of a fleet fetches only that part. */
export const fleetFilters = (shardSince: number) => ({
  shard: since(shardSince, commaList.optional()),
  conductor_groups: since(99, z.string().toLowerCase().pipe(commaList).optional()),
});

export function inFleet({ shard, conductor_groups }: { shard?: string[]; conductor_groups?: string[] }): Clause[] {
  const anyOf = (names: string[] | undefined) => (names?.length ? { oneOf: names } : undefined);
  const where = { shard: anyOf(shard), conductor_group: anyOf(conductor_groups) };
  return where.shard || where.conductor_group ? [ofNodes(where)] : [];
}

type Found = { readonly node?: Node | undefined };

interface Creation<T, Given> {
  readonly also?: z.ZodRawShape;
  /** The name or UUID of the node, if that is not simply `node_uuid`. */
  nodeOf?(given: Given): string;
  create(tx: Tx, node: Node, given: Given, request: Request): Promise<T>;
}

/** The node is read once, for both the rule and the work. */
export function createPartRoute<T extends Part, Given extends Partial<Part>>(
  resource: Resource<T>,
  { also, nodeOf = (given) => given.node_uuid ?? '', create }: Creation<T, Given>,
): Route {
  // The record's node need not be named by `node_uuid`, so the rule looks at the one that `prepare` found.
  const tenancy = { ...heldWithNode<T>(), targetOf: ({ node }: T & Found) => targetOf(node) };
  return createRoute<T, Given & Found>(
    { ...resource, tenancy },
    {
      also,
      async prepare(tx, given): Promise<Given & Found> {
        const ident = nodeOf(given);
        const uuid = parseUuid(ident);
        return { node: await (uuid ? nodes.get(tx, uuid) : nodes.find(tx, { name: ident })), ...given };
      },
      create(tx, { node, ...rest }, request): Promise<T> {
        const given = rest as Given;
        if (!node) throw unknownNode(nodeOf(given));
        return create(tx, node, given, request);
      },
    },
  );
}

/** `destination` is the node that the record has after the change. */
type Update<T> = (tx: Tx, node: Node, part: T, change: Partial<T>, destination: Node, request: Request) => Promise<T>;

/** Moving a record to another node takes the right to change it on both. */
export const patchPartRoute = <T extends Part>(resource: Resource<T>, update: Update<T>): Route =>
  patchRoute(resource, {
    async update(tx, part, change, request): Promise<T> {
      const node = await nodes.require(tx, part.node_uuid);
      const wanted = change.node_uuid ?? node.uuid;
      if (wanted === node.uuid) return update(tx, node, part, change, node, request);
      const destination = await nodes.get(tx, wanted);
      authorize(request.access, `${resource.rules}:update`, targetOf(destination));
      if (!destination) throw unknownNode(wanted);
      return update(tx, node, part, change, destination, request);
    },
  });

export const deletePartRoute = <T extends Part>(
  resource: Resource<T>,
  remove: (tx: Tx, node: Node, part: T) => Promise<unknown>,
): Route =>
  deleteRoute(resource, { remove: async (tx, part) => remove(tx, await nodes.require(tx, part.node_uuid), part) });
