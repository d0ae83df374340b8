import { plan } from '../../conductor/step.ts';
import type { Outcome, PlannedStep } from '../../model/step.ts';
import type { DriverStep } from '../interfaces.ts';

export const setConsole: DriverStep<{ enabled: boolean }> = {
  name: 'console.set',
  onCrash: 'repeat',
  async run({ node, signal, args: { enabled } }, kit): Promise<Outcome<never>> {
    await kit.interfacesOf(node).console.setEnabled({ kit, node, signal }, enabled);
    return { kind: 'done', change: { console_enabled: enabled } };
  },
};

export const planConsole = (enabled: boolean): PlannedStep =>
  plan(setConsole, { enabled }, { title: `${enabled ? 'Start' : 'Stop'} the console` });
