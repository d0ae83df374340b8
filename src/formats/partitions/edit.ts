/** Reads, changes and encodes a partition table, whichever kind it is. */
import { randomBytes } from 'node:crypto';
import { invalid } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { newUuid } from '../../model/uuid.ts';
import type { Extent, ReadAt } from '../partition-table.ts';
import { backupAt, emptyGpt, encodeGpt, readGpt } from './gpt.ts';
import { ACTIVE, encodeMbr, MAX_SECTORS, PRIMARIES, PROTECTIVE, partitionId, readMbr } from './mbr.ts';
import type { Geometry, Partition, Patch, Purpose, Table } from './table.ts';
import { endOf, overlap, PARTITION_TYPES } from './table.ts';

/** `undefined` if the disk has none. */
export async function readTable(read: ReadAt, { size, sectorSize }: Geometry): Promise<Table | undefined> {
  const mbr = await readMbr(read, sectorSize);
  if (!mbr?.partitions.some(({ type }) => type === PROTECTIVE)) return mbr;
  const gpt = (await readGpt(read, sectorSize, sectorSize)) ?? (await readGpt(read, sectorSize, size - sectorSize));
  if (!gpt) throw invalid('The GPT is damaged: neither of its copies has a valid checksum and a sound layout.');
  return gpt;
}

export const emptyTable = (kind: Table['kind'], sectorSize: number): Table =>
  kind === 'gpt'
    ? emptyGpt(newUuid(), sectorSize)
    : { kind, id: randomBytes(4).toString('hex'), bootRecord: Buffer.alloc(512), partitions: [] };

/** How far partitions may reach. An MBR counts sectors in 32 bits. */
export const usableEnd = (table: Table, disk: Geometry): number =>
  table.kind === 'gpt' ? backupAt(table, disk) : Math.min(disk.size, MAX_SECTORS * disk.sectorSize);

interface NewPartition extends Extent {
  readonly purpose: Purpose;
  readonly name: string;
  /** Some BIOSes boot an MBR only if one of its partitions is. */
  readonly active?: boolean;
}

/** The table with one more partition, which is the last of its list. */
export function withPartition<T extends Table>(table: T, { purpose, name, active, start, length }: NewPartition): T {
  const isGpt = table.kind === 'gpt';
  const slots = isGpt ? table.entries.count : PRIMARIES;
  let number = 1;
  while (table.partitions.some((other) => other.number === number)) number++;
  if (number > slots) {
    const advice = isGpt ? '' : ' Use a GPT.';
    throw invalid(`The partition table has no entry left for the ${name} partition: all ${slots} are in use.${advice}`);
  }
  const inTheWay = table.partitions.find((other) => overlap(other, { start, length }));
  if (inTheWay) throw invalid(`There is no room for the ${name} partition: partition ${inTheWay.number} is there.`);
  const partition: Partition = {
    number,
    start,
    length,
    type: PARTITION_TYPES[purpose][table.kind],
    id: isGpt ? newUuid() : partitionId(table.id, number),
    name: isGpt ? name : '',
    attributes: active && !isGpt ? ACTIVE : 0n,
  };
  return { ...table, partitions: [...table.partitions, partition] };
}

/** What to write, in batches. With a sync after each, a power cut leaves one copy of a GPT whole. */
export function encodeTable(table: Table, disk: Geometry): Patch[][] {
  const room = table.kind === 'gpt' ? backupAt(table, disk) : disk.size;
  const beyond = table.partitions.find((partition) => endOf(partition) > room);
  if (beyond) {
    throw invalid(
      `Partition ${beyond.number} ends at ${formatSize(endOf(beyond))}, and does not fit on a disk of ${formatSize(disk.size)}.`,
    );
  }
  if (table.kind === 'msdos') return [[{ position: 0, data: encodeMbr(table, disk) }]];
  if (table.firstUsable > room) throw invalid(`The GPT itself does not fit on a disk of ${formatSize(disk.size)}.`);
  const { backup, primary } = encodeGpt(table, disk);
  return [backup, primary];
}
