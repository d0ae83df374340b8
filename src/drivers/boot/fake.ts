import type { BootInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';
import { networkSteps } from './steps.ts';

const { toAgent, toInstaller, toDisk, toDiskless } = networkSteps('pxe');

/** Powers the machine as a network boot would, and leaves the rest to someone else. */
export const fakeBoot: BootInterface = {
  ...ALWAYS_VALID,
  toAgent,
  toInstaller,
  toDisk,
  diskless: { ...ALWAYS_VALID, steps: toDiskless },
};
