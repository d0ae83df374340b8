import * as z from 'zod';
import { authorize } from '../../../auth/access.ts';
import { checkAndStore } from '../../../hardware/check.ts';
import { amendNode, declaredFor, showParameters } from '../../../hardware/declared.ts';
import { VERDICTS } from '../../../model/hardware/check.ts';
import { PIPELINE_NAMES } from '../../../model/hardware/stages.ts';
import { flag, jsonObject, jsonValue } from '../../../model/parse.ts';
import { readFacts } from '../../../store/facts.ts';
import { callOf, NODE } from '../../ironic/nodes/resource.ts';
import { readRoute, writeRoute } from '../../ironic/records.ts';
import type { Reply, Route } from '../../route.ts';

export const pipeline = z.enum(PIPELINE_NAMES).default('universal-hardware');
export const difference = z.object({ kind: z.string(), name: z.string(), have: jsonValue, want: jsonValue });

const names = z.array(z.string()).max(100).default([]);

const UNDER_NODE: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/hardware',
    summary: "Show a node's profiles and effective parameters, and where each comes from",
    rule: 'rackwake:hardware:get',
    query: z.strictObject({ defaults: flag.optional(), secrets: flag.optional() }),
    answer: () =>
      z.object({
        identity: z.object({ vendor: z.string(), model: z.string(), serial: z.string().nullable() }).nullable(),
        profiles: z.array(z.object({ name: z.string(), reason: z.string() })),
        parameters: z.array(z.object({ name: z.string(), value: jsonValue, sources: z.array(z.string()) })),
      }),
    async handle(node, { services, query, access }): Promise<Reply> {
      if (query.secrets) authorize(access, 'rackwake:hardware:get_secrets');
      return { body: showParameters(await declaredFor(services.store.read, services, node), query) };
    },
  }),

  writeRoute(NODE, {
    method: 'POST',
    path: '/hardware',
    summary: "Set or remove a node's own parameters, and attach or detach profiles",
    rule: 'rackwake:hardware:define',
    body: z.strictObject({ params: jsonObject.default({}), attach: names, detach: names }),
    write: (tx, node, { services, body }) => amendNode(tx, services, node, body),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/hardware/check',
    summary: 'Compare a machine with what is declared for it. Plans and drift use the latest check',
    rule: 'rackwake:hardware:get',
    callsBmc: true,
    query: z.strictObject({ pipeline, files: flag.default(false) }),
    answer: () =>
      z.object({
        verdict: z.enum(VERDICTS),
        at: z.string(),
        differences: z.array(difference),
        problems: z.array(z.string()),
        unreachable: z.string().nullable(),
      }),
    async handle(node, request): Promise<Reply> {
      const { verdict, at, differences, problems, unreachable } = await checkAndStore(
        callOf(node, request),
        request.query,
      );
      const shown = differences.map(({ kind, name, have, want }) => ({ kind, name, have, want }));
      return { body: { verdict, at, differences: shown, problems, unreachable } };
    },
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/hardware/logs',
    summary: "Read what a node's latest custom tasks printed, oldest first",
    rule: 'rackwake:hardware:define',
    answer: () =>
      z.object({
        logs: z.array(
          z.object({ task: z.string(), at: z.string(), status: z.union([z.int(), z.string()]), log: z.string() }),
        ),
      }),
    handle: async ({ uuid }, { services }) => ({
      body: { logs: (await readFacts(services.store.read, uuid, 'task_logs')) ?? [] },
    }),
  }),
];

export const NODE_HARDWARE_ROUTES: readonly Route[] = UNDER_NODE.map((route) => ({
  ...route,
  path: route.path.replace('/v1/', '/api/'),
}));
