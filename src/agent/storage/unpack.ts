/** Unpacks a root from a tar or a squashfs, with its owners, modes, ACLs and extended attributes. */
import { rm, statfs, writeFile } from 'node:fs/promises';
import type { Chunks } from '../../formats/byte-stream.ts';
import { ByteReader, Damaged } from '../../formats/byte-stream.ts';
import { unpacker } from '../../formats/compression.ts';
import type { ImageFile, Reading } from '../../formats/disk-image.ts';
import { readVerified, withContent } from '../../formats/disk-image.ts';
import { detectImageFormat } from '../../formats/image-header.ts';
import type { Checksum } from '../../model/checksum.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { TARGET } from '../deploy/mounts.ts';
import type { System } from '../system.ts';
import type { Workshop } from '../workshop.ts';

/** By number, since the ramdisk does not know the image's users. */
const TAR = [
  ...['--extract', '--file=-', `--directory=${TARGET}`, '--numeric-owner', '--same-owner', '--same-permissions'],
  ...['--acls', '--xattrs', '--xattrs-include=*', '--warning=no-timestamp', '--warning=no-unknown-keyword'],
];
const UNSQUASHFS = ['-force', '-no-progress', '-data-queue', '64', '-frag-queue', '64', '-dest', TARGET];

export const readingWith = ({ system, signal }: Workshop): Reading => ({
  unpack: unpacker((program, args) => system.run(program, args)),
  signal,
});

function explain(file: ImageFile, error: unknown): unknown {
  const message = messageOf(error);
  if (/No space left/.test(message))
    return invalid(
      `The files of ${file.shown} do not fit in the layout. Make its file systems larger. ${message.split('\n').findLast((line) => /No space left/.test(line))}`,
    );
  if (/cross-device link/.test(message))
    return invalid(
      `${file.shown} has hard links between folders that the layout puts on different file systems. ${message}`,
    );
  // A bad download may be the cause, which the checksum will tell.
  return /^(tar|unsquashfs) failed/.test(message) ? new Damaged(message) : error;
}

async function roomiest(system: System, folders: readonly string[]): Promise<string> {
  const free = async (folder: string): Promise<[string, number]> => {
    const { bfree, bsize } = await statfs(system.path(folder));
    return [folder, bfree * bsize];
  };
  return (await Promise.all(folders.map(free))).sort(([, a], [, b]) => b - a)[0]?.[0] ?? TARGET;
}

/** A squashfs cannot be read as a stream, and may be larger than the machine's memory, so it waits on the new disks. */
async function unsquash(system: System, chunks: Chunks, folders: readonly string[]): Promise<void> {
  const copy = `${await roomiest(system, folders)}/.rackwake-root.squashfs`;
  try {
    await writeFile(system.path(copy), chunks);
    await system.run('unsquashfs', [...UNSQUASHFS, copy]);
  } finally {
    await rm(system.path(copy), { force: true });
  }
}

/** One attempt, for `untilVerified`. `folders` are the mounted file systems. Nothing that it unpacks is run before it returns. */
export function unpackRoot(
  shop: Workshop,
  file: ImageFile,
  checksum: Checksum,
  folders: readonly string[],
): Promise<void> {
  const { system, signal } = shop;
  return readVerified(file, checksum, signal, (opened) =>
    withContent(file, opened, readingWith(shop).unpack, async ({ chunks }) => {
      const bytes = new ByteReader(chunks);
      const kind = detectImageFormat(await bytes.peek(512));
      const flags = kind === 'bzip2' ? ['--bzip2'] : [];
      await (kind === 'squashfs'
        ? unsquash(system, bytes.rest(), folders)
        : system.run('tar', [...TAR, ...flags], { input: bytes.rest() })
      ).catch((error: unknown) => {
        throw explain(file, error);
      });
    }),
  );
}
