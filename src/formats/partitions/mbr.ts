/** The master boot record. Logical partitions are read, and left as they are when it is written. */
import type { ReadAt } from '../partition-table.ts';
import type { Geometry, Mbr, Partition } from './table.ts';

export const PRIMARIES = 4;
export const PROTECTIVE = 'ee';
export const MAX_SECTORS = 0xffff_ffff;
export const ACTIVE = 0x80n;

const SIGNATURE_AT = 440;
const ENTRIES_AT = 446;
const MAGIC = 0x55aa;
const EXTENDED = ['05', '0f', '85'];
const MAX_LOGICAL = 128;

type Entry = Omit<Partition, 'id' | 'name'>;

export const partitionId = (diskId: string, number: number): string =>
  `${diskId}-${number.toString(16).padStart(2, '0')}`;

/** `undefined` if the sector is no partition table. A file system's boot sector ends in the same two bytes. */
export function entriesIn(sector: Buffer, sectorSize: number): Entry[] | undefined {
  if (sector.length < 512 || sector.readUInt16BE(510) !== MAGIC) return undefined;
  const entries = Array.from({ length: PRIMARIES }, (_, slot): Entry => {
    const entry = sector.subarray(ENTRIES_AT + 16 * slot);
    return {
      number: slot + 1,
      attributes: BigInt(entry.readUInt8(0)),
      type: entry.toString('hex', 4, 5),
      start: entry.readUInt32LE(8) * sectorSize,
      length: entry.readUInt32LE(12) * sectorSize,
    };
  });
  if (entries.some(({ attributes }) => attributes !== 0n && attributes !== ACTIVE)) return undefined;
  return entries.filter(({ length }) => length > 0);
}

/** An extended partition holds a chain of tables, each with one logical partition and a link to the next. */
async function logicalEntries(read: ReadAt, sectorSize: number, extendedAt: number): Promise<Entry[]> {
  const found: Entry[] = [];
  const tables = new Set([extendedAt]);
  for (const tableAt of tables) {
    for (const entry of entriesIn(await read(tableAt, 512), sectorSize) ?? []) {
      if (!EXTENDED.includes(entry.type))
        found.push({ ...entry, start: tableAt + entry.start, number: PRIMARIES + found.length + 1 });
      else if (tables.size < MAX_LOGICAL) tables.add(extendedAt + entry.start);
    }
  }
  return found;
}

export async function readMbr(read: ReadAt, sectorSize: number): Promise<Mbr | undefined> {
  const bootRecord = await read(0, 512);
  const primary = entriesIn(bootRecord, sectorSize);
  if (!primary) return undefined;
  const extended = primary.find(({ type }) => EXTENDED.includes(type));
  const logical = extended ? await logicalEntries(read, sectorSize, extended.start) : [];
  const id = bootRecord.readUInt32LE(SIGNATURE_AT).toString(16).padStart(8, '0');
  const partitions = [...primary, ...logical].map((each) => ({ ...each, id: partitionId(id, each.number), name: '' }));
  return { kind: 'msdos', id, bootRecord, partitions };
}

/** Cylinder, head and sector, on the 255 heads and 63 sectors that every BIOS pretends to have. */
function chs(lba: number): Buffer {
  const cylinder = Math.floor(lba / (255 * 63));
  if (cylinder > 1023) return Buffer.of(0xfe, 0xff, 0xff);
  return Buffer.of(Math.floor(lba / 63) % 255, ((lba % 63) + 1) | ((cylinder >> 8) << 6), cylinder & 0xff);
}

/** A copy of a boot record, with these entries in place of its own. */
export function withEntries(bootRecord: Buffer, entries: readonly Entry[], sectorSize: number): Buffer {
  const sector = Buffer.concat([bootRecord.subarray(0, ENTRIES_AT)], 512);
  for (const { number, attributes, type, start, length } of entries) {
    const entry = sector.subarray(ENTRIES_AT + 16 * (number - 1));
    const [first, count] = [start / sectorSize, length / sectorSize];
    entry.set([Number(attributes), ...chs(first), Number.parseInt(type, 16), ...chs(first + count - 1)]);
    entry.writeUInt32LE(first, 8);
    entry.writeUInt32LE(count, 12);
  }
  sector.writeUInt16BE(MAGIC, 510);
  return sector;
}

export function encodeMbr({ id, bootRecord, partitions }: Mbr, { sectorSize }: Geometry): Buffer {
  const primary = partitions.filter(({ number }) => number <= PRIMARIES);
  const sector = withEntries(bootRecord, primary, sectorSize);
  sector.writeUInt32LE(Number.parseInt(id, 16), SIGNATURE_AT);
  return sector;
}
