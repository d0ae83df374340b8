import { declaredBootMode } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import {
  BOOT_PARAMETER,
  CHASSIS_CONTROL,
  decodeBootFlags,
  encodeBootFlags,
  IPMI_BOOT_DEVICES,
} from '../../protocols/ipmi/boot-flags.ts';
import { unlessRefused } from '../../protocols/ipmi/client.ts';
import { readFruSerials } from '../../protocols/ipmi/fru.ts';
import { COMMANDS } from '../../protocols/ipmi/message.ts';
import { clearLog, decodeEntry, readLog } from '../../protocols/ipmi/sel.ts';
import type { BmcEvent, BootDevice, ManagementInterface } from '../interfaces.ts';
import { askBmc, askerFor, ipmiImplementation, ipmiInfoOf } from '../ipmi/bmc.ts';
import { chassisFault, identifyLight, resetBmc } from '../ipmi/chassis.ts';
import { readSensors, sensorRecords } from '../ipmi/sensors.ts';

/** In the valid-bit parameter. Without it a BMC forgets the boot device after 60 s, less than some servers take to start. */
const KEEP_AFTER_TIMEOUT = 0x08;

export const ipmiManagement: ManagementInterface = {
  ...ipmiImplementation,
  bootDevices: IPMI_BOOT_DEVICES,

  async getBootDevice(call): Promise<BootDevice> {
    const answer = await askBmc(call, COMMANDS.getBootOptions, BOOT_PARAMETER.flags, 0, 0);
    const { device, persistent } = decodeBootFlags(answer.subarray(2));
    return { boot_device: device, persistent };
  },

  async setBootDevice(call, name, persistent): Promise<void> {
    const device = IPMI_BOOT_DEVICES.find((known) => known === name);
    if (!device) throw invalid(`IPMI has no boot device "${name}".`);
    if (ipmiInfoOf(call).ipmi_disable_boot_timeout ?? true) {
      await unlessRefused(askBmc(call, COMMANDS.setBootOptions, BOOT_PARAMETER.validBitClearing, KEEP_AFTER_TIMEOUT));
    }
    // Marks the choice as not yet handled by the firmware.
    await unlessRefused(askBmc(call, COMMANDS.setBootOptions, BOOT_PARAMETER.acknowledge, 0x01, 0x01));
    const uefi = (declaredBootMode(call.node) ?? call.kit.settings.deploy.default_boot_mode) === 'uefi';
    await askBmc(call, COMMANDS.setBootOptions, BOOT_PARAMETER.flags, ...encodeBootFlags({ device, persistent, uefi }));
  },

  systemGuid: (call) => unlessRefused(askBmc(call, COMMANDS.getSystemGuid)),
  serials: async (call) => (await unlessRefused(readFruSerials(askerFor(call)))) ?? [],
  injectNmi: async (call) => void (await askBmc(call, COMMANDS.diagnosticInterrupt, CHASSIS_CONTROL.interrupt)),
  health: chassisFault,
  sensors: readSensors,
  resetBmc: (call) => resetBmc(call, COMMANDS.coldReset),
  indicators: identifyLight,

  eventLog: {
    async read(call, limit): Promise<BmcEvent[]> {
      const entries = await readLog(askerFor(call), limit);
      // Without the sensors' records, the entries have numbers in place of names.
      const sensors = entries.length > 0 ? await unlessRefused(sensorRecords(call)) : [];
      return entries.map((entry) => decodeEntry(entry, sensors ?? []));
    },
    clear: (call) => clearLog(askerFor(call)),
  },
};
