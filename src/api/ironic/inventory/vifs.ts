import * as z from 'zod';
import { parse } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import { uuidText } from '../../../model/uuid.ts';
import { attachVif, detachVif, vifsOf } from '../../../provisioning/inventory/attachments.ts';
import { followVifs } from '../../../provisioning/network.ts';
import type { Route } from '../../route.ts';
import { jobOf, NODE } from '../nodes/resource.ts';
import { readRoute, writeRoute } from '../records.ts';

const SINCE = 28;
const PLACEMENT_SINCE = 67;

const vifId = z.string().regex(/^[A-Za-z0-9._~-]{1,255}$/, 'must be a UUID, or 1 to 255 letters, digits and "-._~"');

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

  writeRoute(NODE, {
    method: 'POST',
    path: '/vifs',
    summary: 'Attach a VIF to a node',
    since: SINCE,
    rule: 'baremetal:node:vif:attach',
    // Ironic has always handed the whole body to the network interface, so no version refuses a key.
    body: z.looseObject({ id: vifId, port_uuid: uuidText.optional(), portgroup_uuid: uuidText.optional() }),
    async write(tx, node, request): Promise<void> {
      const { body, version } = request;
      if (version >= PLACEMENT_SINCE && body.port_uuid && body.portgroup_uuid) {
        throw invalid('Give port_uuid or portgroup_uuid, not both.');
      }
      await attachVif(tx, node, body.id, body);
      await followVifs(jobOf(tx, node, request), 'attach');
    },
  }),

  writeRoute(NODE, {
    method: 'DELETE',
    path: '/vifs/:vif',
    summary: 'Detach a VIF from a node',
    since: SINCE,
    rule: 'baremetal:node:vif:detach',
    async write(tx, node, request): Promise<void> {
      await detachVif(tx, node, parse(vifId, request.param('vif'), 'The VIF'));
      await followVifs(jobOf(tx, node, request), 'detach');
    },
  }),
];
