import type { Family } from '../family.ts';
import { NETWORK_INTERFACES } from './network.ts';
import { prepareBoot, startBoot } from './steps.ts';

export const BOOTING: Family = {
  anyHardware: { boot: Object.keys(NETWORK_INTERFACES) },
  implementations: { boot: NETWORK_INTERFACES },
  steps: [prepareBoot, startBoot],
};
