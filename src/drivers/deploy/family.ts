import type { Family } from '../family.ts';
import { customAgent, direct } from './direct.ts';
import { checkInstance, haltDeploy } from './guard-steps.ts';

export const DEPLOYING: Family = {
  anyHardware: { deploy: ['direct', 'custom-agent'] },
  implementations: { deploy: { direct, 'custom-agent': customAgent } },
  steps: [checkInstance, haltDeploy],
};
