/** A stand-in for firmware and a boot loader that start Linux from a CD. It reads the files, and runs none of them. */
import { SECTOR } from '../formats/iso9660.ts';
import type { Disc } from './redfish/host.ts';

interface Extent {
  readonly start: number;
  readonly length: number;
}

const extentOf = (record: Buffer): Extent => ({
  start: SECTOR * record.readUInt32LE(2),
  length: record.readUInt32LE(10),
});

function entryIn(directory: Buffer, name: string): Extent | undefined {
  for (let at = 0; at < directory.length; at += directory[at] || 1) {
    const record = directory.subarray(at, at + (directory[at] ?? 0));
    const found = record.toString('latin1', 33, 33 + (record[32] ?? 0)).replace(/\.?;1$/, '');
    if (found === name.toUpperCase()) return extentOf(record);
  }
  return undefined;
}

export async function readFromDisc(disc: Disc, path: string): Promise<Buffer> {
  const primary = await disc.read(16 * SECTOR, SECTOR);
  if (primary.toString('latin1', 1, 6) !== 'CD001') throw new Error('the CD has no ISO 9660 file system');
  let extent: Extent | undefined = extentOf(primary.subarray(156));
  for (const name of path.split('/').filter(Boolean)) {
    extent = entryIn(await disc.read(extent.start, extent.length), name);
    if (!extent) throw new Error(`the CD has no ${path}`);
  }
  return disc.read(extent.start, extent.length);
}

/** Follows ISOLINUX's configuration as far as a kernel, and returns its command line. */
export async function bootFromDisc(disc: Disc): Promise<string> {
  const configuration = String(await readFromDisc(disc, 'isolinux/isolinux.cfg'));
  const setting = (key: string): string => new RegExp(`^${key} (.*)`, 'm').exec(configuration)?.[1] ?? '';
  for (const key of ['LINUX', 'INITRD']) await readFromDisc(disc, setting(key));
  return setting('APPEND');
}
