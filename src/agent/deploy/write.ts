/** The step `write_image`: chooses the disk, writes the image, and arranges everything around it. */
import * as z from 'zod';
import type { ConfigDrive } from '../../formats/config-drive.ts';
import { unpackConfigDrive } from '../../formats/config-drive.ts';
import { probeFileSystem } from '../../formats/file-system.ts';
import type { Disk } from '../../model/disk.ts';
import { describeDisk } from '../../model/disk.ts';
import type { Layout } from '../../model/disk-layout.ts';
import { layoutIn } from '../../model/disk-layout.ts';
import type { JsonObject } from '../../model/json.ts';
import type { BootMode } from '../../model/node.ts';
import { jsonObject, parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import { prebuiltDrive } from '../../protocols/agent/config-drive.ts';
import { readImageInfo } from '../../protocols/agent/image-info.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { withDisk } from '../disks/disks.ts';
import { writeImage } from '../image/write-image.ts';
import { hasBlockDevices } from '../raid/arrays.ts';
import { leftoversBeside, retire } from '../storage/leftovers.ts';
import type { Workshop } from '../workshop.ts';
import { fillEspMirror, prepareMembers } from './array-boot.ts';
import type { WrittenDrive } from './config-drive.ts';
import { writeConfigDrive } from './config-drive.ts';
import { TARGET, whileMounted } from './mounts.ts';
import { assertCanFormat, formatPartitions, writePartitions } from './partition-image.ts';
import type { PartitionPlan } from './partition-plan.ts';
import { keepingEphemeral, planPartitions } from './partition-plan.ts';
import { findRootDisk, firmwareOf } from './root-disk.ts';
import { deviceOf, geometryOf, rescan, tableOf } from './volumes.ts';
import { fitToDisk } from './whole-disk.ts';

export interface Deployed {
  readonly disk: Disk;
  /** The UUID of a partition image's file system. */
  readonly rootUuid?: string | undefined;
}

interface Job {
  readonly disk: Disk;
  readonly drive: ConfigDrive | undefined;
  /** Writes the image, and returns a sentence about that. */
  fill(target: OpenDisk): Promise<string>;
}

interface Written extends Deployed {
  readonly story: string[];
  readonly drive: WrittenDrive | undefined;
}

const configdrive = z.string().nullish();
const writeArgs = z.object({ image_info: jsonObject, configdrive });
const extras = z.object({ configdrive, deploy_boot_mode: z.enum(['bios', 'uefi']).nullish() });

const writeWholeDisk = (shop: Workshop, { disk, drive, fill }: Job): Promise<Written> =>
  withDisk(shop.disks, disk, async (target) => ({
    disk,
    story: [await fill(target)],
    drive: await fitToDisk(target, drive),
  }));

const planFor = (
  shop: Workshop,
  disk: Disk,
  layout: Layout,
  mode: BootMode,
  hasConfigDrive: boolean,
): Promise<PartitionPlan> =>
  withDisk(shop.disks, disk, async (target) => {
    const plan = planPartitions(layout, {
      ...geometryOf(target),
      mode,
      isArray: Boolean(disk.members),
      hasConfigDrive,
    });
    return layout.preserve_ephemeral ? keepingEphemeral(plan, await tableOf(target), describeDisk(disk)) : plan;
  });

async function writePartitioned(shop: Workshop, { disk, drive, fill }: Job, plan: PartitionPlan): Promise<Written> {
  const written = await withDisk(shop.disks, disk, async (target) => {
    const sentence = await writePartitions(target, plan, fill);
    const { root, 'config drive': place } = plan.parts;
    const rootUuid = (await probeFileSystem(target.read, root.start))?.uuid;
    return { sentence, rootUuid, drive: drive && place && (await writeConfigDrive(target, place, drive)) };
  });
  await formatPartitions(shop, disk, plan);
  const parts = Object.entries(plan.parts).map(([role, { length }]) => {
    return `${role} ${formatSize(length)}${role === 'ephemeral' && plan.layout.preserve_ephemeral ? ' (preserved)' : ''}`;
  });
  const story = [written.sentence, `Partitioned ${disk.name} (${plan.table.kind}): ${parts.join(', ')}`];
  return { disk, story, rootUuid: written.rootUuid, drive: written.drive };
}

/** Our own reader has read it back. One that we made must also satisfy the kernel's, which is what the OS will use. */
async function confirmDrive(shop: Workshop, disk: Disk, { partition, converted }: WrittenDrive): Promise<string> {
  if (converted && hasBlockDevices(shop.system)) {
    await rescan(shop, disk);
    await whileMounted(shop, ['-t', 'vfat', '-o', 'ro', deviceOf(disk, partition)], TARGET, async () => {});
  }
  const how = converted ? ", as FAT to suit the disk's sectors" : '';
  return `Wrote the config drive to partition ${partition.number}${how}, and read it back`;
}

export async function deploy(shop: Workshop, node: AgentNode, args: JsonObject): Promise<[Deployed, string[]]> {
  const { image_info, configdrive } = parse(writeArgs, args, 'args');
  const { deploy_boot_mode, configdrive: inside } = parse(extras, image_info, 'image_info');
  const image = readImageInfo(image_info);
  if (image.format === 'archive') throw invalid('write_image takes a disk, and this image is an archive.');
  const layout = layoutIn(image_info, node);
  if (layout) await assertCanFormat(shop.system, layout);
  const source = configdrive || inside;
  const drive = source ? await unpackConfigDrive(await prebuiltDrive(source, shop.signal)) : undefined;
  const mode = firmwareOf(shop.system) ?? deploy_boot_mode ?? 'bios';

  const chosen = await findRootDisk(shop, node);
  const plan = layout && (await planFor(shop, chosen, layout, mode, drive !== undefined));
  // All that can be refused without the image has been, and from here on disks are written.
  const disk = chosen.members ? await prepareMembers(shop, node, chosen, mode) : chosen;
  async function fill(target: OpenDisk): Promise<string> {
    shop.log(`Writing ${image.name} to ${describeDisk(disk)}`);
    const began = performance.now();
    const bytes = await writeImage(target, image, shop);
    return `Wrote ${formatSize(bytes)} to ${describeDisk(disk)} in ${formatDuration(performance.now() - began)}; its ${image.checksum.algorithm} checksum matches`;
  }
  const job = { disk, drive, fill };
  const leftovers = await leftoversBeside(shop, node, disk);
  const written = await (plan ? writePartitioned(shop, job, plan) : writeWholeDisk(shop, job));
  if (disk.members && mode === 'uefi') await fillEspMirror(shop, disk);
  written.story.push(...(await retire(shop, leftovers)));
  return [written, [...written.story, ...(written.drive ? [await confirmDrive(shop, disk, written.drive)] : [])]];
}
