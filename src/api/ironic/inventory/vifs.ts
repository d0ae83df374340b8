import * as z from 'zod';
import { actorOf } from '../../../model/caller.ts';
import type { Node } from '../../../model/node.ts';
import { parse } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import { uuidText } from '../../../model/uuid.ts';
import { vifsOf } from '../../../provisioning/inventory/attachments.ts';
import type { VifRequest } from '../../../provisioning/vifs.ts';
import { attach, detach } from '../../../provisioning/vifs.ts';
import type { Reply, Request, Route } from '../../route.ts';
import { jobOf, NODE } from '../nodes/resource.ts';
import { findRecord, readRoute, subjectOf } from '../records.ts';

const SINCE = 28;
const PLACEMENT_SINCE = 67;

const vifId = z.string().regex(/^[A-Za-z0-9._~-]{1,255}$/, 'must be a UUID, or 1 to 255 letters, digits and "-._~"');

const ATTACH = 'baremetal:node:vif:attach';
const DETACH = 'baremetal:node:vif:detach';

const vifRequest = (node: Node, request: Request, rule: string): VifRequest => ({
  kit: request.services,
  node,
  actor: actorOf(request.access.caller),
  write: (unit) =>
    request.write(
      async (tx) => unit(jobOf(tx, await findRecord(tx, NODE, request, node.uuid, rule), request)),
      () => subjectOf(NODE, node),
    ),
});

export const VIF_ROUTES: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/vifs',
    summary: "List a node's VIFs",
    since: SINCE,
    rule: 'baremetal:node:vif:list',
    answer: () => z.object({ vifs: z.array(z.object({ id: z.string() })) }),
    handle: async (node, { services }) => ({
      body: { vifs: (await vifsOf(services.store.read, node)).map((id) => ({ id })) },
    }),
  }),

  readRoute(NODE, {
    method: 'POST',
    path: '/vifs',
    summary: 'Attach a VIF to a node',
    since: SINCE,
    status: 204,
    rule: ATTACH,
    // Ironic has always handed the whole body to the network interface, so no version refuses a key.
    body: z.looseObject({ id: vifId, port_uuid: uuidText.optional(), portgroup_uuid: uuidText.optional() }),
    async handle(node, request): Promise<Reply> {
      const { body, version } = request;
      if (version >= PLACEMENT_SINCE && body.port_uuid && body.portgroup_uuid) {
        throw invalid('Give port_uuid or portgroup_uuid, not both.');
      }
      await attach(vifRequest(node, request, ATTACH), body.id, body);
      return {};
    },
  }),

  readRoute(NODE, {
    method: 'DELETE',
    path: '/vifs/:vif',
    summary: 'Detach a VIF from a node',
    since: SINCE,
    status: 204,
    rule: DETACH,
    async handle(node, request): Promise<Reply> {
      await detach(vifRequest(node, request, DETACH), parse(vifId, request.param('vif'), 'The VIF'));
      return {};
    },
  }),
];
