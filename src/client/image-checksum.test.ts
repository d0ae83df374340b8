import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { checksumFrom } from './image-checksum.ts';

const IMAGE = 'https://images.example/os.qcow2';
const DIGEST = 'ab'.repeat(32);

test('--checksum takes a digest, a URL of either kind, or a file here', async () => {
  const file = join(scratch(), 'SHA256SUMS');
  writeFileSync(file, `${'0'.repeat(64)}  other.qcow2\r\n${DIGEST} *./os.qcow2\r\n`);
  const urls = ['https://images.example/SUMS', 'file:///srv/SUMS'];
  const given = [`SHA256:${DIGEST.toUpperCase()}`, file, ...urls];
  expect(await Promise.all(given.map((flag) => checksumFrom(flag, IMAGE)))).toEqual([DIGEST, DIGEST, ...urls]);
  await expect(checksumFrom(`${file}.gone`, IMAGE)).rejects.toThrow('there is no file');
  await expect(checksumFrom(DIGEST.slice(1), IMAGE)).rejects.toThrow('must be a SHA-256');
});
