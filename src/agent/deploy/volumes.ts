/** A disk's partitions, on the disk itself and as the kernel shows them. */
import type { FileSystem } from '../../formats/file-system.ts';
import { probeFileSystem } from '../../formats/file-system.ts';
import type { Extent } from '../../formats/partition-table.ts';
import { encodeTable, readTable } from '../../formats/partitions/edit.ts';
import type { Geometry, Partition, Table } from '../../formats/partitions/table.ts';
import type { Disk } from '../../model/disk.ts';
import { sleep } from '../../platform/clock.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { withDisk, ZEROING_UNIT } from '../disks/disks.ts';
import type { Workshop } from '../workshop.ts';

export interface Volume extends Partition {
  readonly device: string;
  readonly content: FileSystem | undefined;
}

/** A partition as firmware is told of it. */
export interface Place {
  readonly disk: string;
  readonly number: number;
}

export const geometryOf = ({ disk, sectorSize }: OpenDisk): Geometry => ({ size: disk.size, sectorSize });

export const tableOf = (target: OpenDisk): Promise<Table | undefined> => readTable(target.read, geometryOf(target));

export const deviceOf = ({ name }: Disk, { number }: Partition): string =>
  `${name}${/\d$/.test(name) ? 'p' : ''}${number}`;

/** A partition's device, taken apart again. */
export function placeOf(device: string): Place {
  const [, disk = '', number] = /^(.+?)(?:(?<=\d)p)?(\d+)$/.exec(device) ?? [];
  return { disk, number: Number(number) };
}

export const volumesOf = (target: OpenDisk, table: Table | undefined): Promise<Volume[]> =>
  Promise.all(
    (table?.partitions ?? []).map(async (partition) => ({
      ...partition,
      device: deviceOf(target.disk, partition),
      content: await probeFileSystem(target.read, partition.start),
    })),
  );

export const readVolumes = ({ disks }: Workshop, disk: Disk): Promise<Volume[]> =>
  withDisk(disks, disk, async (target) => volumesOf(target, await tableOf(target)));

export async function writeTable(target: OpenDisk, table: Table): Promise<void> {
  for (const batch of encodeTable(table, geometryOf(target))) {
    for (const { position, data } of batch) await target.write(position, data);
    await target.sync();
  }
}

/** A part of a disk, as if it were a whole one. Nothing outside it can be reached. Each change awaits `ready` first. */
export function partOf(target: OpenDisk, { start, length }: Extent, ready?: () => Promise<void>): OpenDisk {
  const { zero } = target;
  async function admit(position: number, count: number): Promise<number> {
    if (position < 0 || position + count > length) throw new Error('A write would leave its partition.');
    await ready?.();
    return start + position;
  }
  return {
    disk: { ...target.disk, size: length },
    sectorSize: target.sectorSize,
    sync: target.sync,
    read: (position, wanted) => target.read(start + position, Math.max(0, Math.min(wanted, length - position))),
    write: async (position, data) => target.write(await admit(position, data.length), data),
    zero:
      zero && start % ZEROING_UNIT === 0
        ? async (position, count) => zero(await admit(position, count), count)
        : undefined,
  };
}

/** Makes the kernel's partitions those of the table. The disk must be closed. */
export async function rescan({ system, signal }: Workshop, disk: Disk): Promise<void> {
  // udev opens a disk that has just been written, and the kernel refuses meanwhile.
  for (let attempt = 1; ; attempt++) {
    await system.run('udevadm', ['settle']);
    try {
      await system.run('blockdev', ['--rereadpt', disk.name]);
      break;
    } catch (error) {
      if (attempt === 5) throw error;
      await sleep(500, undefined, { signal });
    }
  }
  await system.run('udevadm', ['settle']);
}
