import type { Disk } from './disk.ts';
import { describeDisk, foreignReason, identifyDisk, withMembers } from './disk.ts';
import type { DiskHints } from './disk-hints.ts';
import { parseDiskHints } from './disk-hints.ts';
import type { JsonObject } from './json.ts';
import { isObject } from './json.ts';
import { invalid, Problem } from './problem.ts';
import { formatSize, GiB } from './size.ts';

/** Below this a disk is more likely a boot stick or a firmware store than a place for an OS. */
const SMALLEST_ROOT = 4 * GiB;

/** What a node's owner has said about its disks. */
export interface DiskPolicy {
  readonly root: DiskHints | undefined;
  readonly protect: readonly DiskHints[];
}

export function diskPolicyOf(node: { properties: JsonObject; instance_info: JsonObject }): DiskPolicy {
  const [root] = (['instance_info', 'properties'] as const).flatMap((field) => {
    const hints = node[field].root_device ?? {};
    return isObject(hints) && Object.keys(hints).length === 0 ? [] : [parseDiskHints(hints, `${field}.root_device`)];
  });
  const skip = node.properties.skip_block_devices ?? [];
  if (!Array.isArray(skip)) throw invalid('properties.skip_block_devices must be a list of hints.');
  if (skip.some((hints) => isObject(hints) && Object.keys(hints).length === 0))
    throw invalid('properties.skip_block_devices has an empty entry, which would keep every disk from being erased.');
  return { root, protect: skip.map((hints) => parseDiskHints(hints, 'properties.skip_block_devices')) };
}

/** One disk, by every path that leads to it. */
type Paths = [Disk, ...Disk[]];

/** These have one port. Two that look alike are two disks, such as those in a dock that gives its own serial to both. */
const SINGLE_PATH: readonly (string | null)[] = ['sata', 'usb'];

/** Cheap drives and bridges ship with one WWN for a whole batch, so the serial and size must agree too. */
function groupPaths(disks: readonly Disk[]): Paths[] {
  const groups = new Map<string, Paths>();
  for (const disk of disks) {
    const wwn = disk.wwn_with_extension ?? disk.wwn;
    const key = wwn && !SINGLE_PATH.includes(disk.tran) ? `${wwn} ${disk.serial} ${disk.size}` : disk.name;
    groups.set(key, [...(groups.get(key) ?? []), disk] as Paths);
  }
  return [...groups.values()];
}

interface Survey {
  readonly usable: readonly Paths[];
  readonly spared: readonly { readonly disk: Disk; readonly reason: string }[];
}

/** Sorts disks into those we may write and those we leave alone. Protection outranks a root hint. */
export function survey(disks: readonly Disk[], policy: DiskPolicy): Survey {
  const usable: Paths[] = [];
  const spared: { disk: Disk; reason: string }[] = [];
  for (const paths of groupPaths(disks)) {
    // A write to an array lands on its members, so whatever names one of them names the array too.
    const matches = (hints: DiskHints): boolean => paths.flatMap(withMembers).some((path) => hints.matches(path));
    const named = policy.root?.namesDisk && matches(policy.root);
    const foreign = named ? undefined : paths.map(foreignReason).find(Boolean);
    const reason = policy.protect.some(matches) ? 'it is in skip_block_devices' : foreign;
    if (reason) spared.push({ disk: paths[0], reason });
    else usable.push(paths);
  }
  return { usable, spared };
}

/** A member would be written behind its array's back. An array this small mirrors the members' EFI system partitions. */
const canBeRoot = ({ array, members, size }: Disk): boolean => !array && (!members || size >= GiB);

/** Every disk that could take an image, whatever the hints prefer. */
export const possibleRoots = (disks: readonly Disk[], policy: DiskPolicy): Paths[] =>
  survey(disks, policy).usable.filter((paths) => paths.every(canBeRoot));

/** The disks that fit the hints or, without hints, are of a useful size. The smallest comes first. */
export function rootCandidates(disks: readonly Disk[], policy: DiskPolicy): Disk[] {
  const { root } = policy;
  const fits = (disk: Disk): boolean =>
    root ? (root.namesDisk ? withMembers(disk) : [disk]).some(root.matches) : disk.size >= SMALLEST_ROOT;
  return possibleRoots(disks, policy)
    .flatMap((paths) => paths.find(fits) ?? [])
    .sort((a, b) => a.size - b.size || a.name.localeCompare(b.name, 'en', { numeric: true }));
}

export function chooseRootDisk(disks: readonly Disk[], policy: DiskPolicy): Disk {
  const candidates = rootCandidates(disks, policy);
  // The volumes of one controller may share a serial or a short WWN. One disk may well be in several arrays.
  if (policy.root?.namesOne && candidates.length > 1 && !candidates.every(({ members }) => members)) {
    throw invalid(
      `root_device is meant for one disk, but matches ${candidates.map(identifyDisk).join(' and ')}. Add a hint that tells them apart.`,
    );
  }
  const [chosen] = candidates;
  if (chosen) return chosen;

  const { usable, spared } = survey(disks, policy);
  const seen = [
    ...usable.map(([disk]) => describeDisk(disk)),
    ...spared.map(({ disk, reason }) => `${describeDisk(disk)}, left alone because ${reason}`),
  ];
  const wanted = policy.root ? 'matches the root_device hints' : `has at least ${formatSize(SMALLEST_ROOT)}`;
  throw new Problem(
    'invalid',
    `No usable disk ${wanted}. The machine has: ${seen.join('; ') || 'no disks'}. Name one by serial or WWN in root_device.`,
    { symptom: 'no-disk' },
  );
}
