/** The header and tables of QEMU's qcow2 format, versions 2 and 3. Reference counts and snapshots do not matter to a reader. */
import { invalid } from '../model/problem.ts';
import { Damaged } from './byte-stream.ts';

export interface Qcow2Header {
  /** Of the disk that it holds. */
  readonly size: number;
  readonly clusterBits: number;
  readonly clusterSize: number;
  readonly packing: 'deflate' | 'zstd';
  /** Each cluster is divided into 32, and its entry in a table is twice as long. */
  readonly subclusters: boolean;
  readonly l1: Span;
}

/** `length` bytes at `at` in the file, which bear on the disk from `position` on. Zeros take no place in the file. */
export interface Span {
  readonly kind: 'l1' | 'l2' | 'data' | 'packed' | 'zeros';
  readonly at: number;
  readonly length: number;
  readonly position: number;
}

const FEATURES = { dirty: 1n, corrupt: 2n, dataFile: 4n, packing: 8n, subclusters: 16n, known: 31n };
const V3_HEADER_BYTES = 104;
const SECTOR = 512;
/** With the usual 64 KiB clusters, enough for 64 TiB. */
const MAX_TABLES = 2 ** 17;

const REWRITE = 'Rewrite it with `qemu-img convert -O qcow2`.';

const entryBytes = (subclusters: boolean): number => (subclusters ? 16 : 8);

/** How much of the disk one L2 table maps. */
const reachOf = ({ clusterSize, subclusters }: Pick<Qcow2Header, 'clusterSize' | 'subclusters'>): number =>
  (clusterSize / entryBytes(subclusters)) * clusterSize;

/** Refuses an image that refers to other files, or that needs what this reader does not know. `shown` names it. */
export function parseQcow2Header(head: Buffer, shown: string): Qcow2Header {
  const refusal = (what: string, advice = REWRITE): Error => invalid(`${shown} is a qcow2 ${what}. ${advice}`);
  const version = head.length < 8 ? 0 : head.readUInt32BE(4);
  if (head.length <= V3_HEADER_BYTES) throw refusal('that ends within its header', 'Copy it again.');
  if (version !== 2 && version !== 3) throw refusal(`of version ${version}, not 2 or 3`);
  const features = version === 3 ? head.readBigUInt64BE(72) : 0n;
  if (head.readBigUInt64BE(8) !== 0n) throw refusal('that depends on a backing file');
  if (features & FEATURES.dataFile) throw refusal('that keeps its data in another file');
  if (head.readUInt32BE(32) !== 0) throw refusal('that is encrypted');
  if (features & FEATURES.corrupt)
    throw refusal('that is marked as corrupt', 'Repair it with `qemu-img check -r all`.');
  if (features > FEATURES.known) throw refusal(`with unknown features (0x${features.toString(16)})`);

  const packing = version === 3 && head.readUInt32BE(100) > V3_HEADER_BYTES ? head.readUInt8(V3_HEADER_BYTES) : 0;
  if (packing !== (features & FEATURES.packing ? 1 : 0)) throw refusal(`with an unknown compression type (${packing})`);

  const subclusters = (features & FEATURES.subclusters) !== 0n;
  const clusterBits = head.readUInt32BE(20);
  if (clusterBits < (subclusters ? 14 : 9) || clusterBits > 21)
    throw refusal(`with clusters of 2^${clusterBits} bytes`);
  const clusterSize = 2 ** clusterBits;
  const size = Number(head.readBigUInt64BE(24));
  if (size === 0) throw refusal('of an empty disk', 'Check image_source.');
  const tables = Math.ceil(size / reachOf({ clusterSize, subclusters }));
  if (tables > MAX_TABLES || !Number.isSafeInteger(size))
    throw refusal(`whose clusters of ${clusterSize} bytes are too small for its size`);
  const at = Number(head.readBigUInt64BE(40));
  if (head.readUInt32BE(36) < tables || at === 0 || at % clusterSize !== 0)
    throw refusal('whose header is damaged', 'Copy it again.');

  const l1 = { kind: 'l1', at, length: 8 * tables, position: 0 } as const;
  return { size, clusterBits, clusterSize, packing: packing ? 'zstd' : 'deflate', subclusters, l1 };
}

const L1_RESERVED = { high: 0x7f000000, low: 0x1ff };
const L2_RESERVED = { high: 0x3f000000, low: 0x1fe };
const L2_PACKED = 0x40000000;
const L2_ZEROS = 1;

/** Bits 9 to 55 of a table's entry. */
function clusterAt({ clusterSize }: Qcow2Header, table: Buffer, entry: number, reserved: typeof L1_RESERVED): number {
  const [high, low] = [table.readUInt32BE(entry), table.readUInt32BE(entry + 4)];
  const at = (high & 0xffffff) * 2 ** 32 + low - (low % SECTOR);
  if (high & reserved.high || low & reserved.low || at % clusterSize !== 0)
    throw new Damaged('one of its tables has an entry that makes no sense');
  return at;
}

/** Its entry gives a first byte and a count of further sectors. The last may be shared with the next cluster. */
function packedSpan({ clusterBits }: Qcow2Header, entry: bigint, position: number): Span {
  const offsetBits = 70 - clusterBits;
  const at = Number(BigInt.asUintN(offsetBits, entry));
  const sectors = 1 + Number(BigInt.asUintN(62, entry) >> BigInt(offsetBits));
  return { kind: 'packed', at, length: sectors * SECTOR - (at % SECTOR), position };
}

/** Adds a stretch of the disk, cut off at its end, and joined to the one before if it continues that. 0 is for zeros. */
function extend(spans: Span[], { size }: Qcow2Header, at: number, whole: number, position: number): void {
  const length = Math.min(whole, size - position);
  if (length <= 0) return;
  const kind = at === 0 ? 'zeros' : 'data';
  const last = spans.at(-1);
  if (last?.kind === kind && (at === 0 || last.at + last.length === at))
    spans[spans.length - 1] = { ...last, length: last.length + length };
  else spans.push({ kind, at, length, position });
}

/** With no backing file, whatever is not allocated reads as zeros. */
export function readL1(header: Qcow2Header, table: Buffer): Span[] {
  const reach = reachOf(header);
  const spans: Span[] = [];
  for (let entry = 0, position = 0; entry < table.length; entry += 8, position += reach) {
    const at = clusterAt(header, table, entry, L1_RESERVED);
    if (at === 0) extend(spans, header, 0, reach, position);
    else spans.push({ kind: 'l2', at, length: header.clusterSize, position });
  }
  return spans;
}

/** `start` is where on the disk the table's first cluster belongs. */
export function readL2(header: Qcow2Header, table: Buffer, start: number): Span[] {
  const { clusterSize, subclusters, size } = header;
  const spans: Span[] = [];
  for (
    let entry = 0, position = start;
    entry < table.length && position < size;
    entry += entryBytes(subclusters), position += clusterSize
  ) {
    if (table.readUInt32BE(entry) & L2_PACKED) {
      spans.push(packedSpan(header, table.readBigUInt64BE(entry), position));
      continue;
    }
    const at = clusterAt(header, table, entry, L2_RESERVED);
    if (!subclusters) {
      extend(spans, header, table.readUInt8(entry + 7) & L2_ZEROS ? 0 : at, clusterSize, position);
      continue;
    }
    const [zeros, allocated] = [table.readUInt32BE(entry + 8), table.readUInt32BE(entry + 12)];
    if (zeros & allocated || (allocated && at === 0)) throw new Damaged('a cluster is both allocated and not');
    const length = clusterSize / 32;
    for (let bit = 0, offset = 0; bit < 32; bit++, offset += length)
      extend(spans, header, (allocated >>> bit) & 1 ? at + offset : 0, length, position + offset);
  }
  return spans;
}
