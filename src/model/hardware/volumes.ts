/** From volume specifications and the controllers as they are, to the volumes to delete and to create. */

import { sum } from '../lists.ts';
import { invalid } from '../problem.ts';
import { drivesOf } from '../raid/disks.ts';
import { capacityOf, GEOMETRY } from '../raid/planner.ts';
import type { Controller, Drive, LogicalDisk, Volume } from '../raid.ts';
import { formatSize, GiB } from '../size.ts';
import { offer } from '../spelling.ts';
import type { VolumeSpec } from './volume-spec.ts';
import { bytesIn, isPerDisk, LEVELS, wordsIn } from './volume-spec.ts';

/** Drives whose sizes differ by more than this are not mixed. */
const SIZE_SPREAD = 1.1;

export interface Placement {
  readonly spec: VolumeSpec;
  readonly controller: Controller;
  readonly drives: readonly Drive[];
}

export interface RaidWork {
  readonly remove: readonly { readonly controller: Controller; readonly volume: Volume }[];
  readonly create: readonly Placement[];
}

/** Those that can build volumes, which is what `Controller` counts. */
export const raidControllers = <C extends Controller>(all: readonly C[]): C[] =>
  all.filter(({ levels }) => levels?.length !== 0);

/** Controllers round a size, and keep a little of each drive for themselves. */
const isAbout = (bytes: number, wanted: number): boolean => Math.abs(bytes - wanted) <= Math.max(GiB, wanted / 50);

export function fillsItsDrives(controller: Controller, volume: Volume): boolean {
  const beside = controller.volumes.filter(({ drives }) => drives.some((id) => volume.drives.includes(id)));
  const used = sum(beside.map(({ bytes }) => bytes));
  return isAbout(used, capacityOf(volume.level ?? '', drivesOf(controller, volume)));
}

const suits = ({ Type, Protocol }: VolumeSpec, { type, protocol }: Drive): boolean =>
  (!Type || wordsIn(Type).includes(type === 'ssd' ? 'ssd' : 'disk')) &&
  (!Protocol || wordsIn(Protocol.replace(/pcie/i, 'nvme')).includes(protocol ?? ''));

export const areAlike = (a: Drive, b: Drive): boolean => a.type === b.type && a.protocol === b.protocol;

const mayJoin = (spec: VolumeSpec, first: Drive, other: Drive): boolean =>
  areAlike(first, other) &&
  other.bytes >= first.bytes &&
  (spec.AllowMixedSizes === true || other.bytes <= first.bytes * SIZE_SPREAD);

/** Dell's `Disk.Bay.3:Enclosure.Internal.0-1:…` has its slot first. `1I:1:3` and `Disk.3` have theirs last. */
const slotOf = ({ id }: Drive): number => Number((/Bay\.(\d+)/i.exec(id) ?? /(\d+)\D*$/.exec(id))?.[1]);

function namedDrives({ Disks }: VolumeSpec, { id: controller, drives }: Controller): Drive[] | undefined {
  return Disks?.map((disk) => {
    const fitting = drives.filter((drive) =>
      typeof disk === 'string' ? drive.id === disk || drive.serial === disk : slotOf(drive) === disk.Slot,
    );
    const enclosure = typeof disk !== 'string' && fitting.length > 1 ? disk.Enclosure : undefined;
    const [drive, rival] = fitting.filter(({ id }) => id.includes(enclosure ?? ''));
    if (drive && !rival) return drive;
    const name = typeof disk === 'string' ? disk : `slot ${disk.Slot}`;
    const ids = drives.map(({ id }) => id);
    throw invalid(`${controller} has ${rival ? 'several drives' : 'no drive'} for ${name}. ${offer(name, ids)}`);
  });
}

/** How many of `available` drives the volume takes. */
function countFor(spec: VolumeSpec, available: number): number {
  if (isPerDisk(spec)) return 1;
  const { least = 1, most = available, even = false } = GEOMETRY[LEVELS[spec.RaidLevel]] ?? {};
  if (spec.DiskCount !== 'max') return typeof spec.DiskCount === 'number' ? spec.DiskCount : least;
  return Math.max(least, Math.min(most, available - (even ? available % 2 : 0)));
}

const unused = ({ drives, volumes }: Controller): Drive[] =>
  drives.filter(({ id, unfit, bytes }) => !unfit && bytes > 0 && !volumes.some((each) => each.drives.includes(id)));

function isBuiltAs(spec: VolumeSpec, controller: Controller, volume: Volume, named?: readonly Drive[]): boolean {
  const drives = drivesOf(controller, volume).sort((a, b) => a.bytes - b.bytes);
  const [first] = drives;
  if (!first || volume.level !== LEVELS[spec.RaidLevel] || (spec.Name ?? volume.name) !== volume.name) return false;
  const spare = unused(controller).filter((drive) => mayJoin(spec, first, drive)).length;
  const bytes = bytesIn(spec.Size ?? '');
  return (
    drives.length === (named?.length ?? countFor(spec, drives.length + spare)) &&
    drives.every((drive) => named?.includes(drive) ?? suits(spec, drive)) &&
    (bytes === undefined ? fillsItsDrives(controller, volume) : isAbout(volume.bytes, bytes))
  );
}

function bestDrives(spec: VolumeSpec, free: readonly Drive[]): Drive[] | undefined {
  const room = (drives: readonly Drive[]): number => capacityOf(LEVELS[spec.RaidLevel], drives);
  const sorted = free
    .filter((drive) => suits(spec, drive))
    .sort((a, b) => a.bytes - b.bytes || a.id.localeCompare(b.id, 'en', { numeric: true }));
  const choices = sorted.flatMap((first) => {
    const group = sorted.filter((other) => mayJoin(spec, first, other));
    const count = countFor(spec, group.length);
    const drives = group.slice(0, count);
    return drives.length === count && room(drives) >= (bytesIn(spec.Size ?? '') ?? 0) ? [drives] : [];
  });
  const largest = (spec.Size ?? 'max') === 'max';
  return choices.sort((a, b) => b.length - a.length || (room(a) - room(b)) * (largest ? -1 : 1))[0];
}

function describeFree(drives: readonly Drive[]): string {
  const kinds = drives.map(({ bytes, protocol, type }) =>
    [formatSize(bytes), protocol, type].filter(Boolean).join(' '),
  );
  const counted = [...new Set(kinds)].map((kind) => `${kinds.filter((each) => each === kind).length} × ${kind}`);
  return counted.join(', ') || 'none';
}

/** Takes each specification in turn: a volume that fits it, or else free drives. */
function match(
  specs: readonly VolumeSpec[],
  controllers: readonly Controller[],
): { kept: Volume[]; create: Placement[] } {
  const kept: Volume[] = [];
  const create: Placement[] = [];
  const freeOn = (controller: Controller): Drive[] =>
    unused(controller).filter((drive) => !create.some(({ drives }) => drives.includes(drive)));

  function satisfy(spec: VolumeSpec, controller: Controller, named: Drive[] | undefined): boolean {
    const there = controller.volumes.find((each) => !kept.includes(each) && isBuiltAs(spec, controller, each, named));
    if (there) return kept.push(there) > 0;
    // Volumes that name the same drives share them.
    const drives = named ?? bestDrives(spec, freeOn(controller));
    if (!drives?.every((drive) => unused(controller).includes(drive))) return false;
    return create.push({ spec, controller, drives }) > 0;
  }

  for (const [at, spec] of specs.entries()) {
    const { Controller: index = 0, DiskCount, RaidLevel } = spec;
    const controller = controllers[index];
    const title = `Volume ${at + 1} (${RaidLevel})`;
    if (!controller) throw invalid(`${title} is for controller ${index}, and the machine has ${controllers.length}.`);
    if (RaidLevel === 'concat')
      throw invalid(`${title} cannot be asked for over Redfish. List a task of your own in raid-configure-tasks.`);
    const named = namedDrives(spec, controller);
    const count = typeof DiskCount === 'number' ? DiskCount : 1;
    const wishes = isPerDisk(spec) ? (named?.map((drive) => [drive]) ?? Array(count).fill(undefined)) : [named];
    if (!wishes.every((drives) => satisfy(spec, controller, drives))) {
      const advice = controller.volumes.length > 0 ? ' Volumes hold others: raid-clear-config replaces them.' : '';
      throw invalid(
        `${title} does not fit. Free drives on ${controller.id}: ${describeFree(freeOn(controller))}.${advice}`,
      );
    }
    while (isPerDisk(spec) && DiskCount === 'max' && satisfy(spec, controller, undefined));
  }
  return { kept, create };
}

function isExactly(
  specs: readonly VolumeSpec[],
  controllers: readonly Controller[],
  doomed: RaidWork['remove'],
): boolean {
  try {
    const { kept, create } = match(specs, controllers);
    return create.length === 0 && doomed.every(({ volume }) => kept.includes(volume));
  } catch {
    return false;
  }
}

/** With `clear`, a layout that differs at all is replaced whole. Either way, one that fits already is left alone. */
export function raidWork(
  specs: readonly VolumeSpec[],
  all: readonly Controller[],
  clear: boolean,
  isProtected: (controller: Controller, volume: Volume) => boolean = () => false,
): RaidWork {
  const controllers = raidControllers(all);
  if (!clear) return { remove: [], create: match(specs, controllers).create };
  const remove = all.flatMap((controller) =>
    controller.volumes
      .filter((volume) => volume.level !== null && !isProtected(controller, volume))
      .map((volume) => ({ controller, volume })),
  );
  if (isExactly(specs, controllers, remove)) return { remove: [], create: [] };
  const stays = (volume: Volume): boolean => !remove.some((each) => each.volume === volume);
  const cleared = controllers.map((controller) => ({ ...controller, volumes: controller.volumes.filter(stays) }));
  return { remove, create: match(specs, cleared).create };
}

/** As the RAID drivers take them. */
export const logicalDisksOf = (create: readonly Placement[]): LogicalDisk[] =>
  create.map(({ spec, controller, drives }, at) => {
    const bytes = bytesIn(spec.Size ?? '');
    const sharing = create.filter((other) => other.drives.some((drive) => drives.includes(drive)));
    return {
      raid_level: LEVELS[spec.RaidLevel],
      size_gb: bytes === undefined ? 'MAX' : Math.ceil(bytes / GiB),
      controller: controller.id,
      physical_disks: drives.map(({ id }) => id),
      ...(spec.Name && { volume_name: spec.Name }),
      ...(spec.Bootable && create.findIndex((other) => other.spec === spec) === at && { is_root_volume: true }),
      ...(sharing.length > 1 && { share_physical_disks: true }),
    };
  });
