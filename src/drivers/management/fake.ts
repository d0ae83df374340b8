import type { ManagementInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';

export const fakeManagement: ManagementInterface = {
  ...ALWAYS_VALID,
  bootDevices: ['pxe'],
  getBootDevice: async () => ({ boot_device: 'pxe', persistent: false }),
  setBootDevice: async () => {},
};
