/** A controller's drives and volumes as the disks that an OS would see, so that disk hints apply to them. */
import type { Disk } from '../disk.ts';
import { UNKNOWN_DISK } from '../disk.ts';
import type { DiskHints } from '../disk-hints.ts';
import type { Controller, Drive, Volume } from '../raid.ts';

/** `0x` and 16 digits. The rest of a longer one is the vendor's extension. */
const wwnFields = (wwn: string | null): Partial<Disk> => ({ wwn: wwn?.slice(0, 18) ?? null, wwn_with_extension: wwn });

function driveAsDisk({ id, bytes, type, protocol, model, vendor, serial, wwn }: Drive): Disk {
  return {
    ...UNKNOWN_DISK,
    ...wwnFields(wwn),
    name: id,
    size: bytes,
    rotational: type === 'hdd',
    tran: protocol,
    model,
    vendor,
    serial,
  };
}

export const drivesOf = ({ drives }: Controller, volume: Volume): Drive[] =>
  drives.filter(({ id }) => volume.drives.includes(id));

function volumeAsDisk(controller: Controller, volume: Volume): Disk {
  const members = drivesOf(controller, volume);
  // What is not RAID, such as an NVMe namespace, goes by its drive's identity.
  const [only] = volume.level === null && members.length === 1 ? members.map(driveAsDisk) : [];
  const rotational = members.some(({ type }) => type === 'hdd');
  return {
    ...(only ?? { ...UNKNOWN_DISK, ...wwnFields(volume.wwn), rotational }),
    name: volume.id,
    size: volume.bytes,
  };
}

/** The volumes, and the drives that are in none. Their names are the BMC's: it cannot know the OS's. */
export function disksOf(controller: Controller): Disk[] {
  const loose = controller.drives.filter(({ id }) => !controller.volumes.some(({ drives }) => drives.includes(id)));
  return [...controller.volumes.map((volume) => volumeAsDisk(controller, volume)), ...loose.map(driveAsDisk)]
    .filter(({ size }) => size > 0)
    .map((disk) => ({ ...disk, name: `${controller.id}/${disk.name}` }));
}

export const isProtected = (controller: Controller, volume: Volume, protect: readonly DiskHints[]): boolean =>
  [volumeAsDisk(controller, volume), ...drivesOf(controller, volume).map(driveAsDisk)].some((disk) =>
    protect.some((hints) => hints.matches(disk)),
  );

export const sparing = (drive: Drive, protect: readonly DiskHints[]): Drive =>
  protect.some((hints) => hints.matches(driveAsDisk(drive)))
    ? { ...drive, unfit: 'it is in skip_block_devices' }
    : drive;
