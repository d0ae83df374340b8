import { awaitInventory } from '../../drivers/inspect/steps.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { timestamp } from '../../model/time.ts';
import type { ServerStep } from '../services.ts';
import { processInventory } from './process.ts';
import { builtInRules } from './rules.ts';

/** A slip in the file shows before the machine is rebooted, not minutes after. */
export const checkRulesFile: ServerStep<NoArgs> = {
  name: 'inspection.check_rules',
  onCrash: 'repeat',
  async run(_, { settings }): Promise<Outcome<never>> {
    await builtInRules(settings.inspection_rules.built_in_rules);
    return DONE;
  },
};

export const finishInspection: ServerStep<NoArgs> = {
  name: 'inspection.finish',
  onCrash: 'repeat',
  run: async () => ({
    kind: 'done',
    change: { inspection_started_at: null, inspection_finished_at: timestamp(Date.now()) },
  }),
};

export const INSPECTION_STEPS: readonly ServerStep<JsonObject, Json>[] = [
  checkRulesFile,
  awaitInventory,
  processInventory,
  finishInspection,
];
