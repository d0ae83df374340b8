import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { findConnection } from './connection.ts';

function folderWith(text) {
  const data = scratch();
  writeFileSync(join(data, 'clouds.yaml'), text);
  return data;
}

const cloud = (name) =>
  `clouds:\n  ${name}:\n    auth:\n      endpoint: http://127.0.0.1:1/v1/\n      username: admin\n      password: 007\n`;
const STORED = { url: 'http://127.0.0.1:1', username: 'admin', password: '007' };

test('stored credentials go only to the URL that they were stored with', async () => {
  const data = folderWith(cloud('rackwake'));
  expect(await findConnection({ data }, {})).toEqual(STORED);
  expect(await findConnection({ data, url: 'http://127.0.0.1:1/' }, {})).toEqual(STORED);
  expect(await findConnection({ data }, { RACKWAKE_URL: 'http://127.0.0.1:2' })).toEqual({ url: 'http://127.0.0.1:2' });
});

test('OS_CLOUD names an entry, in a file saved by any editor', async () => {
  const file = join(
    folderWith(Buffer.from(`\uFEFF${cloud('site').replaceAll('\n', '\r\n')}`, 'utf16le')),
    'clouds.yaml',
  );
  expect(await findConnection({}, { OS_CLOUD: 'site', OS_CLIENT_CONFIG_FILE: file })).toEqual(STORED);
});

test('a broken file is named by its line, without quoting it', async () => {
  const error = await findConnection({ data: folderWith('clouds:\n  password: "hunter2\n x: [') }, {}).catch(
    (error) => error,
  );
  expect(error.message).toMatch(/clouds\.yaml line \d is not valid YAML \(\w+\)\.$/);
});
