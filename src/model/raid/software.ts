/** From logical disks with `controller: software` to partitions on a machine's disks. Pure. */
import type { Disk } from '../disk.ts';
import { describeDisk } from '../disk.ts';
import { parseDiskHints } from '../disk-hints.ts';
import { printable } from '../json.ts';
import { invalid, problemsOf } from '../problem.ts';
import type { LogicalDisk } from '../raid.ts';
import { formatSize, GiB, MiB } from '../size.ts';
import type { Wanted } from './planner.ts';
import { describeLogicalDisk } from './planner.ts';

/** `data` is how many members' worth holds data. */
const LEVELS: Readonly<Partial<Record<string, { readonly least: number; data(count: number): number }>>> = {
  '0': { least: 2, data: (count) => count },
  '1': { least: 2, data: () => 1 },
  '5': { least: 3, data: (count) => count - 1 },
  '6': { least: 4, data: (count) => count - 2 },
  '1+0': { least: 4, data: (count) => count / 2 },
};

/** Left free at the start of each member for an ESP or a BIOS boot partition, whichever the deploy turns out to need. */
export const BOOT_ROOM: number = 551 * MiB;
/** At the start of each partition, for the array's superblock and bitmap. */
export const DATA_OFFSET: number = 16 * MiB;
/** At the end of the disk, for the backup GPT. */
const TAIL = MiB;
/** MAX is not worth having with less than this on each disk. */
const LEAST_SHARE = 64 * MiB;

export interface Share {
  readonly disk: Disk;
  readonly start: number;
  readonly length: number;
}

export interface PlannedArray<Logical extends Wanted> {
  readonly logical: Logical;
  readonly shares: readonly Share[];
  readonly bytes: number;
}

export const isSoftware = ({ controller }: LogicalDisk): boolean => controller === 'software';

type Matcher = (disk: Disk) => boolean;

const matchersOf = ({ physical_disks }: LogicalDisk): Matcher[] | undefined =>
  physical_disks?.map((entry) =>
    typeof entry === 'string'
      ? (disk): boolean => [disk.name, disk.serial].includes(entry)
      : parseDiskHints(entry, 'physical_disks').matches,
  );

/** What is wrong with a software logical disk on any machine. */
export function softwareObjection(disk: LogicalDisk): string | undefined {
  const level = LEVELS[disk.raid_level];
  if (!level) return `needs a level that software RAID lacks. Use one of: ${Object.keys(LEVELS).join(', ')}.`;
  const count = disk.physical_disks?.length ?? disk.number_of_physical_disks ?? level.least;
  if (count !== (disk.number_of_physical_disks ?? count))
    return 'has a number_of_physical_disks other than that of its physical_disks.';
  if (count < level.least) return `cannot have ${count} disks: it takes at least ${level.least}.`;
  const [unreadable] = problemsOf(() => matchersOf(disk));
  return unreadable && `has a bad hint: ${unreadable}`;
}

/** Gives each hint a disk of its own. A broad hint moves aside when it holds the only disk that fits a narrow one. */
function assign(matchers: readonly Matcher[], disks: readonly Disk[]): Disk[] | number {
  const holders = new Map<Disk, number>();
  const seat = (hint: number, tried: Set<Disk>): boolean => {
    const fitting = disks.filter((disk) => matchers[hint]?.(disk));
    const found =
      fitting.find((disk) => !holders.has(disk)) ??
      fitting.find((disk) => !tried.has(disk) && seat(holders.get(disk) ?? -1, tried.add(disk)));
    if (found) holders.set(found, hint);
    return found !== undefined;
  };
  const unseated = matchers.findIndex((_, hint) => !seat(hint, new Set()));
  return unseated >= 0 ? unseated : [...holders].sort(([, a], [, b]) => a - b).map(([disk]) => disk);
}

const isOfKind = ({ disk_type, interface_type }: LogicalDisk, disk: Disk): boolean =>
  (disk_type === undefined || disk.rotational === (disk_type === 'hdd')) &&
  (interface_type === undefined || interface_type === (disk.tran ?? 'scsi'));

/** The least that each of `count` members must give. */
function shareOf({ size_gb, raid_level }: LogicalDisk, count: number): number {
  if (size_gb === 'MAX') return LEAST_SHARE;
  return DATA_OFFSET + MiB * Math.ceil((size_gb * GiB) / (LEVELS[raid_level]?.data(count) ?? 1) / MiB);
}

/** The disks for a logical disk, or why there are none. */
function membersFor(logical: LogicalDisk, disks: readonly Disk[], roomOn: (disk: Disk) => number): Disk[] | string {
  const matchers = matchersOf(logical);
  const roomy = (count: number): Disk[] =>
    disks.filter((disk) => isOfKind(logical, disk) && roomOn(disk) >= shareOf(logical, count));
  if (matchers) {
    const found = assign(matchers, roomy(matchers.length));
    if (Array.isArray(found)) return found;
    const needed = formatSize(shareOf(logical, matchers.length));
    return `has no disk left with ${needed} free that matches ${JSON.stringify(logical.physical_disks?.[found])}.`;
  }
  // With no hints it spans every disk that can bear its share. A USB disk is more likely a boot stick than a member.
  const least = logical.number_of_physical_disks ?? LEVELS[logical.raid_level]?.least ?? 1;
  for (let count = logical.number_of_physical_disks ?? disks.length; count >= least; count--) {
    const found = roomy(count).filter(({ tran }) => tran !== 'usb');
    if (found.length >= count) return found.slice(0, count);
  }
  return `needs ${least} disks with ${formatSize(shareOf(logical, least))} free.`;
}

/** Places every logical disk, or refuses them all. `size_gb` is what the array holds, not what each member gives. */
export function planArrays<Logical extends Wanted>(
  wanted: readonly Logical[],
  disks: readonly Disk[],
): PlannedArray<Logical>[] {
  const ordered = [...disks].sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
  const ends = new Map(disks.map((disk) => [disk, BOOT_ROOM]));
  const endOn = (disk: Disk): number => ends.get(disk) ?? 0;
  const roomOn = (disk: Disk): number => Math.max(0, disk.size - (disk.size % MiB) - TAIL - endOn(disk));
  // MAX takes what is left, so it comes last, and among those the ones that name their disks choose first.
  const turn = ({ size_gb, physical_disks }: Wanted): number => (size_gb !== 'MAX' ? 0 : physical_disks ? 1 : 2);

  const planned = [...wanted]
    .sort((a, b) => turn(a) - turn(b))
    .map((logical): PlannedArray<Logical> => {
      const members = membersFor(logical, ordered, roomOn);
      if (typeof members === 'string') {
        const free = ordered.map((disk) => `${describeDisk(disk)} has ${formatSize(roomOn(disk))} free`);
        throw invalid(
          printable(`${describeLogicalDisk(logical)} ${members} ${free.join('; ') || 'No disk is usable'}.`),
        );
      }
      const length = logical.size_gb === 'MAX' ? Math.min(...members.map(roomOn)) : shareOf(logical, members.length);
      const shares = members.map((disk) => ({ disk, start: endOn(disk), length }));
      for (const { disk, start } of shares) ends.set(disk, start + length);
      return {
        logical,
        shares,
        bytes: (length - DATA_OFFSET) * (LEVELS[logical.raid_level]?.data(shares.length) ?? 0),
      };
    });
  return planned.sort((a, b) => a.logical.index - b.logical.index);
}
