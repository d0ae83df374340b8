import * as z from 'zod';
import type { ConductorRecord } from '../../model/conductor.ts';
import { conductors, countByShard } from '../../store/tables.ts';
import type { Route } from '../route.ts';
import { route } from '../route.ts';
import { listRoutes } from './collection.ts';
import { showRoute } from './crud.ts';
import type { Resource } from './resource.ts';
import { DATES, FLAG, TEXT } from './resource.ts';

const CONDUCTOR: Resource<ConductorRecord> = {
  path: 'conductors',
  singular: 'conductor',
  plural: 'conductors',
  since: 49,
  table: conductors,
  rules: 'baremetal:conductor',
  defaults: {},
  summary: ['hostname', 'conductor_group', 'alive'],
  fields: {
    hostname: TEXT,
    conductor_group: TEXT,
    drivers: { output: z.array(z.string()), unsortable: true },
    alive: {
      ...FLAG,
      unsortable: true,
      show: ({ hostname }, { services }) => services.cluster.members.some((member) => member.hostname === hostname),
    },
    ...DATES,
  },
};

export const CONDUCTOR_ROUTES: readonly Route[] = [
  ...listRoutes(CONDUCTOR),
  showRoute(CONDUCTOR),
  route({
    method: 'GET',
    path: '/v1/shards',
    summary: 'Count the nodes in each shard',
    since: 82,
    rule: 'baremetal:shards:get',
    answer: () => z.object({ shards: z.array(z.object({ name: z.string(), count: z.int() })) }),
    handle: async ({ services }) => ({
      // "None" is what Ironic calls the nodes that have no shard.
      body: {
        shards: (await countByShard(services.store.read)).map(([name, count]) => ({ name: name ?? 'None', count })),
      },
    }),
  }),
];
