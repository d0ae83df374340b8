import * as z from 'zod';
import type { Chassis } from '../../../model/chassis.ts';
import { CHASSIS_DEFAULTS } from '../../../model/chassis.ts';
import { newEntity } from '../../../model/entity.ts';
import { invalid } from '../../../model/problem.ts';
import { chassis } from '../../../store/inventory.ts';
import { nodes, revise } from '../../../store/tables.ts';
import type { Route } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { createRoute, deleteRoute, patchRoute, showRoute } from '../crud.ts';
import type { Resource } from '../resource.ts';
import { ENTITY_FIELDS, linkField, WRITABLE_OBJECT } from '../resource.ts';

const CHASSIS: Resource<Chassis> = {
  path: 'chassis',
  singular: 'chassis',
  plural: 'chassis',
  table: chassis,
  rules: 'baremetal:chassis',
  defaults: CHASSIS_DEFAULTS,
  summary: ['uuid', 'description'],
  fields: {
    ...ENTITY_FIELDS,
    description: { input: z.string().max(255) },
    extra: WRITABLE_OBJECT,
    nodes: linkField('chassis', 'nodes'),
  },
};

export const CHASSIS_ROUTES: readonly Route[] = [
  ...listRoutes(CHASSIS, { withDetailRoute: true }),
  createRoute(CHASSIS, {
    async create(tx, given): Promise<Chassis> {
      const record = { ...CHASSIS_DEFAULTS, ...given, ...newEntity(given) };
      await chassis.insert(tx, record);
      return record;
    },
  }),
  showRoute(CHASSIS),
  patchRoute(CHASSIS, { update: (tx, record, change) => revise(tx, chassis, record, change) }),
  deleteRoute(CHASSIS, {
    async remove(tx, { uuid }): Promise<void> {
      const held = await nodes.count(tx, { chassis_uuid: uuid });
      if (held > 0) throw invalid(`Cannot delete chassis ${uuid}: it contains nodes (${held}). Take them out first.`);
      await chassis.delete(tx, { uuid });
    },
  }),
];
