import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { unpackConfigDrive } from '../formats/config-drive.ts';
import { configDriveFrom } from './first-boot.ts';

const BLOB = Buffer.concat([Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20'), randomBytes(32)]).toString('base64');
const KEY = `ssh-ed25519 ${BLOB} me@laptop`;

function saved(content) {
  const path = join(scratch(), 'file');
  writeFileSync(path, content);
  return path;
}

async function driveFor(options, name = 'web1') {
  const warnings = [];
  const packed = await configDriveFrom(options, { uuid: 'u', name }, (sentence) => warnings.push(sentence));
  const { files } = await unpackConfigDrive(Buffer.from(packed));
  const meta = JSON.parse(files.get('openstack/latest/meta_data.json'));
  return { meta, userData: files.get('openstack/latest/user_data'), warnings };
}

test.each([
  ['by ssh-keygen', `${KEY}\n`],
  ['twice, among comments', `# mine\r\n\r\n  ${KEY} \r\n${KEY}`],
  ["by PowerShell's >", Buffer.from(`\ufeff${KEY}\r\n`, 'utf16le')],
  ['from a web page', KEY.replaceAll(' ', '\u00a0')],
  [
    'by PuTTYgen',
    `---- BEGIN SSH2 PUBLIC KEY ----\r\nComment: "me@\\\r\nlaptop"\r\n${BLOB.slice(0, 40)}\r\n${BLOB.slice(40)}\r\n---- END SSH2 PUBLIC KEY ----\r\n`,
  ],
])('a key saved %s is the same key', async (_, content) => {
  expect((await driveFor({ sshKey: [saved(content)] })).meta).toEqual({
    uuid: 'u',
    name: 'web1',
    hostname: 'web1',
    public_keys: { 'key-1': KEY },
  });
});

test.each([
  ['-----BEGIN OPENSSH PRIVATE KEY-----\nabc', /is a private key/],
  ['PuTTY-User-Key-File-3: ssh-rsa', /is a private key/],
  [`${KEY}\n${KEY.slice(0, 60)}\n${KEY.slice(60)}`, /line 2 .* cut short/],
  [`ssh-rsa ${BLOB}`, /damaged/],
  ['hello', /Line 1 .* not an SSH public key/],
  ['\n', /holds no SSH public key/],
])('a key file that would lock its owner out is refused (%#)', async (content, reason) => {
  await expect(driveFor({ sshKey: [saved(content)] })).rejects.toThrow(reason);
});

test.each([
  [Buffer.from('#cloud-config\r\nruncmd: [é]  \r\n\r\n'), []],
  [gzipSync('#!/bin/sh\n'), []],
  [Buffer.from('{"ignition": {}}'), []],
  [Buffer.from('#cloud-config\na: 1\n\tb: 2\n'), [expect.stringMatching(/Line \d .* not valid YAML/)]],
  [Buffer.from('#cloud-config\na: é\n', 'latin1'), [expect.stringContaining('not in UTF-8')]],
  [Buffer.from('packages: [vim]\n'), [expect.stringContaining('does not start with #cloud-config')]],
])('user data goes byte for byte, with a warning if it looks like a slip (%#)', async (userData, warnings) => {
  expect(await driveFor({ userData: saved(userData) })).toMatchObject({ userData, warnings });
});

test('what cloud-init would silently ignore is refused', async () => {
  for (const encoding of ['utf8', 'utf16le'])
    await expect(driveFor({ userData: saved(Buffer.from('\ufeff#cloud-config\n', encoding)) })).rejects.toThrow(
      'plain UTF-8',
    );
  await expect(driveFor({ userData: saved('') })).rejects.toThrow('is empty');
  await expect(driveFor({ userData: '/dev/zero' })).rejects.toThrow('it is larger than 16 MiB');
  await expect(driveFor({ hostname: 'web_1' })).rejects.toThrow('--hostname must be');
  expect((await driveFor({ userData: saved('#!') }, 'web_1')).meta.hostname).toBeUndefined();
});
