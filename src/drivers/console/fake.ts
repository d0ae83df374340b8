import type { ConsoleInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';

export const fakeConsole: ConsoleInterface = {
  ...ALWAYS_VALID,
  setEnabled: async () => {},
  describe: async () => ({}),
};
