import type { Extent } from '../formats/partition-table.ts';
import { findPartitions } from '../formats/partition-table.ts';
import { MiB } from '../model/size.ts';
import type { OpenDisk } from './disks/disks.ts';

/**
 * Partition tables, RAID and LVM labels and file system signatures all lie this close to an end of what holds them.
 * It is a whole number of sectors of any size, and covers either copy of a GPT in any of them.
 */
const EDGE = MiB;

/** No table or signature is at its start, as after `eraseMetadata`. */
export const isBlank = async (target: OpenDisk): Promise<boolean> => !(await target.read(0, EDGE)).some(Boolean);

/** Returns what it zeroed. */
export async function zeroEdges(target: OpenDisk, { start, length }: Extent): Promise<Extent[]> {
  const zeros = Buffer.alloc(Math.min(EDGE, length));
  const edges = [start + length - zeros.length, start].map((position) => ({ start: position, length: zeros.length }));
  for (const edge of edges) await target.write(edge.start, zeros);
  return edges;
}

/**
 * Makes a disk look blank, without erasing its data, and returns what it zeroed. Partitions get the same treatment, or
 * what was in them would reappear under a new table with the same layout. The table goes last, so an interrupted wipe
 * can be repeated.
 */
export async function eraseMetadata(target: OpenDisk): Promise<Extent[]> {
  const { size } = target.disk;
  const zeroed: Extent[] = [];
  for (const partition of await findPartitions(target.read, size, target.sectorSize))
    zeroed.push(...(await zeroEdges(target, partition)));
  await target.sync();
  zeroed.push(...(await zeroEdges(target, { start: 0, length: size })));
  await target.sync();
  return zeroed;
}
