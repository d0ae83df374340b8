/** Makes a FAT16 volume with files on it. */
import { invalid } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { ATTRIBUTES, ENTRY, longEntries, shortEntry } from './entries.ts';
import { FEWEST_FOR_FAT16, FIRST_CLUSTER } from './read.ts';

interface FatVolume {
  readonly label: string;
  readonly serial: number;
  /** In bytes: from 17 to 255 MiB, which is what FAT16 can do with clusters of this size. */
  readonly size: number;
  readonly sectorSize: number;
  readonly files: ReadonlyMap<string, Buffer>;
}

const CLUSTER = 4096;
const ROOT_SIZE = 4 * CLUSTER;
const MOST_FOR_FAT16 = 65_524;
const FIXED_DISK = 0xf8;
const END_OF_CHAIN = 0xffff;

type Folder = Map<string, Folder | Buffer>;

function treeOf(files: FatVolume['files']): Folder {
  const root: Folder = new Map();
  for (const [path, bytes] of files) {
    const names = path.split('/');
    const last = names.pop() ?? '';
    let folder = root;
    for (const name of names) {
      const known = folder.get(name);
      const child: Folder = known instanceof Map ? known : new Map();
      folder.set(name, child);
      folder = child;
    }
    folder.set(last, bytes);
  }
  return root;
}

function bootSector({ label, serial, size, sectorSize }: FatVolume, tableSize: number): Buffer {
  const sector = Buffer.alloc(512);
  sector.write('\xeb\x3c\x90RACKWAKE', 'latin1');
  sector.writeUInt16LE(sectorSize, 11);
  sector.writeUInt8(CLUSTER / sectorSize, 13);
  sector.writeUInt16LE(CLUSTER / sectorSize, 14);
  sector.writeUInt8(2, 16);
  sector.writeUInt16LE(ROOT_SIZE / ENTRY, 17);
  sector.writeUInt8(FIXED_DISK, 21);
  sector.writeUInt16LE(tableSize / sectorSize, 22);
  sector.writeUInt16LE(63, 24);
  sector.writeUInt16LE(255, 26);
  sector.writeUInt32LE(Math.floor(size / sectorSize), 32);
  // The first fixed disk, and the mark that a serial number and a label follow.
  sector.set([0x80, 0, 0x29], 36);
  sector.writeUInt32LE(serial, 39);
  sector.write(`${label.padEnd(11)}FAT16   `, 43, 'latin1');
  sector.writeUInt16BE(0x55aa, 510);
  return sector;
}

/** Every file has a long name, so its short one only has to be unique in its folder. */
const shortName = (name: string, index: number): string => {
  const suffix = `~${index + 1}`;
  return (
    name
      .toUpperCase()
      .replace(/\W/g, '_')
      .slice(0, 8 - suffix.length) + suffix
  );
};

/** The volume as far as its last file. What follows that is free space, and may hold anything. */
export function buildFat(volume: FatVolume): Buffer {
  const tableSize = CLUSTER * Math.ceil((2 * (volume.size / CLUSTER + FIRST_CLUSTER)) / CLUSTER);
  const clusters = Math.floor((volume.size - CLUSTER - 2 * tableSize - ROOT_SIZE) / CLUSTER);
  if (clusters < FEWEST_FOR_FAT16 || clusters > MOST_FOR_FAT16)
    throw invalid(`A FAT16 volume cannot have ${formatSize(volume.size)}.`);
  const tooMuch = (): Error => invalid(`The files do not fit on a FAT volume of ${formatSize(volume.size)}.`);
  const table = Buffer.alloc(tableSize);
  table.set([FIXED_DISK, 0xff, 0xff, 0xff]);
  const data: Buffer[] = [];
  let next = FIRST_CLUSTER;

  /** Returns the first cluster, and the bytes to fill in. */
  function allot(length: number): [number, Buffer] {
    const [first, count] = [next, Math.ceil(length / CLUSTER)];
    if (first + count > FIRST_CLUSTER + clusters) throw tooMuch();
    for (; next < first + count; next++)
      table.writeUInt16LE(next + 1 < first + count ? next + 1 : END_OF_CHAIN, 2 * next);
    const bytes = Buffer.alloc(count * CLUSTER);
    data.push(bytes);
    return [count > 0 ? first : 0, bytes];
  }
  function store(item: Folder | Buffer, parent: number): number {
    if (!(item instanceof Map)) {
      const [first, bytes] = allot(item.length);
      item.copy(bytes);
      return first;
    }
    const count = [...item.keys()].reduce((sum, name) => sum + 1 + Math.ceil(name.length / 13), 2);
    const [first, bytes] = allot(count * ENTRY);
    const dots = [shortEntry('.', ATTRIBUTES.folder, first), shortEntry('..', ATTRIBUTES.folder, parent)];
    Buffer.concat([...dots, ...entriesOf(item, first)]).copy(bytes);
    return first;
  }
  const entriesOf = (folder: Folder, cluster: number): Buffer[] =>
    [...folder].flatMap(([name, item], index) => {
      const [attributes, length] = item instanceof Map ? [ATTRIBUTES.folder, 0] : [ATTRIBUTES.file, item.length];
      const short = shortEntry(shortName(name, index), attributes, store(item, cluster), length);
      return [...longEntries(name, short), short];
    });

  const root = [shortEntry(volume.label, ATTRIBUTES.label), ...entriesOf(treeOf(volume.files), 0)];
  if (root.length * ENTRY > ROOT_SIZE) throw tooMuch();
  const reserved = Buffer.concat([bootSector(volume, tableSize)], CLUSTER);
  return Buffer.concat([reserved, table, table, Buffer.concat(root, ROOT_SIZE), ...data]);
}
