import type { Disk } from './disk.ts';
import { describeDisk, foreignReason, withMembers } from './disk.ts';
import type { DiskHints } from './disk-hints.ts';
import { parseDiskHints } from './disk-hints.ts';
import type { JsonObject } from './json.ts';
import { isObject } from './json.ts';
import { invalid } from './problem.ts';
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
  return { root, protect: skip.map((hints) => parseDiskHints(hints, 'properties.skip_block_devices')) };
}

/** One disk, by every path that leads to it. */
type Paths = [Disk, ...Disk[]];

/** Cheap drives and bridges ship with one WWN for a whole batch, so the serial and size must agree too. */
function groupPaths(disks: readonly Disk[]): Paths[] {
  const groups = new Map<string, Paths>();
  for (const disk of disks) {
    const wwn = disk.wwn_with_extension ?? disk.wwn;
    const key = wwn ? `${wwn} ${disk.serial} ${disk.size}` : disk.name;
    groups.set(key, [...(groups.get(key) ?? []), disk] as Paths);
  }
  return [...groups.values()];
}

export interface Survey {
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

/** The smallest disk that fits the hints or, without hints, the smallest of a useful size. */
export function chooseRootDisk(disks: readonly Disk[], policy: DiskPolicy): Disk {
  const { usable, spared } = survey(disks, policy);
  const { root } = policy;
  const fits = (disk: Disk): boolean =>
    root ? (root.namesDisk ? withMembers(disk) : [disk]).some(root.matches) : disk.size >= SMALLEST_ROOT;
  const [chosen] = usable
    .filter((paths) => paths.every(canBeRoot))
    .flatMap((paths) => paths.find(fits) ?? [])
    .sort((a, b) => a.size - b.size || a.name.localeCompare(b.name, 'en', { numeric: true }));
  if (chosen) return chosen;

  const seen = [
    ...usable.map(([disk]) => describeDisk(disk)),
    ...spared.map(({ disk, reason }) => `${describeDisk(disk)}, left alone because ${reason}`),
  ];
  const wanted = policy.root ? 'matches the root_device hints' : `has at least ${formatSize(SMALLEST_ROOT)}`;
  throw invalid(
    `No usable disk ${wanted}. The machine has: ${seen.join('; ') || 'no disks'}. Name one by serial or WWN in root_device.`,
  );
}
