/** Lists the files of a FAT12, FAT16 or FAT32 volume. */
import { invalid } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import type { ReadAt } from '../partition-table.ts';
import type { VolumeFile } from '../volume-files.ts';
import { listing, walk } from '../volume-files.ts';
import { decodeFolder, ENTRY } from './entries.ts';

export const FIRST_CLUSTER = 2;
/** With fewer clusters than this a volume is FAT12, whatever it calls itself. */
export const FEWEST_FOR_FAT16 = 4085;
const MAX_FOLDER = 2 * MiB;

/** Positions and sizes are in bytes. */
interface FatShape {
  readonly bits: 12 | 16 | 32;
  readonly sectorSize: number;
  readonly clusterSize: number;
  readonly clusters: number;
  readonly tableAt: number;
  readonly rootAt: number;
  readonly dataAt: number;
}

/** `undefined` if this is not the boot sector of a FAT volume. */
export function fatShape(boot: Buffer): FatShape | undefined {
  if (boot.length < 512 || boot.readUInt16BE(510) !== 0x55aa) return undefined;
  const isFat32 = boot.readUInt16LE(22) === 0;
  if (!boot.toString('latin1', isFat32 ? 82 : 54).startsWith('FAT')) return undefined;
  const sectorSize = boot.readUInt16LE(11);
  const clusterSize = sectorSize * boot.readUInt8(13);
  if (![512, 1024, 2048, 4096].includes(sectorSize) || clusterSize === 0) return undefined;
  const tableAt = sectorSize * boot.readUInt16LE(14);
  const rootAt = tableAt + sectorSize * boot.readUInt8(16) * (boot.readUInt16LE(22) || boot.readUInt32LE(36));
  const dataAt = rootAt + sectorSize * Math.ceil((ENTRY * boot.readUInt16LE(17)) / sectorSize);
  const clusters = Math.floor((sectorSize * (boot.readUInt16LE(19) || boot.readUInt32LE(32)) - dataAt) / clusterSize);
  const bits = isFat32 ? 32 : clusters < FEWEST_FOR_FAT16 ? 12 : 16;
  return { bits, sectorSize, clusterSize, clusters, tableAt, rootAt, dataAt };
}

export async function listFat(read: ReadAt): Promise<VolumeFile[]> {
  const boot = await read(0, 512);
  const shape = fatShape(boot);
  if (!shape) throw invalid('The volume is not FAT.');
  const { bits, clusterSize, clusters, tableAt, rootAt, dataAt } = shape;

  async function after(cluster: number): Promise<number> {
    const link = Buffer.concat([await read(tableAt + Math.floor((cluster * bits) / 8), 4)], 4).readUInt32LE();
    if (bits === 12) return (link >> (cluster % 2 ? 4 : 0)) & 0xfff;
    return link & (bits === 16 ? 0xffff : 0xfff_ffff);
  }
  async function chain(from: ReadAt, first: number, limit: number): Promise<Buffer> {
    const pieces: Buffer[] = [];
    const isData = (cluster: number): boolean => cluster >= FIRST_CLUSTER && cluster < FIRST_CLUSTER + clusters;
    for (let at = first; isData(at) && pieces.length * clusterSize < limit; at = await after(at))
      pieces.push(await from(dataAt + (at - FIRST_CLUSTER) * clusterSize, clusterSize));
    return Buffer.concat(pieces).subarray(0, limit);
  }
  const readFolders = listing(read);
  // Before FAT32 the root folder has a place of its own, and 0 stands for it.
  const folderAt = (cluster: number): Promise<Buffer> =>
    cluster === 0 ? readFolders(rootAt, dataAt - rootAt) : chain(readFolders, cluster, MAX_FOLDER);
  return walk(
    bits === 32 ? boot.readUInt32LE(44) : 0,
    async (cluster) => decodeFolder(await folderAt(cluster)),
    async ({ place, length }) => {
      const bytes = await chain(read, place, length);
      if (bytes.length < length) throw invalid('The FAT volume is cut short.');
      return bytes;
    },
  );
}
