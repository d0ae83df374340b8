import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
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

test('a bundle with an entry whose size cannot be read is refused', async () => {
  const [source, bundle] = [join(scratch(), 'kernel'), join(scratch(), 'boot.tar')];
  writeFileSync(source, '');
  await writeBundle({ [ALL_BOOT_FILES[0]]: source }, bundle);
  const bytes = readFileSync(bundle).fill('z', 124, 135).fill(' ', 148, 156);
  const checksum = bytes.subarray(0, 512).reduce((sum, byte) => sum + byte);
  bytes.write(`${checksum.toString(8).padStart(6, '0')}\0`, 148);
  writeFileSync(bundle, bytes);
  await expect(readBundle(bundle, scratch())).rejects.toThrow('Cannot use the bundle');
});
