import { writeFileSync } from 'node:fs';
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
