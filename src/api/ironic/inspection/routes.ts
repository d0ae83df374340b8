import * as z from 'zod';
import { labelOf } from '../../../model/node.ts';
import { jsonObject } from '../../../model/parse.ts';
import { notFound } from '../../../model/problem.ts';
import { readFacts } from '../../../store/facts.ts';
import type { Reply, Route } from '../../route.ts';
import { NODE } from '../nodes/resource.ts';
import { readRoute } from '../records.ts';
import { CALLBACK_ROUTES } from './callbacks.ts';
import { RULE_ROUTES } from './rules.ts';

export const INSPECTION_ROUTES: readonly Route[] = [
  ...RULE_ROUTES,
  ...CALLBACK_ROUTES,
  readRoute(NODE, {
    method: 'GET',
    path: '/inventory',
    summary: "Show what a node's last inspection found",
    since: 81,
    rule: 'baremetal:node:inventory:get',
    answer: () => z.object({ inventory: jsonObject, plugin_data: jsonObject }),
    async handle(node, { services }): Promise<Reply> {
      const report = await readFacts(services.store.read, node.uuid, 'inventory');
      if (!report) throw notFound(`Node ${labelOf(node)} has no inventory. Inspect it to get one.`);
      return { body: report };
    },
  }),
];
