import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { readBundle, writeBundle } from './boot-bundle.ts';
import { ALL_BOOT_FILES, ALL_MEDIA_FILES } from './boot-files.ts';

test.each([
  ['with', [...ALL_BOOT_FILES, ...ALL_MEDIA_FILES]],
  ['without', ALL_BOOT_FILES],
])("a bundle %s virtual media's loaders gives back what went in", async (_, names) => {
  const folder = scratch();
  for (const name of names) writeFileSync(join(folder, name), name);
  await writeBundle(Object.fromEntries(names.map((name) => [name, join(folder, name)])), join(folder, 'boot.tar'));
  expect(Object.keys(await readBundle(join(folder, 'boot.tar'), scratch()))).toEqual(names);
});
