/**
 * Whether a BMC shows enough to keep a RAID change off the disks in `skip_block_devices`. Those hints describe a disk as
 * the OS sees it, so one that matches nothing here may still mean a volume that is about to be deleted.
 */
import type { Disk } from '../../model/disk.ts';
import { parseDiskHints } from '../../model/disk-hints.ts';
import type { JsonObject } from '../../model/json.ts';
import { isObject, printable } from '../../model/json.ts';
import { invalid } from '../../model/problem.ts';
import { disksOf } from '../../model/raid/disks.ts';
import type { Controller, Volume } from '../../model/raid.ts';

/** What a change destroys on one controller. */
interface Loss {
  readonly controller: Controller;
  readonly volumes: readonly Volume[];
  /** The ids of the drives that go into new volumes. */
  readonly drives: readonly string[];
}

const SUBJECT = 'properties.skip_block_devices';
const protectionsIn = (properties: JsonObject): JsonObject[] =>
  [properties.skip_block_devices ?? []].flat().filter(isObject);
const matches = (hints: JsonObject, disk: Disk): boolean => parseDiskHints(hints, SUBJECT).matches(disk);

/** The OS has its own names and paths, and its own words for a model, a vendor and a transport. */
function isKnown(key: string, disk: Disk): boolean {
  if (key === 'size' || key === 'rotational') return true;
  return (key === 'serial' || key === 'wwn' || key === 'wwn_with_extension') && disk[key] !== null;
}

const mayMean = (hints: JsonObject, disk: Disk): boolean =>
  Object.entries(hints).every(([key, value]) => !isKnown(key, disk) || matches({ [key]: value }, disk));

const namesOneDisk = (hints: JsonObject): boolean =>
  parseDiskHints(hints, SUBJECT).namesDisk && !JSON.stringify(hints).includes('<or>');

const drivesOf = (controller: Controller, ids?: readonly string[]): Disk[] =>
  disksOf({ ...controller, volumes: [], drives: controller.drives.filter(({ id }) => ids?.includes(id) ?? true) });

const volumesOf = (controller: Controller, volumes: readonly Volume[]): Disk[] =>
  disksOf({ ...controller, volumes, drives: controller.drives.filter(({ id }) => isMember(id, volumes)) });

const isMember = (drive: string, volumes: readonly Volume[]): boolean =>
  volumes.some(({ drives }) => drives.includes(drive));

const plainlyNames = (hints: JsonObject, controllers: readonly Controller[]): boolean =>
  namesOneDisk(hints) &&
  controllers.some((controller) =>
    [...disksOf(controller), ...drivesOf(controller)].some((disk) => matches(hints, disk)),
  );

/** The disk at stake that the hints may mean, if there is one. What they plainly match has been spared already. */
function atRisk(hints: JsonObject, controllers: readonly Controller[], losses: readonly Loss[]): Disk | undefined {
  const isMatched = (disk: Disk): boolean => matches(hints, disk);
  for (const { controller, volumes } of losses) {
    const opaque = volumes.filter(({ drives }) => drives.length === 0);
    if (opaque.length > 0 && drivesOf(controller).some(isMatched)) return volumesOf(controller, opaque)[0];
  }
  if (plainlyNames(hints, controllers)) return undefined;
  return losses
    .flatMap(({ controller, volumes, drives }) => {
      // The OS does not see the members of a volume.
      const loose = drives.filter((id) => !isMember(id, controller.volumes));
      return [...volumesOf(controller, volumes), ...drivesOf(controller, loose)];
    })
    .find((disk) => mayMean(hints, disk));
}

/** For a BMC that picks the drives of a new volume itself. `controller` is as it will be once volumes have been deleted. */
export function assertAnyMayBePicked(
  properties: JsonObject,
  controllers: readonly Controller[],
  controller: Controller,
): void {
  const free = controller.drives.filter(({ id }) => !isMember(id, controller.volumes)).map(({ id }) => id);
  for (const hints of protectionsIn(properties)) {
    const isPlain = plainlyNames(hints, controllers);
    const disk = drivesOf(controller, free).find((each) => (isPlain ? matches : mayMean)(hints, each));
    if (!disk) continue;
    throw invalid(
      `This vendor's BMC may build a volume on any free drive, and so on ${disk.name}, which ${printable(JSON.stringify(hints), 200)} in skip_block_devices may mean. Nothing was changed. Take that drive out, or remove the hint.`,
    );
  }
}

export function assertSpares(
  properties: JsonObject,
  controllers: readonly Controller[],
  losses: readonly Loss[],
): void {
  for (const { controller, volumes, drives } of losses) {
    const opaque = controller.volumes.find((volume) => volume.drives.length === 0 && !volumes.includes(volume));
    if (opaque && drives.length > 0) {
      throw invalid(
        `The BMC does not say which drives the volume ${opaque.id} on ${controller.id} has, so none there is known to be free. Nothing was changed. Set delete_existing, or name another controller.`,
      );
    }
  }
  for (const hints of protectionsIn(properties)) {
    const disk = atRisk(hints, controllers, losses);
    if (disk) {
      throw invalid(
        `The BMC cannot tell whether ${printable(JSON.stringify(hints), 200)} in skip_block_devices means ${disk.name}, which this step would destroy. Nothing was changed. Name the disk by a serial or wwn that inspection shows under plugin_data.storage, or remove the hint.`,
      );
    }
  }
}
