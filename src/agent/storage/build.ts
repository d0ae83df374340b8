/** Makes a plan's partitions, arrays and logical volumes, whatever an earlier attempt or tenant has left on its disks. */
import { randomBytes } from 'node:crypto';
import type { ConfigDrive } from '../../formats/config-drive.ts';
import { CONFIG_DRIVE_LABEL } from '../../formats/config-drive.ts';
import { emptyTable, withPartition } from '../../formats/partitions/edit.ts';
import type { Purpose, Table } from '../../formats/partitions/table.ts';
import { KiB, MiB } from '../../model/size.ts';
import type { Content } from '../../model/storage/layout.ts';
import { ESP_MOUNT, idOf, mountOf, nameOf } from '../../model/storage/layout.ts';
import type { Holder, PlannedArray, PlannedDisk, PlannedGroup, StoragePlan } from '../../model/storage/plan.ts';
import { holdersOf, LAYOUT_ARRAY } from '../../model/storage/plan.ts';
import { writeConfigDrive } from '../deploy/config-drive.ts';
import { deviceOf, rescan, writeTable } from '../deploy/volumes.ts';
import { withDisk } from '../disks/disks.ts';
import { eraseMetadata, zeroEdges } from '../erase.ts';
import { makeArray } from '../raid/software.ts';
import type { System } from '../system.ts';
import type { Workshop } from '../workshop.ts';
import { lvm, volumeDevice } from './mapper.ts';

export interface Built {
  readonly plan: StoragePlan;
  readonly devices: ReadonlyMap<Holder, string>;
  readonly arrayUuids: ReadonlyMap<PlannedArray, string>;
}

/** Firmware looks for the type, so the members of a mirrored ESP have that of an ESP. */
export function holdsEsp({ arrays }: StoragePlan, content: Content): boolean {
  const array = arrays.find(({ members }) => members.includes(idOf(content) ?? ''));
  return mountOf(array?.content ?? content) === ESP_MOUNT;
}

function purposeOf(plan: StoragePlan, content: Content): Purpose {
  if (holdsEsp(plan, content)) return 'esp';
  if (content.kind === 'format') return content.type === 'swap' ? 'swap' : 'linux';
  const purposes = {
    'raid member': 'raid',
    'physical volume': 'lvm',
    'BIOS boot': 'bios',
    'config drive': 'linux',
    nothing: 'linux',
  } as const;
  return purposes[content.kind];
}

export const tableFor = (plan: StoragePlan, { table, partitions, boots }: PlannedDisk, sectorSize: number): Table =>
  partitions.reduce(
    (so, { number, start, size, content }) =>
      withPartition(so, {
        start,
        length: size,
        purpose: purposeOf(plan, content),
        name: content.kind === 'config drive' ? CONFIG_DRIVE_LABEL : nameOf(content).slice(0, 36),
        active: boots && number === 1,
      }),
    emptyTable(table, sectorSize),
  );

/** Returns the devices of its partitions. */
async function partition(
  shop: Workshop,
  plan: StoragePlan,
  planned: PlannedDisk,
  drive: ConfigDrive | undefined,
): Promise<string[]> {
  const { disk, partitions } = planned;
  const table = await withDisk(shop.disks, disk, async (target) => {
    await eraseMetadata(target);
    const fresh = tableFor(plan, planned, target.sectorSize);
    for (const [at, each] of fresh.partitions.entries()) {
      if (drive && partitions[at]?.content.kind === 'config drive') await writeConfigDrive(target, each, drive);
      else await zeroEdges(target, each);
    }
    await writeTable(target, fresh);
    return fresh;
  });
  await rescan(shop, disk);
  return table.partitions.map((each) => deviceOf(disk, each));
}

function arrayFlags({ level, chunk, metadata, size }: PlannedArray): string[] {
  // A mirror whose metadata is at its end would otherwise be as large as mdadm sees fit.
  if (metadata === '1.0') return [`--size=${size / KiB}K`];
  return level === 1 ? [] : [`--chunk=${chunk / KiB}K`];
}

async function makeGroup(system: System, group: PlannedGroup, deviceFor: (id: string) => string): Promise<void> {
  const { name, extent, members, volumes } = group;
  const physical = members.map(({ id }) => deviceFor(id));
  // LVM is shown no other device, so it cannot act on another group of this name.
  const run = (command: string, ...args: string[]): Promise<string> =>
    lvm(system, command, '--yes', `--devices=${physical.join()}`, ...args);
  for (const { id, alignment } of members)
    await run('pvcreate', '--force', '--force', `--dataalignment=${alignment / KiB}k`, deviceFor(id));
  await run('vgcreate', `--physicalextentsize=${extent / MiB}m`, name, ...physical);
  for (const volume of volumes)
    await run('lvcreate', '--wipesignatures=y', `--extents=${volume.size / extent}`, `--name=${volume.name}`, name);
}

/** Nothing may hold the disks. */
export async function build(shop: Workshop, plan: StoragePlan, drive: ConfigDrive | undefined): Promise<Built> {
  const { system } = shop;
  const devices = new Map<Holder, string>();
  const arrayUuids = new Map<PlannedArray, string>();
  function deviceFor(id: string): string {
    const holder = holdersOf(plan).find(({ content }) => idOf(content) === id);
    const device = holder && devices.get(holder);
    if (!device) throw new Error(`The plan uses ${id} before it makes it.`);
    return device;
  }

  for (const planned of plan.disks) {
    const made = await partition(shop, plan, planned, drive);
    for (const [at, each] of planned.partitions.entries()) devices.set(each, made[at] ?? '');
  }
  for (const [index, array] of plan.arrays.entries()) {
    const { name, level, metadata, spares, members } = array;
    const uuid = LAYOUT_ARRAY + [1, 2, 3].map(() => randomBytes(4).toString('hex')).join(':');
    const shape = { level: String(level), metadata, spares, flags: arrayFlags(array) };
    devices.set(array, (await makeArray(shop, { name, uuid, index, ...shape, devices: members.map(deviceFor) })).name);
    arrayUuids.set(array, uuid);
  }
  for (const group of plan.groups) {
    await makeGroup(system, group, deviceFor);
    for (const volume of group.volumes) devices.set(volume, volumeDevice(group.name, volume.name));
  }
  return { plan, devices, arrayUuids };
}
