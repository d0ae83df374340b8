import { Problem } from '../model/problem.ts';

export type Chunks = AsyncIterable<Buffer>;

/** The bytes are not what their format demands. A bad download may be the cause, so ask the checksum before giving up. */
export class Damaged extends Problem {
  constructor(what: string) {
    super('invalid', what);
  }
}

/** Reads a stream by lengths of the caller's choosing. Whoever opened the stream closes it. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Buffer> | Iterator<Buffer>;
  #held: Buffer = Buffer.alloc(0);

  constructor(chunks: Chunks | Buffer) {
    this.#chunks = Buffer.isBuffer(chunks) ? [chunks].values() : chunks[Symbol.asyncIterator]();
  }

  /** The next bytes, which stay to be read. Fewer at the stream's end. */
  async peek(length: number): Promise<Buffer> {
    const parts = [this.#held];
    for (let have = this.#held.length; have < length; ) {
      const next = await this.#chunks.next();
      if (next.done) break;
      parts.push(next.value);
      have += next.value.length;
    }
    if (parts.length > 1) this.#held = Buffer.concat(parts);
    return this.#held.subarray(0, length);
  }

  async take(length: number): Promise<Buffer> {
    const bytes = await this.peek(length);
    if (bytes.length < length) throw new Damaged('it ends early');
    this.#held = this.#held.subarray(length);
    return bytes;
  }

  async *rest(): AsyncGenerator<Buffer> {
    yield this.#held;
    for (let next = await this.#chunks.next(); !next.done; next = await this.#chunks.next()) yield next.value;
  }
}

/**
 * Regroups a stream into blocks, the last of which may be short. `spare` gives the buffer for each.
 * Using those again matters: a new one costs more in page faults and garbage collection than hashing its bytes does.
 */
export async function* blocksOf(chunks: Chunks, spare: () => Buffer): AsyncGenerator<Buffer> {
  let block = spare();
  let filled = 0;
  for await (const chunk of chunks) {
    for (let taken = 0; taken < chunk.length; ) {
      const copied = chunk.copy(block, filled, taken);
      taken += copied;
      filled += copied;
      if (filled < block.length) continue;
      yield block;
      block = spare();
      filled = 0;
    }
  }
  if (filled > 0) yield block.subarray(0, filled);
}

/** Blocks of one size, each of which lasts only until the next is asked for. */
export function passingBlocks(chunks: Chunks, size: number): AsyncGenerator<Buffer> {
  const block = Buffer.allocUnsafe(size);
  return blocksOf(chunks, () => block);
}
