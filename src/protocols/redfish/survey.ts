/** What a system is, and what its BMC can do for it. It only reads. */
import { messageOf } from '../../model/problem.ts';
import { attributesOf, readRegistry } from './bios.ts';
import { bootDevicesOf, bootModeOf } from './boot.ts';
import { hardwareLog } from './event-log.ts';
import { canPull, canPush } from './firmware.ts';
import { readLights } from './indicators.ts';
import { readNics } from './inventory.ts';
import type { Machine } from './machine.ts';
import { kindsOf, mediaSlots } from './media.ts';
import { powerOf } from './power.ts';
import { healthOf, readSensors } from './sensors.ts';
import { readControllers } from './smart-array.ts';

export interface Survey {
  readonly path: string;
  readonly hardware_type: string;
  readonly facts: Readonly<Record<string, string | null>>;
  readonly macs: readonly string[];
  /** For each feature, what there is of it. Empty where the BMC does not have it. */
  readonly features: Readonly<Record<string, readonly string[]>>;
  /** What could not be read. */
  readonly problems: readonly string[];
}

export async function survey(machine: Machine): Promise<Survey> {
  const system = await machine.system();
  const manager = await machine.manager(system);
  const problems: string[] = [];
  const readers: Record<string, () => Promise<(string | false | undefined)[]>> = {
    macs: async () => (await readNics(machine, system)).map(({ mac, internal }) => !internal && mac),
    power: () => machine.allowed(system, 'ComputerSystem.Reset', 'ResetType'),
    boot_devices: async () => bootDevicesOf(system),
    secure_boot: async () => {
      const on = (await machine.find(system.link('SecureBoot')))?.flag('SecureBootEnable');
      return [on !== undefined && (on ? 'on' : 'off')];
    },
    virtual_media: async () => [...new Set((await mediaSlots(machine)).flatMap(kindsOf))],
    bios: async () => {
      const bios = await machine.find(system.link('Bios'));
      if (!bios) return [];
      const { size } = await readRegistry(machine, bios);
      return [`${Object.keys(attributesOf(bios)).length} settings`, size > 0 && 'registry'];
    },
    raid: async () =>
      (await readControllers(machine, system)).map(
        ({ id, levels, drives }) =>
          levels?.length !== 0 && `${id} (${drives.length} drives; levels ${levels?.join(' ') ?? 'not stated'})`,
      ),
    firmware_updates: async () => {
      const service = await machine.service('UpdateService');
      return service ? [canPull(service) && 'pull', canPush(service) && 'push'] : [];
    },
    sensors: async () => [...new Set((await readSensors(machine)).map(({ kind }) => kind))],
    event_log: async () => [(await hardwareLog(machine)).id],
    indicators: async () => (await readLights(machine)).map(({ name }) => name),
  };
  const read: Record<string, string[]> = {};
  for (const [name, reader] of Object.entries(readers)) {
    const found = await reader().catch((error: unknown) => void problems.push(`${name}: ${messageOf(error)}`));
    read[name] = found?.filter((each) => typeof each === 'string') ?? [];
  }
  const { macs = [], ...features } = read;
  const facts = {
    manufacturer: system.text('Manufacturer') ?? null,
    model: system.text('Model') ?? null,
    serial_number: system.text('SerialNumber') ?? null,
    uuid: system.text('UUID') ?? null,
    bios_version: system.text('BiosVersion') ?? null,
    bmc_model: manager?.text('Model') ?? null,
    bmc_version: manager?.text('FirmwareVersion') ?? null,
    power_state: powerOf(system),
    boot_mode: bootModeOf(system),
    health: healthOf(system),
  };
  return {
    path: system.path,
    hardware_type: (await machine.vendor(system)).hardwareType,
    facts,
    macs,
    features,
    problems,
  };
}
