import { generateKeyPairSync, X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';
import { readAddition } from './additions.ts';

const CA = new X509Certificate(rootCertificates[0]);
const KEY = generateKeyPairSync('ed25519').privateKey.export({ format: 'pem', type: 'pkcs8' });

function add(name, content) {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return readAddition(path);
}

test.each([
  ['ca.crt', CA.toString()],
  ['ca.der', CA.raw],
  ['site.ca-bundle', `Our CA\r\n${CA.toString().replaceAll('\n', '\r\n')}`],
  ['ca.crt.txt', Buffer.from(`\uFEFF${CA}`, 'utf16le')],
  ['with-its-key', KEY + CA],
])('%s gives the certificate alone', async (name, content) => {
  expect(await add(name, content)).toEqual({ kind: 'certificates', pem: CA.toString() });
});

test('programs and scripts are known by their start, and a private key is refused', async () => {
  expect((await add('tool', '\x7fELF\x02')).kind).toBe('program');
  expect((await add('tool.sh', `#!/bin/sh\ncat <<END\n${CA}END\n`)).kind).toBe('program');
  await expect(add('ca.key', KEY)).rejects.toThrow('the ramdisk is public');
});
