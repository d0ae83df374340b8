/** Creates and deletes software RAID arrays. Each member is a GPT partition. */
import { createHash } from 'node:crypto';
import { basename } from 'node:path';
import { findPartitions } from '../../formats/partition-table.ts';
import { emptyTable, encodeTable, withPartition } from '../../formats/partitions/edit.ts';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import type { JsonObject } from '../../model/json.ts';
import { invalid, upstream } from '../../model/problem.ts';
import type { RaidWish } from '../../model/raid/in-band.ts';
import type { Wanted } from '../../model/raid/planner.ts';
import type { PlannedArray, Share } from '../../model/raid/software.ts';
import { DATA_OFFSET, planArrays } from '../../model/raid/software.ts';
import type { LogicalDisk } from '../../model/raid.ts';
import { formatSize, KiB, MiB } from '../../model/size.ts';
import { isZero } from '../clean/read-back.ts';
import type { Targets } from '../clean/targets.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { withDisk } from '../disks/disks.ts';
import { attribute, namesIn } from '../disks/sysfs.ts';
import { eraseMetadata, zeroEdges } from '../erase.ts';
import type { System } from '../system.ts';
import type { Workshop } from '../workshop.ts';
import type { RecordedArray } from './arrays.ts';
import { findArrays, freeArrayName, hasBlockDevices, mdadm, stopArrays } from './arrays.ts';

const LINUX_RAID = 'a19d880f-05fc-4d3b-a006-743f0f84911e';

/** What a RAID step leaves: the node's new `raid_config`, and sentences for the journal. */
export interface RaidOutcome {
  readonly logical_disks: JsonObject[];
  readonly result: string[];
}

type Identified = Wanted & { readonly uuid: string; readonly name: string };

/** An array gets the same UUID each time that it is built, so that hints and an image's mdadm.conf keep pointing at it. */
function identify(nodeUuid: string, all: readonly LogicalDisk[]): Identified[] {
  const others = all.filter(({ is_root_volume }) => !is_root_volume);
  return all.map((disk, index) => {
    const digest = createHash('sha256')
      .update(`${nodeUuid} ${others.indexOf(disk)}`)
      .digest('hex');
    return {
      ...disk,
      index,
      uuid: digest.match(/.{8}/g)?.slice(0, 4).join(':') ?? '',
      name: disk.volume_name ?? `${index}`,
    };
  });
}

const asReported = ({ index: _, name: __, uuid, ...disk }: Identified): JsonObject => ({
  ...(disk as JsonObject),
  ...(disk.is_root_volume && { root_device_hint: { serial: uuid } }),
});

const isAmong = ({ uuid, volume_name }: Identified, arrays: readonly RecordedArray[]): boolean =>
  arrays.some((array) => array.uuid === uuid || array.name === volume_name);

/** Of a configuration, the logical disks whose arrays are on disks that are left alone. */
export const keptLogicalDisks = (nodeUuid: string, all: readonly LogicalDisk[], targets: Targets): JsonObject[] =>
  identify(nodeUuid, all)
    .filter((disk) => isAmong(disk, targets.keptArrays))
    .map(asReported);

const holdersOf = ({ usable, arrays }: Targets): Disk[] =>
  usable.filter(({ name }) => arrays.some(({ disks }) => disks.includes(name)));

/** Wipes the metadata of every disk that is in an array, unless the array has a member that must be left alone. */
export async function deleteArrays(shop: Workshop, targets: Targets): Promise<string[]> {
  await stopArrays(shop.system, targets.paths);
  for (const disk of holdersOf(targets)) await withDisk(shop.disks, disk, eraseMetadata);
  const doomed = targets.arrays.map(({ uuid }) => uuid);
  const [survivor] = (await findArrays(shop.system)).filter(({ uuid }) => doomed.includes(uuid));
  if (survivor) throw upstream(`The array "${survivor.name}" is still on ${survivor.devices.join(', ')}.`);
  return [
    ...targets.arrays.map(({ name, devices }) => `Deleted the array "${name}" on ${devices.join(', ')}`),
    ...targets.keptArrays.map(
      ({ name, devices }) => `Kept the array "${name}" on ${devices.join(', ')}, which has a disk that is left alone`,
    ),
  ];
}

/** `laid out` is a disk whose partitions an earlier run of the same plan has made. */
async function stateOf(target: OpenDisk, shares: readonly Share[]): Promise<'blank' | 'laid out' | 'in use'> {
  if (isZero(await target.read(0, MiB))) return 'blank';
  const found = await findPartitions(target.read, target.disk.size, target.sectorSize);
  const has = ({ start, length }: Share): boolean => found.some((one) => one.start === start && one.length === length);
  return shares.every(has) ? 'laid out' : 'in use';
}

async function partition(target: OpenDisk, shares: readonly Share[]): Promise<void> {
  const { sectorSize } = target;
  let table = emptyTable('gpt', sectorSize);
  for (const share of [...shares].sort((a, b) => a.start - b.start)) {
    await zeroEdges(target, share);
    table = withPartition(table, { start: share.start, length: share.length, purpose: 'linux', name: 'raid' });
  }
  const partitions = table.partitions.map((each) => ({ ...each, type: LINUX_RAID }));
  for (const batch of encodeTable({ ...table, partitions }, { size: target.disk.size, sectorSize })) {
    for (const { position, data } of batch) await target.write(position, data);
    await target.sync();
  }
}

/** The kernel's device for a share. It is found by its place on the disk, and never by a guess at its name. */
async function deviceOf(system: System, { disk, start, length }: Share): Promise<string> {
  const folder = system.path(`/sys/block/${basename(disk.name)}`);
  for (const name of await namesIn(folder)) {
    const [first, sectors] = [await attribute(folder, name, 'start'), await attribute(folder, name, 'size')];
    if (512 * Number(first) === start && 512 * Number(sectors) === length) return `/dev/${name}`;
  }
  throw upstream(`The kernel does not show the new partitions of ${describeDisk(disk)}.`);
}

async function createArray(shop: Workshop, plan: PlannedArray, logical: Identified, zeros: boolean): Promise<string> {
  const { system, disks } = shop;
  const devices = await Promise.all(plan.shares.map((share) => deviceOf(system, share)));
  const path = await freeArrayName(system, logical.index);
  await mdadm(
    system,
    ...['--create', path, '--run', '--force', '--metadata=1.2', `--data-offset=${DATA_OFFSET / KiB}K`],
    ...[`--level=${logical.raid_level.replace('+', '')}`, `--raid-devices=${devices.length}`],
    // With any other host's name, the deployed OS would take it for a stranger's and number it from 127 down.
    ...['--homehost=any', `--name=${logical.name}`, `--uuid=${logical.uuid}`],
    // Zeros are their own mirror and their own parity.
    ...(zeros ? ['--assume-clean'] : []),
    ...devices,
  );
  const array = (await disks.list()).find(({ name }) => name === path);
  if (array?.members?.length !== devices.length)
    throw upstream(`${path} did not start with all of ${devices.join(', ')}.`);
  // An array of the same shape may have been here before, and its file systems would come back.
  await withDisk(disks, array, eraseMetadata);
  const members = plan.shares.map(({ disk }) => describeDisk(disk)).join(', ');
  return `Created ${path}, a RAID ${logical.raid_level} array of ${formatSize(array.size)}, on ${members}`;
}

/**
 * Partitions are made for the whole configuration and arrays only for what is wanted, so a later step can add the
 * rest. `zeros` says that the disks have just been erased to zeros, which saves the first resync.
 */
export async function createArrays(
  shop: Workshop,
  nodeUuid: string,
  targets: Targets,
  { all, wanted, clear }: RaidWish,
  zeros = false,
): Promise<RaidOutcome> {
  const { system } = shop;
  const identified = identify(nodeUuid, all);
  const ours = identified.filter((disk) => !isAmong(disk, targets.keptArrays));
  const plans = planArrays(ours, targets.local);
  if (!hasBlockDevices(system)) throw invalid('This agent is not in a ramdisk, so it cannot build software RAID.');
  const members = [...new Set(plans.flatMap(({ shares }) => shares.map(({ disk }) => disk)))];
  const sharesOn = (disk: Disk): Share[] =>
    plans.flatMap(({ shares }) => shares).filter((share) => share.disk === disk);

  const staying = clear ? [] : targets.arrays;
  const isBuilt = ({ logical, shares }: PlannedArray, { uuid, level, disks }: RecordedArray): boolean =>
    uuid === identified[logical.index]?.uuid &&
    level === `raid${logical.raid_level.replace('+', '')}` &&
    disks.join() ===
      shares
        .map(({ disk }) => disk.name)
        .sort()
        .join();
  const obstacles = staying
    // A deploy adds one that mirrors the ESPs, in the room that was left for it.
    .filter((array) => array.name !== 'esp' && !plans.some((plan) => isBuilt(plan, array)))
    .filter(
      ({ uuid, disks }) => ours.some((disk) => disk.uuid === uuid) || members.some(({ name }) => disks.includes(name)),
    )
    .map(({ name, devices }) => `The array "${name}" on ${devices.join(', ')} is in the way: set delete_existing.`);
  if (obstacles.length > 0) throw invalid(`${obstacles.join(' ')} Nothing was written.`);

  await stopArrays(system, targets.paths);
  const blank: Disk[] = [];
  for (const disk of members) {
    const freed = clear && holdersOf(targets).includes(disk);
    const state = freed ? 'blank' : await withDisk(shop.disks, disk, (target) => stateOf(target, sharesOn(disk)));
    if (state === 'blank') blank.push(disk);
    if (state === 'in use') obstacles.push(describeDisk(disk));
  }
  if (obstacles.length > 0) {
    throw invalid(
      `There are partitions or data on ${obstacles.join(', ')}. Nothing was written. Set delete_existing if that is an array, or else run deploy.erase_devices_metadata first or choose other physical_disks.`,
    );
  }

  const result = clear ? await deleteArrays(shop, targets) : [];
  for (const disk of blank) await withDisk(shop.disks, disk, (target) => partition(target, sharesOn(disk)));
  // udev has the kernel read a table again when a disk is closed. Doing that at the same moment would fail.
  for (const { name } of blank) {
    await system.run('udevadm', ['settle']);
    await system.run('blockdev', ['--rereadpt', name]);
  }
  await system.run('udevadm', ['settle']);
  await system.run('modprobe', ['md_mod']);

  const present = identified.filter((disk) => !ours.includes(disk));
  for (const plan of plans) {
    const logical = identified[plan.logical.index] as Identified;
    if (staying.some((array) => isBuilt(plan, array))) result.push(`The array "${logical.name}" is there already`);
    else if (wanted.includes(all[logical.index] as LogicalDisk))
      result.push(await createArray(shop, plan, logical, zeros));
    else continue;
    present.push(logical);
  }
  return { logical_disks: present.sort((a, b) => a.index - b.index).map(asReported), result };
}
