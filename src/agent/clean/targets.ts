/** Which of a machine's disks cleaning and software RAID may write, with its arrays taken into account. */
import type { Disk } from '../../model/disk.ts';
import { describeDisk, foreignReason } from '../../model/disk.ts';
import type { DiskPolicy } from '../../model/disk-choice.ts';
import { survey } from '../../model/disk-choice.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { disksAndPolicy } from '../disk-guards.ts';
import type { RecordedArray } from '../raid/arrays.ts';
import { findArrays } from '../raid/arrays.ts';
import type { Workshop } from '../workshop.ts';

export interface Spared {
  readonly disk: Disk;
  readonly reason: string;
}

export interface Targets {
  readonly policy: DiskPolicy;
  /** Whole disks, each by one path. */
  readonly usable: readonly Disk[];
  /** Every path to those. */
  readonly paths: readonly string[];
  /** Those that are inside the machine, rather than on a SAN and named as its root. */
  readonly local: readonly Disk[];
  readonly spared: readonly Spared[];
  /** Not protected themselves, but writing one would damage an array that has a member which is. */
  readonly entangled: readonly Spared[];
  /** Every path to a disk that is spared or entangled. */
  readonly kept: readonly Disk[];
  /** The arrays that lie wholly on usable disks. */
  readonly arrays: readonly RecordedArray[];
  readonly keptArrays: readonly RecordedArray[];
}

export const leftAlone = ({ disk, reason }: Spared): string => `Left ${describeDisk(disk)} alone because ${reason}`;

export function sortTargets(present: readonly Disk[], policy: DiskPolicy, recorded: readonly RecordedArray[]): Targets {
  const whole = present.filter(({ members }) => !members).map(({ array: _, ...disk }) => disk);
  const surveyed = survey(whole, policy);
  let usable = [...surveyed.usable];
  const withdraw = (names: readonly string[], reason: string): Spared[] => {
    const hit = usable.filter((paths) => paths.some(({ name }) => names.includes(name)));
    usable = usable.filter((paths) => !hit.includes(paths));
    return hit.map(([disk]) => ({ disk, reason }));
  };
  const isUsable = (name: string): boolean => usable.some((paths) => paths.some((path) => path.name === name));

  // An array counts only when it is named: a hint on size or kind would apply or not as it happened to be running.
  const spared = [
    ...surveyed.spared,
    ...present
      .filter((disk) => disk.members && policy.protect.some((hints) => hints.namesDisk && hints.matches(disk)))
      .flatMap(({ name, members = [] }) =>
        withdraw(
          members.map((member) => member.name),
          `it is a member of ${name}, which is in skip_block_devices`,
        ),
      ),
  ];
  const entangled: Spared[] = [];
  const straddling = (): RecordedArray | undefined =>
    recorded.find(({ disks }) => disks.some(isUsable) && !disks.every(isUsable));
  for (let array = straddling(); array; array = straddling()) {
    const others = array.disks.filter((name) => !isUsable(name)).join(', ');
    entangled.push(...withdraw(array.disks, `it shares the array "${array.name}" with ${others}, which is left alone`));
  }
  return {
    policy,
    local: usable.filter((paths) => !paths.some(foreignReason)).map(([disk]) => disk),
    usable: usable.map(([disk]) => disk),
    paths: usable.flat().map(({ name }) => name),
    spared,
    entangled,
    kept: whole.filter(({ name }) => !isUsable(name)),
    arrays: recorded.filter(({ disks }) => disks.every(isUsable)),
    keptArrays: recorded.filter(({ disks }) => !disks.every(isUsable)),
  };
}

export async function findTargets(shop: Workshop, node: AgentNode): Promise<Targets> {
  const [present, policy] = await disksAndPolicy(shop, node);
  return sortTargets(present, policy, await findArrays(shop.system));
}
