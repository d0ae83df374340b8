/** A partition table of either kind. Every position and length is in bytes. */
import type { Extent } from '../partition-table.ts';

export interface Geometry {
  readonly size: number;
  readonly sectorSize: number;
}

export interface Partition extends Extent {
  /** From 1, as Linux and the firmware count. */
  readonly number: number;
  /** A GUID in a GPT, and two hexadecimal digits in an MBR. Lower case. */
  readonly type: string;
  /** What Linux calls its PARTUUID. */
  readonly id: string;
  readonly name: string;
  /** A GPT's 64 bits, or an MBR's status byte. */
  readonly attributes: bigint;
}

interface Common {
  /** The disk's GUID, or its MBR's signature in hexadecimal. */
  readonly id: string;
  readonly partitions: readonly Partition[];
  /** The first 512 bytes as they were found, which hold a boot loader. */
  readonly bootRecord: Buffer;
}

export interface Mbr extends Common {
  readonly kind: 'msdos';
}

export interface Gpt extends Common {
  readonly kind: 'gpt';
  readonly firstUsable: number;
  /** Where the primary entries are, how many there is room for, and the size of each. */
  readonly entries: { readonly start: number; readonly count: number; readonly size: number };
}

export type Table = Mbr | Gpt;

/** Bytes, and where on the disk they belong. */
export interface Patch {
  readonly position: number;
  readonly data: Buffer;
}

export const PARTITION_TYPES = {
  linux: { gpt: '0fc63daf-8483-4772-8e79-3d69d8477de4', msdos: '83' },
  swap: { gpt: '0657fd6d-a4ab-43c4-84e5-0933c84b4f4f', msdos: '82' },
  raid: { gpt: 'a19d880f-05fc-4d3b-a006-743f0f84911e', msdos: 'fd' },
  lvm: { gpt: 'e6d6d379-f507-44c2-a23c-238f2a3df928', msdos: '8e' },
  esp: { gpt: 'c12a7328-f81f-11d2-ba4b-00a0c93ec93b', msdos: 'ef' },
  /** Where GRUB keeps itself on a GPT. An MBR leaves a gap for that, and needs none. */
  bios: { gpt: '21686148-6449-6e6f-744e-656564454649', msdos: 'da' },
} as const;

export type Purpose = keyof typeof PARTITION_TYPES;

export const endOf = ({ start, length }: Extent): number => start + length;

export const overlap = (a: Extent, b: Extent): boolean => a.start < endOf(b) && b.start < endOf(a);

export const partitionFor = (table: Table | undefined, purpose: Purpose): Partition | undefined =>
  table?.partitions.find(({ type }) => type === PARTITION_TYPES[purpose][table.kind]);
