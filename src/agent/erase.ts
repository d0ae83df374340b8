import type { Extent } from '../formats/partition-table.ts';
import { findPartitions } from '../formats/partition-table.ts';
import { MiB } from '../model/size.ts';
import type { OpenDisk } from './disks/disks.ts';

/** Partition tables, RAID and LVM labels and file system signatures all lie this close to an end of what holds them. */
const EDGE = MiB;

async function zeroEdges(target: OpenDisk, { start, length }: Extent): Promise<void> {
  const zeros = Buffer.alloc(Math.min(EDGE, length));
  for (const position of [start + length - zeros.length, start]) await target.write(position, zeros);
}

/**
 * Makes a disk look blank, without erasing its data. Partitions get the same treatment, or what was in them would
 * reappear under a new table with the same layout. The table goes last, so an interrupted wipe can be repeated.
 */
export async function eraseMetadata(target: OpenDisk): Promise<void> {
  const { size } = target.disk;
  for (const partition of await findPartitions(target.read, size, target.sectorSize))
    await zeroEdges(target, partition);
  await target.sync();
  await zeroEdges(target, { start: 0, length: size });
  await target.sync();
}
