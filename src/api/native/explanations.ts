import * as z from 'zod';
import { authorize, nodeTarget } from '../../auth/access.ts';
import { explanationShape } from '../../model/explanation.ts';
import { actionToRetry, isFaulted, retry, wishesToRetry } from '../../provisioning/retry.ts';
import { explainAllocation, explainNode } from '../../site/explain/diagnose.ts';
import { ports } from '../../store/inventory.ts';
import { readJournal } from '../../store/journal.ts';
import { runs } from '../../store/tables.ts';
import { ALLOCATION } from '../ironic/allocations.ts';
import { authorizeSteps } from '../ironic/nodes/provision.ts';
import { jobOf, NODE } from '../ironic/nodes/resource.ts';
import { readRoute, writeRoute } from '../ironic/records.ts';
import type { Route } from '../route.ts';

const ENTRIES = 1000;

const UNDER_RECORDS: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/explanation',
    summary: 'Say why a node is stuck or has failed, and what to do next',
    rule: 'baremetal:node:history:get',
    answer: () => explanationShape,
    async handle(node, { services: { store, settings } }) {
      const own = { node_uuid: node.uuid };
      return {
        body: explainNode({
          node,
          run: (await runs.list(store.read, own)).toSorted((a, b) => b.lane.localeCompare(a.lane))[0],
          ports: await ports.list(store.read, own),
          journal: await readJournal(store.read, node.uuid, ENTRIES),
          now: Date.now(),
          patienceMs: 1000 * settings.conductor.boot_patience,
        }),
      };
    },
  }),

  writeRoute(NODE, {
    method: 'POST',
    path: '/retry',
    summary: "Take a node's failed work up again, at the step that failed",
    rule: 'baremetal:node:set_provision_state',
    status: 202,
    body: z.strictObject({ from_start: z.boolean().default(false) }),
    async write(tx, node, request): Promise<void> {
      const job = jobOf(tx, node, request);
      const action = actionToRetry(node);
      if (action) await authorizeSteps(request, job, action, wishesToRetry(job).steps);
      if (isFaulted(node)) authorize(request.access, 'baremetal:node:clear_maintenance', nodeTarget(node));
      await retry(job, request.body.from_start);
    },
  }),

  readRoute(ALLOCATION, {
    method: 'GET',
    path: '/explanation',
    summary: 'Say why an allocation has no node',
    rule: 'baremetal:allocation:get',
    answer: () => explanationShape,
    handle: (allocation) => ({ body: explainAllocation(allocation) }),
  }),
];

export const EXPLANATION_ROUTES: readonly Route[] = UNDER_RECORDS.map(({ since: _, ...route }) => ({
  ...route,
  path: route.path.replace('/v1/', '/api/'),
}));
