/** What deploy templates and runbooks share: a list of steps whose arguments may hold secrets. */
import * as z from 'zod';
import type { Operation } from '../../../formats/json-patch.ts';
import { invalid } from '../../../model/problem.ts';
import type { Recipe, RequestedStep } from '../../../model/recipes.ts';
import { MAX_STEPS } from '../../../model/recipes.ts';
import { restoreSecrets } from '../../../model/secrets.ts';
import { nameOf } from '../../../model/task.ts';
import { assertDistinct, keepSteps, stepsOf } from '../../../provisioning/agenda.ts';
import type { Request, View } from '../../route.ts';

export const stepsField = (step: z.ZodType) =>
  ({ input: z.array(step).min(1).max(MAX_STEPS), required: true, unsortable: true }) as const;

/** A patch may move steps about, so it works on them with their secrets in place. */
export function withSecrets<T extends Recipe<RequestedStep>>(
  recipe: T,
  { services, body }: Request<unknown, Operation[]>,
): T {
  // In a pair it is the name that makes the value a secret, so changing the name alone would uncover it.
  if (recipe.secrets && body.some(({ path }) => /^\/steps\/.+\/name$/.test(path)))
    throw invalid(
      'These steps hold secrets, so a name in their arguments cannot be patched alone. Replace its whole item.',
    );
  return { ...recipe, steps: stepsOf(services.vault, recipe) };
}

/** The fields that keep a client's steps. A mask that was sent back keeps the secret of the step with that name. */
export function storedSteps<Step extends RequestedStep>(
  { services: { vault } }: View,
  steps: readonly Step[],
  before?: Recipe<Step>,
): Pick<Recipe<Step>, 'steps' | 'secrets'> {
  assertDistinct(steps, 'The steps');
  const known = new Map((before ? stepsOf(vault, before) : []).map((step) => [nameOf(step), step.args]));
  return keepSteps(
    vault,
    steps.map((step) => ({ ...step, args: restoreSecrets(step.args, known.get(nameOf(step)) ?? {}) })),
  );
}
