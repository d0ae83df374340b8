import * as z from 'zod';
import { foreseeImageProblems } from '../../drivers/images/steps.ts';
import { callOf, NODE } from '../ironic/nodes/resource.ts';
import { readRoute } from '../ironic/records.ts';
import type { Route } from '../route.ts';

const check = readRoute(NODE, {
  method: 'GET',
  path: '',
  summary: "Look at a node's image as a deploy would, and change nothing",
  // It has the server fetch a URL, as only a deploy otherwise does.
  rule: 'baremetal:node:set_provision_state',
  // The node's owner is the process that must be able to reach the image.
  callsBmc: true,
  answer: () => z.object({ problems: z.array(z.string()) }),
  handle: async (node, request) => ({
    body: { problems: await foreseeImageProblems(callOf(node, request), request.access.caller.project) },
  }),
});

export const IMAGE_CHECK_ROUTES: readonly Route[] = [{ ...check, path: '/api/nodes/:node/image-check' }];
