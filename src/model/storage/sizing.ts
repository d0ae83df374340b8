/** Gives partitions, arrays and logical volumes their sizes. Each part adds to `problems` what does not fit. */
import type { Disk } from '../disk.ts';
import { describeDisk } from '../disk.ts';
import { sum } from '../lists.ts';
import { DATA_OFFSET } from '../raid/software.ts';
import { formatSize, KiB, MiB } from '../size.ts';
import type { Claim } from './growth.ts';
import { share } from './growth.ts';
import type { Content, Group, Logical, Raid, Sized, StorageLayout, Written } from './layout.ts';
import { atLine, ESP_MOUNT, idOf, mountOf, nameOf, RAID_LEVELS } from './layout.ts';
import type { Placed, Placement } from './placement.ts';
import { roomOn } from './placement.ts';
import type { Holder, PlannedArray, PlannedDisk, PlannedGroup } from './plan.ts';

const MOST_PARTITIONS = { gpt: 128, msdos: 4 };
/** In MiB: below this its mkfs refuses, or leaves no room. */
const SMALLEST = { xfs: 300, ext2: 8, ext3: 8, ext4: 8, vfat: 16, swap: 1 };
const LONGEST_LABEL = { xfs: 12, ext2: 16, ext3: 16, ext4: 16, vfat: 11, swap: 15 };

const roundDown = (amount: number, unit: number): number => unit * Math.floor(amount / unit);

/** Settles the type, which by default is XFS as in Anaconda, unless there is too little room for that. */
function holding(from: Written & { content: Content }, size: number, problems: string[]): Holder {
  const { content } = from;
  if (content.kind !== 'format') return { size, content };
  const type = content.type ?? (size >= SMALLEST.xfs * MiB ? 'xfs' : 'ext4');
  const complain = (message: string): number => problems.push(atLine(from, message));
  if (size < SMALLEST[type] * MiB)
    complain(`${nameOf(content)} gets ${formatSize(size)}, and ${type} needs ${SMALLEST[type]} MiB.`);
  if (Buffer.byteLength(content.label ?? '') > LONGEST_LABEL[type])
    complain(`The label of ${type} can have at most ${LONGEST_LABEL[type]} bytes.`);
  return { size, content: { ...content, type } };
}

function claimOf({ grow, max }: Sized, least: number, unit = 1): Claim {
  const most = max === null ? Number.POSITIVE_INFINITY : Math.floor(max / unit);
  return { least, most: grow ? Math.max(least, most) : least };
}

function shortage(what: string, room: number, wants: readonly (readonly [string, number])[]): string {
  const needed = sum(wants.map(([, size]) => size));
  const each = wants.map(([name, size]) => `${name} ${formatSize(size)}`).join(', ');
  return `${what} has room for ${formatSize(room)}, which is ${formatSize(needed - room)} too little for: ${each}.`;
}

export function sizeDisks(
  cleared: readonly Disk[],
  table: StorageLayout['table'],
  { placed, raids, bootDisks }: Placement,
  problems: string[],
): PlannedDisk[] {
  const on = (disk: Disk): Placed[] => placed.filter((each) => each.disk === disk);
  const grown = (claim: (each: Placed) => Claim): Map<Placed, number> =>
    new Map(
      cleared.flatMap((disk) => {
        const sizes = share(on(disk).map(claim), roomOn(disk, table));
        return on(disk).map((each, at) => [each, sizes[at] ?? 0] as const);
      }),
    );
  // An array uses no more of any member than its smallest has, so the rest is better given to other partitions.
  const alone = grown(({ part, least }) => claimOf(part, least));
  const sizes = grown(({ part, least }) => {
    const { members = [] } = raids.find((raid) => raid.members.includes(idOf(part.content) ?? '')) ?? {};
    const siblings = placed.filter((other) => members.includes(idOf(other.part.content) ?? ''));
    const most = Math.min(claimOf(part, least).most, ...siblings.map((other) => alone.get(other) ?? 0));
    return { least, most: Math.max(least, most) };
  });

  return cleared.map((disk) => {
    const here = on(disk);
    const wants = here.map(({ part, least }) => [nameOf(part.content), least * MiB] as const);
    const room = roomOn(disk, table) * MiB;
    const fits = sum(wants.map(([, size]) => size)) <= room;
    if (!fits) problems.push(shortage(describeDisk(disk), room, wants));
    if (here.length > MOST_PARTITIONS[table]) {
      const advice = table === 'msdos' ? ' Use clearpart --disklabel=gpt, or LVM.' : '';
      problems.push(
        `${describeDisk(disk)} gets ${here.length} partitions, and ${table} holds ${MOST_PARTITIONS[table]}.${advice}`,
      );
    }
    let end = MiB;
    const partitions = here.map((each, at) => {
      const [start, size] = [end, (sizes.get(each) ?? 0) * MiB];
      end += size;
      return { number: at + 1, start, ...holding(each.part, size, fits ? problems : []) };
    });
    return { disk, table, boots: bootDisks.includes(disk), partitions };
  });
}

const holderOf = <T extends Holder>(id: string, holders: readonly T[]): T | undefined =>
  holders.find(({ content }) => idOf(content) === id);

export function sizeArray(raid: Raid, partitions: readonly Holder[], problems: string[]): PlannedArray {
  const { name, level, members, spares, content } = raid;
  const chunk = raid.chunkKib * KiB;
  const metadata = mountOf(content) === ESP_MOUNT ? '1.0' : '1.2';
  const smallest = Math.min(...members.map((id) => holderOf(id, partitions)?.size ?? 0));
  const each = Math.max(0, roundDown(smallest - (metadata === '1.0' ? MiB : DATA_OFFSET), Math.max(chunk, MiB)));
  const size = roundDown(each * RAID_LEVELS[level].data(members.length - spares), MiB);
  if (size === 0) problems.push(atLine(raid, `The members of ${name} are too small to hold anything.`));
  return { name, level, members, spares, chunk, metadata, ...holding(raid, size, size === 0 ? [] : problems) };
}

/** Extents begin on a stripe, or each write to one would touch two. */
function alignmentOn(holder: Holder | PlannedArray | undefined): number {
  if (!holder || !('level' in holder) || holder.level === 1) return MiB;
  const stripe = holder.chunk * Math.ceil(RAID_LEVELS[holder.level].data(holder.members.length - holder.spares));
  return stripe * Math.ceil(MiB / stripe);
}

export function sizeGroup(
  group: Group,
  logicals: readonly (readonly [Logical, leastMib: number])[],
  below: readonly Holder[],
  problems: string[],
): PlannedGroup {
  const { name, reserved } = group;
  const extent = group.extentKib * KiB;
  const members = group.members.map((id) => ({ id, alignment: alignmentOn(holderOf(id, below)) }));
  const extents = members.map(({ id, alignment }) => {
    // LVM's own metadata comes first, and may push the first extent on to the next boundary.
    const count = Math.floor(((holderOf(id, below)?.size ?? 0) - 2 * alignment) / extent);
    if (count < 1) problems.push(atLine(group, `${id} is too small for one extent of ${formatSize(extent)}.`));
    return Math.max(0, count);
  });
  const total = sum(extents);
  const room = Math.max(0, total - Math.ceil((reserved.mib * MiB) / extent + (total * reserved.percent) / 100));

  const fixed = logicals.map(([{ percent }, mib]) => (percent === null ? Math.ceil((mib * MiB) / extent) : 0));
  const rest = Math.max(0, room - sum(fixed));
  const claims = logicals.map(([logical], at) => {
    const least = logical.percent === null ? (fixed[at] ?? 0) : Math.floor((rest * logical.percent) / 100);
    return claimOf(logical, Math.max(1, least), extent / MiB);
  });
  const wants = logicals.map(([logical], at) => [logical.name, (claims[at]?.least ?? 0) * extent] as const);
  const fits = sum(claims.map(({ least }) => least)) <= room;
  if (!fits) problems.push(atLine(group, shortage(`The volume group ${name}`, room * extent, wants)));
  const sizes = share(claims, room);
  const volumes = logicals.map(([logical], at) => ({
    name: logical.name,
    ...holding(logical, (sizes[at] ?? 0) * extent, fits ? problems : []),
  }));
  return { name, size: total * extent, extent, members, volumes };
}
