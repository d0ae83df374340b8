/** What a BMC can tell and do that Ironic's API has no route for. */
import * as z from 'zod';
import { Consoles } from '../../drivers/console/consoles.ts';
import { integer } from '../../model/parse.ts';
import { clearEventLog, eventLogOf, readSensors, resetBmc } from '../../provisioning/management.ts';
import { callOf, NODE } from '../ironic/nodes/resource.ts';
import { commandRoute, readRoute } from '../ironic/records.ts';
import type { Route } from '../route.ts';

const health = z.enum(['OK', 'Warning', 'Critical']).nullable();

const sensor = z.object({
  name: z.string(),
  kind: z.enum(['temperature', 'fan', 'voltage', 'current', 'power', 'other']),
  value: z.number().nullable(),
  unit: z.string().nullable(),
  health,
});

const event = z.object({ id: z.string(), at: z.string().nullable(), severity: health, message: z.string() });

const UNDER_NODE: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/sensors',
    summary: "Read a node's sensors from its BMC",
    rule: 'rackwake:node:sensors:get',
    callsBmc: true,
    answer: () => z.object({ sensors: z.array(sensor) }),
    handle: async (node, request) => ({ body: { sensors: await readSensors(callOf(node, request)) } }),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/bmc/events',
    summary: "Read the latest entries of a BMC's event log, oldest first",
    rule: 'rackwake:node:bmc_events:get',
    callsBmc: true,
    query: z.strictObject({ limit: integer(1, 1000).default(100) }),
    answer: () => z.object({ events: z.array(event) }),
    async handle(node, request) {
      const call = callOf(node, request);
      return { body: { events: await eventLogOf(call).read(call, request.query.limit) } };
    },
  }),

  commandRoute(NODE, {
    method: 'DELETE',
    path: '/bmc/events',
    summary: "Clear a BMC's event log",
    rule: 'rackwake:node:bmc_events:clear',
    callsBmc: true,
    command: (node, request) => clearEventLog(callOf(node, request)),
  }),

  commandRoute(NODE, {
    method: 'POST',
    path: '/bmc/reset',
    summary: "Restart a node's BMC. The machine keeps running",
    rule: 'rackwake:node:bmc:reset',
    callsBmc: true,
    command: (node, request) => resetBmc(callOf(node, request)),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/console/log',
    summary: "Read the recent output of a node's console",
    rule: 'baremetal:node:get_console',
    answer: () => z.object({ console_enabled: z.boolean(), output: z.string() }),
    handle: async (node, { services }) => ({
      body: { console_enabled: node.console_enabled, output: String(await services.shared(Consoles).outputOf(node)) },
    }),
  }),
];

export const BMC_ROUTES: readonly Route[] = UNDER_NODE.map((route) => ({
  ...route,
  path: route.path.replace('/v1/', '/api/'),
}));
