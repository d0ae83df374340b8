import { DONE } from '../../model/step.ts';
import { readFacts } from '../../store/facts.ts';
import type { Implementation } from '../interfaces.ts';
import { ALWAYS_VALID, ON_REQUEST, offered } from '../interfaces.ts';
import { firmwareUpdates, storeFirmware } from './components.ts';

/** Nothing is downloaded. A component takes the name of the file as its version. */
export const fakeFirmware: Implementation = {
  ...ALWAYS_VALID,
  steps: {
    update: offered({
      priority: ON_REQUEST,
      onCrash: 'repeat',
      args: firmwareUpdates,
      async run({ args, write }) {
        const flashed = args.settings.map(({ component, url }) => ({
          component,
          current_version: new URL(url).pathname.split('/').at(-1) || null,
        }));
        write(async (tx, { uuid }) => {
          const all = [...((await readFacts(tx, uuid, 'firmware')) ?? []), ...flashed];
          const latest = new Map(all.map((each) => [each.component, each]));
          return storeFirmware(
            tx,
            uuid,
            [...latest.values()],
            flashed.map(({ component }) => component),
          );
        });
        return DONE;
      },
    }),
  },
};
