import * as z from 'zod';
import { actorOf } from '../../model/caller.ts';
import { jsonObject } from '../../model/parse.ts';
import { outlookOf, resume } from '../../site/resume.ts';
import type { Reply, Route } from '../route.ts';
import { route } from '../route.ts';

/** It may give up any node's work, so it takes the rule for deleting any node. */
const RULE = 'baremetal:node:delete';

export const RESUME_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/resume',
    summary: 'Show whether the database is paused, and what would go on',
    rule: RULE,
    answer: () => jsonObject,
    handle: async ({ services }) => ({ body: await outlookOf(services.store.read) }),
  }),

  route({
    method: 'POST',
    path: '/api/resume',
    summary: 'End the pause of a restored database',
    rule: RULE,
    body: z.strictObject({
      digest: z.string(),
      abandon: z.array(z.string()).default([]),
      abandon_all: z.boolean().default(false),
      forget_power: z.boolean().default(false),
    }),
    answer: () => z.object({ abandoned: z.array(z.string()) }),
    async handle({ services, access, body, write }): Promise<Reply> {
      const resumed = await resume(services.store, body, actorOf(access.caller), write);
      // Or the caller's next request could still be refused for the pause. If this fails, the next poll does it.
      await services.cluster.announce().catch(() => {});
      return { body: resumed };
    },
  }),
];
