import type { Health } from '../../model/node.ts';
import { upstream } from '../../model/problem.ts';
import type { ChassisStatus } from '../../protocols/ipmi/chassis.ts';
import { decodeChassisStatus } from '../../protocols/ipmi/chassis.ts';
import { unlessRefused } from '../../protocols/ipmi/client.ts';
import { BmcFailure } from '../../protocols/ipmi/connect.ts';
import type { Command } from '../../protocols/ipmi/message.ts';
import { COMMANDS } from '../../protocols/ipmi/message.ts';
import type { Call, Indicators } from '../interfaces.ts';
import { askBmc, clientOf } from './bmc.ts';

const lastRead = new WeakMap<Call, ChassisStatus>();

export async function readChassis(call: Call): Promise<ChassisStatus> {
  const status = decodeChassisStatus(await askBmc(call, COMMANDS.getChassisStatus));
  if (!status) throw upstream('The BMC sent an empty chassis status. Reset the BMC.');
  lastRead.set(call, status);
  return status;
}

/** It comes with the power state, so a round of power sync sends nothing more for it. */
export const chassisFault = async (call: Call): Promise<Health | null> =>
  (lastRead.get(call) ?? (await readChassis(call))).fault;

const UNTIL_TURNED_OFF = [0, 1];
const LONGEST_SECONDS = 255;

export const identifyLight: Indicators = {
  list: async () => [{ name: 'identify@chassis', readonly: false, states: ['off', 'on'] }],

  async get(call): Promise<string> {
    const { identifying } = await readChassis(call);
    return identifying === null ? 'unknown' : identifying ? 'on' : 'off';
  },

  async set(call, _, state): Promise<void> {
    const identify = (...data: number[]): Promise<Buffer> => askBmc(call, COMMANDS.chassisIdentify, ...data);
    if (state === 'off') await identify(0);
    else if (!(await unlessRefused(identify(...UNTIL_TURNED_OFF)))) await identify(LONGEST_SECONDS);
  },
};

export async function resetBmc(call: Call, how: Command): Promise<void> {
  await askBmc(call, how).catch((error: unknown) => {
    // Many BMCs restart before they have answered.
    if (!(error instanceof BmcFailure && error.unanswered === how.name)) throw error;
  });
  // The next call should not wait on a session that has gone.
  await clientOf(call).close();
}
