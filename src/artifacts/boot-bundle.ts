/** All the boot files in one tar, with their checksums, for hosts that cannot build them. */
import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import tar from 'tar-stream';
import { detectImageFormat } from '../formats/image-header.ts';
import { invalid, messageOf } from '../model/problem.ts';
import { formatSize, GiB, MiB } from '../model/size.ts';
import { ifExists } from '../platform/files.ts';
import { sha256OfStream } from '../platform/hash.ts';
import { readIfThere } from '../platform/reading.ts';
import { readBody } from '../protocols/http.ts';
import type { BootSources } from './boot-files.ts';
import { basicFiles, KNOWN_FILES, mainArchitecture } from './boot-files.ts';

const CHECKSUMS = 'SHA256SUMS';
/** Packed or unpacked. A full bundle has some hundreds of MiB for each architecture. */
const MAX_BUNDLE = 4 * GiB;
/** Headers and padding. Gzip packs millions of empty entries into a small file, and each takes time to read. */
const MAX_OVERHEAD = 4 * MiB;

const checksumLine = async (name: string, path: string): Promise<string> =>
  `${await sha256OfStream(createReadStream(path))}  ${name}\n`;

export async function writeBundle(sources: BootSources, path: string): Promise<void> {
  const archive = tar.pack();
  async function fill(): Promise<void> {
    let checksums = '';
    for (const [name, source] of Object.entries(sources)) {
      checksums += await checksumLine(name, source);
      await pipeline(createReadStream(source), archive.entry({ name, size: (await stat(source)).size }));
    }
    archive.entry({ name: CHECKSUMS }, checksums);
    archive.finalize();
  }
  await Promise.all([pipeline(archive, createWriteStream(path)), fill()]);
}

/** Takes only the names that we know, so no entry can choose where it lands. */
async function extract(path: string, folder: string): Promise<void> {
  const tooLarge = `it holds more than the limit of ${formatSize(MAX_BUNDLE)}`;
  if ((await stat(path)).size > MAX_BUNDLE) throw new Error(tooLarge);
  const archive = tar.extract();
  /** What the headers so far say that their entries hold. */
  let declared = 0;
  async function* bounded(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let read = 0;
    for await (const chunk of chunks) {
      read += chunk.length;
      if (read > declared + MAX_OVERHEAD)
        throw new Error(`it has more than ${formatSize(MAX_OVERHEAD)} of headers and padding`);
      yield chunk;
    }
  }
  function refuse(reason: string): never {
    const error = new Error(reason);
    // Or the pipeline would fail first, and say only that it was closed early.
    archive.destroy(error);
    throw error;
  }
  async function drain(): Promise<void> {
    for await (const entry of archive) {
      const { type, size = Number.NaN } = entry.header;
      // The library never ends an entry whose size it cannot read. It gives a folder no content, whatever that claims.
      if (!Number.isInteger(size)) refuse('an entry has no size');
      if (type !== 'directory') declared += size;
      if (declared > MAX_BUNDLE) refuse(tooLarge);
      const name = basename(entry.header.name);
      if (type === 'file' && [...KNOWN_FILES, CHECKSUMS].includes(name))
        await pipeline(entry, createWriteStream(join(folder, name)));
      else entry.resume();
    }
  }
  const head = await readBody(createReadStream(path, { end: 15 }), 16);
  const decompress = detectImageFormat(head) === 'gzip' ? createGunzip() : new PassThrough();
  await Promise.all([pipeline(createReadStream(path), decompress, bounded, archive), drain()]);
}

/** Unpacks a bundle, plain or gzipped, into `folder`, and checks that it arrived whole. */
export async function readBundle(path: string, folder: string): Promise<BootSources> {
  const unusable = (reason: string): Error =>
    invalid(
      `Cannot use the bundle ${path}: ${reason}. Copy it again, or make one with \`rackwake ramdisk build --bundle FILE\`.`,
    );
  const checksums = await extract(path, folder)
    .then(async () => String((await readIfThere(join(folder, CHECKSUMS))) ?? ''))
    .catch((error: unknown) => {
      throw unusable(messageOf(error).replace(/\.$/, ''));
    });
  const isListed = (name: string): boolean => checksums.includes(`  ${name}\n`);
  const names = [...new Set([...basicFiles(mainArchitecture(isListed)), ...KNOWN_FILES.filter(isListed)])];
  for (const name of names) {
    const line = await ifExists(checksumLine(name, join(folder, name)));
    if (!line) throw unusable(`it lacks ${name}`);
    if (!checksums.includes(line)) throw unusable(`${name} does not match its checksum`);
  }
  return Object.fromEntries(names.map((name) => [name, join(folder, name)]));
}
