/** From the logical disks that are wanted to volumes on real drives. Pure, and the same for every vendor. */
import { printable } from '../json.ts';
import { sum } from '../lists.ts';
import { invalid } from '../problem.ts';
import type { Controller, Drive, LogicalDisk, PlannedVolume, RaidLevel, Volume } from '../raid.ts';
import { formatSize, GiB } from '../size.ts';
import { offer } from '../spelling.ts';

interface Geometry {
  readonly least: number;
  readonly most?: number;
  readonly even?: boolean;
  /** Few controllers have it, so one that does not list its levels is taken to lack it. */
  readonly rare?: boolean;
  /** How many drives' worth holds data. */
  data(count: number): number;
}

/** The nested levels but 1+0 have two spans. */
export const GEOMETRY: Readonly<Partial<Record<string, Geometry>>> = {
  JBOD: { least: 1, most: 1, data: () => 1 },
  '0': { least: 1, data: (count) => count },
  '1': { least: 2, most: 2, data: () => 1 },
  '1E': { least: 3, rare: true, data: (count) => count / 2 },
  '00': { least: 2, even: true, rare: true, data: (count) => count },
  '5': { least: 3, data: (count) => count - 1 },
  '6': { least: 4, data: (count) => count - 2 },
  '1+0': { least: 4, even: true, data: (count) => count / 2 },
  '5+0': { least: 6, even: true, data: (count) => count - 2 },
  '6+0': { least: 8, even: true, data: (count) => count - 4 },
} satisfies Partial<Record<RaidLevel, Geometry>>;

/** Enough for any real machine. It keeps a hopeless request from holding up the server. */
const MAX_TRIES = 2000;

/** Drives that hold volumes of one level. */
interface DriveSet {
  readonly controller: Controller;
  readonly level: string;
  readonly drives: readonly Drive[];
  readonly room: number;
  readonly shared: boolean;
}

export type Wanted = LogicalDisk & { readonly index: number };

interface RaidPlan {
  /** In the order to create them in. */
  readonly create: PlannedVolume[];
  /** The logical disks that are there already. */
  readonly existing: { readonly index: number; readonly controller: string; readonly volume: string }[];
}

export const capacityOf = (level: string, drives: readonly Drive[]): number =>
  Math.min(...drives.map(({ bytes }) => bytes)) * (GEOMETRY[level]?.data(drives.length) ?? 0);

const isCalled = ({ id, aliases }: Controller, name: string | undefined): boolean =>
  name === undefined || id === name || aliases.includes(name);

const isNamed = (drive: Drive, name: unknown): boolean => drive.id === name || drive.serial === name;

const suits = (disk: LogicalDisk, drive: Drive): boolean =>
  (disk.disk_type ?? drive.type) === drive.type &&
  (disk.interface_type ?? drive.protocol) === drive.protocol &&
  (disk.physical_disks?.some((name) => isNamed(drive, name)) ?? true);

const countOf = (disk: LogicalDisk): number | undefined => disk.physical_disks?.length ?? disk.number_of_physical_disks;

/** Whether the logical disk could lie on just these drives. */
const accepts = (disk: LogicalDisk, { controller, level, drives }: Omit<DriveSet, 'room' | 'shared'>): boolean =>
  level === disk.raid_level &&
  isCalled(controller, disk.controller) &&
  (countOf(disk) ?? drives.length) === drives.length &&
  drives.every((drive) => suits(disk, drive));

export const describeLogicalDisk = ({ index, raid_level, size_gb, volume_name }: Wanted): string =>
  `Logical disk ${index + 1} (${volume_name ? `${volume_name}, ` : ''}RAID ${raid_level}, ${size_gb === 'MAX' ? 'MAX' : `${size_gb} GiB`})`;

const canBuild = (controller: Controller, disk: LogicalDisk): boolean =>
  isCalled(controller, disk.controller) &&
  (controller.levels?.includes(disk.raid_level) ?? !GEOMETRY[disk.raid_level]?.rare);

/** What is wrong with the number of drives that a logical disk asks of a controller. */
export function countObjection(disk: LogicalDisk): string | undefined {
  const { least, most, even } = GEOMETRY[disk.raid_level] ?? { least: 1 };
  const count = countOf(disk) ?? least;
  if (count !== (disk.number_of_physical_disks ?? count))
    return 'has a number_of_physical_disks other than that of its physical_disks.';
  if (count < least || count > (most ?? count) || (even && count % 2 === 1))
    return `cannot have ${count} drives: it takes ${most ? 'exactly' : even ? 'an even number, at least' : 'at least'} ${least}.`;
  return undefined;
}

/** What is wrong with a logical disk whatever the others are. */
function objection(disk: Wanted, controllers: readonly Controller[]): string | undefined {
  if (disk.controller === 'software') return 'is software RAID, which a BMC cannot build.';
  if (disk.size_gb === 0) return 'has no size.';
  const called = controllers.filter((controller) => isCalled(controller, disk.controller));
  if (disk.controller !== undefined && called.length === 0)
    return `names an unknown controller. ${offer(
      disk.controller,
      controllers.map(({ id }) => id),
    )}`;
  if (!GEOMETRY[disk.raid_level] || !called.some((controller) => canBuild(controller, disk))) {
    const levels = [...new Set(called.flatMap(({ levels }) => levels ?? []))];
    return `needs a level that no controller has. ${offer('', levels)}`;
  }
  const miscounted = countObjection(disk);
  if (miscounted) return miscounted;
  const drives = called.flatMap((controller) => controller.drives);
  for (const name of disk.physical_disks ?? []) {
    if (typeof name !== 'string') return 'has hints for physical_disks, which are for software RAID. Name the drives.';
    if (!drives.some((drive) => isNamed(drive, name)))
      return `names the unknown drive ${name}. ${offer(
        name,
        drives.map(({ id }) => id),
      )}`;
  }
  return undefined;
}

const busyIds = (controller: Controller, sets: readonly DriveSet[]): Set<string> =>
  new Set([
    ...controller.volumes.flatMap(({ drives }) => drives),
    ...sets.filter((set) => set.controller === controller).flatMap(({ drives }) => drives.map(({ id }) => id)),
  ]);

/** The free drives of a controller in groups that may be mixed, each from small to large. */
function freeGroups(controller: Controller, sets: readonly DriveSet[]): Drive[][] {
  const busy = busyIds(controller, sets);
  const groups = new Map<string, Drive[]>();
  for (const drive of controller.drives) {
    const kind = `${drive.type} ${drive.protocol}`;
    if (!busy.has(drive.id) && !drive.unfit && drive.bytes > 0) groups.set(kind, [...(groups.get(kind) ?? []), drive]);
  }
  return [...groups.values()].map((group) =>
    group.sort((a, b) => a.bytes - b.bytes || a.id.localeCompare(b.id, 'en', { numeric: true })),
  );
}

/** Unused drives that could hold the logical disk, best first: the fewest, and then the smallest or, for MAX, largest. */
function freshSets(disk: LogicalDisk, controllers: readonly Controller[], sets: readonly DriveSet[]): DriveSet[] {
  const { raid_level: level, size_gb: size } = disk;
  const { least = 0, most = Number.POSITIVE_INFINITY, even = false } = GEOMETRY[level] ?? {};
  const found: DriveSet[] = [];
  for (const controller of controllers.filter((each) => canBuild(each, disk))) {
    for (const all of freeGroups(controller, sets)) {
      const group = all.filter((drive) => suits(disk, drive));
      // Drives of one size are interchangeable, so a run starts only where the size changes.
      for (const start of group.keys()) {
        if (group[start]?.bytes === group[start - 1]?.bytes) continue;
        const longest = Math.min(countOf(disk) ?? (size === 'MAX' ? least : most), group.length - start);
        for (let count = countOf(disk) ?? least; count <= longest; count += even ? 2 : 1) {
          const drives = group.slice(start, start + count);
          const room = capacityOf(level, drives);
          if (size !== 'MAX' && room < size * GiB) continue;
          found.push({ controller, level, drives, room, shared: disk.share_physical_disks ?? false });
          break;
        }
      }
    }
  }
  const raw = ({ drives }: DriveSet): number => sum(drives.map(({ bytes }) => bytes));
  return found.sort(
    (a, b) => (size === 'MAX' ? b.room - a.room : a.drives.length - b.drives.length) || raw(a) - raw(b),
  );
}

/** Finds the logical disks that are there already, so that a second run creates nothing. */
function adopt(
  wanted: readonly Wanted[],
  controllers: readonly Controller[],
): { existing: RaidPlan['existing']; sets: DriveSet[] } {
  const present = controllers.flatMap((controller) =>
    controller.volumes.map((volume) => {
      const drives = controller.drives.filter(({ id }) => volume.drives.includes(id));
      const beside = controller.volumes.filter((other) => other.drives.some((id) => volume.drives.includes(id)));
      const level = volume.level ?? '';
      const room = capacityOf(level, drives) - sum(beside.map(({ bytes }) => bytes));
      return { controller, volume, level, drives, room };
    }),
  );
  // Controllers round a size, and keep a little of each drive for themselves.
  const slack = ({ bytes }: Volume): number => Math.max(GiB, bytes / 100);
  const existing: RaidPlan['existing'] = [];
  const sets: DriveSet[] = [];
  for (const disk of wanted) {
    const { size_gb: size, volume_name: name, index } = disk;
    const at = present.findIndex(
      (each) =>
        each.drives.length > 0 &&
        accepts(disk, each) &&
        (name ?? each.volume.name) === each.volume.name &&
        (size === 'MAX' ? each.room : Math.abs(each.volume.bytes - size * GiB)) <= slack(each.volume),
    );
    const [match] = at < 0 ? [] : present.splice(at, 1);
    if (!match) continue;
    existing.push({ index, controller: match.controller.id, volume: match.volume.id });
    const known = sets.some((set) => set.drives.some((drive) => match.drives.includes(drive)));
    if (!known) sets.push({ ...match, shared: disk.share_physical_disks ?? false });
  }
  return { existing, sets };
}

function whatIsLeft(controllers: readonly Controller[], sets: readonly DriveSet[]): string {
  const free = controllers.flatMap((controller) =>
    freeGroups(controller, sets).flatMap((group) =>
      [...new Set(group.map(({ bytes }) => bytes))].map((size) => {
        const kind = [group[0]?.protocol, group[0]?.type].filter(Boolean).join(' ');
        return `${group.filter(({ bytes }) => bytes === size).length} × ${formatSize(size)} ${kind} on ${controller.id}`;
      }),
    ),
  );
  const unfit = controllers.flatMap(({ drives }) => drives.filter((drive) => drive.unfit));
  const inUse = controllers.some(({ volumes }) => volumes.length > 0);
  return [
    `Free drives: ${free.join(', ') || 'none'}.`,
    ...unfit.map(({ id, unfit: reason }) => `${id} is left out because ${reason}.`),
    ...(inUse ? ['Existing volumes hold others: set delete_existing to replace them.'] : []),
  ].join(' ');
}

/** Places every logical disk, or refuses them all. A volume never mixes media or protocols. */
export function planVolumes(disks: readonly LogicalDisk[], all: readonly Controller[]): RaidPlan {
  const numbered = disks.map((disk, index): Wanted => ({ ...disk, index }));
  const problems = numbered.flatMap((disk) => {
    const reason = objection(disk, all);
    return reason ? [`${describeLogicalDisk(disk)} ${reason}`] : [];
  });
  if (problems.length > 0) throw invalid(printable(problems.join(' ')));
  const controllers = all.filter(({ levels }) => levels?.length !== 0);

  // MAX takes what is left, so it comes last. Before that, those with the least choice come first.
  const freedom = (disk: Wanted): number =>
    (disk.physical_disks ? 0 : 2) + Number(disk.size_gb === 'MAX') * (disk.share_physical_disks ? 4 : 1);
  const ordered = numbered.sort((a, b) => freedom(a) - freedom(b));
  const { existing, sets: adopted } = adopt(ordered, controllers);
  const wanted = ordered.filter(({ index }) => !existing.some((each) => each.index === index));

  let tries = 0;
  let stuck = { depth: -1, sets: adopted as readonly DriveSet[] };
  const place = (depth: number, sets: readonly DriveSet[]): PlannedVolume[] | undefined => {
    const disk = wanted[depth];
    if (!disk) return [];
    if (depth > stuck.depth) stuck = { depth, sets };
    const bytes = disk.size_gb === 'MAX' ? null : disk.size_gb * GiB;
    const fits = (set: DriveSet): boolean => set.shared && accepts(disk, set) && set.room >= (bytes ?? GiB);
    for (const set of [
      ...(disk.share_physical_disks ? sets.filter(fits) : []),
      ...freshSets(disk, controllers, sets),
    ]) {
      if (++tries > MAX_TRIES) break;
      const taken = { ...set, room: bytes === null ? 0 : set.room - bytes };
      const rest = place(depth + 1, [...sets.filter((other) => other !== set), taken]);
      if (!rest) continue;
      const { index, raid_level: level, volume_name: name = null } = disk;
      return [
        { index, controller: set.controller.id, level, drives: set.drives.map(({ id }) => id), bytes, name },
        ...rest,
      ];
    }
    return undefined;
  };
  const create = place(0, adopted);
  const failed = wanted[stuck.depth];
  if (!create)
    throw invalid(
      printable(`${failed && describeLogicalDisk(failed)} does not fit. ${whatIsLeft(controllers, stuck.sets)}`),
    );

  // Controllers boot from their first volume.
  const rank = ({ index, bytes }: PlannedVolume): number =>
    bytes === null && disks[index]?.share_physical_disks ? 2 : Number(!disks[index]?.is_root_volume);
  return { create: create.sort((a, b) => rank(a) - rank(b) || a.index - b.index), existing };
}
