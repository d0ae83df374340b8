import * as z from 'zod';
import { newEntity } from '../../../model/entity.ts';
import type { DeployTemplate } from '../../../model/recipes.ts';
import { deployStep } from '../../../model/recipes.ts';
import { trait } from '../../../model/traits.ts';
import { deployTemplates } from '../../../store/recipes.ts';
import { revise } from '../../../store/tables.ts';
import type { Route } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { createRoute, deleteRoute, patchRoute, showRoute } from '../crud.ts';
import type { Resource } from '../resource.ts';
import { ENTITY_FIELDS, WRITABLE_OBJECT } from '../resource.ts';
import { stepsField, storedSteps, withSecrets } from './steps.ts';

const SINCE = 55;

const TEMPLATE: Resource<DeployTemplate> = {
  path: 'deploy_templates',
  singular: 'deploy_template',
  plural: 'deploy_templates',
  since: SINCE,
  writesBefore: 'wrong-method',
  namedSince: SINCE,
  table: deployTemplates,
  rules: 'baremetal:deploy_template',
  defaults: { extra: {} },
  summary: ['uuid', 'name'],
  fields: {
    ...ENTITY_FIELDS,
    name: { input: trait, required: true },
    steps: stepsField(deployStep),
    extra: WRITABLE_OBJECT,
  },
};

export const DEPLOY_TEMPLATE_ROUTES: readonly Route[] = [
  ...listRoutes(TEMPLATE),
  createRoute<DeployTemplate, Partial<DeployTemplate> & Pick<DeployTemplate, 'name' | 'steps'>>(TEMPLATE, {
    // Ironic takes a description, and neither keeps nor shows it.
    also: { description: z.string().max(255).nullish() },
    async create(tx, { uuid, name, steps, extra = {} }, request): Promise<DeployTemplate> {
      const template = { ...newEntity({ uuid }), name, extra, ...storedSteps(request, steps) };
      await deployTemplates.insert(tx, template);
      return template;
    },
  }),
  showRoute(TEMPLATE),
  patchRoute(TEMPLATE, {
    reveal: withSecrets,
    update: (tx, template, change, request) =>
      revise(tx, deployTemplates, template, {
        ...change,
        ...(change.steps && storedSteps(request, change.steps, template)),
      }),
  }),
  deleteRoute(TEMPLATE),
];
