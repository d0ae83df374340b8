/** Creates and deletes volumes on the machine's RAID controllers. */
import type { Disk } from '../../model/disk.ts';
import { foreignReason } from '../../model/disk.ts';
import type { JsonObject } from '../../model/json.ts';
import { upstream } from '../../model/problem.ts';
import { isProtected, sparing } from '../../model/raid/disks.ts';
import type { RaidWish } from '../../model/raid/in-band.ts';
import { planVolumes } from '../../model/raid/planner.ts';
import type { VolumeRef } from '../../model/raid/report.ts';
import { builtAs, reportVolumes } from '../../model/raid/report.ts';
import type { Drive, PlannedVolume, Volume } from '../../model/raid.ts';
import { formatSize } from '../../model/size.ts';
import { timestamp } from '../../model/time.ts';
import { sleep } from '../../platform/clock.ts';
import type { Targets } from '../clean/targets.ts';
import { withDisk } from '../disks/disks.ts';
import { eraseMetadata } from '../erase.ts';
import type { Workshop } from '../workshop.ts';
import type { RaidOutcome } from './software.ts';
import { deleteArrays } from './software.ts';
import type { MegaRaid } from './storcli.ts';
import { bootFrom, createVolume, deleteVolume, readController } from './storcli.ts';

const showsVolume = (controller: MegaRaid, { id, wwn }: Volume, disk: Disk): boolean =>
  (wwn !== null && wwn === disk.wwn_with_extension) || controller.osNames[id] === disk.name;

const showsDrive = ({ serial, wwn }: Drive, disk: Disk): boolean =>
  (serial !== null && serial === disk.serial) || (wwn !== null && wwn === disk.wwn);

/** Protection names disks as Linux sees them. What cannot be told apart from a protected disk is taken to be one. */
function mayBeKept({ kept, usable }: Targets, shows: (disk: Disk) => boolean): boolean {
  const behindController = kept.filter((disk) => !foreignReason(disk) && (disk.tran === null || disk.tran === 'sas'));
  return kept.some(shows) || (behindController.length > 0 && !usable.some(shows));
}

/** The controller as a plan may count on it: without the volumes that will go, and with protected drives unfit. */
function asItWillBe(controller: MegaRaid, targets: Targets, clear: boolean): MegaRaid {
  const { protect } = targets.policy;
  const stays = (volume: Volume): boolean =>
    !clear ||
    volume.level === null ||
    isProtected(controller, volume, protect) ||
    mayBeKept(targets, (disk) => showsVolume(controller, volume, disk));
  const judged = (drive: Drive): Drive =>
    controller.passedThrough.includes(drive.id) && mayBeKept(targets, (disk) => showsDrive(drive, disk))
      ? { ...drive, unfit: 'it is, or may be, in skip_block_devices' }
      : sparing(drive, protect);
  return { ...controller, drives: controller.drives.map(judged), volumes: controller.volumes.filter(stays) };
}

/** A new volume shows whatever its drives held, and the next step may want to write to it at once. */
async function blankVolume(shop: Workshop, controller: MegaRaid, volume: Volume): Promise<void> {
  const { giveUpMs, pauseMs } = shop.patience;
  for (const deadline = performance.now() + giveUpMs; performance.now() < deadline; ) {
    // A name may have passed from a deleted volume to another disk, so it counts only where there is no WWN.
    const disk = (await shop.disks.list()).find((each) =>
      volume.wwn ? each.wwn_with_extension === volume.wwn : showsVolume(controller, volume, each),
    );
    if (disk) return void (await withDisk(shop.disks, disk, eraseMetadata));
    await sleep(pauseMs, undefined, { signal: shop.signal });
  }
  throw upstream(`The controller has made the volume ${volume.id}, but Linux shows no disk for it.`);
}

async function build(shop: Workshop, tool: MegaRaid, planned: PlannedVolume): Promise<Volume> {
  const before = await readController(shop.system, tool);
  await createVolume(shop.system, before, planned);
  const after = await readController(shop.system, tool);
  const added = after.volumes.filter(({ id }) => !before.volumes.some((old) => old.id === id));
  const volume = builtAs(planned, added);
  if (!volume)
    throw upstream(`${tool.id} has not made a RAID ${planned.level} volume on ${planned.drives.join(', ')}.`);
  await blankVolume(shop, after, volume);
  return volume;
}

/** Plans first, so that nothing is deleted for a layout that cannot be built. */
export async function configureControllers(
  shop: Workshop,
  controllers: readonly MegaRaid[],
  targets: Targets,
  { wanted, clear }: RaidWish,
): Promise<RaidOutcome> {
  const { system } = shop;
  const future = controllers.map((controller) => asItWillBe(controller, targets, clear));
  const { create, existing } = planVolumes(wanted, future);
  const isRoot = ({ index }: { index: number }): boolean => wanted[index]?.is_root_volume === true;
  let root: VolumeRef | undefined = existing.find(isRoot);

  const result = clear ? await deleteArrays(shop, targets) : [];
  const final: MegaRaid[] = [];
  for (const [at, controller] of controllers.entries()) {
    const { id } = controller;
    const describe = (volume: Volume): string =>
      `volume ${id}/${volume.id} (RAID ${volume.level}, ${formatSize(volume.bytes)}) on ${volume.drives.join(', ')}`;
    // From the highest number down, since some firmware renumbers those above one that goes.
    for (const volume of controller.volumes.filter(({ level }) => clear && level !== null).reverse()) {
      const stays = future[at]?.volumes.includes(volume);
      if (!stays) await deleteVolume(system, controller, volume.id);
      result.push(
        stays ? `Kept the ${describe(volume)}, which is or may be protected` : `Deleted the ${describe(volume)}`,
      );
    }
    for (const planned of create.filter((each) => each.controller === id)) {
      const volume = await build(shop, controller, planned);
      if (isRoot(planned)) root = { controller: id, volume: volume.id };
      result.push(`Created the ${describe(volume)}`);
    }
    if (root?.controller === id) await bootFrom(system, controller, root.volume);
    final.push(await readController(system, controller));
  }
  const { raid_config } = reportVolumes({ raid_config: {}, properties: {} }, final, root, [], timestamp(Date.now()));
  return { logical_disks: (raid_config.logical_disks ?? []) as JsonObject[], result };
}

/** Drives that Linux cannot see, and that therefore no erase reaches. */
export const unseenDrives = (controllers: readonly MegaRaid[]): string[] =>
  controllers.flatMap(({ id, drives, volumes, passedThrough }) =>
    drives
      .filter((drive) => ![...passedThrough, ...volumes.flatMap((volume) => volume.drives)].includes(drive.id))
      .map((drive) => `${drive.id} on ${id}`),
  );
