import type { Family } from '../family.ts';
import { ipxe } from './ipxe.ts';
import { prepareBoot, startBoot } from './steps.ts';

export const BOOTING: Family = {
  anyHardware: { boot: ['ipxe'] },
  implementations: { boot: { ipxe } },
  steps: [prepareBoot, startBoot],
};
