import type { PowerState } from '../../model/node.ts';
import { upstream } from '../../model/problem.ts';
import { formatDuration } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import { CHASSIS_CONTROL } from '../../protocols/ipmi/boot-flags.ts';
import { CommandRefused } from '../../protocols/ipmi/client.ts';
import { COMMANDS } from '../../protocols/ipmi/message.ts';
import type { Call, PowerInterface } from '../interfaces.ts';
import { askBmc, ipmiImplementation } from '../ipmi/bmc.ts';
import { readChassis } from '../ipmi/chassis.ts';

const get = async (call: Call): Promise<PowerState> => ((await readChassis(call)).on ? 'power on' : 'power off');

export const ipmiPower: PowerInterface = {
  ...ipmiImplementation,
  get,
  reset: async (call) => void (await askBmc(call, COMMANDS.chassisControl, CHASSIS_CONTROL.reset)),

  async set(call, { state, soft, timeoutMs }): Promise<boolean> {
    if ((await get(call)) === state) return false;
    const deadline = performance.now() + timeoutMs;
    const action = state === 'power on' ? 'on' : soft ? 'softOff' : 'off';
    await askBmc(call, COMMANDS.chassisControl, CHASSIS_CONTROL[action]).catch(async (error: unknown) => {
      // If the first answer was lost, the BMC may refuse the retransmission because it has already obeyed.
      if (!(error instanceof CommandRefused) || (await get(call)) !== state) throw error;
    });
    for (let pause = 100; (await get(call)) !== state; pause = Math.min(pause * 2, 2000)) {
      if (performance.now() >= deadline) {
        const advice = soft
          ? 'The OS may be ignoring the power button: try a hard power off.'
          : "Check the BMC's event log.";
        throw upstream(
          `The BMC took the command, but the machine is not in "${state}" after ${formatDuration(timeoutMs)}. ${advice}`,
        );
      }
      await sleep(pause, undefined, { signal: call.signal });
    }
    return true;
  },
};
