import type { NoArgs } from '../../model/step.ts';
import { DONE, plan } from '../../model/step.ts';
import type { DeployInterface, DriverStep } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';

export const fakeStep: DriverStep<NoArgs> = { name: 'fake', onCrash: 'repeat', run: async () => DONE };

export const fakeDeploy: DeployInterface = {
  ...ALWAYS_VALID,
  usesAgent: false,
  deploy: () => ({ steps: [plan(fakeStep, {}, { title: 'Fake deploy' })] }),
  clean: () => ({ steps: [plan(fakeStep, {}, { title: 'Fake cleaning' })] }),
  tearDown: () => [],
};
