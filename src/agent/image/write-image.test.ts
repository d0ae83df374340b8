import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { fileServer, isAll, OLD, qcow2Of, writeToFile } from '../../../test/support/images.ts';
import { scratch } from '../../../test/support/scratch.ts';
import { KiB, MiB } from '../../model/size.ts';
import { sha256 } from '../../platform/hash.ts';
import { partOf } from '../deploy/volumes.ts';

/** Noise, a long hole, and text up to an end that is not a whole cluster. */
const DISK = Buffer.concat([
  randomBytes(MiB + 70 * KiB),
  Buffer.alloc(10 * MiB),
  Buffer.alloc(200 * KiB + 512, 'text'),
]);
const QCOW2 = qcow2Of(DISK, { deflate: true });

async function write(file, options = {}) {
  const { url, requests } = await fileServer({ '/image': file });
  const { size, disk, log } = await writeToFile(`${url}/image`, file, { diskSize: 13 * MiB, ...options });
  return { content: disk.subarray(0, size), disk, log, downloads: requests.length };
}

/** A failed write, with what it left on the disk. */
async function refusal(file, options = {}) {
  const path = join(scratch(), 'disk');
  const { message } = await write(file, { path, ...options }).catch((error) => error);
  return { message, disk: readFileSync(path) };
}

function patched(file, offset, value) {
  const copy = Buffer.from(file);
  copy.writeUInt32BE(value, offset);
  return copy;
}

test.each([
  ['a qcow2', QCOW2],
  ['a qcow2 in gzip', gzipSync(QCOW2, { level: 1 })],
  ['a raw disk in two gzip members', Buffer.concat([gzipSync(DISK.subarray(0, 999)), gzipSync(DISK.subarray(999))])],
])('%s replaces every old byte, in one download', async (_, file) => {
  const { content, downloads } = await write(file);
  expect([content.equals(DISK), downloads]).toEqual([true, 1]);
});

test('a qcow2 whose tables come long after its data is read twice', async () => {
  const disk = Buffer.alloc(10 * MiB, '\0data');
  const { content, downloads } = await write(qcow2Of(disk, { tablesLast: true }));
  expect([content.equals(disk), downloads]).toEqual([true, 2]);
});

test('an image stays inside a partition', async () => {
  const { disk } = await write(QCOW2, {
    diskSize: 14 * MiB,
    wrap: (target) => partOf(target, { start: MiB, length: 12 * MiB }),
  });
  expect(disk.subarray(MiB, MiB + DISK.length).equals(DISK)).toBe(true);
  expect([isAll(disk.subarray(0, MiB), OLD), isAll(disk.subarray(-MiB), OLD)]).toEqual([true, true]);
});

describe('empty ranges', () => {
  test('go to a disk that zeroes itself, in one aligned call', async () => {
    const calls = [];
    const standIn = (target) => ({
      ...target,
      async zero(position, length) {
        calls.push([position, length]);
        await target.write(position, Buffer.alloc(length));
        return true;
      },
    });
    const { content, log } = await write(QCOW2, { wrap: standIn });
    expect([content.equals(DISK), calls]).toEqual([true, [[MiB + 128 * KiB, 10 * MiB - 64 * KiB]]]);
    expect(log).toEqual(['The disk zeroed 9.9 MiB by itself']);
  });

  test('are written out if the disk then says that it cannot', async () => {
    const { content } = await write(DISK, { wrap: (target) => ({ ...target, zero: async () => false }) });
    expect(content.equals(DISK)).toBe(true);
  });
});

test.each([
  ['a backing file', patched(QCOW2, 12, 4096), {}, 'depends on a backing file'],
  ['an external data file', patched(QCOW2, 76, 4), {}, 'keeps its data in another file'],
  ['an unknown feature', patched(QCOW2, 72, 1), {}, 'unknown features (0x100000000)'],
  ['absurd clusters', patched(QCOW2, 20, 40), {}, 'clusters of 2^40 bytes'],
  ['an absurd size', patched(QCOW2, 24, 2 ** 31), {}, 'too small for its size'],
  ['a backing file, in gzip', gzipSync(patched(QCOW2, 12, 4096).subarray(0, MiB)), {}, 'depends on a backing file'],
  ['a qcow2 that is called raw', QCOW2, { info: { disk_format: 'raw' } }, 'said to be raw, but is qcow2'],
  ['a raw disk that is called qcow2', DISK, { info: { disk_format: 'qcow2' } }, 'said to be qcow2, but is raw'],
  ['a small qcow2 of a large disk', QCOW2, { diskSize: 4 * MiB }, 'at least 11.3 MiB, which does not fit'],
  ['gzip that holds a web page', gzipSync('<html>Log in</html>'), {}, 'gives text'],
  ['gzip that is no gzip', Buffer.from('1f8b08ffffffffffffffff', 'hex'), {}, 'is damaged'],
  ['an empty file', Buffer.alloc(0), {}, 'is empty'],
])('%s leaves the disk untouched', async (_, file, options, expected) => {
  const { message, disk } = await refusal(file, options);
  expect([message, isAll(disk, OLD)]).toEqual([expect.stringContaining(expected), true]);
});

test.each([
  ['was cut short before it was hashed', QCOW2.subarray(0, MiB + 512 * KiB - 70 * KiB), {}, 'ends before all'],
  ['has a table that makes no sense', patched(QCOW2, 128 * KiB + 4, 0x30100), {}, 'makes no sense'],
  ['has another checksum', QCOW2, { info: { checksum: 'a'.repeat(64) } }, 'Every download gave the same'],
  ['unpacks to more than the disk', gzipSync(DISK, { level: 1 }), { diskSize: 4 * MiB }, 'does not fit'],
  [
    'meets a failing disk',
    QCOW2,
    {
      wrap: (t) => ({
        ...t,
        write: (at, data) => (data.includes('texttext') ? Promise.reject(new Error('EIO')) : t.write(at, data)),
      }),
    },
    'EIO',
  ],
])('an image that %s leaves nothing to boot', async (_, file, options, expected) => {
  const { message, disk } = await refusal(file, options);
  expect([message, isAll(disk.subarray(0, MiB), 0)]).toEqual([expect.stringContaining(expected), true]);
});

test('a download that was garbled on its way is repeated, though it broke the unpacking', async () => {
  const file = gzipSync(DISK, { level: 1 });
  const answers = [patched(file, file.length - 5000, 0xdeadbeef), file];
  const { url } = await fileServer({ '/image': (response) => response.end(answers.shift()) });
  const { disk } = await writeToFile(`${url}/image`, file);
  expect([disk.subarray(0, DISK.length).equals(DISK), answers]).toEqual([true, []]);
});

test("Ironic's orders, with a checksum file, a proxy and a login, which only the image's server gets", async () => {
  const [image, sums] = ['http://127.0.0.1:1/os.img', 'http://127.0.0.1:2/SUMS'];
  const proxy = await fileServer({ [image]: QCOW2, [sums]: `${sha256(QCOW2)} *os.img\n` });
  const info = {
    ...{ checksum: sums, disk_format: null, container_format: null, image_type: 'partition', root_mb: 1024 },
    ...{ proxies: { http: new URL(proxy.url).host }, no_proxy: '.corp.test' },
    ...{ image_server_auth_strategy: 'http_basic', image_server_user: 'u', image_server_password: 'p' },
  };
  expect((await writeToFile(image, QCOW2, { info })).size).toBe(DISK.length);
  expect(proxy.requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    [sums, undefined],
    [image, `Basic ${btoa('u:p')}`],
  ]);
});
