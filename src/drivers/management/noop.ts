import type { ManagementInterface } from '../interfaces.ts';
import { ALWAYS_VALID } from '../interfaces.ts';

/** For a machine whose firmware is set to try the network first. One that is deployed is sent on to its disk. */
export const noopManagement: ManagementInterface = {
  ...ALWAYS_VALID,
  bootDevices: ['pxe', 'disk'],
  getBootDevice: async () => ({ boot_device: 'pxe', persistent: true }),
  setBootDevice: async () => {},
};
