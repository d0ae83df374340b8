import { inventoryOutputs } from '../../model/hardware/bmc.ts';
import type { JsonObject } from '../../model/json.ts';
import { DONE } from '../../model/step.ts';
import type { BuiltIn, Subject, Turn } from '../subject.ts';
import { debug, hasAgent, hasRedfish, setOutputs, speaks } from '../subject.ts';
import { goesInBand, withBmc } from './access.ts';
import { currentBios } from './bios.ts';
import { currentFirmware } from './flash.ts';
import { currentRaid } from './raid.ts';

function passOver({ note }: Turn<never>, why: string): typeof DONE {
  note({ kind: 'step', message: `Not read: ${why}` });
  return DONE;
}

function keep(turn: Turn<never>, outputs: JsonObject): typeof DONE {
  debug(turn, () => JSON.stringify(outputs));
  setOutputs(turn, outputs);
  return DONE;
}

/** A machine with no Redfish is no failure: its BMC's own inventory may be all that is wanted. */
export const overRedfish = (
  part: 'bios' | 'raid' | 'firmware',
  read: (subject: Subject) => Promise<JsonObject>,
): BuiltIn<never> => ({
  run: async (turn) =>
    speaks(turn, part, 'redfish_address') && hasRedfish(turn)
      ? keep(turn, await read(turn))
      : passOver(turn, `the node's ${part} interface does not reach a Redfish BMC`),
});

export const bmcInventory: BuiltIn<never> = {
  async run(turn) {
    if (goesInBand(turn) && !hasAgent(turn.node) && !turn.permit.reboot)
      return passOver(turn, 'reaching the BMC in band needs a reboot');
    return withBmc<never>(turn, async (admin) =>
      admin
        ? keep(turn, inventoryOutputs(await admin.network(), turn.params))
        : passOver(turn, 'the node does not say how to reach its BMC'),
    );
  },
};

export const biosInventory = overRedfish('bios', async (subject) => ({
  'bios-current-configuration': await currentBios(subject),
  'bios-driver': subject.record.identity?.vendor ?? null,
}));

export const raidInventory = overRedfish('raid', async (subject) => ({
  'raid-current-config': await currentRaid(subject),
}));

export const flashInventory = overRedfish('firmware', async (subject) => ({
  'flash-current-config': await currentFirmware(subject, true),
}));
