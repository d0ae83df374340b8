import { createHash } from 'node:crypto';
import { detectImageFormat } from '../../formats/image-header.ts';
import { describeDisk } from '../../model/disk.ts';
import type { Image } from '../../model/image.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, MiB } from '../../model/size.ts';
import { showUrl } from '../../protocols/http.ts';
import type { OpenDisk } from '../disks/disks.ts';
import type { Patience } from '../download.ts';
import { resumableDownload } from '../download.ts';
import { eraseMetadata } from '../erase.ts';
import type { Workshop } from '../workshop.ts';

const ATTEMPTS = 3;
const BLOCK = MiB;

/** Regroups a stream into blocks of one size, the last excepted. A disk takes aligned writes without reading first. */
async function* blocksOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let block = Buffer.allocUnsafe(BLOCK);
  let filled = 0;
  for await (const chunk of chunks) {
    for (let taken = 0; taken < chunk.length; ) {
      const copied = chunk.copy(block, filled, taken);
      taken += copied;
      filled += copied;
      if (filled < BLOCK) continue;
      yield block;
      block = Buffer.allocUnsafe(BLOCK);
      filled = 0;
    }
  }
  if (filled > 0) yield block.subarray(0, filled);
}

interface Attempt {
  readonly bytes: number;
  readonly digest: string;
  /** The first block, which has not been written. */
  readonly head: Buffer | undefined;
}

async function streamToDisk(
  target: OpenDisk,
  { url, checksum }: Image,
  patience: Patience,
  signal: AbortSignal,
): Promise<Attempt> {
  const assertFits = (bytes: number): void => {
    if (bytes <= target.disk.size) return;
    throw invalid(
      `The image has at least ${formatSize(bytes)}, which does not fit on ${describeDisk(target.disk)}. Choose a larger disk with root_device.`,
    );
  };
  const hash = createHash(checksum.algorithm);
  let head: Buffer | undefined;
  let bytes = 0;
  for await (const block of blocksOf(resumableDownload({ url, patience, signal, onSize: assertFits }))) {
    assertFits(bytes + block.length);
    hash.update(block);
    if (head) {
      await target.write(bytes, block);
    } else {
      const format = detectImageFormat(block);
      if (format === 'text') {
        throw invalid(
          `${showUrl(url)} gives text, such as a web page, and not a disk image. Check image_source, and that it needs no login.`,
        );
      }
      if (format !== 'raw') {
        throw invalid(
          `${showUrl(url)} is in ${format} format, and only raw images can be written. Unpack it, or convert it with \`qemu-img convert -O raw\`.`,
        );
      }
      // Not before now: a URL that gives no image leaves the disk as it was.
      await eraseMetadata(target);
      head = block;
    }
    bytes += block.length;
  }
  return { bytes, head, digest: hash.digest('hex') };
}

/**
 * Streams an image to a disk, and returns its size.
 * The first block, with the partition table, goes last and only if the checksum holds: a bad image never boots.
 */
export async function writeImage(target: OpenDisk, image: Image, { patience, signal }: Workshop): Promise<number> {
  const { algorithm, digest: expected } = image.checksum;
  const seen: Attempt[] = [];
  for (;;) {
    const attempt = await streamToDisk(target, image, patience, signal);
    const { bytes, digest, head } = attempt;
    if (digest === expected) {
      if (!head) throw invalid(`${showUrl(image.url)} is empty. Check image_source.`);
      await target.sync();
      await target.write(0, head);
      await target.sync();
      return bytes;
    }
    // A download can end early with no error, so a mismatch is worth another try.
    if (seen.push(attempt) < ATTEMPTS) continue;
    const advice = seen.every((other) => other.digest === digest)
      ? 'Every download gave the same result, so check that the checksum belongs to this image.'
      : `The downloads differed (${seen.map((other) => other.bytes).join(', ')} bytes), so check the server and the network.`;
    throw invalid(
      `The ${algorithm} checksum of ${showUrl(image.url)} is ${digest} (${bytes} bytes received), not ${expected}. ${advice}`,
    );
  }
}
