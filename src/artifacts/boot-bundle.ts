/** All the boot files in one tar, with their checksums, for hosts that cannot build them. */
import { createReadStream, createWriteStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { PassThrough } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import tar from 'tar-stream';
import { detectImageFormat } from '../formats/image-header.ts';
import { invalid, messageOf } from '../model/problem.ts';
import { ifExists } from '../platform/files.ts';
import { sha256OfStream } from '../platform/hash.ts';
import { readBody } from '../protocols/http.ts';
import type { BootSources } from './boot-files.ts';
import { basicFiles, KNOWN_FILES, mainArchitecture } from './boot-files.ts';

const CHECKSUMS = 'SHA256SUMS';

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
  const archive = tar.extract();
  async function drain(): Promise<void> {
    for await (const entry of archive) {
      const name = basename(entry.header.name);
      if (entry.header.type === 'file' && [...KNOWN_FILES, CHECKSUMS].includes(name))
        await pipeline(entry, createWriteStream(join(folder, name)));
      else entry.resume();
    }
  }
  const head = await readBody(createReadStream(path, { end: 15 }), 16);
  const decompress = detectImageFormat(head) === 'gzip' ? createGunzip() : new PassThrough();
  await Promise.all([pipeline(createReadStream(path), decompress, archive), drain()]);
}

/** Unpacks a bundle, plain or gzipped, into `folder`, and checks that it arrived whole. */
export async function readBundle(path: string, folder: string): Promise<BootSources> {
  const unusable = (reason: string): Error =>
    invalid(
      `Cannot use the bundle ${path}: ${reason}. Copy it again, or make one with \`rackwake ramdisk build --bundle FILE\`.`,
    );
  await extract(path, folder).catch((error: unknown) => {
    throw unusable(messageOf(error));
  });
  const checksums = (await ifExists(readFile(join(folder, CHECKSUMS), 'utf8'))) ?? '';
  const isListed = (name: string): boolean => checksums.includes(`  ${name}\n`);
  const names = [...new Set([...basicFiles(mainArchitecture(isListed)), ...KNOWN_FILES.filter(isListed)])];
  for (const name of names) {
    const line = await ifExists(checksumLine(name, join(folder, name)));
    if (!line) throw unusable(`it lacks ${name}`);
    if (!checksums.includes(line)) throw unusable(`${name} does not match its checksum`);
  }
  return Object.fromEntries(names.map((name) => [name, join(folder, name)]));
}
