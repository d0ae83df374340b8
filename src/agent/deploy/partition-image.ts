/** Writes an image that is one file system, and makes the partitions around it. */
import { isLinuxRoot, probeFileSystem } from '../../formats/file-system.ts';
import { readMbr } from '../../formats/partitions/mbr.ts';
import type { Disk } from '../../model/disk.ts';
import type { Layout } from '../../model/disk-layout.ts';
import type { EphemeralFormat } from '../../model/ephemeral.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { eraseMetadata, zeroEdges } from '../erase.ts';
import type { System } from '../system.ts';
import type { Workshop } from '../workshop.ts';
import type { PartitionPlan } from './partition-plan.ts';
import { deviceOf, partOf, rescan, writeTable } from './volumes.ts';

/** The labels under which cloud-init mounts the one, and the stock agent makes the other. */
const EPHEMERAL_LABEL = 'ephemeral0';
const SWAP_LABEL = 'swap1';

const ext = (type: string): [string, ...string[]] => ['mke2fs', '-q', '-F', '-t', type, '-L'];

/** Each takes the label and the device next. */
const MAKERS: Record<EphemeralFormat, [program: string, ...args: string[]]> = {
  ext2: ext('ext2'),
  ext3: ext('ext3'),
  ext4: ext('ext4'),
  vfat: ['mkfs.fat', '-n'],
  xfs: ['mkfs.xfs', '-f', '-L'],
  btrfs: ['mkfs.btrfs', '-f', '-L'],
};
const NOT_IN_RAMDISK: Partial<Record<EphemeralFormat, string>> = { btrfs: 'btrfs-progs' };

const formatOf = (layout: Layout): EphemeralFormat | undefined =>
  layout.ephemeral_mb > 0 && !layout.preserve_ephemeral ? (layout.ephemeral_format ?? 'ext4') : undefined;

export async function assertCanFormat(system: System, layout: Layout): Promise<void> {
  const format = formatOf(layout);
  const debian = format && NOT_IN_RAMDISK[format];
  if (!debian) return;
  await system.run(MAKERS[format][0], ['-V']).catch((error: unknown) => {
    throw invalid(
      `The agent cannot make ${format}: ${messageOf(error)} Add it with \`rackwake setup --package ${debian}\`.`,
    );
  });
}

async function assertFileSystem({ read, sectorSize, disk }: OpenDisk): Promise<void> {
  const found = await probeFileSystem(read);
  if (!isLinuxRoot(found)) {
    throw invalid(
      (await readMbr(read, 512))?.partitions.length
        ? 'The image has a partition table, so it is not a partition image. Set image_type to "whole-disk".'
        : 'A partition image must be an ext4, XFS or Btrfs file system, and this is none of them.',
    );
  }
  if (found.blockSize < sectorSize) {
    throw invalid(
      `The image's ${found.type} file system is made for units of ${found.blockSize} bytes, and cannot be mounted on ${disk.name}, which has ${sectorSize}-byte sectors. Make it with \`mke2fs -b 4096\` or \`mkfs.xfs -s size=4096\`.`,
    );
  }
}

/** `fill` writes the image to the root partition. A preserved partition is never written, and never out of the table. */
export async function writePartitions<T>(
  target: OpenDisk,
  { table, parts, layout: { preserve_ephemeral } }: PartitionPlan,
  fill: (root: OpenDisk) => Promise<T>,
): Promise<T> {
  async function partition(): Promise<void> {
    if (!preserve_ephemeral) await eraseMetadata(target);
    // What is left of a GPT would contradict an MBR.
    else if (table.kind === 'msdos') await target.write(512, Buffer.alloc(MiB - 512));
    await writeTable(target, table);
    for (const part of Object.values(parts))
      if (!preserve_ephemeral || part !== parts.ephemeral) await zeroEdges(target, part);
  }
  let partitioning: Promise<void> | undefined;
  // Not before the first write: a URL that gives no image leaves the disk as it was.
  const root = partOf(target, parts.root, () => {
    partitioning ??= partition();
    return partitioning;
  });
  const result = await fill({ ...root, disk: { ...root.disk, name: `the root partition of ${target.disk.name}` } });
  await assertFileSystem(root);
  return result;
}

export const makeEsp = (system: System, device: string): Promise<string> =>
  system.run('mkfs.fat', ['-F', '32', '-n', 'efi-part', device]);

/** The disk must be closed. */
export async function formatPartitions(
  shop: Workshop,
  disk: Disk,
  { layout, parts: { ESP, swap, ephemeral } }: PartitionPlan,
): Promise<void> {
  const { system } = shop;
  await rescan(shop, disk);
  if (ESP) await makeEsp(system, deviceOf(disk, ESP));
  if (swap) await system.run('mkswap', ['-L', SWAP_LABEL, deviceOf(disk, swap)]);
  const format = formatOf(layout);
  if (!ephemeral || !format) return;
  const [program, ...args] = MAKERS[format];
  await system.run(program, [...args, EPHEMERAL_LABEL, deviceOf(disk, ephemeral)]);
}
