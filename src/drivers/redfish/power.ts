import { powerOf, reachPower, resetSystem } from '../../protocols/redfish/power.ts';
import type { PowerInterface } from '../interfaces.ts';
import { machineOf, redfishImplementation } from './bmc.ts';

export const redfishPower: PowerInterface = {
  ...redfishImplementation,
  get: async (call) => powerOf(await machineOf(call).system()),
  set: async (call, change) => reachPower(machineOf(call), change),
  async reset(call): Promise<void> {
    const machine = machineOf(call);
    await resetSystem(machine, await machine.system(), 'a reset');
  },
};
