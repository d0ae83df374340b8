/**
 * Lays out a CD image: ISO 9660 (ECMA-119) with Joliet's long names, and El Torito's boot catalogue.
 *
 * It reads no file. The result is a list of pieces, so an image can be served in ranges without ever being stored.
 */

import { printable } from '../model/json.ts';
import { invalid } from '../model/problem.ts';

/** Bytes, or something of a known length that the caller will read. */
export type Piece<T> = Buffer | T;
type Sized = { readonly length: number };

interface Volume<T> {
  readonly label: string;
  readonly publisher: string;
  /** By path. Each file is its pieces, joined. */
  readonly files: Readonly<Record<string, readonly Piece<T>[]>>;
  /** The paths of a loader for BIOS, which must be one Buffer, and of a FAT image for UEFI. Without them it holds only data. */
  readonly boot?: { readonly bios: string; readonly uefi: string };
}

export const SECTOR = 2048;
const PRIMARY = 16;
/** After the primary descriptor come the boot record, Joliet's descriptor and the terminator. */
const CATALOGUE = PRIMARY + 4;
/** Drives read ahead, and some fail a read that is near the end. */
const TAIL_SECTORS = 150;

interface Extent {
  sector: number;
  length: number;
}

interface Folder extends Extent {
  readonly name: Buffer;
  readonly parent: Folder | undefined;
  readonly entries: { readonly name: Buffer; readonly extent: Extent }[];
}

/** How one of the two directory trees writes names. */
interface Spelling {
  text(text: string): Buffer;
  name(name: string, isFile: boolean): Buffer;
}

const ascii = (text: string): Buffer => Buffer.from(text, 'latin1');
const ucs2 = (text: string): Buffer => Buffer.from(text, 'utf16le').swap16();

const JOLIET: Spelling = { text: ucs2, name: ucs2 };
const PLAIN: Spelling = {
  text: ascii,
  name(name, isFile): Buffer {
    const plain = name.toUpperCase().replace(/^\.|[^\w.]/g, '_');
    return ascii(isFile ? `${plain}${plain.includes('.') ? '' : '.'};1` : plain);
  },
};

export const lengthOf = (pieces: readonly Sized[]): number => pieces.reduce((sum, { length }) => sum + length, 0);
const sectorsFor = (length: number): number => Math.ceil(length / SECTOR);
const inSectors = (...parts: Buffer[]): Buffer => Buffer.concat(parts, SECTOR * sectorsFor(lengthOf(parts)));

function little(value: number, size: number): Buffer {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntLE(value, 0, size);
  return bytes;
}
const big = (value: number, size: number): Buffer => little(value, size).reverse();
const both = (value: number, size: number): Buffer => Buffer.concat([little(value, size), big(value, size)]);
const toEven = (...parts: Buffer[]): Buffer => Buffer.concat(parts, 2 * Math.ceil(lengthOf(parts) / 2));

/** 1 January 2000. A fixed date gives the same bytes for every request. */
const RECORD_DATE = Buffer.of(100, 1, 1, 0, 0, 0, 0);
const VOLUME_DATE = ascii('2000010100000000\0');
const NO_DATE = ascii('0000000000000000\0');

function record(name: Buffer, extent: Extent): Buffer {
  const flags = Buffer.of('entries' in extent ? 2 : 0, 0, 0);
  const place = [both(extent.sector, 4), both(extent.length, 4)];
  const bytes = toEven(Buffer.alloc(2), ...place, RECORD_DATE, flags, both(1, 2), Buffer.of(name.length), name);
  bytes[0] = bytes.length;
  return bytes;
}

/** No record may cross the end of a sector. */
function directory(folder: Folder): Buffer {
  const sectors: Buffer[][] = [[record(Buffer.of(0), folder), record(Buffer.of(1), folder.parent ?? folder)]];
  for (const { name, extent } of folder.entries) {
    const [last = [], next] = [sectors.at(-1), record(name, extent)];
    if (lengthOf(last) + next.length <= SECTOR) last.push(next);
    else sectors.push([next]);
  }
  return Buffer.concat(sectors.map((records) => inSectors(...records)));
}

/** Every folder, level by level, as the path table lists them. */
function foldersOf(files: ReadonlyMap<string, Extent>, spelling: Spelling): [Folder, ...Folder[]] {
  const make = (name: Buffer, parent?: Folder): Folder => ({ name, parent, entries: [], sector: 0, length: 0 });
  const root = make(Buffer.of(0));
  const byPath = new Map<string, Folder>();
  for (const [path, extent] of files) {
    const steps = path.split('/');
    const file = spelling.name(steps.pop() ?? '', true);
    let [folder, key] = [root, ''];
    for (const name of steps.map((step) => spelling.name(step, false))) {
      key += `/${name.toString('hex')}`;
      const child = byPath.get(key) ?? make(name, folder);
      if (!byPath.has(key)) folder.entries.push({ name, extent: child });
      byPath.set(key, child);
      folder = child;
    }
    folder.entries.push({ name: file, extent });
  }
  const folders: [Folder, ...Folder[]] = [root];
  for (const { entries } of folders) {
    entries.sort((a, b) => a.name.compare(b.name));
    folders.push(...entries.flatMap(({ extent }) => ('entries' in extent ? [extent as Folder] : [])));
  }
  return folders;
}

function pathTable(folders: readonly Folder[], number: typeof little): Buffer {
  const numbers = new Map<Folder | undefined, number>(folders.map((folder, at) => [folder, at + 1]));
  const rows = folders.map(({ name, sector, parent }) =>
    toEven(Buffer.of(name.length, 0), number(sector, 4), number(numbers.get(parent) ?? 1, 2), name),
  );
  return Buffer.concat(rows);
}

interface Hierarchy {
  readonly spelling: Spelling;
  readonly folders: readonly [Folder, ...Folder[]];
  /** The little-endian path table, then the big-endian one. */
  readonly tables: readonly [Extent, Extent];
}

const descriptor = (type: number, ...fields: Buffer[]): Buffer =>
  inSectors(Buffer.of(type), ascii('CD001\x01'), ...fields);

function volumeDescriptor(volume: Volume<unknown>, { spelling, folders, tables }: Hierarchy, sectors: number): Buffer {
  const text = (value: string, size: number): Buffer => Buffer.concat([spelling.text(value.padEnd(size))], size);
  // The escape sequence that says "Joliet, level 3".
  const escapes = Buffer.concat([ascii(spelling === JOLIET ? '%/E' : '')], 32);
  return descriptor(
    spelling === JOLIET ? 2 : 1,
    ...[Buffer.alloc(1), text('', 32), text(volume.label, 32), Buffer.alloc(8), both(sectors, 4), escapes],
    ...[both(1, 2), both(1, 2), both(SECTOR, 2), both(tables[0].length, 4)],
    ...[little(tables[0].sector, 4), Buffer.alloc(4), big(tables[1].sector, 4), Buffer.alloc(4)],
    record(Buffer.of(0), folders[0]),
    ...[text('', 128), text(volume.publisher, 128), text('', 128), text('', 128)],
    ...[text('', 37), text('', 37), text('', 37), VOLUME_DATE, VOLUME_DATE, NO_DATE, NO_DATE, Buffer.of(1)],
  );
}

function bootCatalogue(bios: Extent, uefi: Extent): Buffer {
  const entry = (...fields: Buffer[]): Buffer => Buffer.concat(fields, 32);
  // Bootable, with no emulation. `count` is how many blocks of 512 bytes the firmware loads.
  const image = ({ sector }: Extent, count: number): Buffer =>
    entry(little(0x88, 6), little(count, 2), little(sector, 4));
  // The checksum makes the entry's 16-bit words add up to zero.
  const validation = entry(little(1, 4), Buffer.alloc(24), little(0x10000 - 1 - 0xaa55, 2), little(0xaa55, 2));
  const lastSectionIsUefi = entry(Buffer.of(0x91, 0xef), little(1, 2));
  const blocks = Math.ceil(uefi.length / 512);
  return inSectors(validation, image(bios, 4), lastSectionIsUefi, image(uefi, blocks > 0xffff ? 0 : blocks));
}

/** A BIOS loads only the start of a loader. The table in its bytes 8 to 63 tells that where the rest is. */
function withBootTable(loader: Buffer, { sector }: Extent): Buffer {
  const words = inSectors(loader.subarray(64));
  let sum = 0;
  for (let at = 0; at < words.length; at += 4) sum = (sum + words.readUInt32LE(at)) >>> 0;
  const table = [PRIMARY, sector, loader.length, sum].map((value) => little(value, 4));
  return Buffer.concat([loader.subarray(0, 8), ...table, Buffer.alloc(40), loader.subarray(64)], loader.length);
}

/** A record has at most 255 bytes, of which 33 come before the name, and Joliet takes two for each character. */
const LONGEST_NAME = 110;

function assertFits(path: string): void {
  // A reader would take what follows a semicolon for a version.
  if (path.split('/').some((name) => name === '' || name.length > LONGEST_NAME || /;\d+$/.test(name)))
    throw invalid(
      `An ISO image cannot hold "${printable(path, 200)}". A name has 1 to ${LONGEST_NAME} characters, and does not end like ";1".`,
    );
}

export function layOutIso<T extends Sized>(volume: Volume<T>): Piece<T>[] {
  for (const path of Object.keys(volume.files)) assertFits(path);
  let next = CATALOGUE + 1;
  function allot(length: number): Extent {
    const sector = next;
    next += sectorsFor(length);
    return { sector, length };
  }

  // Directories come before the files that they point to, so the files get their places last.
  const extents = new Map(
    Object.entries(volume.files).map(([path, file]) => [path, { sector: 0, length: lengthOf(file) }]),
  );
  const [plain, joliet] = [PLAIN, JOLIET].map((spelling): Hierarchy => {
    const folders = foldersOf(extents, spelling);
    const { length } = pathTable(folders, little);
    const tables = [allot(length), allot(length)] as const;
    for (const folder of folders) Object.assign(folder, allot(directory(folder).length));
    return { spelling, folders, tables };
  }) as [Hierarchy, Hierarchy];
  for (const extent of extents.values()) Object.assign(extent, allot(extent.length));

  function extentOf(path: string): Extent {
    const extent = extents.get(path);
    if (!extent) throw new Error(`The image has no file ${path}.`);
    return extent;
  }
  const { boot } = volume;
  const sectors = next + TAIL_SECTORS;
  const descriptors = [
    volumeDescriptor(volume, plain, sectors),
    ...(boot ? [descriptor(0, Buffer.concat([ascii('EL TORITO SPECIFICATION')], 64), little(CATALOGUE, 4))] : []),
    volumeDescriptor(volume, joliet, sectors),
    descriptor(255),
  ];
  const head = Buffer.concat([
    Buffer.alloc(PRIMARY * SECTOR),
    Buffer.concat(descriptors, (CATALOGUE - PRIMARY) * SECTOR),
    boot ? bootCatalogue(extentOf(boot.bios), extentOf(boot.uefi)) : Buffer.alloc(SECTOR),
    ...[plain, joliet].flatMap(({ folders }) => [
      ...[little, big].map((order) => inSectors(pathTable(folders, order))),
      ...folders.map(directory),
    ]),
  ]);
  const contents = Object.entries(volume.files).flatMap(([path, pieces]): Piece<T>[] => {
    const extent = extentOf(path);
    const file = path === boot?.bios ? [withBootTable(pieces[0] as Buffer, extent)] : pieces;
    return [...file, Buffer.alloc(SECTOR * sectorsFor(extent.length) - extent.length)];
  });
  return [head, ...contents, Buffer.alloc(TAIL_SECTORS * SECTOR)];
}
