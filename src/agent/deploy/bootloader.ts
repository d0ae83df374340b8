/** Makes the firmware boot what has been written. */
import { listFat } from '../../formats/fat/read.ts';
import { probeFileSystem } from '../../formats/file-system.ts';
import type { Extent } from '../../formats/partition-table.ts';
import { partitionFor } from '../../formats/partitions/table.ts';
import type { Disk } from '../../model/disk.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { withDisk } from '../disks/disks.ts';
import { findArrays } from '../raid/arrays.ts';
import type { Workshop } from '../workshop.ts';
import { espMirrorOf } from './array-boot.ts';
import { installGrub } from './grub.ts';
import { firmwareOf } from './root-disk.ts';
import { replaceEntries } from './uefi-entries.ts';
import { chooseLoader, FALLBACK_LOADER, fileAt } from './uefi-loader.ts';
import type { Place } from './volumes.ts';
import { deviceOf, partOf, placeOf, readVolumes, rescan, tableOf } from './volumes.ts';

interface Esp {
  /** The disk or the mirror that holds it, and where. */
  readonly holder: Disk;
  readonly extent: Extent;
  readonly device: string;
  readonly uuid: string;
  readonly places: readonly Place[];
}

async function mirroredEsp(shop: Workshop, array: Disk): Promise<Esp | undefined> {
  const holder = await espMirrorOf(shop, array);
  const uuid = holder && (await withDisk(shop.disks, holder, ({ read }) => probeFileSystem(read)))?.uuid;
  if (!holder || !uuid) return undefined;
  const { devices = [] } = (await findArrays(shop.system)).find((each) => each.uuid === holder.serial) ?? {};
  const places = devices.toSorted().map(placeOf);
  return { holder, extent: { start: 0, length: holder.size }, device: holder.name, uuid, places };
}

const plainEsp = (shop: Workshop, holder: Disk): Promise<Esp | undefined> =>
  withDisk(shop.disks, holder, async (target) => {
    const extent = partitionFor(await tableOf(target), 'esp');
    const content = extent && (await probeFileSystem(target.read, extent.start));
    if (!extent || content?.type !== 'vfat' || !content.uuid) return undefined;
    const places = [{ disk: holder.name, number: extent.number }];
    return { holder, extent, device: deviceOf(holder, extent), uuid: content.uuid, places };
  });

async function findEsp(shop: Workshop, disk: Disk): Promise<Esp> {
  const esp = await (disk.members ? mirroredEsp : plainEsp)(shop, disk);
  if (esp) return esp;
  throw invalid(
    `The machine boots with UEFI, and the image on ${disk.name} has no EFI system partition. Use an image for UEFI, or switch the machine to BIOS.`,
  );
}

export async function addBootEntries(
  shop: Workshop,
  { holder, extent, places }: Omit<Esp, 'device' | 'uuid'>,
): Promise<string[]> {
  // The kernel caches a disk apart from its partitions, so it may not show what was written through those.
  await shop.system.run('blockdev', ['--flushbufs', holder.name]);
  const [loader, fallback] = await withDisk(shop.disks, holder, async (target) => {
    const files = await listFat(partOf(target, extent).read);
    return [await chooseLoader(files), fileAt(files, FALLBACK_LOADER)] as const;
  });
  if (!loader) {
    throw invalid(
      `The image's EFI system partition has no boot loader for this machine, such as ${FALLBACK_LOADER}. Check that the image is for UEFI on ${process.arch}.`,
    );
  }
  return replaceEntries(shop.system, places, loader).catch((error: unknown) => {
    if (!fallback) throw error;
    return [`The firmware took no boot entry, and will have to find ${FALLBACK_LOADER} itself: ${messageOf(error)}`];
  });
}

/** Returns what it did. `rootUuid` names a file system if the image was a partition image. Harmless to repeat. */
export async function installBootloader(shop: Workshop, disk: Disk, rootUuid: string | undefined): Promise<string[]> {
  const volumes = await readVolumes(shop, disk);
  const root = volumes.find(({ content }) => rootUuid && content?.uuid === rootUuid.toLowerCase());
  const esp = firmwareOf(shop.system) === 'uefi' ? await findEsp(shop, disk) : undefined;
  const needsGrub = root !== undefined || disk.members !== undefined;
  if (!esp && !needsGrub) return [];

  await rescan(shop, disk);
  const done = needsGrub ? [await installGrub(shop, { disk, volumes, root, esp })] : [];
  return esp ? [...done, ...(await addBootEntries(shop, esp))] : done;
}
