import type { BootInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';
import { NETWORK_BOOT } from './steps.ts';

/** Powers the machine as a network boot would, and leaves the rest to someone else. */
export const fakeBoot: BootInterface = { ...ALWAYS_VALID, ...NETWORK_BOOT };
