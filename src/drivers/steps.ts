import type { Json, JsonObject } from '../model/json.ts';
import { prepareBoot, startBoot } from './boot/steps.ts';
import { awaitAgent, executeAgentStep, flushAgent, planAgentSteps } from './deploy/agent-steps.ts';
import { fakeStep } from './deploy/fake.ts';
import type { DriverStep } from './interfaces.ts';
import { setPower } from './power/steps.ts';

/** Stored runs refer to these by name, so a released name and its arguments keep their meaning. */
export const DRIVER_STEPS: readonly DriverStep<JsonObject, Json>[] = [
  setPower,
  prepareBoot,
  startBoot,
  awaitAgent,
  planAgentSteps,
  executeAgentStep,
  flushAgent,
  fakeStep,
];
