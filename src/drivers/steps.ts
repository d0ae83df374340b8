import type { Json, JsonObject } from '../model/json.ts';
import { prepareBoot, startBoot } from './boot/steps.ts';
import { setConsole } from './console/steps.ts';
import { awaitAgent, executeAgentStep, flushAgent, planAgentSteps } from './deploy/agent-steps.ts';
import { fakeStep } from './fake.ts';
import type { DriverStep } from './interfaces.ts';
import { attachMedia, detachMedia, setBootMode, setSecureBoot } from './management/steps.ts';
import { resetPower, setPower } from './power/steps.ts';
import { runTask } from './tasks.ts';
import { callVendorMethod } from './vendor/steps.ts';

/** Stored runs refer to these by name, so a released name and its arguments keep their meaning. */
export const DRIVER_STEPS: readonly DriverStep<JsonObject, Json>[] = [
  ...[setPower, resetPower, prepareBoot, startBoot],
  ...[awaitAgent, planAgentSteps, executeAgentStep, flushAgent],
  ...[setBootMode, setSecureBoot, attachMedia, detachMedia, setConsole, callVendorMethod],
  ...[runTask, fakeStep],
];
