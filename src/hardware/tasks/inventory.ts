import { inventoryOutputs } from '../../model/hardware/bmc.ts';
import type { JsonObject } from '../../model/json.ts';
import { messageOf, Problem } from '../../model/problem.ts';
import { DONE } from '../../model/step.ts';
import { refusedWith } from '../../protocols/redfish/errors.ts';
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

/** A BMC that hides one subject, as some do without a licence, can still tell of the others. */
const inventory: typeof overRedfish = (part, read) => ({
  run: (turn) =>
    overRedfish(part, read)
      .run(turn)
      .catch((error: unknown) => {
        if (!refusedWith(error, 403) && !(error instanceof Problem && error.kind === 'invalid')) throw error;
        return passOver(turn, messageOf(error));
      }),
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

export const biosInventory = inventory('bios', async (subject) => ({
  'bios-current-configuration': await currentBios(subject),
  'bios-driver': subject.record.identity?.vendor ?? null,
}));

export const raidInventory = inventory('raid', async (subject) => ({
  'raid-current-config': await currentRaid(subject),
}));

export const flashInventory = inventory('firmware', async (subject) => ({
  'flash-current-config': await currentFirmware(subject, true),
}));
