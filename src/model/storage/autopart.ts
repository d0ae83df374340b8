/** What the planner adds or fills in: `autopart`, `reqpart --add-boot` and the size of swap. The rules are Anaconda's. */
import type { Disk } from '../disk.ts';
import { sum } from '../lists.ts';
import { MiB } from '../size.ts';
import type { Autopart, Group, Logical, Part, Sized, StorageLayout } from './layout.ts';
import { DEFAULT_EXTENT_KIB, formatted, holdersIn, mountOf } from './layout.ts';

const GIB = 1024;
const GROUP = 'system';

export function swapMib(kind: 'recommended' | 'hibernation', memory: number, space: number): number {
  const usual = memory < 2 * GIB ? 2 * memory : memory < 8 * GIB ? memory : Math.min(memory / 2, 32 * GIB);
  return Math.ceil(kind === 'hibernation' ? usual + memory : Math.min(usual, space / 10));
}

export const spaceOn = (disks: readonly Disk[]): number => Math.floor(sum(disks.map(({ size }) => size)) / MiB);

const bootPart = (line: number, type: Autopart['type']): Part => ({
  line,
  size: GIB,
  grow: false,
  max: null,
  disk: null,
  content: formatted('/boot', type),
});

function volumesOf({ line, type, home, swap }: Autopart, space: number): (Sized & { name: string })[] {
  const hasHome = home && space >= 100 * GIB;
  const growing = { line, grow: true, max: null };
  return [
    ...(swap ? [{ ...growing, name: 'swap', size: swap, grow: false, content: formatted(null, 'swap') }] : []),
    { ...growing, name: 'root', size: GIB, max: hasHome ? 70 * GIB : null, content: formatted('/', type) },
    ...(hasHome ? [{ ...growing, name: 'home', size: GIB / 2, content: formatted('/home', type) }] : []),
  ];
}

/** Returns the layout with those commands spelt out, and the disk that each new part is meant for. */
export function spellOut(
  layout: StorageLayout,
  cleared: readonly Disk[],
  first: Disk,
): [StorageLayout, Map<Part, Disk[]>] {
  const { autopart, addBoot, parts } = layout;
  if (!autopart) {
    const lacksBoot = addBoot && !holdersIn(layout).some(({ content }) => mountOf(content) === '/boot');
    return [lacksBoot ? { ...layout, parts: [bootPart(0, null), ...parts] } : layout, new Map()];
  }
  const { line, lvm, boot, type } = autopart;
  const booting = boot ? [bootPart(line, type)] : [];
  const volumes = volumesOf(autopart, spaceOn(lvm ? cleared : [first]));
  if (!lvm) {
    const plain = [...booting, ...volumes.map((volume) => ({ ...volume, disk: null }))];
    return [{ ...layout, parts: plain }, new Map(plain.map((part) => [part, [first]]))];
  }
  const members = cleared.map((_, at) => `pv.${at + 1}`);
  const physical = members.map(
    (id): Part => ({ line, size: 64, grow: true, max: null, disk: null, content: { kind: 'physical volume', id } }),
  );
  const group: Group = { line, name: GROUP, members, extentKib: DEFAULT_EXTENT_KIB, reserved: { mib: 0, percent: 0 } };
  const logicals = volumes.map((volume): Logical => ({ ...volume, group: GROUP, percent: null }));
  return [
    { ...layout, parts: [...booting, ...physical], groups: [group], logicals },
    new Map(physical.map((part, at) => [part, cleared.slice(at, at + 1)])),
  ];
}
