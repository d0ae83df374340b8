/** Puts a config drive on the root disk. */
import { randomBytes } from 'node:crypto';
import type { ConfigDrive } from '../../formats/config-drive.ts';
import { CONFIG_DRIVE_LABEL, isConfigDriveLabel, readConfigDrive } from '../../formats/config-drive.ts';
import { fatShape } from '../../formats/fat/read.ts';
import { buildFat } from '../../formats/fat/write.ts';
import { SECTOR } from '../../formats/iso9660.ts';
import { usableEnd, withPartition } from '../../formats/partitions/edit.ts';
import type { Geometry, Partition, Table } from '../../formats/partitions/table.ts';
import { endOf } from '../../formats/partitions/table.ts';
import { MAX_CONFIG_DRIVE } from '../../model/disk-layout.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { zeroEdges } from '../erase.ts';
import type { Volume } from './volumes.ts';
import { partOf } from './volumes.ts';

export interface WrittenDrive {
  readonly partition: Partition;
  /** It was made anew as FAT, for a disk that could not mount it as it came. */
  readonly converted: boolean;
}

/** One that an image has brought along, empty or not. */
export const configDriveAmong = (volumes: readonly Volume[]): Volume | undefined =>
  volumes.find(({ name, content }) => isConfigDriveLabel(content?.label) || isConfigDriveLabel(name));

/** It goes at the end, which leaves the root free to grow up to it. */
export function withConfigDrive(table: Table, disk: Geometry): Table {
  const start = MiB * Math.floor(usableEnd(table, disk) / MiB) - MAX_CONFIG_DRIVE;
  if (start < Math.max(MiB, ...table.partitions.map(endOf))) {
    throw invalid(
      `The disk has no ${formatSize(MAX_CONFIG_DRIVE)} left at its end for the config drive. Choose a larger disk with root_device.`,
    );
  }
  return withPartition(table, { purpose: 'linux', name: CONFIG_DRIVE_LABEL, start, length: MAX_CONFIG_DRIVE });
}

export async function writeConfigDrive(
  target: OpenDisk,
  partition: Partition,
  { image, files }: ConfigDrive,
): Promise<WrittenDrive> {
  const { sectorSize } = target;
  // Linux mounts no file system whose blocks are smaller than the disk's sectors, and an ISO's have 2 KiB.
  const converted = (fatShape(image)?.sectorSize ?? SECTOR) < sectorSize;
  const size = Math.min(partition.length, 2 * MAX_CONFIG_DRIVE);
  const bytes = converted
    ? buildFat({ label: CONFIG_DRIVE_LABEL, serial: randomBytes(4).readUInt32LE(), size, sectorSize, files })
    : image;
  if (bytes.length > partition.length) {
    throw invalid(
      `The config drive has ${formatSize(bytes.length)}, and the image's ${CONFIG_DRIVE_LABEL} partition only ${formatSize(partition.length)}.`,
    );
  }
  const part = partOf(target, partition);
  await zeroEdges(target, partition);
  await part.write(0, bytes);
  await part.sync();

  const found = await readConfigDrive(part.read);
  if ([...files].some(([path, content]) => !found.get(path)?.equals(content)))
    throw invalid('The config drive does not read back as it was written. Check the disk.');
  return { partition, converted };
}
