/** Describes a machine's disks from what the kernel and udev publish. Reads only. */
import { readdir, readFile, realpath } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Disk } from '../../model/disk.ts';
import { UNKNOWN_DISK } from '../../model/disk.ts';

/** Devices that are not a whole physical disk: optical drives, loop and RAM devices, RAID and device-mapper volumes. */
const WHOLE_DISK = /^(sd[a-z]+|vd[a-z]+|xvd[a-z]+|nvme\d+n\d+|mmcblk\d+|pmem\d+)$/;

const ARRAY = /^md\d+$/;

/** What shows in the path of a device that is attached in each way. The first match counts. */
const TRANSPORTS: Record<string, RegExp> = {
  fc: /\/rport-/,
  iscsi: /\/session\d+\//,
  usb: /\/usb\d+\//,
  sata: /\/ata\d+\//,
  sas: /\/end_device-/,
  virtio: /\/virtio\d+\//,
};

/** Attributes are often missing, and some fail when read. */
export const attribute = (...path: string[]): Promise<string | null> =>
  readFile(join(...path), 'latin1').then(
    (text) => text.trim() || null,
    () => null,
  );

export const namesIn = (...path: string[]): Promise<string[]> => readdir(join(...path)).catch(() => []);

async function udevRecord(root: string, device: string): Promise<{ properties: Map<string, string>; links: string[] }> {
  const lines = (await attribute(root, 'run/udev/data', `b${await attribute(device, 'dev')}`))?.split('\n') ?? [];
  return {
    properties: new Map(
      lines.flatMap((line) => (line.startsWith('E:') ? [line.slice(2).split(/=(.*)/) as [string, string]] : [])),
    ),
    links: lines.filter((line) => line.startsWith('S:')).map((line) => `/dev/${line.slice(2)}`),
  };
}

/** With native multipath a namespace belongs to a subsystem, and the controllers are inside that. */
async function nvmeTransport(device: string): Promise<string> {
  const parent = join(device, 'device');
  const controllers = (await namesIn(parent)).filter((name) => /^nvme\d+$/.test(name));
  const transports = await Promise.all(['.', ...controllers].map((name) => attribute(parent, name, 'transport')));
  // Local only if it says so: a disk whose controllers cannot be read is left alone.
  return transports.includes('pcie') && transports.every((one) => one === null || one === 'pcie') ? 'nvme' : 'nvme-of';
}

async function transportOf(root: string, name: string, device: string): Promise<string | null> {
  if (name.startsWith('nvme')) return nvmeTransport(device);
  const host = /\/(host\d+)\//.exec(device)?.[1];
  if (host && (await attribute(root, 'sys/class/scsi_host', host, 'proc_name')) === 'ib_srp') return 'srp';
  return Object.keys(TRANSPORTS).find((transport) => TRANSPORTS[transport]?.test(device)) ?? null;
}

const distinct = (...names: (string | null | undefined)[]): string[] => [
  ...new Set(names.flatMap((name) => name || [])),
];

async function describe(root: string, name: string): Promise<Disk | undefined> {
  const device = await realpath(join(root, 'sys/block', name)).catch(() => undefined);
  // The kernel counts in units of 512 bytes, whatever the disk's sector size.
  const size = device ? 512 * Number(await attribute(device, 'size')) : 0;
  if (!device || !size) return undefined;

  const { properties: udev, links } = await udevRecord(root, device);
  // The four bytes before the serial number are the header of its SCSI page.
  const scsiSerial = (await attribute(device, 'device/vpd_pg80'))?.slice(4).replaceAll('\0', '').trim();
  const [serial = null, ...other_serials] = distinct(
    await attribute(device, 'serial'),
    await attribute(device, 'device/serial'),
    scsiSerial,
    udev.get('ID_SERIAL_SHORT'),
    udev.get('ID_SERIAL'),
  );
  const [wwn = null, ...other_wwns] = distinct(udev.get('ID_WWN'), await attribute(device, 'wwid'));
  return {
    name: `/dev/${name}`,
    size,
    rotational: (await attribute(device, 'queue/rotational')) === '1',
    model: await attribute(device, 'device/model'),
    vendor: await attribute(device, 'device/vendor'),
    serial,
    wwn,
    wwn_with_extension: udev.get('ID_WWN_WITH_EXTENSION') ?? wwn,
    wwn_vendor_extension: udev.get('ID_WWN_VENDOR_EXTENSION') ?? null,
    hctl: /\/(\d+:\d+:\d+:\d+)\/block\//.exec(device)?.[1] ?? null,
    by_path: links.find((link) => link.startsWith('/dev/disk/by-path/')) ?? null,
    tran: await transportOf(root, name, device),
    ...(other_serials.length > 0 && { other_serials }),
    ...(other_wwns.length > 0 && { other_wwns }),
  };
}

/** The whole disks that a block device lies on, through partitions and arrays. Names here have no `/dev/`. */
export async function disksUnder(root: string, name: string): Promise<string[]> {
  const device = await realpath(join(root, 'sys/class/block', name)).catch(() => undefined);
  if (device && (await attribute(device, 'partition'))) return disksUnder(root, basename(dirname(device)));
  const parts = await namesIn(root, 'sys/block', name, 'slaves');
  if (parts.length === 0) return [name];
  return [...new Set((await Promise.all(parts.map((part) => disksUnder(root, part)))).flat())].sort();
}

async function describeArray(root: string, name: string, disks: readonly Disk[]): Promise<Disk | undefined> {
  const device = join(root, 'sys/block', name);
  const size = 512 * Number(await attribute(device, 'size'));
  if (!size) return undefined;
  const under = await disksUnder(root, name);
  const members = disks.filter((disk) => under.includes(basename(disk.name)));
  return {
    ...UNKNOWN_DISK,
    name: `/dev/${name}`,
    size,
    rotational: members.some(({ rotational }) => rotational),
    model: await attribute(device, 'md/level'),
    serial: (await attribute(device, 'md/uuid'))?.replaceAll('-', '').match(/.{8}/g)?.join(':') ?? null,
    members,
  };
}

async function describeAll(root: string, readOnly: boolean): Promise<Disk[]> {
  const all = (await readdir(join(root, 'sys/block'))).sort();
  const flags = await Promise.all(all.map((name) => attribute(root, 'sys/block', name, 'ro')));
  const names = all.filter((_, at) => (flags[at] === '1') === readOnly);
  const each = async (kind: RegExp, read: (name: string) => Promise<Disk | undefined>): Promise<Disk[]> =>
    (await Promise.all(names.filter((name) => kind.test(name)).map(read))).filter((disk) => disk !== undefined);

  const disks = await each(WHOLE_DISK, (name) => describe(root, name));
  const arrays = readOnly ? [] : await each(ARRAY, (name) => describeArray(root, name, disks));
  const marked = disks.map((disk) => {
    const holder = arrays.find(({ members }) => members?.includes(disk));
    return holder ? { ...disk, array: holder.name } : disk;
  });
  return [...marked, ...arrays];
}

/** Every writable whole disk, and then every running software RAID array. `root` holds `sys` and `run`. */
export const listDisks = (root: string): Promise<Disk[]> => describeAll(root, false);

export const listReadOnlyDisks = (root: string): Promise<Disk[]> => describeAll(root, true);

/** Disks that show no size, as one does that has failed or has 520-byte sectors. An empty card reader is not among them. */
export async function listUnreadableDisks(root: string): Promise<string[]> {
  const found: string[] = [];
  for (const name of (await namesIn(root, 'sys/block')).filter((each) => WHOLE_DISK.test(each)).sort()) {
    const [size, removable] = await Promise.all(
      ['size', 'removable'].map((key) => attribute(root, 'sys/block', name, key)),
    );
    if (size === '0' && removable !== '1') found.push(`/dev/${name}`);
  }
  return found;
}

export async function sectorSizeOf(root: string, disk: Disk): Promise<number> {
  return Number(await attribute(root, 'sys/block', disk.name.replace('/dev/', ''), 'queue/logical_block_size')) || 512;
}
