/** The step `write_archive`: lays the disks out, unpacks a root into them and makes it boot. It may be repeated from any point. */
import * as z from 'zod';
import { unpackConfigDrive } from '../../formats/config-drive.ts';
import type { ImageFile } from '../../formats/disk-image.ts';
import { inspectImage, untilVerified } from '../../formats/disk-image.ts';
import type { Checksum } from '../../model/checksum.ts';
import { describeDisk } from '../../model/disk.ts';
import type { JsonObject } from '../../model/json.ts';
import { asLastRoot } from '../../model/last-root.ts';
import { jsonObject, parse } from '../../model/parse.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { nameOf } from '../../model/storage/layout.ts';
import type { Holder, StoragePlan } from '../../model/storage/plan.ts';
import { formatDuration } from '../../model/time.ts';
import { prebuiltDrive } from '../../protocols/agent/config-drive.ts';
import { readImageInfo } from '../../protocols/agent/image-info.ts';
import type { AgentNode } from '../../protocols/agent/messages.ts';
import { storageOrder } from '../../protocols/agent/storage-order.ts';
import { findTargets, leftAlone } from '../clean/targets.ts';
import { addBootEntries } from '../deploy/bootloader.ts';
import { whileAllMounted } from '../deploy/mounts.ts';
import { firmwareOf } from '../deploy/root-disk.ts';
import { locate } from '../image/write-image.ts';
import { hasBlockDevices, stopArrays } from '../raid/arrays.ts';
import type { Offers, Workshop } from '../workshop.ts';
import { planHere, refusal } from './binding.ts';
import type { Built } from './build.ts';
import { build, holdsEsp } from './build.ts';
import { linuxMounts, makeFileSystems } from './file-systems.ts';
import { hazardsOf } from './hazards.ts';
import { settleIn } from './settle-in.ts';
import { readingWith, unpackRoot } from './unpack.ts';

const archiveArgs = z.object({ image_info: jsonObject, storage: storageOrder, configdrive: z.string().nullish() });

function storyOf({ disks, kept, arrays, groups }: StoragePlan): string[] {
  const list = (holders: readonly Holder[]): string =>
    holders.map(({ content, size }) => `${nameOf(content)} ${formatSize(size)}`).join(', ') || 'nothing';
  return [
    ...disks.map(({ disk, table, partitions }) => `Partitioned ${describeDisk(disk)} (${table}): ${list(partitions)}`),
    ...kept.map(leftAlone),
    ...arrays.map((array) => `Created the RAID ${array.level} array "${array.name}" for ${list([array])}`),
    ...groups.map(({ name, volumes }) => `Created the volume group "${name}" with ${list(volumes)}`),
  ];
}

/** Each attempt starts from new file systems, so nothing of a bad download stays. */
const fill = (shop: Workshop, built: Built, file: ImageFile, checksum: Checksum): Promise<string[]> =>
  untilVerified(file, checksum, async () => {
    const made = await makeFileSystems(shop.system, built);
    const mounts = linuxMounts(made);
    return whileAllMounted(shop, mounts, async () => {
      shop.log(`Unpacking ${file.shown}`);
      const began = performance.now();
      await unpackRoot(
        shop,
        file,
        checksum,
        mounts.map(([, folder]) => folder),
      );
      const sentence = `Unpacked the root in ${formatDuration(performance.now() - began)}; its ${checksum.algorithm} checksum matches`;
      return [sentence, ...(await settleIn(shop, built, made))];
    });
  });

/** Nothing may hold the disks. Each half of a mirrored ESP is a whole FAT volume, so the first is read for all. */
async function tellFirmware(shop: Workshop, plan: StoragePlan): Promise<string[]> {
  const esps = plan.disks.flatMap(({ disk, partitions }) =>
    partitions.filter(({ content }) => holdsEsp(plan, content)).map((partition) => ({ disk, ...partition })),
  );
  const [first] = esps;
  if (!first || plan.boot_mode !== 'uefi' || !plan.loader.install) return [];
  const places = esps.map(({ disk, number }) => ({ disk: disk.name, number }));
  return addBootEntries(shop, { holder: first.disk, extent: { start: first.start, length: first.size }, places });
}

async function writeArchive(shop: Workshop, node: AgentNode, args: JsonObject): Promise<JsonObject> {
  const { system } = shop;
  const { image_info, storage, configdrive } = parse(archiveArgs, args, 'args');
  const drive = configdrive ? await unpackConfigDrive(await prebuiltDrive(configdrive, shop.signal)) : undefined;
  const targets = await findTargets(shop, node);
  const plan = planHere(storage, targets, { mode: firmwareOf(system) ?? 'bios', configDrive: drive !== undefined });
  if (!hasBlockDevices(system))
    throw invalid('This agent is not in a ramdisk, so it cannot carry out a storage layout.');
  const hazards = await hazardsOf(system, plan, targets);
  if (hazards.length > 0) throw refusal(hazards);
  const [file, checksum] = await locate({ ...readImageInfo(image_info), format: 'archive' }, shop);
  await inspectImage(file, readingWith(shop));

  // All that can be refused without the whole image has been, and from here on disks are written.
  const release = (): Promise<void> =>
    stopArrays(
      system,
      plan.disks.map(({ disk }) => disk.name),
    );
  await release();
  let story: string[];
  try {
    await system.run('modprobe', ['-a', 'md_mod', 'dm_mod']);
    story = await fill(shop, await build(shop, plan, drive), file, checksum);
  } catch (error) {
    await release().catch((other: unknown) => shop.log(messageOf(other)));
    throw error;
  }
  // An array that is stopped is marked clean, and remembers how far its first sync has got.
  await release();
  const result = [...storyOf(plan), ...story, ...(await tellFirmware(shop, plan))];
  // A rebuild with a disk image goes there, and not to a smaller disk that the layout kept.
  const booting = plan.disks.find(({ boots }) => boots);
  return { result, root_disk: booting ? asLastRoot(booting.disk, targets.policy) : null };
}

export const STORAGE: Offers = { deploy: { write_archive: { priority: 0, run: writeArchive } } };
