import * as z from 'zod';
import { filesIn } from '../../drivers/agent/logs.ts';
import { printable } from '../../model/json.ts';
import { labelOf } from '../../model/node.ts';
import { notFound } from '../../model/problem.ts';
import { readFacts } from '../../store/facts.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { readRoute } from '../ironic/records.ts';
import type { Reply, Route } from '../route.ts';

const PATH = '/api/nodes/:node/agent-logs';
const rule = 'baremetal:node:history:get';

const shape = (file: z.ZodType): z.ZodType =>
  z.object({ id: z.int(), collected_at: z.string(), provision_state: z.string(), files: z.array(file) });

const list = readRoute(NODE, {
  method: 'GET',
  path: '',
  summary: "List the sets of logs that were fetched from a node's agent",
  rule,
  answer: () => z.object({ logs: z.array(shape(z.object({ name: z.string(), bytes: z.int() }))) }),
  async handle({ uuid }, { services }): Promise<Reply> {
    const kept = (await readFacts(services.store.read, uuid, 'agent_logs')) ?? [];
    return { body: { logs: kept.map(({ packed: _, ...summary }) => summary) } };
  },
});

const show = readRoute(NODE, {
  method: 'GET',
  path: '',
  summary: "Read a set of an agent's logs, by its id or as `latest`",
  rule,
  answer: () => shape(z.object({ name: z.string(), text: z.string() })),
  async handle(node, { services, param }): Promise<Reply> {
    const kept = (await readFacts(services.store.read, node.uuid, 'agent_logs')) ?? [];
    const logs = param('id') === 'latest' ? kept.at(-1) : kept.find(({ id }) => String(id) === param('id'));
    if (!logs) {
      throw notFound(
        kept.length > 0
          ? `Node ${labelOf(node)} has no logs "${printable(param('id'), 40)}". It has: ${kept.map(({ id }) => id).join(', ')}.`
          : `Node ${labelOf(node)} has no logs of its agent. [agent] deploy_logs_collect says when they are fetched.`,
      );
    }
    const { packed: _, ...summary } = logs;
    return { body: { ...summary, files: await filesIn(logs) } };
  },
});

export const AGENT_LOG_ROUTES: readonly Route[] = [
  { ...list, path: PATH },
  { ...show, path: `${PATH}/:id` },
];
