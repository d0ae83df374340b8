/** The GUID partition table: chapter 5 of the UEFI specification. */
import { crc32 } from 'node:zlib';
import { swapGuidFields } from '../../model/guid.ts';
import { MiB } from '../../model/size.ts';
import { parseUuid } from '../../model/uuid.ts';
import type { ReadAt } from '../partition-table.ts';
import { entriesIn, MAX_SECTORS, PROTECTIVE, withEntries } from './mbr.ts';
import type { Geometry, Gpt, Partition, Patch } from './table.ts';
import { endOf } from './table.ts';

export const GPT_MAGIC = 'EFI PART';
const HEADER_SIZE = 92;
const ENTRY_SIZE = 128;
const NAME_AT = 56;

const guidAt = (bytes: Buffer, at: number): string =>
  parseUuid(swapGuidFields(bytes.subarray(at)).toString('hex')) ?? '';
const guidBytes = (guid: string): Buffer => swapGuidFields(Buffer.from(guid.replaceAll('-', ''), 'hex'));

const checksumOf = (header: Buffer): number => crc32(Buffer.from(header).fill(0, 16, 20));

const entriesLength = ({ count, size }: Gpt['entries'], sectorSize: number): number =>
  sectorSize * Math.ceil((count * size) / sectorSize);

/** Reads the copy whose header is at `headerAt`. `undefined` if there is none, a checksum fails, or its places make no sense. */
export async function readGpt(read: ReadAt, sectorSize: number, headerAt: number): Promise<Gpt | undefined> {
  const header = await read(headerAt, sectorSize);
  if (header.length < sectorSize || header.toString('latin1', 0, 8) !== GPT_MAGIC) return undefined;
  if (checksumOf(header.subarray(0, Math.max(HEADER_SIZE, header.readUInt32LE(12)))) !== header.readUInt32LE(16))
    return undefined;
  const place = (bytes: Buffer, at: number): number => Number(bytes.readBigUInt64LE(at)) * sectorSize;
  const [start, count, size] = [place(header, 72), header.readUInt32LE(80), header.readUInt32LE(84)];
  if (size < ENTRY_SIZE || count * size > MiB || !Number.isSafeInteger(start)) return undefined;
  const array = await read(start, count * size);
  if (array.length < count * size || crc32(array) !== header.readUInt32LE(88)) return undefined;

  const partitions = Array.from({ length: count }, (_, slot): Partition[] => {
    const entry = array.subarray(slot * size, slot * size + ENTRY_SIZE);
    if (!entry.subarray(0, 16).some(Boolean)) return [];
    const extent = { start: place(entry, 32), length: place(entry, 40) + sectorSize - place(entry, 32) };
    const name = entry.toString('utf16le', NAME_AT).replace(/\0.*/s, '');
    const attributes = entry.readBigUInt64LE(48);
    return [{ number: slot + 1, type: guidAt(entry, 0), id: guidAt(entry, 16), ...extent, name, attributes }];
  });
  const firstUsable = place(header, 40);
  // The backup does not say where the primary entries were.
  const entries = { start: headerAt === sectorSize ? start : 2 * sectorSize, count, size };
  // Writing such a table back would overwrite its own header, or a partition.
  const entriesEnd = entries.start + entriesLength(entries, sectorSize);
  if (entries.start < 2 * sectorSize || entriesEnd > firstUsable || !Number.isSafeInteger(firstUsable))
    return undefined;
  const isSound = (each: Partition): boolean =>
    each.start >= entriesEnd && each.length >= 0 && Number.isSafeInteger(endOf(each));
  if (!partitions.flat().every(isSound)) return undefined;
  return {
    kind: 'gpt',
    id: guidAt(header, 56),
    bootRecord: await read(0, 512),
    firstUsable,
    entries,
    partitions: partitions.flat(),
  };
}

export function emptyGpt(id: string, sectorSize: number): Gpt {
  const entries = { start: 2 * sectorSize, count: 128, size: ENTRY_SIZE };
  const firstUsable = entries.start + entriesLength(entries, sectorSize);
  return { kind: 'gpt', id, bootRecord: Buffer.alloc(512), firstUsable, entries, partitions: [] };
}

const lastSector = ({ size, sectorSize }: Geometry): number => size - (size % sectorSize) - sectorSize;

/** Where the backup begins, and so where partitions must end. */
export const backupAt = ({ entries }: Gpt, disk: Geometry): number =>
  lastSector(disk) - entriesLength(entries, disk.sectorSize);

/** A hybrid MBR, which names real partitions too, is someone's deliberate work and stays as it is. */
function protectiveMbr({ bootRecord }: Gpt, disk: Geometry): Buffer {
  const { sectorSize } = disk;
  const [old, ...others] = entriesIn(bootRecord, sectorSize) ?? [];
  if (others.length > 0) return bootRecord;
  const length = Math.min(lastSector(disk), MAX_SECTORS * sectorSize);
  const entry = { number: 1, type: PROTECTIVE, start: sectorSize, length, attributes: old?.attributes ?? 0n };
  return withEntries(bootRecord, [entry], sectorSize);
}

/** Both copies, for a disk of this size whatever the size of the one that the table was read from. */
export function encodeGpt(table: Gpt, disk: Geometry): { backup: Patch[]; primary: Patch[] } {
  const { sectorSize } = disk;
  const { entries } = table;
  const put = (bytes: Buffer, at: number, position: number): number =>
    bytes.writeBigUInt64LE(BigInt(position / sectorSize), at);

  const array = Buffer.alloc(entriesLength(entries, sectorSize));
  for (const partition of table.partitions) {
    const entry = array.subarray((partition.number - 1) * entries.size).subarray(0, ENTRY_SIZE);
    entry.set([...guidBytes(partition.type), ...guidBytes(partition.id)]);
    put(entry, 32, partition.start);
    put(entry, 40, endOf(partition) - sectorSize);
    entry.writeBigUInt64LE(partition.attributes, 48);
    entry.write(partition.name, NAME_AT, 'utf16le');
  }

  function copy(headerAt: number, otherAt: number, arrayAt: number): Patch[] {
    const header = Buffer.alloc(sectorSize);
    header.write(GPT_MAGIC, 'latin1');
    header.writeUInt32LE(0x1_0000, 8);
    header.writeUInt32LE(HEADER_SIZE, 12);
    put(header, 24, headerAt);
    put(header, 32, otherAt);
    put(header, 40, table.firstUsable);
    put(header, 48, backupAt(table, disk) - sectorSize);
    header.set(guidBytes(table.id), 56);
    put(header, 72, arrayAt);
    header.writeUInt32LE(entries.count, 80);
    header.writeUInt32LE(entries.size, 84);
    header.writeUInt32LE(crc32(array.subarray(0, entries.count * entries.size)), 88);
    header.writeUInt32LE(checksumOf(header.subarray(0, HEADER_SIZE)), 16);
    return [
      { position: arrayAt, data: array },
      { position: headerAt, data: header },
    ];
  }
  return {
    backup: copy(lastSector(disk), sectorSize, backupAt(table, disk)),
    primary: [...copy(sectorSize, lastSector(disk), entries.start), { position: 0, data: protectiveMbr(table, disk) }],
  };
}
