/** Creates and deletes software RAID arrays. Each member is a GPT partition. */
import { basename } from 'node:path';
import { findPartitions } from '../../formats/partition-table.ts';
import { emptyTable, withPartition } from '../../formats/partitions/edit.ts';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import type { JsonObject } from '../../model/json.ts';
import { invalid, upstream } from '../../model/problem.ts';
import type { RaidWish } from '../../model/raid/in-band.ts';
import type { Wanted } from '../../model/raid/planner.ts';
import type { PlannedArray, Share } from '../../model/raid/software.ts';
import { DATA_OFFSET, planArrays } from '../../model/raid/software.ts';
import type { LogicalDisk } from '../../model/raid.ts';
import { formatSize, KiB } from '../../model/size.ts';
import { sha256 } from '../../platform/hash.ts';
import type { Targets } from '../clean/targets.ts';
import { rescan, writeTable } from '../deploy/volumes.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { withDisk } from '../disks/disks.ts';
import { attribute, namesIn } from '../disks/sysfs.ts';
import { eraseMetadata, isBlank, zeroEdges } from '../erase.ts';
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
type Plan = PlannedArray<Identified>;

const levelOf = ({ raid_level }: LogicalDisk): string => raid_level.replace('+', '');

/** An array gets the same UUID each time that it is built, so that hints and an image's mdadm.conf keep pointing at it. */
function identify(nodeUuid: string, all: readonly LogicalDisk[]): Identified[] {
  const others = all.filter(({ is_root_volume }) => !is_root_volume);
  return all.map((disk, index) => {
    const digest = sha256(`${nodeUuid} ${others.indexOf(disk)}`);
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
  if (await isBlank(target)) return 'blank';
  const found = await findPartitions(target.read, target.disk.size, target.sectorSize);
  const has = ({ start, length }: Share): boolean => found.some((one) => one.start === start && one.length === length);
  return shares.every(has) ? 'laid out' : 'in use';
}

async function partition(target: OpenDisk, shares: readonly Share[]): Promise<void> {
  let table = emptyTable('gpt', target.sectorSize);
  for (const share of [...shares].sort((a, b) => a.start - b.start)) {
    await zeroEdges(target, share);
    table = withPartition(table, { start: share.start, length: share.length, purpose: 'linux', name: 'raid' });
  }
  const partitions = table.partitions.map((each) => ({ ...each, type: LINUX_RAID }));
  await writeTable(target, { ...table, partitions });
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

interface NewArray {
  readonly name: string;
  readonly uuid: string;
  /** The number of the device that it would like. */
  readonly index: number;
  readonly level: string;
  readonly metadata: '1.0' | '1.2';
  /** Any spares are the last. */
  readonly devices: readonly string[];
  readonly spares?: number;
  readonly flags: readonly string[];
}

/** Returns it running, and blank. */
export async function makeArray({ system, disks }: Workshop, wanted: NewArray): Promise<Disk> {
  const { devices, metadata, spares = 0 } = wanted;
  const path = await freeArrayName(system, wanted.index);
  await mdadm(
    system,
    ...['--create', path, '--run', '--force', `--metadata=${metadata}`],
    ...(metadata === '1.2' ? [`--data-offset=${DATA_OFFSET / KiB}K`] : []),
    ...[`--level=${wanted.level}`, `--raid-devices=${devices.length - spares}`],
    ...(spares > 0 ? [`--spare-devices=${spares}`] : []),
    // With any other host's name, the deployed OS would take it for a stranger's and number it from 127 down.
    ...['--homehost=any', `--name=${wanted.name}`, `--uuid=${wanted.uuid}`],
    ...wanted.flags,
    ...devices,
  );
  const array = (await disks.list()).find(({ name }) => name === path);
  if (array?.members?.length !== devices.length)
    throw upstream(`${path} did not start with all of ${devices.join(', ')}.`);
  // An array of the same shape may have been here before, and its file systems would come back.
  await withDisk(disks, array, eraseMetadata);
  return array;
}

async function createArray(shop: Workshop, plan: Plan, zeros: boolean): Promise<string> {
  const { system } = shop;
  const { logical } = plan;
  const devices = await Promise.all(plan.shares.map((share) => deviceOf(system, share)));
  // Zeros are their own mirror and their own parity.
  const flags = zeros ? ['--assume-clean'] : [];
  const array = await makeArray(shop, { ...logical, level: levelOf(logical), metadata: '1.2', devices, flags });
  const members = plan.shares.map(({ disk }) => describeDisk(disk)).join(', ');
  return `Created ${array.name}, a RAID ${logical.raid_level} array of ${formatSize(array.size)}, on ${members}`;
}

const isBuiltAs = ({ logical, shares }: Plan, { uuid, level, disks }: RecordedArray): boolean =>
  uuid === logical.uuid &&
  level === `raid${levelOf(logical)}` &&
  disks.length === shares.length &&
  shares.every(({ disk }) => disks.includes(disk.name));

function assertNoneInTheWay(plans: readonly Plan[], arrays: readonly RecordedArray[]): void {
  const clashes = ({ uuid, disks }: RecordedArray): boolean =>
    plans.some(({ logical, shares }) => logical.uuid === uuid || shares.some(({ disk }) => disks.includes(disk.name)));
  const obstacles = arrays
    // A deploy adds one that mirrors the ESPs, in the room that was left for it.
    .filter((array) => array.name !== 'esp' && clashes(array) && !plans.some((plan) => isBuiltAs(plan, array)))
    .map(({ name, devices }) => `The array "${name}" on ${devices.join(', ')} is in the way: set delete_existing.`);
  if (obstacles.length > 0) throw invalid(`${obstacles.join(' ')} Nothing was written.`);
}

/** The disks that need a new table, with their shares. `freed` are those whose arrays are about to be deleted. */
async function tablesNeeded(
  shop: Workshop,
  plans: readonly Plan[],
  freed: readonly Disk[],
): Promise<Map<Disk, Share[]>> {
  const all = plans.flatMap(({ shares }) => shares);
  const needed = new Map<Disk, Share[]>();
  const inUse: string[] = [];
  for (const disk of new Set(all.map((share) => share.disk))) {
    const shares = all.filter((share) => share.disk === disk);
    const state = freed.includes(disk) ? 'blank' : await withDisk(shop.disks, disk, (open) => stateOf(open, shares));
    if (state === 'blank') needed.set(disk, shares);
    if (state === 'in use') inUse.push(describeDisk(disk));
  }
  if (inUse.length === 0) return needed;
  throw invalid(
    `There are partitions or data on ${inUse.join(', ')}. Nothing was written. Set delete_existing if that is an array, or else run deploy.erase_devices_metadata first or choose other physical_disks.`,
  );
}

async function writeTables(shop: Workshop, tables: ReadonlyMap<Disk, Share[]>): Promise<void> {
  for (const [disk, shares] of tables) {
    await withDisk(shop.disks, disk, (target) => partition(target, shares));
    await rescan(shop, disk);
  }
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
  const identified = identify(nodeUuid, all);
  const kept = identified.filter((disk) => isAmong(disk, targets.keptArrays));
  const plans = planArrays(
    identified.filter((disk) => !kept.includes(disk)),
    targets.local,
  );
  if (!hasBlockDevices(shop.system)) throw invalid('This agent is not in a ramdisk, so it cannot build software RAID.');
  const staying = clear ? [] : targets.arrays;
  assertNoneInTheWay(plans, staying);
  await stopArrays(shop.system, targets.paths);
  const tables = await tablesNeeded(shop, plans, clear ? holdersOf(targets) : []);

  const result = clear ? await deleteArrays(shop, targets) : [];
  await writeTables(shop, tables);
  await shop.system.run('modprobe', ['md_mod']);
  const present = [...kept];
  for (const plan of plans) {
    const built = staying.some((array) => isBuiltAs(plan, array));
    if (!built && !wanted.some((disk) => disk === all[plan.logical.index])) continue;
    result.push(built ? `The array "${plan.logical.name}" is there already` : await createArray(shop, plan, zeros));
    present.push(plan.logical);
  }
  return { logical_disks: present.sort((a, b) => a.index - b.index).map(asReported), result };
}
