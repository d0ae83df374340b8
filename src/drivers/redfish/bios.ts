import type * as z from 'zod';
import type { BiosSetting } from '../../model/facts.ts';
import type { JsonObject } from '../../model/json.ts';
import { own, printable } from '../../model/json.ts';
import type { NoArgs } from '../../model/step.ts';
import { sha256 } from '../../platform/hash.ts';
import {
  attributesOf,
  comingAttributes,
  readBios,
  readRegistry,
  resetBios,
  stageSettings,
} from '../../protocols/redfish/bios.ts';
import type { CheckedSetting } from '../../protocols/redfish/bios-registry.ts';
import { checkSettings, describeSettings } from '../../protocols/redfish/bios-registry.ts';
import { complaintOf } from '../../protocols/redfish/errors.ts';
import type { Machine } from '../../protocols/redfish/machine.ts';
import { biosChanges, storeBios } from '../bios/settings.ts';
import type { Interfaces } from '../interfaces.ts';
import { ON_REQUEST } from '../interfaces.ts';
import { machineOf, redfishImplementation } from './bmc.ts';
import type { Change, Scene } from './change.ts';
import type { Sequence } from './sequence.ts';
import { sequenceStep } from './sequence.ts';

async function readSettings(machine: Machine): Promise<BiosSetting[]> {
  const bios = await readBios(machine);
  return describeSettings(attributesOf(bios), await readRegistry(machine, bios));
}

async function finish({ context, machine }: Scene): Promise<void> {
  const settings = await readSettings(machine);
  context.write((tx, { uuid }) => storeBios(tx, uuid, settings));
}

const unmet = (settings: readonly CheckedSetting[], attributes: JsonObject): CheckedSetting[] =>
  settings.filter(({ name, value, secret }) => !secret && String(own(attributes, name)) !== String(value));

function applying(machine: Machine, settings: readonly CheckedSetting[]): Change {
  const unreadable = settings.every(({ secret }) => secret);
  return {
    what: printable(`set ${settings.map(({ name }) => name).join(', ')}`, 300),
    reboot: true,
    inDoubt: 'repeat',
    mayNotShow: unreadable,
    send: () => stageSettings(machine, settings),
    async lacking(): Promise<string | undefined> {
      if (unreadable) return 'A password cannot be read back.';
      const bios = await readBios(machine);
      const now = attributesOf(bios);
      const wrong = unmet(settings, now).map(
        ({ name, value }) => `${name} is ${own(now, name) ?? 'absent'}, not ${value}`,
      );
      return wrong.length > 0
        ? `The BIOS did not take every setting: ${wrong.join('; ')}.${complaintOf(bios)}`
        : undefined;
    },
    pending: unreadable
      ? undefined
      : async () => unmet(settings, await comingAttributes(machine, await readBios(machine))).length === 0,
  };
}

/** The settings of each boot. A password's value is left in the arguments, which are sealed. */
type Passes = { -readonly [Key in keyof CheckedSetting]: CheckedSetting[Key] }[][];

export const applySettings: Sequence<z.output<typeof biosChanges>, Passes> = {
  async plan({ machine }, args) {
    const bios = await readBios(machine);
    const now = attributesOf(bios);
    const checked = checkSettings(args.settings, now, await readRegistry(machine, bios));
    // A setting that is right now may have someone else's change pending.
    const wrong = [...unmet(checked, now), ...unmet(checked, await comingAttributes(machine, bios))];
    const needed = checked
      .filter((each) => each.secret || wrong.includes(each))
      .map((each) => (each.secret ? { ...each, value: '' } : each));
    return [needed.filter(({ later }) => !later), needed.filter(({ later }) => later)].filter(
      (pass) => pass.length > 0,
    );
  },
  changes: ({ machine }, passes, { settings }) =>
    passes.map((pass) =>
      applying(
        machine,
        pass.map((each) => (each.secret ? { ...each, value: String(settings[each.index]?.value) } : each)),
      ),
    ),
  finish,
};

function resetting(machine: Machine): Change {
  const digest = async (): Promise<string> =>
    sha256(JSON.stringify(Object.entries(attributesOf(await readBios(machine))).sort()));
  return {
    what: 'reset the BIOS to its defaults',
    reboot: true,
    inDoubt: 'repeat',
    mayNotShow: true,
    before: digest,
    send: () => resetBios(machine),
    lacking: async (before) => ((await digest()) === before ? 'No BIOS setting has changed.' : undefined),
  };
}

export const factoryReset = sequenceStep<NoArgs, null>(
  { priority: ON_REQUEST },
  { plan: async () => null, changes: ({ machine }) => [resetting(machine)], finish },
);

export const redfishBios: Interfaces['bios'] = {
  ...redfishImplementation,
  read: async (call) => readSettings(machineOf(call)),
  steps: {
    apply_configuration: sequenceStep({ priority: ON_REQUEST, args: biosChanges }, applySettings),
    factory_reset: factoryReset,
  },
};
