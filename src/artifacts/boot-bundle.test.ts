import { readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { GiB, MiB } from '../model/size.ts';
import { readBundle, writeBundle } from './boot-bundle.ts';
import { ALL_BOOT_FILES, ALL_MEDIA_FILES, basicFiles } from './boot-files.ts';

test.each([
  ["with virtual media's loaders", [...ALL_BOOT_FILES, ...ALL_MEDIA_FILES]],
  ['without them', ALL_BOOT_FILES],
  ['for arm64 alone', basicFiles('arm64')],
])('a bundle %s gives back what went in', async (_, names) => {
  const folder = scratch();
  for (const name of names) writeFileSync(join(folder, name), name);
  await writeBundle(Object.fromEntries(names.map((name) => [name, join(folder, name)])), join(folder, 'boot.tar'));
  expect(Object.keys(await readBundle(join(folder, 'boot.tar'), scratch()))).toEqual(names);
});

/** The header of a boot file, with this in its field for the size. */
async function headerWith(size) {
  const [source, bundle] = [join(scratch(), 'kernel'), join(scratch(), 'boot.tar')];
  writeFileSync(source, '');
  await writeBundle({ [ALL_BOOT_FILES[0]]: source }, bundle);
  const bytes = readFileSync(bundle).subarray(0, 512).fill(size, 124, 135).fill(' ', 148, 156);
  bytes.write(
    `${bytes
      .reduce((sum, byte) => sum + byte)
      .toString(8)
      .padStart(6, '0')}\0`,
    148,
  );
  return bytes;
}

test.each([
  ['an entry whose size cannot be read', () => headerWith('z'), 'Cannot use the bundle'],
  ['an entry past the limit', () => headerWith((4 * GiB + 1).toString(8)), 'more than the limit of 4 GiB'],
  ['endless padding', () => Buffer.alloc(5 * MiB), 'more than 4 MiB of headers and padding'],
])('a bundle with %s is refused before anything is written', async (_, make, words) => {
  const [bundle, folder] = [join(scratch(), 'boot.tar.gz'), scratch()];
  writeFileSync(bundle, gzipSync(await make()));
  await expect(readBundle(bundle, folder)).rejects.toThrow(words);
  expect(readdirSync(folder)).toEqual([]);
});

test('a file past the limit is not read', async () => {
  const bundle = join(scratch(), 'boot.tar');
  writeFileSync(bundle, '');
  // It is sparse, so it takes no room.
  truncateSync(bundle, 4 * GiB + 1);
  await expect(readBundle(bundle, scratch())).rejects.toThrow('more than the limit of 4 GiB');
});

test("a file's own bytes do not count as padding", async () => {
  const [source, bundle] = [join(scratch(), 'file'), join(scratch(), 'boot.tar')];
  writeFileSync(source, Buffer.alloc(5 * MiB));
  const names = basicFiles('x86_64');
  await writeBundle(Object.fromEntries(names.map((name) => [name, source])), bundle);
  expect(Object.keys(await readBundle(bundle, scratch()))).toEqual(names);
});
