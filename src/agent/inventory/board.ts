/** The processors, memory and maker, under ironic-python-agent's names. */
import { machine } from 'node:os';
import type { JsonObject } from '../../model/json.ts';
import { sum } from '../../model/lists.ts';
import type { Probe } from './probe.ts';
import { field, positive } from './probe.ts';

const MIB_IN: Readonly<Record<string, number>> = { k: 1 / 1024, M: 1, G: 1024, T: 1024 ** 2 };

export async function describeCpu(probe: Probe): Promise<JsonObject> {
  const info = await probe.text('/proc/cpuinfo');
  const kilohertz = positive(await probe.word('/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq'));
  return {
    // On Arm the kernel knows no name, and the firmware may.
    model_name: field(info, 'model name') ?? field(await probe.output('dmidecode', '--type', '4'), 'Version'),
    frequency: kilohertz ? String(kilohertz / 1000) : field(info, 'cpu MHz'),
    count: info.match(/^processor\s*:/gm)?.length ?? null,
    socket_count: new Set(info.match(/^physical id\s*:.*/gm)).size || null,
    architecture: (await probe.word('/proc/sys/kernel/arch')) ?? machine(),
    flags: (field(info, 'flags') ?? field(info, 'Features'))?.split(' ') ?? [],
  };
}

/** `total` is what the kernel may use, in bytes. `physical_mb` is what is fitted. */
export async function describeMemory(probe: Probe): Promise<JsonObject> {
  const usable = positive(field(await probe.text('/proc/meminfo'), 'MemTotal')?.replace(' kB', ''));
  const modules = (await probe.output('dmidecode', '--type', '17')).matchAll(/^\s*Size: (\d+) ([kMGT])i?B$/gm);
  const fitted = sum([...modules].map(([, size, unit = '']) => Number(size) * (MIB_IN[unit] ?? 0)));
  return { total: usable && usable * 1024, physical_mb: Math.round(fitted) || null };
}

export async function describeVendor(probe: Probe): Promise<JsonObject> {
  const dmi = async (name: string): Promise<string> => (await probe.word(`/sys/class/dmi/id/${name}`)) ?? '';
  return {
    manufacturer: await dmi('sys_vendor'),
    product_name: await dmi('product_name'),
    serial_number: await dmi('product_serial'),
    system_uuid: await dmi('product_uuid'),
    firmware: {
      vendor: await dmi('bios_vendor'),
      version: await dmi('bios_version'),
      build_date: await dmi('bios_date'),
    },
  };
}
