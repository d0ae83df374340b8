import { own } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import type { BootDevice, ManagementInterface } from '../interfaces.ts';
import { findVm, ovirtImplementation } from './engine.ts';

const OVIRT_NAMES: Readonly<Record<string, string>> = { cdrom: 'cdrom', disk: 'hd', pxe: 'network' };

export const ovirtManagement: ManagementInterface = {
  ...ovirtImplementation,
  bootDevices: Object.keys(OVIRT_NAMES),

  async getBootDevice(call): Promise<BootDevice> {
    const { client, vm } = await findVm(call);
    const [first] = await client.bootOrder(vm, call.signal);
    return {
      boot_device: Object.keys(OVIRT_NAMES).find((name) => OVIRT_NAMES[name] === first) ?? null,
      persistent: true,
    };
  },

  /** A boot order always lasts. The disk stays in it, so a deployed machine that tries the network goes on to its OS. */
  async setBootDevice(call, name): Promise<void> {
    const device = own(OVIRT_NAMES, name);
    if (!device) throw invalid(`oVirt has no boot device "${name}".`);
    const { client, vm } = await findVm(call);
    await client.setBootOrder(vm, [...new Set([device, 'hd'])], call.signal);
  },

  /** The engine gives a machine its own id as its firmware UUID. */
  systemGuid: async (call) => Buffer.from((await findVm(call)).vm.id.replaceAll('-', ''), 'hex'),
};
