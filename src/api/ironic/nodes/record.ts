/** Enrolling, showing, changing and deleting a node. */
import * as z from 'zod';
import { authorize, nodeTarget } from '../../../auth/access.ts';
import { actorOf } from '../../../model/caller.ts';
import { merged } from '../../../model/json.ts';
import type { Node } from '../../../model/node.ts';
import { INTERFACE_KINDS, labelOf } from '../../../model/node.ts';
import { flag } from '../../../model/parse.ts';
import { conflict, invalid } from '../../../model/problem.ts';
import { childrenOf } from '../../../provisioning/family.ts';
import { createNode, deleteNode, setMaintenance, updateNode } from '../../../provisioning/nodes.ts';
import { verdictsOn } from '../../../provisioning/verdicts.ts';
import { releaseBeforeDeletion } from '../../../provisioning/vifs.ts';
import type { Tx } from '../../../store/engine.ts';
import { chassis } from '../../../store/inventory.ts';
import type { Route, View } from '../../route.ts';
import { requireVersion, since } from '../../route.ts';
import { createRoute, deleteRoute, patchRoute, showRoute } from '../crud.ts';
import { readRoute, referredRecord, writeRoute } from '../records.ts';
import { LINKS } from '../resource.ts';
import { assertNodeName, interfaceSince, jobOf, NODE } from './resource.ts';

const ENROLL_STATE_SINCE = 11;
const CHASSIS_REMOVAL_SINCE = 25;
const DEFAULT_INTERFACES = Object.fromEntries(INTERFACE_KINDS.map((kind) => [`${kind}_interface`, null]));

/** Checks the name, and what the fields refer to. A parent may be given by its name, and is kept by its UUID. */
async function resolved<Fields extends Partial<Node>>(tx: Tx, fields: Fields, view: View): Promise<Fields> {
  const { name, chassis_uuid, parent_node } = fields;
  assertNodeName(view, name);
  if (chassis_uuid && !(await chassis.get(tx, chassis_uuid))) throw invalid(chassis.missing(chassis_uuid).message);
  if (!parent_node) return 'parent_node' in fields ? { ...fields, parent_node: null } : fields;
  const parent = await referredRecord(tx, NODE, view, parent_node);
  // Powering a child on powers its parent on, so being able to see the parent is not enough.
  authorize(
    view.access,
    ['baremetal:node:update:parent_node', 'baremetal:node:update:driver_info'],
    nodeTarget(parent),
  );
  return { ...fields, parent_node: parent.uuid };
}

/** A project's administrator enrols nodes for that project alone. */
function ownerFor({ access }: View, wanted: string | null | undefined): string | null {
  const { project } = access.caller;
  if (project === null) authorize(access, 'baremetal:node:create');
  if (access.allows('baremetal:node:create')) return wanted ?? null;
  if (wanted && wanted !== project) throw invalid("A project's administrator can create nodes only for that project.");
  return project;
}

export const NODE_RECORD_ROUTES: readonly Route[] = [
  createRoute<Node, Partial<Node> & Pick<Node, 'driver'>>(NODE, {
    rule: ['baremetal:node:create', 'baremetal:node:create:self_owned_node'],
    prepare: async (_, given, request) => merged(given, { owner: ownerFor(request, given.owner) }),
    async create(tx, given, request): Promise<Node> {
      const { services, access, version } = request;
      if (given.automated_clean === false)
        authorize(access, 'baremetal:node:disable_cleaning', nodeTarget({ owner: null, lessee: null, ...given }));
      const provision_state: Node['provision_state'] = version < ENROLL_STATE_SINCE ? 'available' : 'enroll';
      return createNode(
        { tx, kit: services, actor: actorOf(access.caller) },
        merged(await resolved(tx, given, request), { provision_state }),
      );
    },
  }),

  showRoute(NODE),

  patchRoute(NODE, {
    query: z.strictObject({ reset_interfaces: since(45, flag.optional()) }),
    reveal: (node, { services }) => (node.secrets ? { ...node, ...services.vault.reveal(node) } : node),
    async update(tx, node, change, request): Promise<Node> {
      const { reset_interfaces } = request.query;
      if (reset_interfaces && !change.driver) {
        throw invalid("The reset_interfaces parameter can only be used when changing the node's driver.");
      }
      if (change.chassis_uuid === null && node.chassis_uuid)
        requireVersion(request, CHASSIS_REMOVAL_SINCE, 'removing chassis_uuid');
      const handsOver = 'owner' in change && change.owner !== node.owner && node.provision_state === 'active';
      if (handsOver && !request.access.allows('baremetal:node:update_owner_provisioned', nodeTarget(node))) {
        throw conflict(`Cannot update the owner of node ${labelOf(node)} while it is active.`);
      }
      const reset = reset_interfaces && change.driver !== node.driver && DEFAULT_INTERFACES;
      return updateNode(jobOf(tx, node, request), { ...reset, ...(await resolved(tx, change, request)) });
    },
  }),

  deleteRoute(NODE, {
    rule: ['baremetal:node:delete', 'baremetal:node:delete:self_owned_node'],
    prepare: (node, { services }) => releaseBeforeDeletion(services, node),
    remove: (tx, node, request) => deleteNode(jobOf(tx, node, request)),
  }),

  writeRoute(NODE, {
    method: 'PUT',
    path: '/maintenance',
    summary: 'Put a node in maintenance',
    rule: 'baremetal:node:set_maintenance',
    status: 202,
    body: z.strictObject({ reason: z.string().max(4096).nullish() }),
    write: (tx, node, request) => setMaintenance(jobOf(tx, node, request), true, request.body.reason),
  }),

  writeRoute(NODE, {
    method: 'DELETE',
    path: '/maintenance',
    summary: 'Take a node out of maintenance',
    rule: 'baremetal:node:clear_maintenance',
    status: 202,
    write: (tx, node, request) => setMaintenance(jobOf(tx, node, request), false),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/validate',
    summary: "Check a node's settings for each interface",
    rule: 'baremetal:node:validate',
    answer: () => z.record(z.string(), z.object({ result: z.boolean(), reason: z.string().optional() })),
    async handle(node, { services, version }) {
      const { firmware, ...verdicts } = await verdictsOn(services, node);
      return { body: version < interfaceSince('firmware') ? verdicts : { ...verdicts, firmware } };
    },
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/children',
    summary: "List a node's child nodes",
    since: 83,
    rule: 'baremetal:node:get',
    answer: () => z.object({ children: z.array(z.string()), links: LINKS }),
    async handle(node, { services, access, base }) {
      const visible = (await childrenOf(services.store.read, node)).filter((child) =>
        access.allows('baremetal:node:get', nodeTarget(child)),
      );
      const links = [{ href: `${base}/v1/nodes?parent_node=${node.uuid}`, rel: 'children' }];
      return { body: { children: visible.map(({ uuid }) => uuid), links } };
    },
  }),
];
