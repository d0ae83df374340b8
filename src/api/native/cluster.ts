import { forgetNode } from '../../provisioning/nodes.ts';
import { releaseBeforeForgetting } from '../../provisioning/vifs.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { writeRoute } from '../ironic/records.ts';
import type { Route } from '../route.ts';

const forget = writeRoute(NODE, {
  method: 'DELETE',
  path: '',
  summary: 'Forget a node, whatever its state and without asking its BMC',
  rule: 'baremetal:node:delete',
  prepare: (node, { services }) => releaseBeforeForgetting(services, node),
  write: forgetNode,
});

export const CLUSTER_ROUTES: readonly Route[] = [{ ...forget, path: '/api/nodes/:node' }];
