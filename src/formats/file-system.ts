/** Recognises a file system by its superblock, as blkid does. */
import { parseUuid } from '../model/uuid.ts';
import { fatShape } from './fat/read.ts';
import type { ReadAt } from './partition-table.ts';

export interface FileSystem {
  /** `ext` stands for ext2, ext3 and ext4. */
  readonly type: 'ext' | 'xfs' | 'btrfs' | 'vfat' | 'iso9660';
  readonly label: string;
  /** As `/etc/fstab` would name it. An ISO has none. */
  readonly uuid: string | undefined;
  /** The least that it reads at once. It cannot be mounted on a disk with larger sectors. */
  readonly blockSize: number;
}

interface Signature {
  readonly type: FileSystem['type'];
  readonly magic: readonly [at: number, text: string];
  readonly label: readonly [at: number, length: number];
  readonly uuidAt?: number;
  blockSize(head: Buffer): number;
}

const SIGNATURES: readonly Signature[] = [
  { type: 'iso9660', magic: [0x8000, '\x01CD001'], label: [0x8028, 32], blockSize: () => 2048 },
  { type: 'xfs', magic: [0, 'XFSB'], label: [108, 12], uuidAt: 32, blockSize: (head) => head.readUInt16BE(102) },
  {
    type: 'btrfs',
    magic: [0x1_0040, '_BHRfS_M'],
    label: [0x1_012b, 256],
    uuidAt: 0x1_0020,
    blockSize: (head) => head.readUInt32LE(0x1_0090),
  },
  {
    type: 'ext',
    magic: [0x438, '\x53\xef'],
    label: [0x478, 16],
    uuidAt: 0x468,
    blockSize: (head) => 1024 << head.readUInt32LE(0x418),
  },
];
const HEAD = 0x1_1000;

export async function probeFileSystem(read: ReadAt, start = 0): Promise<FileSystem | undefined> {
  const head = Buffer.concat([await read(start, HEAD)], HEAD);
  const text = (at: number, length: number): string =>
    head
      .toString('utf8', at, at + length)
      .replace(/\0.*/s, '')
      .trimEnd();

  const fat = fatShape(head);
  if (fat) {
    const at = fat.bits === 32 ? 67 : 39;
    const serial = head.readUInt32LE(at).toString(16).toUpperCase().padStart(8, '0');
    const uuid = `${serial.slice(0, 4)}-${serial.slice(4)}`;
    return { type: 'vfat', label: text(at + 4, 11), uuid, blockSize: fat.sectorSize };
  }
  const found = SIGNATURES.find(({ magic: [at, magic] }) => head.toString('latin1', at, at + magic.length) === magic);
  // The two bytes of ext would match one random disk in 65,536, so its revision is checked too.
  if (!found || (found.type === 'ext' && head.readUInt32LE(0x44c) > 1)) return undefined;
  const { type, label, uuidAt } = found;
  const uuid = uuidAt === undefined ? undefined : parseUuid(head.toString('hex', uuidAt, uuidAt + 16));
  return { type, label: text(...label), uuid, blockSize: found.blockSize(head) };
}

export const isLinuxRoot = (found: FileSystem | undefined): found is FileSystem =>
  found !== undefined && ['ext', 'xfs', 'btrfs'].includes(found.type);

/** Reads a buffer as if it were a disk. */
export const readerOf =
  (bytes: Buffer): ReadAt =>
  async (position, length) =>
    bytes.subarray(position, position + length);
