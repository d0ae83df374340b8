/** Which of a machine's disks a layout destroys. */
import type { Disk } from '../disk.ts';
import { describeDisk } from '../disk.ts';
import type { DiskPolicy } from '../disk-choice.ts';
import { chooseRootDisk, survey } from '../disk-choice.ts';
import { printable } from '../json.ts';
import { problemsOf } from '../problem.ts';
import { disksNamed, isKernelName, isPattern, lastingName } from './disk-names.ts';
import type { Named, Part, StorageLayout } from './layout.ts';
import { atLine } from './layout.ts';
import type { KeptDisk } from './plan.ts';

export interface DiskSituation {
  /** Whole disks. */
  readonly disks: readonly Disk[];
  readonly policy: DiskPolicy;
  /** Their names are from an inspection, which an operator can look at, and not from a boot that nobody has seen. */
  readonly inspected: boolean;
}

interface Scope {
  readonly cleared: readonly Disk[];
  readonly kept: readonly KeptDisk[];
  /** The disks that `--ondisk` allows, for the parts that have it. */
  readonly allowed: ReadonlyMap<Part, readonly Disk[]>;
  /** The one that the file or the node prefers to boot from. */
  readonly first: Disk | undefined;
  readonly problems: readonly string[];
  readonly warnings: readonly string[];
}

const byName = (a: Disk, b: Disk): number => a.name.length - b.name.length || a.name.localeCompare(b.name, 'en');

const isOnUsb = ({ tran }: Disk): boolean => tran === 'usb';

const onDiskOf = ({ line, disk }: Part): Named => ({ line, names: disk ? [disk] : [] });

function namesIn({ only, ignored, clear, bootDrive, parts }: StorageLayout): Named[] {
  return [...only, ...ignored, clear, bootDrive, ...parts.map(onDiskOf)].filter((named) => named !== null);
}

/** A mix-up of names can destroy the wrong disk only if some disk is to be kept. */
function kernelNameFindings(layout: StorageLayout, inspected: boolean, keepsSome: boolean): [string[], string[]] {
  const names = [...new Set(namesIn(layout).flatMap(({ names }) => names.filter(isKernelName)))].join(', ');
  if (!names || !keepsSome) return [[], []];
  const fact = `Names such as ${printable(names, 80)} can pass to another disk at any boot`;
  return inspected
    ? [
        [],
        [`${fact}. They mean the disks that had them at the last inspection, which are found again by serial or WWN.`],
      ]
    : [[`${fact}, and this machine has a disk to keep. Inspect the node first, or write disk/by-id/ names.`], []];
}

export function scopeOf(layout: StorageLayout, { disks, policy, inspected }: DiskSituation): Scope {
  const { usable, spared } = survey(disks, policy);
  const all = [...usable, ...spared.map(({ disk }): [Disk] => [disk])].sort(([a], [b]) => byName(a, b));
  const guards = new Map(spared.map(({ disk, reason }) => [disk, reason]));
  const problems = new Set<string>();
  const listing = all.map(([disk]) => `${describeDisk(disk)} as ${lastingName(disk)}`).join('; ') || 'no disks';
  let astray = false;

  /** A name that matches nothing is refused even in `ignoredisk`, where a slip would expose the disk that was meant. */
  const resolve = (named: Named | null): Disk[] =>
    (named?.names ?? []).flatMap((name) => {
      const found = disksNamed(name, all);
      if (found !== 'ambiguous' && found.length > 0) return found.map(([disk]) => disk);
      astray = true;
      const fault = found === 'ambiguous' ? 'fits several disks' : 'is no disk of this machine';
      problems.add(atLine(named as Named, `${printable(name, 120)} ${fault}.`));
      return [];
    });
  /** A pattern may sweep up disks that are out of bounds, as long as it finds one that is not. */
  const within = (named: Named | null, objection: (disk: Disk) => string | undefined): Disk[] =>
    (named?.names ?? []).flatMap((name) => {
      const line = named?.line ?? 0;
      const found = resolve({ line, names: [name] });
      const good = found.filter((disk) => !objection(disk));
      for (const disk of good.length > 0 ? [] : found)
        problems.add(atLine({ line }, `${describeDisk(disk)} is left alone because ${objection(disk)}.`));
      return good;
    });

  const guard = (disk: Disk): string | undefined => guards.get(disk);
  const ignored = layout.ignored.flatMap(resolve);
  const only = layout.only.flatMap((named) => within(named, guard));
  const toClear = within(layout.clear, guard);
  /** `sd*` is written for the machine's own disks, and not for a stick that someone has left in it. */
  const meant = (named: Named | null): Disk[] =>
    (named?.names ?? []).flatMap((name) => {
      const found = resolve({ line: named?.line ?? 0, names: [name] });
      return isPattern(name) && !found.every(isOnUsb) ? found.filter((disk) => !isOnUsb(disk)) : found;
    });
  const mentioned = [...layout.only, layout.clear, layout.bootDrive, ...layout.parts.map(onDiskOf)].flatMap(meant);
  const namesItsDisks = layout.only.length > 0 || Boolean(layout.clear?.names.length);
  let root: Disk | undefined;
  const rootProblems = problemsOf(() => {
    const chosen = policy.root && chooseRootDisk(disks, policy);
    root = all.find((paths) => chosen && paths.includes(chosen))?.[0];
  });
  for (const problem of namesItsDisks ? [] : rootProblems) problems.add(problem);

  function reasonToKeep(disk: Disk): string | undefined {
    if (guards.has(disk)) return guard(disk);
    if (ignored.includes(disk)) return 'ignoredisk names it';
    if (layout.only.length > 0 && !only.includes(disk)) return 'ignoredisk --only-use leaves it out';
    if (layout.clear?.names.length && !toClear.includes(disk)) return 'clearpart --drives leaves it out';
    if (mentioned.includes(disk) || disk === root) return undefined;
    if (policy.root) return 'neither root_device nor the layout names it';
    return isOnUsb(disk) ? 'it is on USB, and the layout does not name it' : undefined;
  }
  const cleared = all.map(([disk]) => disk).filter((disk) => !reasonToKeep(disk));
  const kept = all.flatMap(([disk]) => (cleared.includes(disk) ? [] : { disk, reason: reasonToKeep(disk) ?? '' }));
  const placed = layout.parts.filter(({ disk }) => disk);
  const allowed = new Map(placed.map((part) => [part, within(onDiskOf(part), reasonToKeep)]));
  const [bootDrive] = within(layout.bootDrive, reasonToKeep);
  const first = bootDrive ?? cleared.find((disk) => disk === root) ?? cleared[0];

  if (astray) problems.add(`The machine has: ${listing}.`);
  else if (cleared.length === 0 && problems.size === 0) {
    const reasons = kept.map(({ disk, reason }) => `${describeDisk(disk)} is left alone because ${reason}.`);
    problems.add(['The layout has no disk to use.', ...reasons].join(' '));
  }
  // A name that has passed to a SAN disk or a stick makes it seem that every other disk is meant to go.
  const keepsSome =
    cleared.length < usable.length ||
    layout.ignored.some(({ names }) => names.some(isKernelName)) ||
    (cleared.some(isOnUsb) && !cleared.every(isOnUsb));
  const [unsafe, warnings] = kernelNameFindings(layout, inspected, keepsSome);
  if (root && !policy.root?.namesDisk && !namesItsDisks && !inspected && cleared.length < usable.length) {
    problems.add(
      'root_device could choose another disk at each boot, and this machine has a disk to keep. Inspect the node first, or give a serial or WWN.',
    );
  }
  return { cleared, kept, allowed, first, problems: [...problems, ...unsafe], warnings };
}
