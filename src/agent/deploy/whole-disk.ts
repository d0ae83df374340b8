/** Makes a disk of the whole-disk image that has just been written to it. */
import type { ConfigDrive } from '../../formats/config-drive.ts';
import { isLinuxRoot, probeFileSystem } from '../../formats/file-system.ts';
import { GPT_MAGIC } from '../../formats/partitions/gpt.ts';
import { PROTECTIVE, readMbr } from '../../formats/partitions/mbr.ts';
import { describeDisk } from '../../model/disk.ts';
import { invalid } from '../../model/problem.ts';
import type { OpenDisk } from '../disks/disks.ts';
import type { WrittenDrive } from './config-drive.ts';
import { configDriveAmong, withConfigDrive, writeConfigDrive } from './config-drive.ts';
import { geometryOf, tableOf, volumesOf, writeTable } from './volumes.ts';

/** A GPT's header is in the second sector. An MBR does not say, but its partitions start where file systems do. */
async function suitsSectorSize({ read }: OpenDisk, sectorSize: number): Promise<boolean> {
  const { partitions = [] } = (await readMbr(read, sectorSize)) ?? {};
  if (partitions.some(({ type }) => type === PROTECTIVE)) return String(await read(sectorSize, 8)) === GPT_MAGIC;
  return (await Promise.all(partitions.map(({ start }) => start > 0 && probeFileSystem(read, start)))).some(Boolean);
}

async function assertSuitsDisk(target: OpenDisk): Promise<void> {
  const { sectorSize, disk, read } = target;
  const other = sectorSize === 512 ? 4096 : 512;
  if (!(await suitsSectorSize(target, sectorSize)) && (await suitsSectorSize(target, other))) {
    throw invalid(
      `The image is partitioned for ${other}-byte sectors, and ${describeDisk(disk)} has ${sectorSize}-byte sectors, so it would not boot. Use an image made for those, a partition image, or another disk.`,
    );
  }
  const bare = (await readMbr(read, sectorSize))?.partitions.length ? undefined : await probeFileSystem(read);
  if (isLinuxRoot(bare)) {
    throw invalid(
      `The image is one ${bare.type} file system with no partition table, so it would not boot. Deploy it as a partition image: set image_type to "partition", and root_gb.`,
    );
  }
}

/** Moves a GPT's backup from the image's end to the disk's, and adds the config drive. */
export async function fitToDisk(target: OpenDisk, drive: ConfigDrive | undefined): Promise<WrittenDrive | undefined> {
  await assertSuitsDisk(target);
  const found = await tableOf(target);
  if (!drive) {
    if (found?.kind === 'gpt') await writeTable(target, found);
    return undefined;
  }
  if (!found) throw invalid('The image has no partition table, so there is no place for the config drive.');
  const own = configDriveAmong(await volumesOf(target, found));
  const table = own ? found : withConfigDrive(found, geometryOf(target));
  await writeTable(target, table);
  const partition = own ?? table.partitions.at(-1);
  return partition && writeConfigDrive(target, partition, drive);
}
