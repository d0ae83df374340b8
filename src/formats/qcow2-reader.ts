import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { constants, inflateRaw } from 'node:zlib';
import { messageOf } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import type { Chunks } from './byte-stream.ts';
import { ByteReader, blocksOf, Damaged } from './byte-stream.ts';
import type { Unpack } from './compression.ts';
import { zstdFrame } from './frames.ts';
import type { Qcow2Header, Span } from './qcow2.ts';
import { readL1, readL2 } from './qcow2.ts';

/** Takes each byte of a disk once, in any order. `data` is only lent until the call has resolved. */
export interface DiskSink {
  write(position: number, data: Buffer): Promise<void>;
  zero(position: number, length: number): Promise<void>;
}

const BLOCK = MiB;
/** How many blocks stay at hand. One packed cluster can span five. */
const LOOK_BACK = 8;
/** Past this many waiting spans, which take about 100 bytes each, further tables are left for the next pass. */
const MAX_WAITING = 2 ** 18;
/** Packed clusters are unpacked together, up to these amounts. */
const BATCH = { bytes: 4 * MiB, clusters: 128 };

const blockOf = (offset: number): number => Math.floor(offset / BLOCK);

async function inflateAll(clusters: readonly Buffer[], size: number): Promise<Buffer> {
  const options = { chunkSize: size + 64, maxOutputLength: size, finishFlush: constants.Z_SYNC_FLUSH };
  const unpacked = await Promise.all(clusters.map((cluster) => promisify(inflateRaw)(cluster, options))).catch(
    (error: unknown) => {
      throw new Damaged(`a compressed cluster cannot be unpacked (${messageOf(error)})`);
    },
  );
  return Buffer.concat(unpacked);
}

/** Each frame is cut from what follows it in its last sector, and then they are one stream. */
async function unzstdAll(clusters: readonly Buffer[], size: number, unpack: Unpack): Promise<Buffer> {
  const frames: Buffer[] = [];
  for (const cluster of clusters) for await (const part of zstdFrame(new ByteReader(cluster))) frames.push(part);
  const unpacked: Buffer[] = [];
  let room = clusters.length * size;
  for await (const chunk of unpack('zstd', Readable.from(Buffer.concat(frames)))) {
    unpacked.push(chunk);
    room -= chunk.length;
    if (room < 0) break;
  }
  return Buffer.concat(unpacked);
}

/**
 * Turns a qcow2 into the disk that it holds, reading from start to end with no seeking and in bounded memory.
 *
 * It keeps a list of the spans that it wants, and deals with each as it goes by. What `qemu-img convert` writes has
 * each table ahead of its data, so one pass does it. Where a table points back, the span waits for the next pass.
 * Fetching it by range would be quicker, but would fail inside a compressed file, and escape the checksum.
 */
export class Qcow2Reader {
  readonly #header: Qcow2Header;
  readonly #sink: DiskSink;
  readonly #unpack: Unpack;
  /** By the block in which they end. */
  readonly #waiting = new Map<number, Span[]>();
  #count = 0;
  /** The latest blocks, by their numbers. */
  readonly #recent = new Map<number, Buffer>();
  readonly #spare: Buffer[] = [];
  #due: Span[] = [];
  /** The last byte of the latest packed cluster. */
  #packedEnd = 0;

  constructor(header: Qcow2Header, sink: DiskSink, unpack: Unpack) {
    this.#header = header;
    this.#sink = sink;
    this.#unpack = unpack;
    this.#want(header.l1);
  }

  get finished(): boolean {
    return this.#waiting.size === 0;
  }

  /** Reads the file once more, from its first byte. */
  async pass(file: Chunks): Promise<void> {
    this.#recent.clear();
    let length = 0;
    for await (const block of blocksOf(file, () => this.#spare.pop() ?? Buffer.allocUnsafe(BLOCK))) {
      const number = blockOf(length);
      length += block.length;
      this.#remember(number, block);
      await this.#settle(number);
    }
    // What lies past the end fails here, except for a last packed cluster that claims more sectors than it uses.
    for (const number of [...this.#waiting.keys()]) if (number * BLOCK >= length) await this.#settle(number);
  }

  /** QEMU puts a packed cluster in the room after the last one, however much it has written since, even a new table. */
  #remember(number: number, block: Buffer): void {
    const { clusterSize } = this.#header;
    const room = blockOf(this.#packedEnd - (this.#packedEnd % clusterSize));
    const hasRoom = (old: number): boolean => old === room || (old === room + 1 && clusterSize > BLOCK);
    for (const [old, buffer] of this.#recent) {
      if (old > number - LOOK_BACK || hasRoom(old)) continue;
      this.#recent.delete(old);
      this.#spare.push(buffer);
    }
    this.#recent.set(number, block);
  }

  #want(span: Span): void {
    this.#count++;
    const last = blockOf(span.at + span.length - 1);
    let next = blockOf(span.at);
    while (next <= last && this.#recent.has(next)) next++;
    if (next > last) this.#due.push(span);
    else this.#postpone(span, last);
  }

  #postpone(span: Span, block: number): void {
    const others = this.#waiting.get(block);
    if (others) others.push(span);
    else this.#waiting.set(block, [span]);
  }

  #bytesOf({ kind, at, length }: Span): Buffer {
    const parts: Buffer[] = [];
    for (let number = blockOf(at); number * BLOCK < at + length; number++) {
      const block = this.#recent.get(number);
      if (!block) break;
      parts.push(block.subarray(Math.max(0, at - number * BLOCK), at + length - number * BLOCK));
    }
    const bytes = parts.length === 1 && parts[0] ? parts[0] : Buffer.concat(parts);
    if (bytes.length < (kind === 'packed' ? 1 : length)) throw new Damaged('it ends before all its clusters');
    return bytes;
  }

  async #settle(block: number): Promise<void> {
    this.#due = this.#waiting.get(block) ?? [];
    this.#waiting.delete(block);
    const most = Math.min(BATCH.clusters, BATCH.bytes / this.#header.clusterSize);
    const packed: Span[] = [];
    while (this.#due.length > 0) {
      for (const span of this.#due.splice(0)) {
        if (span.kind === 'l2' && this.#count > MAX_WAITING) {
          this.#postpone(span, blockOf(span.at + span.length - 1));
          continue;
        }
        this.#count--;
        if (span.kind === 'data') await this.#sink.write(span.position, this.#bytesOf(span));
        else if (span.kind !== 'packed') await this.#follow(span);
        else if (packed.push(span) === most) await this.#writePacked(packed.splice(0));
      }
    }
    if (packed.length > 0) await this.#writePacked(packed);
  }

  async #follow(table: Span): Promise<void> {
    const bytes = this.#bytesOf(table);
    for (const span of table.kind === 'l1'
      ? readL1(this.#header, bytes)
      : readL2(this.#header, bytes, table.position)) {
      if (span.kind === 'zeros') await this.#sink.zero(span.position, span.length);
      else if (span.kind === 'data') this.#wantByBlock(span);
      else this.#want(span);
    }
  }

  #wantByBlock({ at, length, position }: Span): void {
    for (let done = 0; done < length; ) {
      const part = Math.min(length - done, BLOCK - ((at + done) % BLOCK));
      this.#want({ kind: 'data', at: at + done, length: part, position: position + done });
      done += part;
    }
  }

  async #writePacked(spans: readonly Span[]): Promise<void> {
    const { clusterSize, packing, size } = this.#header;
    const clusters = spans.map((span) => this.#bytesOf(span));
    this.#packedEnd = Math.max(this.#packedEnd, ...spans.map(({ at, length }) => at + length - 1));
    const data = await (packing === 'zstd'
      ? unzstdAll(clusters, clusterSize, this.#unpack)
      : inflateAll(clusters, clusterSize));
    if (data.length !== spans.length * clusterSize) throw new Damaged('a compressed cluster has the wrong size');

    // Neighbours on the disk go in one write.
    let first = 0;
    for (const [index, { position }] of spans.entries()) {
      if (spans[index + 1]?.position === position + clusterSize) continue;
      const start = position - (index - first) * clusterSize;
      await this.#sink.write(
        start,
        data.subarray(first * clusterSize, (index + 1) * clusterSize).subarray(0, size - start),
      );
      first = index + 1;
    }
  }
}
