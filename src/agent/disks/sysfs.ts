/** Describes a machine's disks from what the kernel and udev publish. Reads only. */
import { readdir, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Disk } from '../../model/disk.ts';

/** Devices that are not a whole physical disk: optical drives, loop and RAM devices, RAID and device-mapper volumes. */
const WHOLE_DISK = /^(sd[a-z]+|vd[a-z]+|xvd[a-z]+|nvme\d+n\d+|mmcblk\d+|pmem\d+)$/;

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
const attribute = (...path: string[]): Promise<string | null> =>
  readFile(join(...path), 'latin1').then(
    (text) => text.trim() || null,
    () => null,
  );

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
  const controllers = (await readdir(parent).catch(() => [])).filter((name) => /^nvme\d+$/.test(name));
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

async function describe(root: string, name: string): Promise<Disk | undefined> {
  const device = await realpath(join(root, 'sys/block', name)).catch(() => undefined);
  // The kernel counts in units of 512 bytes, whatever the disk's sector size.
  const size = device ? 512 * Number(await attribute(device, 'size')) : 0;
  if (!device || !size || (await attribute(device, 'ro')) === '1') return undefined;

  const { properties: udev, links } = await udevRecord(root, device);
  // The four bytes before the serial number are the header of its SCSI page.
  const scsiSerial = (await attribute(device, 'device/vpd_pg80'))?.slice(4).replaceAll('\0', '').trim();
  const wwn = udev.get('ID_WWN') ?? (await attribute(device, 'wwid'));
  return {
    name: `/dev/${name}`,
    size,
    rotational: (await attribute(device, 'queue/rotational')) === '1',
    model: await attribute(device, 'device/model'),
    vendor: await attribute(device, 'device/vendor'),
    serial:
      (await attribute(device, 'serial')) ??
      (await attribute(device, 'device/serial')) ??
      (scsiSerial || udev.get('ID_SERIAL_SHORT')) ??
      null,
    wwn,
    wwn_with_extension: udev.get('ID_WWN_WITH_EXTENSION') ?? wwn,
    wwn_vendor_extension: udev.get('ID_WWN_VENDOR_EXTENSION') ?? null,
    hctl: /\/(\d+:\d+:\d+:\d+)\/block\//.exec(device)?.[1] ?? null,
    by_path: links.find((link) => link.startsWith('/dev/disk/by-path/')) ?? null,
    tran: await transportOf(root, name, device),
  };
}

/** Every writable whole disk. `root` holds `sys` and `run`. */
export async function listDisks(root: string): Promise<Disk[]> {
  const names = (await readdir(join(root, 'sys/block'))).filter((name) => WHOLE_DISK.test(name));
  return (await Promise.all(names.sort().map((name) => describe(root, name)))).filter((disk) => disk !== undefined);
}

export async function sectorSizeOf(root: string, disk: Disk): Promise<number> {
  return Number(await attribute(root, 'sys/block', disk.name.replace('/dev/', ''), 'queue/logical_block_size')) || 512;
}
