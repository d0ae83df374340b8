import { fakeWork } from '../fake.ts';
import type { RescueInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';

export const fakeRescue: RescueInterface = {
  ...ALWAYS_VALID,
  rescue: () => fakeWork('Fake rescue'),
  unrescue: () => fakeWork('Fake unrescue'),
};
