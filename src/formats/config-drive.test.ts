import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { sampleFat } from '../../test/support/disk-images.ts';
import { MiB } from '../model/size.ts';
import { buildConfigDrive, unpackConfigDrive } from './config-drive.ts';
import { layOutIso, SECTOR } from './iso9660.ts';

const PATH = 'openstack/latest/user_data';
const user_data = Buffer.from('secret\r\n\0\xff', 'latin1');
const ISO = buildConfigDrive({ meta_data: { uuid: 'u' }, user_data });
const FAT = sampleFat('CONFIG-2', { [PATH]: user_data });
const base64 = gzipSync(ISO).toString('base64');

test.each([
  ['gzipped in base64', base64],
  ['in lines, saved on Windows', `\ufeff${base64.replace(/.{76}/g, '$&\r\n')}\r\n`],
  ['in base64 alone', ISO.toString('base64')],
  ['gzipped alone', gzipSync(ISO)],
  ['as it is', ISO],
  ['as FAT', gzipSync(FAT)],
])('a drive that comes %s has its user data byte for byte', async (_, packed) => {
  expect((await unpackConfigDrive(Buffer.from(packed))).files.get(PATH)).toEqual(user_data);
});

const folderThatHoldsItself = () => {
  const image = Buffer.from(ISO);
  const record = image.lastIndexOf(Buffer.from('openstack', 'utf16le').swap16()) - 33;
  image.writeUInt32LE(Math.floor(record / SECTOR), record + 2);
  return image;
};

test.each([
  ['a web page', () => Buffer.from('<html>secret</html>'), 'not an ISO 9660 or FAT image'],
  ['cut-off base64', () => Buffer.from(base64.slice(0, 400)), 'damaged or cut short'],
  ['a cut-off image', () => ISO.subarray(0, ISO.indexOf('secret')), 'cut short'],
  ['another label', () => Buffer.concat(layOutIso({ label: 'cidata', publisher: '', files: {} })), 'label "cidata"'],
  ['65 MiB', () => Buffer.concat(Array(65).fill(gzipSync(Buffer.alloc(MiB)))), 'limit of 64 MiB'],
  ['a folder that holds itself', folderThatHoldsItself, 'folders over 16 deep'],
])('%s is refused', async (_, packed, reason) => {
  await expect(unpackConfigDrive(packed())).rejects.toThrow(reason);
});
