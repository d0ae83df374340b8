import type { PowerInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';

export const fakePower: PowerInterface = {
  ...ALWAYS_VALID,
  get: async ({ node }) => node.power_state,
  set: async ({ node }, { state }) => node.power_state !== state,
  reset: async () => {},
};
