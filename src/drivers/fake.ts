import { plan } from '../conductor/step.ts';
import type { NoArgs } from '../model/step.ts';
import { DONE } from '../model/step.ts';
import type { DriverStep, Work } from './interfaces.ts';

export const fakeStep: DriverStep<NoArgs> = { name: 'fake', onCrash: 'repeat', run: async () => DONE };

/** Work with one step, which goes through the runner and the journal like any other and touches nothing. */
export const fakeWork = (title: string): Work => ({ steps: [plan(fakeStep, {}, { title })] });
