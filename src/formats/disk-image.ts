/** From an image file, whatever its format and compression, to the disk that it holds. The server and the agent share it. */
import { createHash } from 'node:crypto';
import type { Checksum } from '../model/checksum.ts';
import type { ImageFacts, ImageFormat } from '../model/image.ts';
import { COMPRESSIONS } from '../model/image.ts';
import { invalid, Problem } from '../model/problem.ts';
import { KiB, MiB } from '../model/size.ts';
import type { Chunks } from './byte-stream.ts';
import { ByteReader, Damaged, passingBlocks } from './byte-stream.ts';
import type { Unpack } from './compression.ts';
import { detectImageFormat, sizeInGpt } from './image-header.ts';
import type { Qcow2Header } from './qcow2.ts';
import { parseQcow2Header } from './qcow2.ts';
import type { DiskSink } from './qcow2-reader.ts';
import { Qcow2Reader } from './qcow2-reader.ts';

export interface ImageFile {
  /** What messages call it. */
  readonly shown: string;
  /** What it is said to be, under any compression. */
  readonly format: ImageFormat | undefined;
  /** Its bytes, from the first. `onSize` comes before them if their number is known. */
  read(signal: AbortSignal, onSize: (bytes: number) => void): Chunks;
}

export interface Reading {
  readonly unpack: Unpack;
  readonly signal: AbortSignal;
}

export interface ImageSink extends DiskSink {
  /** Comes before each attempt, once the file is known to be an image. It may refuse it. */
  begin(facts: ImageFacts): Promise<void>;
}

const ATTEMPTS = 3;
const MAX_PASSES = 8;
/** It takes in a GPT header, with either size of sector. */
const HEAD_BYTES = 8 * KiB;
const ZEROS = Buffer.alloc(4 * MiB);

/** The file that is being read. Its size is known once its first bytes are, if at all. */
interface Opened {
  readonly chunks: Chunks;
  size: number | null;
}

/** `work` may leave the stream anywhere. */
async function withOpen<T>(file: ImageFile, signal: AbortSignal, work: (opened: Opened) => Promise<T>): Promise<T> {
  signal.throwIfAborted();
  const stop = new AbortController();
  const abort = (): void => stop.abort(signal.reason);
  signal.addEventListener('abort', abort);
  const onSize = (bytes: number): void => {
    opened.size = bytes;
  };
  const source = file.read(stop.signal, onSize)[Symbol.asyncIterator]();
  // It has no `return`, so a reader that stops early leaves the rest for the next.
  const opened: Opened = { size: null, chunks: { [Symbol.asyncIterator]: () => ({ next: () => source.next() }) } };
  try {
    return await work(opened);
  } finally {
    signal.removeEventListener('abort', abort);
    stop.abort();
    await source.return?.();
  }
}

function formatOf(head: Buffer, { shown, format: declared }: ImageFile, within: string | undefined): ImageFormat {
  const found = detectImageFormat(head);
  if (head.length === 0) throw invalid(`${shown} is empty. Check image_source.`);
  if (found === 'text') {
    throw invalid(
      `${shown} gives text, such as a web page, and not a disk image. Check image_source, and that it needs no login.`,
    );
  }
  // tar unpacks bzip2 itself, so what is inside that is not seen until then.
  const isArchive = found === 'tar' || found === 'squashfs' || (found === 'bzip2' && !within);
  if (declared === 'archive') {
    if (isArchive) return declared;
    throw invalid(
      `${shown} is in ${found} format. A storage layout takes the files of a root: a tar, plain or in gzip, bzip2, xz or zstd, or a squashfs.`,
    );
  }
  if (found !== 'raw' && found !== 'qcow2') {
    throw invalid(
      `${shown} is in ${found} format${within ? ` inside ${within}` : ''}. An image must be raw or qcow2, and may be compressed with gzip, xz or zstd. Unpack it, or convert it with \`qemu-img convert -O qcow2\`.${isArchive ? ' The files of a root need a storage layout: see `rackwake node deploy --kickstart`.' : ''}`,
    );
  }
  if (declared && declared !== found)
    throw invalid(`${shown} is said to be ${declared}, but is ${found}. Correct or remove image_disk_format.`);
  return found;
}

interface Content {
  readonly facts: ImageFacts;
  readonly qcow2: Qcow2Header | undefined;
  readonly chunks: Chunks;
}

export async function withContent<T>(
  file: ImageFile,
  opened: Opened,
  unpack: Unpack,
  work: (content: Content) => Promise<T>,
): Promise<T> {
  const outer = new ByteReader(opened.chunks);
  const wrapping = detectImageFormat(await outer.peek(HEAD_BYTES));
  const compression = COMPRESSIONS.find((name) => name === wrapping);
  const unpacked = compression && unpack(compression, outer.rest());
  try {
    const inner = unpacked ? new ByteReader(unpacked) : outer;
    const head = await inner.peek(HEAD_BYTES);
    const format = formatOf(head, file, compression);
    const qcow2 = format === 'qcow2' ? parseQcow2Header(head, file.shown) : undefined;
    const bare = compression || format === 'archive' ? null : opened.size;
    const diskSize = qcow2?.size ?? bare ?? sizeInGpt(head);
    const facts = { format, compression: compression ?? null, fileSize: opened.size, diskSize };
    return await work({ facts, qcow2, chunks: inner.rest() });
  } finally {
    await unpacked?.return(undefined);
  }
}

const damage = ({ shown }: ImageFile, { message }: Damaged, aside = ''): Error =>
  invalid(`${shown} is damaged${aside}: ${message}. Make or fetch the image again.`);

/** What the file's first bytes tell. It refuses one that is no image that we can write. */
export function inspectImage(file: ImageFile, { unpack, signal }: Reading): Promise<ImageFacts> {
  return withOpen(file, signal, (opened) => withContent(file, opened, unpack, async ({ facts }) => facts)).catch(
    (error: unknown) => {
      throw error instanceof Damaged ? damage(file, error) : error;
    },
  );
}

class Mismatch extends Error {
  readonly bytes: number;
  readonly digest: string;

  constructor(bytes: number, digest: string) {
    super('The checksum does not match.');
    this.bytes = bytes;
    this.digest = digest;
  }
}

/** Reads the whole file, however much of it `work` wants, and then holds it to its checksum. */
export async function readVerified(
  file: ImageFile,
  checksum: Checksum,
  signal: AbortSignal,
  work: (opened: Opened) => Promise<unknown>,
): Promise<void> {
  const hash = createHash(checksum.algorithm);
  let bytes = 0;
  async function* read(...args: Parameters<ImageFile['read']>): AsyncGenerator<Buffer> {
    for await (const chunk of file.read(...args)) {
      hash.update(chunk);
      bytes += chunk.length;
      yield chunk;
    }
  }
  await withOpen({ ...file, read }, signal, async (opened) => {
    let damaged: Damaged | undefined;
    await work(opened).catch((error: unknown) => {
      if (!(error instanceof Damaged)) throw error;
      damaged = error;
    });
    for await (const _ of opened.chunks);
    const digest = hash.digest('hex');
    if (digest !== checksum.digest) throw new Mismatch(bytes, digest);
    if (damaged) throw damage(file, damaged, ', though its checksum matches');
  });
}

/** Repeats an `attempt` that uses `readVerified`: a download can end early with no error, so a mismatch is worth another try. */
export async function untilVerified<T>(file: ImageFile, checksum: Checksum, attempt: () => Promise<T>): Promise<T> {
  const seen: Mismatch[] = [];
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      if (seen.push(error) < ATTEMPTS) continue;
      const advice = seen.every(({ digest }) => digest === error.digest)
        ? 'Every download gave the same result, so check that the checksum belongs to this image.'
        : `The downloads differed (${seen.map(({ bytes }) => bytes).join(', ')} bytes), so check the server and the network.`;
      throw new Problem(
        'invalid',
        `The ${checksum.algorithm} checksum of ${file.shown} is ${error.digest} (${error.bytes} bytes received), not ${checksum.digest}. ${advice}`,
        { symptom: 'bad-checksum' },
      );
    }
  }
}

const findingZeros = (sink: DiskSink): DiskSink => ({
  zero: (position, length) => sink.zero(position, length),
  write: (position, data) =>
    data.equals(ZEROS.subarray(0, data.length)) ? sink.zero(position, data.length) : sink.write(position, data),
});

/** Gives the sink every byte of the disk, and resolves with the disk's size only if the file's checksum holds. */
export function decodeImage(file: ImageFile, checksum: Checksum, sink: ImageSink, reading: Reading): Promise<number> {
  const { unpack, signal } = reading;
  const disk = findingZeros(sink);
  const pass = (work: (content: Content) => Promise<void>): Promise<void> =>
    readVerified(file, checksum, signal, (opened) => withContent(file, opened, unpack, work));

  return untilVerified(file, checksum, async () => {
    let size = 0;
    let reader: Qcow2Reader | undefined;
    await pass(async ({ facts, qcow2, chunks }) => {
      await sink.begin(facts);
      if (qcow2) {
        size = qcow2.size;
        reader = new Qcow2Reader(qcow2, disk, unpack);
        return reader.pass(chunks);
      }
      for await (const block of passingBlocks(chunks, MiB)) {
        await disk.write(size, block);
        size += block.length;
      }
    });
    for (let passes = 1; reader && !reader.finished; passes++) {
      if (passes === MAX_PASSES)
        throw invalid(`${file.shown} is too fragmented to stream. Rewrite it with \`qemu-img convert -O qcow2\`.`);
      await pass(async ({ chunks }) => reader?.pass(chunks));
    }
    return size;
  });
}
