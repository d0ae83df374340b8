import * as z from 'zod';
import { withVnics } from '../../model/networks/host-data.ts';
import { EXPORT_FORMATS } from '../../model/networks/report.ts';
import { labelOf } from '../../model/node.ts';
import { jsonObject } from '../../model/parse.ts';
import { outcomeShape, planShape, requireApplicable } from '../../model/plan.ts';
import { conflict } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { exportFiles } from '../../networking/host/exports.ts';
import { reportOn } from '../../networking/report.ts';
import { openBackend, prepare, taskShape } from '../../networking/tasks.ts';
import { wiringOf } from '../../store/networking.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { readRoute } from '../ironic/records.ts';
import type { Reply, Route } from '../route.ts';
import { route } from '../route.ts';

/** A task may name every server. */
const extraBytes = 7 * MiB;

const files = readRoute(NODE, {
  method: 'GET',
  path: '',
  summary: "Render a node's network configuration, with its VNICs",
  rule: 'rackwake:node:networking:get',
  query: z.strictObject({ format: z.enum(EXPORT_FORMATS).default('network_data') }),
  answer: () => z.object({ files: z.record(z.string(), z.string()) }),
  async handle(node, { services, query }) {
    const wiring = await wiringOf(services.store.read, node.uuid);
    if (!wiring) throw conflict(`Node ${labelOf(node)} has no VNIC on a tagged NIC. See \`rackwake networking show\`.`);
    return { body: { files: exportFiles(withVnics(node.network_data, wiring), query.format) } };
  },
});

export const NETWORKING_ROUTES: readonly Route[] = [
  { ...files, path: '/api/nodes/:node/networking' },

  route({
    method: 'GET',
    path: '/api/networking',
    summary: 'Show the description of zones, networks and roles',
    rule: 'rackwake:networking:get',
    answer: () => jsonObject,
    handle: async ({ services }) => ({ body: (await openBackend(services)).fleet.topology }),
  }),

  route({
    method: 'GET',
    path: '/api/networking/servers',
    summary: 'List the servers that have a role or a VNIC, with their mismatches',
    rule: 'rackwake:networking:get',
    answer: () => z.object({ servers: z.array(jsonObject) }),
    handle: async ({ services }) => ({ body: { servers: reportOn((await openBackend(services)).fleet) } }),
  }),

  // It changes nothing, but it may log in to machines to look.
  route({
    method: 'POST',
    path: '/api/networking/plan',
    summary: 'Work out what a networking task would change',
    rule: 'rackwake:networking:update',
    extraBytes,
    body: z.strictObject({ task: taskShape }),
    answer: planShape,
    handle: async ({ services, body }) => ({ body: (await prepare(services, body.task)).plan }),
  }),

  route({
    method: 'POST',
    path: '/api/networking/apply',
    summary: 'Carry out a networking task, if its plan is still the same',
    rule: 'rackwake:networking:update',
    extraBytes,
    body: z.strictObject({ task: taskShape, digest: z.string() }),
    answer: outcomeShape,
    async handle({ services, body: { task, digest }, write }): Promise<Reply> {
      services.cluster.assertRunning();
      const { plan, apply } = await prepare(services, task);
      requireApplicable(plan, digest);
      // First, so that the audit trail also has a run that is cut off.
      if (plan.changes.length > 0)
        await write(
          async () => task.kind,
          (id) => ({ kind: 'networking', id }),
        );
      return { body: await apply() };
    },
  }),
];
