import * as z from 'zod';
import { actorOf } from '../../model/caller.ts';
import { jsonObject } from '../../model/parse.ts';
import { outcomeOf, outcomeShape, planShape } from '../../model/plan.ts';
import { siteLicence, siteShape } from '../../model/site.ts';
import { MiB } from '../../model/size.ts';
import { prepareSite } from '../../site/apply/site.ts';
import { exportSite } from '../../site/export.ts';
import type { Reply, Route } from '../route.ts';
import { route } from '../route.ts';

const extraBytes = 31 * MiB;
const wish = siteLicence.extend({ site: siteShape });

export const SITE_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/site',
    summary: 'Show the whole site as one document, with its secrets masked',
    rule: 'rackwake:site:get',
    answer: () => jsonObject,
    handle: async ({ services }) => ({ body: await exportSite(services) }),
  }),

  route({
    method: 'POST',
    path: '/api/site/plan',
    summary: "Work out what a site's document would change",
    rule: 'rackwake:site:update',
    extraBytes,
    body: wish,
    answer: planShape,
    handle: async ({ services, body: { site, ...licence } }) => ({
      body: await (await prepareSite(services, site, licence)).plan(),
    }),
  }),

  route({
    method: 'POST',
    path: '/api/site/apply',
    summary: "Make all of that plan's changes to the inventory, or none. Its deploys are left to the caller",
    rule: 'rackwake:site:update',
    extraBytes,
    body: wish.extend({ digest: z.string() }),
    answer: outcomeShape,
    async handle({ services: kit, access, write, body: { site, digest, ...licence } }): Promise<Reply> {
      const { apply } = await prepareSite(kit, site, licence);
      const applied = await write(
        (tx) => apply({ tx, kit, actor: actorOf(access.caller) }, digest),
        (count) => ({ kind: 'site', id: `${count} changes` }),
      );
      return { body: outcomeOf(applied, []) };
    },
  }),
];
