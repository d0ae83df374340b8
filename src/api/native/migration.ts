import * as z from 'zod';
import { actorOf } from '../../model/caller.ts';
import { consignmentShape } from '../../model/migration.ts';
import { outcomeShape, planShape } from '../../model/plan.ts';
import { MiB } from '../../model/size.ts';
import { uuidText } from '../../model/uuid.ts';
import { prepareMigration } from '../../site/migration/migration.ts';
import { listPaused, setPaused } from '../../site/migration/pause.ts';
import type { Reply, Request, Route } from '../route.ts';
import { route } from '../route.ts';

const extraBytes = 31 * MiB;
const rule = 'rackwake:site:update';
const wish = z.strictObject({ consignment: consignmentShape });

/** A request here is many transactions, so its one entry in the audit trail comes first. Each node's journal has the rest. */
const audit = (write: Request['write'], count: number): Promise<void> =>
  write(
    async () => {},
    () => ({ kind: 'site', id: `${count} nodes` }),
  );

export const MIGRATION_ROUTES: readonly Route[] = [
  route({
    method: 'POST',
    path: '/api/migration/plan',
    summary: "Work out which of these records of Ironic's are not here as they are there",
    rule,
    extraBytes,
    body: wish,
    answer: planShape,
    handle: async ({ services, body }) => ({ body: (await prepareMigration(services, body.consignment)).plan }),
  }),

  route({
    method: 'POST',
    path: '/api/migration/apply',
    summary: 'Copy them with their UUIDs and states. The nodes are paused',
    rule,
    extraBytes,
    body: wish.extend({ digest: z.string() }),
    answer: outcomeShape,
    async handle({ services, access, write, body: { consignment, digest } }): Promise<Reply> {
      const { apply } = await prepareMigration(services, consignment);
      await audit(write, consignment.machines.length);
      return { body: await apply(digest, actorOf(access.caller)) };
    },
  }),

  route({
    method: 'GET',
    path: '/api/migration/paused',
    summary: 'List the nodes that Rackwake leaves alone, since another system controls them',
    rule: 'rackwake:site:get',
    answer: () =>
      z.object({ nodes: z.array(z.object({ uuid: z.string(), name: z.string().nullable(), paused_at: z.string() })) }),
    handle: async ({ services }) => ({ body: { nodes: await listPaused(services.store.read) } }),
  }),

  route({
    method: 'POST',
    path: '/api/migration/paused',
    summary: 'Pause or resume nodes',
    rule,
    body: z.strictObject({ nodes: z.array(uuidText).max(10_000), paused: z.boolean() }),
    answer: outcomeShape,
    async handle({ services, access, write, body }): Promise<Reply> {
      await audit(write, body.nodes.length);
      return { body: await setPaused(services.store, body, actorOf(access.caller)) };
    },
  }),
];
