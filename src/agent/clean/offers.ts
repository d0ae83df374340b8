import { describeDisk } from '../../model/disk.ts';
import { survey } from '../../model/disk-choice.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { disksAndPolicy } from '../disk-guards.ts';
import { withDisk } from '../disks/disks.ts';
import { eraseMetadata } from '../erase.ts';
import type { OfferedStep, Offers } from '../workshop.ts';

const erase_devices_metadata: OfferedStep = {
  priority: 99,
  async run({ disks }, node): Promise<string> {
    const { usable, spared } = survey(...(await disksAndPolicy(disks, node)));
    const targets = usable.map(([disk]) => disk);
    // A controller with no driver looks just like this, and its disks would reach the next tenant unwiped.
    if (targets.length + spared.length === 0) {
      throw invalid(
        "The agent sees no disks. Check the storage controller or, for a machine that has none, turn off the node's automated_clean.",
      );
    }
    const results = await Promise.allSettled(targets.map((disk) => withDisk(disks, disk, eraseMetadata)));
    const failures = results.flatMap((result, at) =>
      result.status === 'rejected' ? [`${targets[at]?.name}: ${messageOf(result.reason)}`] : [],
    );
    if (failures.length > 0) throw invalid(`Could not wipe ${failures.join('; ')}`);
    const left = spared.map(({ disk, reason }) => `; left ${describeDisk(disk)} alone because ${reason}`);
    return `Wiped the metadata of ${targets.map(describeDisk).join(', ') || 'no disk'}${left.join('')}`;
  },
};

export const CLEANING: Offers = { clean: { erase_devices_metadata } };
