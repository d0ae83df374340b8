/** Chooses a disk for each partition, and adds those that the firmware and the config drive need. */
import type { Disk } from '../disk.ts';
import { describeDisk } from '../disk.ts';
import { MAX_CONFIG_DRIVE } from '../disk-layout.ts';
import { sum } from '../lists.ts';
import type { BootMode } from '../node.ts';
import { MiB } from '../size.ts';
import type { Content, Part, Raid, StorageLayout } from './layout.ts';
import { atLine, DEFAULT_CHUNK_KIB, ESP_MOUNT, formatted, holdersIn, idOf, mountOf, nameOf } from './layout.ts';

const ESP_MIB = 600;
/** 2^32 sectors of 512 bytes. */
const MBR_REACH_MIB = 2 ** 21;

/** A partition that has its disk, and a least size in MiB. */
export interface Placed {
  readonly part: Part;
  readonly disk: Disk;
  readonly least: number;
}

export interface Placement {
  readonly placed: readonly Placed[];
  /** With the mirror of the EFI system partitions, if one was added. */
  readonly raids: readonly Raid[];
  readonly bootDisks: readonly Disk[];
  readonly problems: readonly string[];
  readonly warnings: readonly string[];
}

interface Ground {
  readonly cleared: readonly Disk[];
  readonly first: Disk;
  readonly allowed: ReadonlyMap<Part, readonly Disk[]>;
  readonly mode: BootMode;
  readonly configDrive: boolean;
  leastOf(part: Part): number;
}

/** In MiB. The first holds the table, and the last a GPT's backup. */
export const roomOn = ({ size }: Disk, table: StorageLayout['table']): number =>
  Math.max(0, Math.min(Math.floor(size / MiB), table === 'msdos' ? MBR_REACH_MIB : Number.POSITIVE_INFINITY) - 2);

function placeParts(layout: StorageLayout, ground: Ground): [Placed[], string[]] {
  const { cleared, first, allowed, leastOf } = ground;
  const placed: Placed[] = [];
  const problems: string[] = [];
  const on = (disk: Disk): Placed[] => placed.filter((each) => each.disk === disk);
  const free = (disk: Disk): number => roomOn(disk, layout.table) - sum(on(disk).map(({ least }) => least));
  const choices = (part: Part): readonly Disk[] => allowed.get(part) ?? cleared;
  const startsOs = (part: Part): boolean => ['/', '/boot', ESP_MOUNT].includes(mountOf(part.content) ?? '');

  // Whatever has least choice chooses first.
  const order = layout.parts
    .filter(({ content }) => content.kind !== 'BIOS boot')
    .sort((a, b) => choices(a).length - choices(b).length || +startsOs(b) - +startsOs(a) || leastOf(b) - leastOf(a));
  for (const part of order) {
    const least = leastOf(part);
    const array = layout.raids.find(({ members }) => members.includes(idOf(part.content) ?? ''));
    const hasSibling = (disk: Disk): boolean =>
      on(disk).some((other) => array?.members.includes(idOf(other.part.content) ?? ''));
    const merits = (disk: Disk): number[] => [
      +!hasSibling(disk),
      +(free(disk) >= least),
      +(startsOs(part) && disk === first),
      part.grow ? -on(disk).filter((other) => other.part.grow).length : 0,
      free(disk),
    ];
    const better = (a: Disk, b: Disk): number =>
      merits(b)
        .map((merit, at) => merit - (merits(a)[at] ?? 0))
        .find(Boolean) ?? 0;
    const [disk] = choices(part).toSorted(better);
    if (!disk) continue;
    if (hasSibling(disk)) {
      const fault = `${nameOf(part.content)} would share ${describeDisk(disk)} with another member of ${array?.name}.`;
      problems.push(atLine(part, `${fault} Give each member a disk of its own.`));
    }
    placed.push({ part, disk, least });
  }
  return [placed.sort((a, b) => layout.parts.indexOf(a.part) - layout.parts.indexOf(b.part)), problems];
}

/** The disks under a mount point, and whether it outlives the loss of any one of them. */
function under(mount: string, layout: StorageLayout, placed: readonly Placed[]): { disks: Disk[]; redundant: boolean } {
  function trace(holds: (content: Content) => boolean): ReturnType<typeof under> {
    const part = placed.find((each) => holds(each.part.content));
    if (part) return { disks: [part.disk], redundant: false };
    const raid = layout.raids.find(({ content }) => holds(content));
    const logical = layout.logicals.find(({ content }) => holds(content));
    const { members = [] } = raid ?? layout.groups.find(({ name }) => name === logical?.group) ?? {};
    const below = members.map((id) => trace((content) => idOf(content) === id));
    return {
      disks: [...new Set(below.flatMap(({ disks }) => disks))],
      redundant: raid ? raid.level !== 0 : below.every(({ redundant }) => redundant),
    };
  }
  return trace((content) => mountOf(content) === mount);
}

const added = (disk: Disk, least: number, content: Content): Placed => ({
  disk,
  least,
  part: { line: 0, size: least, grow: false, max: null, disk: null, content },
});

/** One on each disk, mirrored so that the OS's updates reach all. No file can use these names, which have a space. */
function espsOn(disks: readonly Disk[], taken: readonly Raid[]): [Placed[], Raid[]] {
  const content = formatted(ESP_MOUNT, 'vfat');
  if (disks.length === 1) return [disks.map((disk) => added(disk, ESP_MIB, content)), []];
  const parts = disks.map((disk, at) => added(disk, ESP_MIB, { kind: 'raid member', id: `ESP ${at + 1}` }));
  const members = parts.flatMap(({ part }) => idOf(part.content) ?? []);
  let name = 'efi';
  while (taken.some((other) => other.name === name)) name += '_';
  return [parts, [{ line: 0, name, level: 1, members, spares: 0, chunkKib: DEFAULT_CHUNK_KIB, content }]];
}

export function place(layout: StorageLayout, ground: Ground): Placement {
  const { first, mode, allowed, cleared } = ground;
  const [own, problems] = placeParts(layout, ground);
  const has = (mount: string): boolean => holdersIn(layout).some(({ content }) => mountOf(content) === mount);
  const boot = under(has('/boot') ? '/boot' : '/', layout, own);
  const natural = boot.redundant ? boot.disks : [boot.disks.includes(first) ? first : (boot.disks[0] ?? first)];
  const ownEsp = mode === 'uefi' && has(ESP_MOUNT) ? under(ESP_MOUNT, layout, own) : undefined;
  const chosen = ownEsp?.disks ?? [
    ...(layout.bootDrive ? [first] : []),
    ...(layout.bootDrive && !boot.redundant ? [] : natural),
    ...layout.parts.flatMap((part) =>
      mode === 'bios' && part.content.kind === 'BIOS boot' ? (allowed.get(part)?.slice(0, 1) ?? []) : [],
    ),
  ];
  const bootDisks = cleared.filter((disk) => chosen.includes(disk));

  const [esps, mirror] = mode === 'uefi' && !ownEsp ? espsOn(bootDisks, layout.raids) : [[], []];
  const onEach = (wanted: boolean, mib: number, kind: 'BIOS boot' | 'config drive'): Placed[] =>
    wanted ? bootDisks.map((disk) => added(disk, mib, { kind })) : [];
  const warnings = [
    ownEsp &&
      !ownEsp.redundant &&
      boot.redundant &&
      `${ESP_MOUNT} is on one disk, without which the machine cannot start. Remove its line to get one on each mirror.`,
    boot.redundant && !under('/', layout, own).redundant && '/boot outlives the loss of a disk, but / does not.',
  ];
  return {
    placed: [
      ...onEach(mode === 'bios' && layout.table === 'gpt', 1, 'BIOS boot'),
      ...esps,
      ...own,
      ...onEach(ground.configDrive, MAX_CONFIG_DRIVE / MiB, 'config drive'),
    ],
    raids: [...mirror, ...layout.raids],
    bootDisks,
    problems,
    warnings: warnings.filter((warning) => typeof warning === 'string'),
  };
}
