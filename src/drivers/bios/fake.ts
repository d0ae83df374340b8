import { maskSecrets } from '../../model/secrets.ts';
import { DONE } from '../../model/step.ts';
import { readFacts } from '../../store/facts.ts';
import type { Implementation } from '../interfaces.ts';
import { ALWAYS_VALID, ON_REQUEST, offered } from '../interfaces.ts';
import { biosChanges, storeBios } from './settings.ts';

/** The stored settings stand in for the firmware, which has whatever it is given. */
export const fakeBios: Implementation = {
  ...ALWAYS_VALID,
  steps: {
    apply_configuration: offered({
      priority: ON_REQUEST,
      onCrash: 'repeat',
      args: biosChanges,
      async run({ args, write }) {
        write(async (tx, { uuid }) => {
          const known = ((await readFacts(tx, uuid, 'bios')) ?? []).map(({ name, value }) => [name, value]);
          const given = args.settings.map(({ name, value }) => [name, String(value)]);
          // Real firmware does not read its passwords back either.
          const all = Object.entries(maskSecrets(Object.fromEntries([...known, ...given])));
          return storeBios(
            tx,
            uuid,
            all.map(([name, value]) => ({ name, value: String(value) })),
          );
        });
        return DONE;
      },
    }),
    factory_reset: offered({
      priority: ON_REQUEST,
      onCrash: 'repeat',
      async run({ write }) {
        write((tx, { uuid }) => storeBios(tx, uuid, []));
        return DONE;
      },
    }),
  },
};
