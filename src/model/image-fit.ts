/** Whether an image will find a place on a machine, as far as can be told without booting it. */
import { describeDisk } from './disk.ts';
import { chooseRootDisk, diskPolicyOf } from './disk-choice.ts';
import { layoutOf } from './disk-layout.ts';
import { amountOf, disksOf } from './inspection/inventory.ts';
import type { JsonObject } from './json.ts';
import type { Node } from './node.ts';
import { invalid, problemsOf } from './problem.ts';
import { formatSize, GiB, MiB } from './size.ts';

export interface Prospect {
  readonly node: Pick<Node, 'properties' | 'instance_info' | 'raid_config'>;
  /** From its last inspection. */
  readonly inventory: JsonObject | undefined;
  /** The deploy itself changes the machine's RAID, so nothing is known of the disks that it will have. */
  readonly buildsRaid: boolean;
  /** Of the disk that the image holds. */
  readonly imageSize: number | null;
}

/** Inspection rounds down, and may take another GiB off. */
const LOCAL_GB_SLACK = 2;

export function fitProblems({ node, inventory, buildsRaid, imageSize }: Prospect): string[] {
  const layout = layoutOf(node);
  const root = layout && layout.root_mb * MiB;
  const size = imageSize ?? 0;
  const problems: string[] = [];
  if (root !== undefined && size > root)
    problems.push(`The image has ${formatSize(size)}, and its root partition ${formatSize(root)}. Raise root_gb.`);
  if (buildsRaid) return problems;

  const needed = layout ? (layout.root_mb + layout.swap_mb + layout.ephemeral_mb) * MiB : size;
  const need = `${layout ? 'The partitions take' : 'The image has'} ${formatSize(needed)}`;
  const disks = disksOf(inventory ?? {});
  // A BMC's inventory lacks what hints match on, and one from before an array was built lacks the array.
  const seenByAgent = disks.length > 0 && disks.every(({ name }) => name.startsWith('/dev/'));
  if (seenByAgent && Object.keys(node.raid_config).length === 0) {
    const found = problemsOf(() => {
      const disk = chooseRootDisk(disks, diskPolicyOf(node));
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
