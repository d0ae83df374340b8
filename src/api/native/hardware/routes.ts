import * as z from 'zod';
import { driftFor, isWatched, planFor, select, unavailability } from '../../../hardware/fleet.ts';
import { createRollout, steerRollout } from '../../../hardware/rollouts.ts';
import { actorOf } from '../../../model/caller.ts';
import { VERDICTS } from '../../../model/hardware/check.ts';
import type { Rollout } from '../../../model/hardware/rollout.ts';
import { PACE, shown } from '../../../model/hardware/rollout.ts';
import { labelOf } from '../../../model/node.ts';
import { flag, parse } from '../../../model/parse.ts';
import { outcomeShape, planShape, requireApplicable } from '../../../model/plan.ts';
import { uuidText } from '../../../model/uuid.ts';
import { rollouts } from '../../../store/hardware.ts';
import type { Reply, Route, Subject } from '../../route.ts';
import { route } from '../../route.ts';
import { CONTENT_ROUTES } from './content.ts';
import { difference, NODE_HARDWARE_ROUTES, pipeline } from './nodes.ts';

const ROLLOUTS = '/api/hardware/rollouts';

/** In a query, terms are separated by spaces. A value's own space is written `*`. */
const terms = z
  .string()
  .default('all')
  .transform((text) => text.split(/\s+/).filter(Boolean));
const planning = { pipeline, reboot_deployed: flag.default(false) };

const rolloutShape = (): z.ZodType =>
  z.object({
    uuid: z.string(),
    created_at: z.string(),
    updated_at: z.string().nullable(),
    pipeline,
    pace: z.object(PACE),
    state: z.enum(['running', 'paused', 'cancelled', 'finished']),
    reason: z.string().nullable(),
    nodes: z.record(z.enum(['waiting', 'running', 'done', 'failed']), z.array(z.string())),
    outcome: outcomeShape(),
  });

const subjectOf = ({ uuid }: Rollout): Subject => ({ kind: 'rollout', id: uuid });

const FLEET_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/hardware/nodes',
    summary: 'List the nodes that a selector picks, and whether a plan or drift would include each',
    rule: 'rackwake:hardware:get',
    query: z.strictObject({ select: terms }),
    answer: () =>
      z.object({
        nodes: z.array(
          z.object({
            uuid: z.string(),
            name: z.string(),
            ready: z.boolean(),
            watched: z.boolean(),
            identified: z.boolean(),
          }),
        ),
      }),
    async handle({ services, query }): Promise<Reply> {
      const nodes = (await select(services, query.select)).map(({ node, record }) => ({
        uuid: node.uuid,
        name: labelOf(node),
        ready: !unavailability(node),
        watched: isWatched(node),
        identified: record.identity !== null,
      }));
      return { body: { nodes } };
    },
  }),

  route({
    method: 'GET',
    path: '/api/hardware/plan',
    summary: "Show what a pipeline would change, by each node's latest check",
    rule: 'rackwake:hardware:get',
    query: z.strictObject({ select: terms, ...planning }),
    answer: planShape,
    handle: async ({ services, query }) => ({ body: (await planFor(services, query)).plan }),
  }),

  route({
    method: 'GET',
    path: '/api/hardware/drift',
    summary: "Show how machines differ from their profiles, by each node's latest check",
    rule: 'rackwake:hardware:get',
    query: z.strictObject({ select: terms }),
    answer: () =>
      z.object({
        nodes: z.record(z.enum(VERDICTS), z.int()),
        differences: z.array(difference.extend({ nodes: z.array(z.string()) })),
        unknown: z.array(z.object({ node: z.string(), reason: z.string() })),
        since: z.string().nullable(),
      }),
    handle: async ({ services, query }) => ({ body: await driftFor(services, query.select) }),
  }),

  route({
    method: 'POST',
    path: ROLLOUTS,
    summary: 'Apply a plan',
    rule: 'rackwake:hardware:apply',
    status: 201,
    body: z.strictObject({ select: z.array(z.string()).min(1).max(10_000), digest: z.string(), ...planning, ...PACE }),
    answer: rolloutShape,
    async handle({ services, body, access, write }): Promise<Reply> {
      const { plan, targets } = await planFor(services, body);
      requireApplicable(plan, body.digest);
      const { canary, parallel, per_rack, max_failures } = body;
      const pace = { canary, parallel, per_rack, max_failures };
      const fields = { pipeline: body.pipeline, pace, actor: actorOf(access.caller), targets };
      const rollout = await write((tx) => createRollout(tx, fields), subjectOf);
      return { body: shown(rollout), location: `${ROLLOUTS}/${rollout.uuid}` };
    },
  }),

  route({
    method: 'GET',
    path: ROLLOUTS,
    summary: 'List the latest rollouts, newest first',
    rule: 'rackwake:hardware:get',
    answer: () => z.object({ rollouts: z.array(rolloutShape()) }),
    handle: async ({ services }) => ({
      body: { rollouts: (await rollouts.list(services.store.read, {}, { descending: true })).map(shown) },
    }),
  }),

  route({
    method: 'GET',
    path: `${ROLLOUTS}/:rollout`,
    summary: 'Show a rollout',
    rule: 'rackwake:hardware:get',
    answer: rolloutShape,
    handle: async ({ services, param }) => ({
      body: shown(await rollouts.require(services.store.read, parse(uuidText, param('rollout'), 'rollout'))),
    }),
  }),

  route({
    method: 'PUT',
    path: `${ROLLOUTS}/:rollout/state`,
    summary: 'Pause, resume or cancel a rollout. Machines that have started go on to their end',
    rule: 'rackwake:hardware:apply',
    body: z.strictObject({ state: z.enum(['paused', 'running', 'cancelled']) }),
    answer: rolloutShape,
    async handle({ body, param, write }): Promise<Reply> {
      const uuid = parse(uuidText, param('rollout'), 'rollout');
      return {
        body: shown(
          await write(async (tx) => steerRollout(tx, await rollouts.require(tx, uuid), body.state), subjectOf),
        ),
      };
    },
  }),
];

export const HARDWARE_ROUTES: readonly Route[] = [...CONTENT_ROUTES, ...NODE_HARDWARE_ROUTES, ...FLEET_ROUTES];
