/** Each task adds to `universal/baseline`, and the last makes a profile of that. */
import { bmcBaseline, raidBaseline } from '../../model/hardware/baseline.ts';
import { withItems } from '../../model/hardware/revision.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { labelOf } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { DONE } from '../../model/step.ts';
import { reviseLibrary } from '../content.ts';
import type { BuiltIn, Subject } from '../subject.ts';
import { debug, setOutputs } from '../subject.ts';
import { overTheNetwork } from './access.ts';
import { biosBaseline } from './bios.ts';
import { currentFirmware } from './flash.ts';
import { overRedfish } from './inventory.ts';
import { controllersOf } from './raid.ts';

const adding = ({ params }: Subject, more: JsonObject): JsonObject => ({
  'universal/baseline': { ...params.get('universal/baseline'), ...more },
});

export const bmcBaselineTask: BuiltIn<never> = {
  async run(turn) {
    const admin = overTheNetwork(turn);
    if (admin) setOutputs(turn, adding(turn, bmcBaseline(await admin.network(), (await admin.services?.read()) ?? {})));
    return DONE;
  },
};

export const biosBaselineTask = overRedfish('bios', async (subject) =>
  adding(subject, { 'bios-target-configuration': await biosBaseline(subject) }),
);

export const raidBaselineTask = overRedfish('raid', async (subject) => {
  const { specs, lost } = raidBaseline(await controllersOf(subject), subject.params.get('raid-baseline-generic'));
  if (lost.length > 0)
    throw invalid(
      `The BMC does not say enough about the volumes ${lost.join(', ')}. Set raid-baseline-tasks to [] to go without.`,
    );
  return adding(subject, { 'raid-target-config': specs as Json });
});

export const flashBaselineTask = overRedfish('firmware', async (subject) =>
  adding(subject, { 'flash-target-versions': await currentFirmware(subject, false) }),
);

function profileName({ params, node, library }: Subject): string {
  const name = params.get('universal/baseline-profile') ?? `baseline-${labelOf(node).replace(/[^\w.-]/g, '-')}`;
  const present = library.find('profile', name);
  if (present && !present.baseline_of)
    throw invalid(`The profile ${name} exists, and no baseline made it. Choose another name.`);
  return name;
}

export const baselineProfile: BuiltIn<never> = {
  async compare(subject) {
    const name = profileName(subject);
    const have = subject.library.find('profile', name) ? 'an earlier baseline' : null;
    return [{ kind: 'profile', name, have, want: "this machine's settings", unseen: true }];
  },

  async run(turn) {
    const { kit, node, params, record, write, note } = turn;
    const name = profileName(turn);
    const description = `A baseline of ${record.identity?.model ?? 'a machine'}`;
    const profile = {
      kind: 'profile',
      name,
      description,
      baseline_of: labelOf(node),
      params: params.get('universal/baseline') ?? {},
    };
    debug(turn, () => `the profile has ${Object.keys(profile.params).join(', ')}`);
    write(async (tx) => void (await reviseLibrary(tx, kit, (library) => withItems(library, [profile], null))));
    setOutputs(turn, { 'universal/baseline': null });
    note({ kind: 'step', message: `Made the profile ${name}` });
    return DONE;
  },
};
