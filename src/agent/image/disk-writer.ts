import type { DiskSink } from '../../formats/qcow2-reader.ts';
import { MiB } from '../../model/size.ts';
import type { OpenDisk } from '../disks/disks.ts';
import { ZEROING_UNIT } from '../disks/disks.ts';

/** It holds the partition table, or a file system's superblock. */
const HEAD = MiB;
/** With the flush, these fill Node's four threads. */
const WRITES_AT_ONCE = 3;
/** Flushing as we go keeps the disk busy while the download runs, and leaves little for the end. */
const FLUSH_EVERY = 32 * MiB;
/** Fewer zeros than this are written sooner than a program starts. */
const LEAST_ZEROING = 8 * MiB;
const ZEROS = Buffer.alloc(MiB);

interface Range {
  readonly start: number;
  readonly end: number;
}

/** Writes to a disk while its caller fetches more, and keeps the disk's first block back until `commit`. */
export class DiskWriter implements DiskSink {
  readonly #target: OpenDisk;
  readonly #signal: AbortSignal;
  readonly #head = Buffer.alloc(HEAD);
  readonly #writes = new Set<Promise<void>>();
  readonly #spare: Buffer[] = [];
  /** The disk's own zeroing, one range after another. */
  #zeroing: Promise<void> = Promise.resolve();
  /** Ranges that it then could not zero. */
  readonly #refused: Range[] = [];
  #flush: Promise<void> | undefined;
  #unflushed = 0;
  #failure: unknown;
  /** Zeros that have yet to reach the disk, in case more follow. */
  #zeros: Range = { start: 0, end: 0 };
  #zeroesItself: boolean;
  /** How many bytes the disk zeroed by itself. */
  zeroed = 0;

  constructor(target: OpenDisk, signal: AbortSignal) {
    this.#target = target;
    this.#signal = signal;
    this.#zeroesItself = target.zero !== undefined;
  }

  async write(position: number, data: Buffer): Promise<void> {
    for (let done = position < HEAD ? data.copy(this.#head, position) : 0; done < data.length; ) {
      const buffer = this.#spare.pop() ?? Buffer.allocUnsafe(MiB);
      const length = data.copy(buffer, 0, done);
      await this.#send(position + done, buffer.subarray(0, length), () => this.#spare.push(buffer));
      done += length;
    }
  }

  async zero(position: number, length: number): Promise<void> {
    const [start, end] = [Math.max(position, HEAD), position + length];
    if (start >= end) return;
    if (start !== this.#zeros.end) await this.#sendZeros();
    this.#zeros = { start: start === this.#zeros.end ? this.#zeros.start : start, end };
    if (!this.#zeroesItself) await this.#sendZeros();
  }

  /** Resolves once nothing is under way, whether or not it went well. */
  async settle(): Promise<void> {
    await Promise.all([...this.#writes, this.#flush, this.#zeroing]);
  }

  /** Makes everything durable, and only then writes the first block. `size` is the image's. */
  async commit(size: number): Promise<void> {
    await this.#sendZeros();
    await this.#zeroing;
    for (const { start, end } of this.#refused) await this.#writeZeros(start, end);
    await this.settle();
    this.#assertWell();
    await this.#target.sync();
    await this.#target.write(0, this.#head.subarray(0, size));
    await this.#target.sync();
  }

  #assertWell(): void {
    this.#signal.throwIfAborted();
    if (this.#failure) throw this.#failure;
  }

  readonly #fail = (error: unknown): void => {
    this.#failure ??= error;
  };

  async #send(position: number, data: Buffer, release?: () => void): Promise<void> {
    if (this.#writes.size >= WRITES_AT_ONCE) await Promise.race(this.#writes);
    this.#assertWell();
    const write = this.#target
      .write(position, data)
      .catch(this.#fail)
      .finally(() => {
        this.#writes.delete(write);
        release?.();
      });
    this.#writes.add(write);

    this.#unflushed += data.length;
    if (this.#unflushed < FLUSH_EVERY || this.#flush) return;
    this.#unflushed = 0;
    // Linux reports a failed write to one flush only, so this one's verdict counts.
    this.#flush = this.#target
      .sync()
      .catch(this.#fail)
      .finally(() => {
        this.#flush = undefined;
      });
  }

  async #sendZeros(): Promise<void> {
    const { start, end } = this.#zeros;
    this.#zeros = { start: end, end };
    const from = Math.ceil(start / ZEROING_UNIT) * ZEROING_UNIT;
    const to = end - (end % ZEROING_UNIT);
    if (!this.#zeroesItself || to - from < LEAST_ZEROING) return this.#writeZeros(start, end);
    this.#zeroing = this.#zeroing.then(() => this.#leaveToDisk({ start: from, end: to })).catch(this.#fail);
    await this.#writeZeros(start, from);
    await this.#writeZeros(to, end);
  }

  async #leaveToDisk({ start, end }: Range): Promise<void> {
    this.#assertWell();
    this.#zeroesItself &&= (await this.#target.zero?.(start, end - start)) === true;
    if (this.#zeroesItself) this.zeroed += end - start;
    else this.#refused.push({ start, end });
  }

  async #writeZeros(start: number, end: number): Promise<void> {
    for (let position = start; position < end; position += ZEROS.length)
      await this.#send(position, ZEROS.subarray(0, Math.min(ZEROS.length, end - position)));
  }
}
