import type { Json, JsonObject } from '../../model/json.ts';
import type { NoArgs } from '../../model/step.ts';
import { timestamp } from '../../model/time.ts';
import type { ServerStep } from '../services.ts';

export const finishInspection: ServerStep<NoArgs> = {
  name: 'inspection.finish',
  onCrash: 'repeat',
  run: async () => ({
    kind: 'done',
    change: { inspection_started_at: null, inspection_finished_at: timestamp(Date.now()) },
  }),
};

export const INSPECTION_STEPS: readonly ServerStep<JsonObject, Json>[] = [finishInspection];
