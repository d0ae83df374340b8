export interface Extent {
  /** Both in bytes. */
  readonly start: number;
  readonly length: number;
}

/** Reads bytes of a disk. Past its end it may return fewer. */
export type ReadAt = (position: number, length: number) => Promise<Buffer>;

const MAX_PARTITIONS = 256;
const PROTECTIVE = 0xee;
const EXTENDED = [0x05, 0x0f, 0x85];

async function gptPartitions(read: ReadAt, sector: number, headerAt: number): Promise<Extent[]> {
  const header = await read(headerAt, 92);
  if (header.length < 92 || header.toString('latin1', 0, 8) !== 'EFI PART') return [];
  const tableAt = Number(header.readBigUInt64LE(72)) * sector;
  const entrySize = header.readUInt32LE(84);
  if (entrySize < 128 || entrySize > 4096 || !Number.isSafeInteger(tableAt)) return [];
  const table = await read(tableAt, Math.min(header.readUInt32LE(80), MAX_PARTITIONS) * entrySize);
  const found: Extent[] = [];
  for (let at = 0; at + entrySize <= table.length; at += entrySize) {
    const first = Number(table.readBigUInt64LE(at + 32));
    const last = Number(table.readBigUInt64LE(at + 40));
    if (table.subarray(at, at + 16).some(Boolean))
      found.push({ start: first * sector, length: (last - first + 1) * sector });
  }
  return found;
}

/** An extended partition holds a chain of tables, each with one logical partition and a link to the next. */
async function mbrPartitions(read: ReadAt, sector: number): Promise<Extent[]> {
  const found: Extent[] = [];
  const tables = new Set([0]);
  let extendedAt = 0;
  for (const tableAt of tables) {
    const table = await read(tableAt, 512);
    if (table.length < 512 || table.readUInt16BE(510) !== 0x55aa || tables.size > MAX_PARTITIONS) continue;
    for (let at = 446; at < 510; at += 16) {
      const type = table.readUInt8(at + 4);
      const offset = table.readUInt32LE(at + 8) * sector;
      if (EXTENDED.includes(type)) {
        tables.add(extendedAt + offset);
        extendedAt ||= offset;
      } else if (type !== 0 && type !== PROTECTIVE) {
        found.push({ start: tableAt + offset, length: table.readUInt32LE(at + 12) * sector });
      }
    }
  }
  return found;
}

/** Every partition that a disk's MBR or either copy of its GPT names. A damaged table gives fewer, never an error. */
export async function findPartitions(read: ReadAt, size: number, sector: number): Promise<Extent[]> {
  const found = [
    ...(await mbrPartitions(read, sector)),
    ...(await gptPartitions(read, sector, sector)),
    ...(await gptPartitions(read, sector, Math.max(0, size - sector))),
  ];
  const inside = found.filter(({ start, length }) => length > 0 && start + length <= size);
  return [...new Map(inside.map((extent) => [`${extent.start}+${extent.length}`, extent])).values()];
}
