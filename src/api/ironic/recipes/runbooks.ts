import * as z from 'zod';
import type { Entity } from '../../../model/entity.ts';
import { newEntity } from '../../../model/entity.ts';
import { logicalName } from '../../../model/inputs.ts';
import { flag, integer, jsonObject, parse } from '../../../model/parse.ts';
import { invalid } from '../../../model/problem.ts';
import type { Runbook } from '../../../model/recipes.ts';
import { stepFields } from '../../../model/recipes.ts';
import { MAX_TRAITS, trait } from '../../../model/traits.ts';
import { runbooks } from '../../../store/recipes.ts';
import type { Where } from '../../../store/table.ts';
import { revise } from '../../../store/tables.ts';
import type { Route, View } from '../../route.ts';
import { listRoutes } from '../collection.ts';
import { createRoute, deleteRoute, patchRoute, showRoute } from '../crud.ts';
import type { Resource } from '../resource.ts';
import { ENTITY_FIELDS, WRITABLE_OBJECT } from '../resource.ts';
import { traitRoutes } from '../traits.ts';
import { stepsField, storedSteps, withSecrets } from './steps.ts';

const SINCE = 92;
/** Before this microversion, a runbook's name is its one trait. */
export const TRAITS_SINCE = 112;

const DEFAULTS: Omit<Runbook, keyof Entity | 'name' | 'steps' | 'secrets'> = {
  description: null,
  traits: [],
  disable_ramdisk: false,
  public: false,
  owner: null,
  extra: {},
};

const step = z.strictObject({
  ...stepFields,
  args: jsonObject.nullish().transform((args) => args ?? {}),
  order: integer(0),
});

const visibleTo = (owner: string): Where<Runbook> => ({ anyOf: [{ owner }, { public: true }] });

export const RUNBOOK: Resource<Runbook> = {
  path: 'runbooks',
  singular: 'runbook',
  plural: 'runbooks',
  since: SINCE,
  writesBefore: 'wrong-method',
  namedSince: SINCE,
  table: runbooks,
  rules: 'baremetal:runbook',
  tenancy: { targetOf: (runbook) => ({ 'runbook.owner': runbook.owner, 'runbook.public': runbook.public }), visibleTo },
  defaults: DEFAULTS,
  summary: ['uuid', 'name'],
  fields: {
    ...ENTITY_FIELDS,
    name: { input: logicalName, required: true },
    steps: stepsField(step),
    disable_ramdisk: { input: flag },
    extra: WRITABLE_OBJECT,
    public: { input: flag, rule: 'baremetal:runbook:update:public' },
    owner: { input: z.string().max(255), rule: 'baremetal:runbook:update:owner' },
    description: { since: TRAITS_SINCE, input: z.string().max(255) },
    traits: { since: TRAITS_SINCE, output: z.array(z.string()), unsortable: true },
  },
};

type NewRunbook = Partial<Runbook> & Pick<Runbook, 'name' | 'steps'>;

/** A project's members write runbooks for that project alone. */
function ownerFor({ access }: View, given: NewRunbook): string | null {
  const { project } = access.caller;
  if (project === null) return given.owner ?? null;
  if (given.owner && given.owner !== project) throw invalid('A project can create runbooks only for itself.');
  if (given.public) throw invalid('A project cannot create a public runbook.');
  return project;
}

function assertOneAudience(runbook: Pick<Runbook, 'owner' | 'public'>): void {
  if (runbook.public && runbook.owner) throw invalid('A public runbook cannot have an owner.');
}

export const RUNBOOK_ROUTES: readonly Route[] = [
  ...listRoutes(RUNBOOK, {
    filters: { project: z.string().optional() },
    where: ({ query: { project } }) => (project ? visibleTo(project) : {}),
  }),

  createRoute<Runbook, NewRunbook>(RUNBOOK, {
    prepare: async (_, given, request) => ({ ...given, owner: ownerFor(request, given) }),
    async create(tx, given, request): Promise<Runbook> {
      if (request.version < TRAITS_SINCE) parse(trait, given.name, `Before API version 1.${TRAITS_SINCE}, the name`);
      const runbook = { ...DEFAULTS, ...given, ...newEntity(given), ...storedSteps(request, given.steps) };
      assertOneAudience(runbook);
      await runbooks.insert(tx, runbook);
      return runbook;
    },
  }),

  showRoute(RUNBOOK),

  patchRoute(RUNBOOK, {
    reveal: withSecrets,
    update(tx, runbook, asked, request): Promise<Runbook> {
      const change = {
        ...(asked.public && { owner: null }),
        ...asked,
        ...(asked.steps && storedSteps(request, asked.steps, runbook)),
      };
      assertOneAudience({ ...runbook, ...change });
      return revise(tx, runbooks, runbook, change);
    },
  }),

  deleteRoute(RUNBOOK),

  ...traitRoutes(
    // Writes to the traits are 404 in the versions that have runbooks without them.
    { ...RUNBOOK, writesBefore: undefined },
    {
      since: TRAITS_SINCE,
      forgiving: true,
      rules: { list: 'baremetal:runbook:get', set: 'baremetal:runbook:update', delete: 'baremetal:runbook:update' },
      save(tx, runbook, wanted): Promise<Runbook> {
        const traits = [...new Set(wanted)].sort();
        if (traits.length > MAX_TRAITS) throw invalid(`A runbook can have at most ${MAX_TRAITS} traits.`);
        return revise(tx, runbooks, runbook, { traits });
      },
    },
  ),
];
