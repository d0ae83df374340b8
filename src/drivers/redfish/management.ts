import { declaredBootMode } from '../../model/node.ts';
import { maskUrls } from '../../model/secrets.ts';
import {
  bootDeviceOf,
  bootModeOf,
  REDFISH_BOOT_DEVICES,
  readSecureBoot,
  setBootDevice,
  setBootMode,
  setSecureBoot,
} from '../../protocols/redfish/boot.ts';
import type { Doc } from '../../protocols/redfish/doc.ts';
import { clearEventLog, readEventLog } from '../../protocols/redfish/event-log.ts';
import type { Light } from '../../protocols/redfish/indicators.ts';
import { readLights, setLight } from '../../protocols/redfish/indicators.ts';
import type { Machine } from '../../protocols/redfish/machine.ts';
import { attachMedia, detachMedia, isLoaded, kindsOf, mediaSlots } from '../../protocols/redfish/media.ts';
import { resetManager, resetSystem } from '../../protocols/redfish/power.ts';
import { healthOf, readSensors } from '../../protocols/redfish/sensors.ts';
import type { Call, ManagementInterface, MediaSlot } from '../interfaces.ts';
import { machineOf, redfishImplementation } from './bmc.ts';
import { MANAGEMENT_STEPS } from './management-steps.ts';

const systemOf = async (call: Call): Promise<Doc> => machineOf(call).system();

async function lightNamed(machine: Machine, name: string): Promise<Light> {
  const light = (await readLights(machine)).find((each) => each.name === name);
  if (!light) throw machine.lacks(`the indicator ${name}`);
  return light;
}

function slotOf(slot: Doc): MediaSlot {
  const image = slot.text('Image');
  return { media_types: kindsOf(slot), inserted: isLoaded(slot), image: image ? maskUrls(image) : null };
}

export const redfishManagement: ManagementInterface = {
  ...redfishImplementation,
  steps: MANAGEMENT_STEPS,
  bootDevices: REDFISH_BOOT_DEVICES,
  getBootDevice: async (call) => bootDeviceOf(await systemOf(call)),
  setBootDevice: async (call, device, persistent) =>
    setBootDevice(machineOf(call), { device, persistent, mode: declaredBootMode(call.node) }),

  async systemGuid(call): Promise<Buffer | undefined> {
    const hex = (await systemOf(call)).text('UUID')?.replace(/[{}-]/g, '') ?? '';
    return /^[0-9a-f]{32}$/i.test(hex) ? Buffer.from(hex, 'hex') : undefined;
  },
  async serials(call): Promise<(string | undefined)[]> {
    const system = await systemOf(call);
    // Dell has its service tag as the SKU. With other makers that is a part number, and tells no machine from another.
    return [
      system.text('SerialNumber'),
      /dell/i.test(system.text('Manufacturer') ?? '') ? system.text('SKU') : undefined,
    ];
  },
  manufacturer: async (call) => (await systemOf(call)).text('Manufacturer'),
  injectNmi: async (call) => resetSystem(machineOf(call), await systemOf(call), 'a non-maskable interrupt'),
  health: async (call) => healthOf(await systemOf(call)),
  sensors: async (call) => readSensors(machineOf(call)),
  resetBmc: async (call) => resetManager(machineOf(call)),

  eventLog: {
    read: async (call, limit) => readEventLog(machineOf(call), limit),
    clear: async (call) => clearEventLog(machineOf(call)),
  },
  bootMode: {
    get: async (call) => bootModeOf(await systemOf(call)),
    set: async (call, mode) => setBootMode(machineOf(call), mode),
  },
  secureBoot: {
    get: async (call) => readSecureBoot(machineOf(call)),
    set: async (call, on) => setSecureBoot(machineOf(call), on),
  },
  indicators: {
    list: async (call) =>
      (await readLights(machineOf(call))).map(({ name, states }) => ({ name, states, readonly: false })),
    get: async (call, name) => (await lightNamed(machineOf(call), name)).state,
    async set(call, name, state): Promise<void> {
      const machine = machineOf(call);
      await setLight(machine, await lightNamed(machine, name), state);
    },
  },
  media: {
    list: async (call) => (await mediaSlots(machineOf(call))).map(slotOf),
    attach: async (call, type, url) => attachMedia(machineOf(call), type, url),
    detach: async (call, types) => detachMedia(machineOf(call), types),
  },
};
