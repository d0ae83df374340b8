/** The two things that the cache writes: a file as it was published, and the disk inside one. Each returns its checksum. */
import type { FileHandle } from 'node:fs/promises';
import { passingBlocks } from '../../formats/byte-stream.ts';
import type { ImageFile, ImageSink } from '../../formats/disk-image.ts';
import { decodeImage, readVerified, untilVerified } from '../../formats/disk-image.ts';
import type { Checksum } from '../../model/checksum.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize, GiB, MiB } from '../../model/size.ts';
import { readOpenFile } from './local-files.ts';
import { checksumOfBytes, reading } from './sources.ts';

interface Destination {
  readonly file: FileHandle;
  readonly signal: AbortSignal;
  /** Makes room for the file to take this many bytes in all, or throws. */
  reserve(bytes: number): Promise<void>;
}

/** Holes take no room in the cache, but they are hashed and sent. */
const LARGEST_RAW = 256 * GiB;

async function writeAt(file: FileHandle, position: number, data: Buffer): Promise<void> {
  for (let done = 0; done < data.length; )
    done += (await file.write(data, done, data.length - done, position + done)).bytesWritten;
}

export async function copyFile(source: ImageFile, checksum: Checksum, to: Destination): Promise<Checksum> {
  await untilVerified(source, checksum, () =>
    readVerified(source, checksum, to.signal, async (opened) => {
      await to.file.truncate();
      let position = 0;
      for await (const block of passingBlocks(opened.chunks, MiB)) {
        await to.reserve(Math.max(opened.size ?? 0, position + block.length));
        await writeAt(to.file, position, block);
        position += block.length;
      }
    }),
  );
  await to.file.sync();
  return checksum;
}

export async function copyDisk(source: ImageFile, checksum: Checksum, to: Destination): Promise<Checksum> {
  function assertBounded(size: number): void {
    to.signal.throwIfAborted();
    if (size <= LARGEST_RAW) return;
    throw invalid(
      `${source.shown} holds a disk of more than ${formatSize(LARGEST_RAW)}, too large to serve raw. Shrink it: the OS can grow its partition when it boots.`,
    );
  }
  let written = 0;
  const sink: ImageSink = {
    async begin({ diskSize }): Promise<void> {
      assertBounded(diskSize ?? 0);
      written = 0;
      await to.file.truncate();
    },
    async write(position, data): Promise<void> {
      written += data.length;
      await to.reserve(written);
      await writeAt(to.file, position, data);
    },
    zero: async (position, length) => assertBounded(position + length),
  };
  await to.file.truncate(await decodeImage(source, checksum, sink, reading(to.signal)));
  await to.file.sync();
  return checksumOfBytes(readOpenFile(to.file, to.signal));
}
