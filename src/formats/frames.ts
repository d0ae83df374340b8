/** Finds where one compressed member ends and the next begins, without unpacking either. */
import { formatSize, MiB } from '../model/size.ts';
import type { ByteReader } from './byte-stream.ts';
import { Damaged } from './byte-stream.ts';

const ZSTD_MAGIC = 0xfd2fb528;
/** Its last four bits are free. */
const ZSTD_SKIPPABLE = 0x184d2a5;
const ZSTD_RUN = 1;
/** As the program zstd has it. */
const MAX_WINDOW = 128 * MiB;

/** The next frame of RFC 8878, in parts that each unpack to 128 KiB at most. A skippable frame has none. */
export async function* zstdFrame(reader: ByteReader): AsyncGenerator<Buffer> {
  const start = await reader.take(5);
  const magic = start.readUInt32LE(0);
  const flags = start.readUInt8(4);
  if (magic >>> 4 === ZSTD_SKIPPABLE) {
    const length = flags + 256 * (await reader.take(3)).readUIntLE(0, 3);
    for (let left = length; left > 0; left -= 2 ** 16) await reader.take(Math.min(left, 2 ** 16));
    return;
  }
  if (magic !== ZSTD_MAGIC) throw new Damaged('a zstd frame has no signature');

  const singleSegment = (flags >> 5) & 1;
  const dictionaryBytes = (1 << (flags & 3)) >> 1;
  const sizeBytes = flags >> 6 ? 1 << (flags >> 6) : singleSegment;
  const fields = await reader.take(1 - singleSegment + dictionaryBytes + sizeBytes);
  // A decoder sets the whole window aside at once. That of a single segment is its content.
  const [descriptor = 0] = fields;
  const window = singleSegment
    ? Number(Buffer.concat([fields.subarray(dictionaryBytes)], 8).readBigUInt64LE())
    : 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
  if (window > MAX_WINDOW) throw new Damaged(`a zstd frame needs a window of more than ${formatSize(MAX_WINDOW)}`);
  yield Buffer.concat([start, fields]);
  for (let last = false; !last; ) {
    const head = await reader.take(3);
    const bits = head.readUIntLE(0, 3);
    last = (bits & 1) === 1;
    const checksumBytes = last ? flags & 4 : 0;
    yield Buffer.concat([head, await reader.take((((bits >> 1) & 3) === ZSTD_RUN ? 1 : bits >> 3) + checksumBytes)]);
  }
}

const paddingAfter = (length: number): number => -length & 3;

async function* lzma2Chunks(reader: ByteReader): AsyncGenerator<Buffer> {
  for (;;) {
    const first = await reader.take(1);
    const control = first.readUInt8();
    yield first;
    if (control === 0) return;
    const packed = control >= 0x80;
    const sizes = await reader.take(packed ? 4 : 2);
    const propertyBytes = control >= 0xc0 ? 1 : 0;
    yield Buffer.concat([sizes, await reader.take(propertyBytes + sizes.readUInt16BE(packed ? 2 : 0) + 1)]);
  }
}

/** The next stream of an xz file. It also takes the padding that may follow. */
export async function* xzStream(reader: ByteReader): AsyncGenerator<Buffer> {
  const header = await reader.take(12);
  const check = header.readUInt8(7) & 15;
  const checkBytes = check && 4 << Math.floor((check - 1) / 3);
  yield header;

  let blocks = 0;
  for (let [size] = await reader.peek(1); size; [size] = await reader.peek(1)) {
    yield await reader.take(4 * (size + 1));
    let length = 0;
    for await (const part of lzma2Chunks(reader)) {
      length += part.length;
      yield part;
    }
    yield await reader.take(paddingAfter(length) + checkBytes);
    blocks++;
  }

  // The index is a zero, a count and two numbers for each block. A number's last byte is below 0x80.
  const index: number[] = [];
  for (let numbers = 2 + 2 * blocks; numbers > 0; ) {
    const byte = (await reader.take(1)).readUInt8();
    if (index.push(byte) > 18 * (blocks + 1)) throw new Damaged('an xz index is too long');
    if (byte < 0x80) numbers--;
  }
  const checksumAndFooter = await reader.take(paddingAfter(index.length) + 4 + 12);
  while ((await reader.peek(1))[0] === 0) await reader.take(4);
  yield Buffer.concat([Buffer.from(index), checksumAndFooter]);
}
