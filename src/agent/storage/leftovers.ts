/** A disk image takes one disk of a storage layout's mirrors. The other halves would go on booting the old OS. */
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import { LAYOUT_ARRAY } from '../../model/storage/plan.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { findTargets } from '../clean/targets.ts';
import { placeOf, tableOf } from '../deploy/volumes.ts';
import { withDisk } from '../disks/disks.ts';
import { zeroEdges } from '../erase.ts';
import { findArrays } from '../raid/arrays.ts';
import type { Workshop } from '../workshop.ts';

/** What comes before the disk's signature and table in its first sector. */
const BOOT_CODE = 440;

interface Leftover {
  readonly disk: Disk;
  readonly partitions: readonly number[];
}

/** The other members of the layout's arrays that are on `root`, but for those of an array with a disk to leave alone. */
export async function leftoversBeside(shop: Workshop, node: AgentNode, root: Disk): Promise<Leftover[]> {
  const broken = (await findArrays(shop.system)).filter(
    ({ uuid, disks }) => uuid.startsWith(LAYOUT_ARRAY) && disks.includes(root.name),
  );
  if (broken.length === 0) return [];
  const { usable } = await findTargets(shop, node);
  const members = broken.flatMap(({ devices }) => devices.map(placeOf));
  return usable.flatMap((disk) => {
    const partitions = members.filter((member) => member.disk === disk.name).map(({ number }) => number);
    return disk.name !== root.name && partitions.length > 0 ? { disk, partitions } : [];
  });
}

/** Their disks' other partitions stay. */
export async function retire({ disks }: Workshop, leftovers: readonly Leftover[]): Promise<string[]> {
  for (const { disk, partitions } of leftovers) {
    await withDisk(disks, disk, async (target) => {
      for (const partition of (await tableOf(target))?.partitions ?? [])
        if (partitions.includes(partition.number)) await zeroEdges(target, partition);
      await target.write(0, Buffer.alloc(BOOT_CODE));
      await target.sync();
    });
  }
  return leftovers.map(({ disk }) => `Removed the last layout's arrays and boot loader from ${describeDisk(disk)}`);
}
