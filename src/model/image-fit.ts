/** Whether an image will find a place on a machine, as far as can be told without booting it. */

import type { Disk } from './disk.ts';
import { describeDisk } from './disk.ts';
import { chooseRootDisk, diskPolicyOf, rootCandidates } from './disk-choice.ts';
import { layoutOf } from './disk-layout.ts';
import { isArchive } from './image.ts';
import { amountOf, disksOf } from './inspection/inventory.ts';
import type { JsonObject } from './json.ts';
import type { LastRoot } from './last-root.ts';
import { findLastRoot, stillApplies } from './last-root.ts';
import type { Node } from './node.ts';
import { invalid, problemsOf } from './problem.ts';
import { formatSize, GiB, MiB } from './size.ts';

export interface Prospect {
  readonly node: Pick<Node, 'properties' | 'instance_info' | 'raid_config' | 'root_disk'>;
  /** From its last inspection. */
  readonly inventory: JsonObject | undefined;
  /** The deploy itself changes the machine's RAID, so nothing is known of the disks that it will have. */
  readonly buildsRaid: boolean;
  /** Of the disk that the image holds. */
  readonly imageSize: number | null;
}

/** Inspection rounds down, and may take another GiB off. */
const LOCAL_GB_SLACK = 2;

/** A BMC's inventory lacks what hints match on, and one from before an array was built lacks the array. */
function disksSeen({ node, inventory, buildsRaid }: Prospect): Disk[] | undefined {
  const disks = disksOf(inventory ?? {});
  const byAgent = disks.length > 0 && disks.every(({ name }) => name.startsWith('/dev/'));
  return byAgent && !buildsRaid && Object.keys(node.raid_config).length === 0 ? disks : undefined;
}

function lastRootOf({ node }: Prospect): LastRoot | undefined {
  return node.root_disk && stillApplies(node.root_disk, diskPolicyOf(node)) ? node.root_disk : undefined;
}

/** A sentence on where the image will go, if that can be told. Ask only once there are no problems. */
export function forecastDisk(prospect: Prospect): string | undefined {
  const last = lastRootOf(prospect);
  if (last && !prospect.buildsRaid)
    return `The image is to go to the disk of the last deploy, then ${describeDisk(last)}`;
  const [disk, next] = rootCandidates(disksSeen(prospect) ?? [], diskPolicyOf(prospect.node));
  if (!disk) return undefined;
  const tie = next?.size === disk.size ? `, or to another of that size if the names have changed` : '';
  return `By the last inspection, the image is to go to ${describeDisk(disk)}${tie}`;
}

export function fitProblems(prospect: Prospect): string[] {
  const { node, buildsRaid, imageSize } = prospect;
  const layout = layoutOf(node);
  const root = layout && layout.root_mb * MiB;
  const size = imageSize ?? 0;
  const problems: string[] = [];
  if (root !== undefined && size > root)
    problems.push(`The image has ${formatSize(size)}, and its root partition ${formatSize(root)}. Raise root_gb.`);
  // An archive's storage layout chooses the disks, and has its own check.
  if (buildsRaid || isArchive(node.instance_info)) return problems;

  const needed = layout ? (layout.root_mb + layout.swap_mb + layout.ephemeral_mb) * MiB : size;
  const need = `${layout ? 'The partitions take' : 'The image has'} ${formatSize(needed)}`;
  const disks = disksSeen(prospect);
  if (disks) {
    const found = problemsOf(() => {
      const [policy, last] = [diskPolicyOf(node), lastRootOf(prospect)];
      const disk = (last && findLastRoot(disks, policy, last)) ?? chooseRootDisk(disks, policy);
      if (needed > disk.size)
        throw invalid(`${need}, which does not fit on ${describeDisk(disk)}. Choose a larger disk with root_device.`);
    });
    return [...problems, ...found.map((problem) => `${problem} Inspect the node again if its disks have changed.`)];
  }

  const localGb = amountOf(node.properties.local_gb);
  // An instance's own hints may choose another disk than the one that local_gb describes.
  if (localGb && !node.instance_info.root_device && needed >= (localGb + LOCAL_GB_SLACK) * GiB)
    problems.push(
      `${need}, but properties.local_gb says that the disk has ${localGb} GiB. Correct that if it is wrong.`,
    );
  return problems;
}
