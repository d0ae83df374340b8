/** Our readers against Debian's qemu-img, xz, zstd and gzip, on files. */
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { KiB, MiB } from '../../src/model/size.ts';
import { runProgram } from '../../src/platform/process.ts';
import { fileServer, isAll, OLD, writeToFile } from '../support/images.ts';
import { scratch } from '../support/scratch.ts';

/** Noise, text and holes of many lengths, and an end that is not a whole cluster. */
function sampleDisk() {
  const disk = Buffer.alloc(40 * MiB + 1536);
  for (const [at, length] of [
    [512, 70 * KiB],
    [3 * MiB - 100, 5 * MiB],
    [22 * MiB, 9 * MiB],
    [40 * MiB, 1536],
  ])
    randomBytes(length).copy(disk, at);
  return disk.fill('the same line again\n', 8 * MiB, 12 * MiB + 7).fill(0, 24 * MiB, 24 * MiB + 300 * KiB);
}

/** Runs a script in a folder that holds the sample as `disk.raw`. It leaves the image as `image`. */
function made(script) {
  const folder = scratch();
  writeFileSync(join(folder, 'disk.raw'), sampleDisk());
  execFileSync('bash', ['-euo', 'pipefail', '-c', script], { cwd: folder, stdio: ['ignore', 'ignore', 'inherit'] });
  return (name) => readFileSync(join(folder, name));
}

const convert = (options) => `qemu-img convert -f raw -O qcow2 ${options} disk.raw image`;
const io = (...commands) => `qemu-io -f qcow2 ${commands.map((each) => `-c '${each}'`).join(' ')} image`;
const flatten = 'qemu-img convert -f qcow2 -O raw image disk.raw';

const QCOW2 = {
  'version 3': convert(''),
  'version 2': convert('-o compat=0.10'),
  'version 2, deflated': convert('-c -o compat=0.10'),
  deflated: convert('-c'),
  zstd: convert('-c -o compression_type=zstd'),
  'clusters of 512 bytes': convert('-o cluster_size=512'),
  'deflated clusters of 4 KiB': convert('-c -o cluster_size=4k'),
  'clusters of 2 MiB': convert('-o cluster_size=2M'),
  'zstd clusters of 2 MiB': convert('-c -o cluster_size=2M,compression_type=zstd'),
  subclusters: convert('-o extended_l2=on,cluster_size=128k'),
  'written out of order': convert('-W -m 16'),
  preallocated: convert('-o preallocation=metadata'),
  'zero clusters over old data': `${convert('')}; ${io('write -z 4M 2M', 'discard 23M 1M')}; ${flatten}`,
  'zero subclusters': `${convert('-o extended_l2=on')}; ${io('write -z 4098k 6k', 'write -P 7 15M 2k')}; ${flatten}`,
  'changed after compression': `${convert('-c')}; ${io('write -P 9 4M 100k', 'write -P 3 35M 1M')}; ${flatten}`,
  empty: `qemu-img create -f qcow2 image 20M; ${flatten}`,
};

/** Growing moves the L1 table to the end, and a snapshot does the same to each L2 table that is then changed. */
const GROWN = `${convert('-o cluster_size=4k')}; qemu-img resize -f qcow2 image 1100M; qemu-img resize --shrink -f qcow2 image 44M; ${flatten}`;
const SNAPSHOT = `${convert('')}; qemu-img snapshot -c before image; ${io('write -P 5 5M 1k')}; ${flatten}`;
/** xz is slow on noise, and a little of it will do. */
const SMALL = 'dd if=disk.raw of=small bs=1M skip=7 count=15 status=none; mv small disk.raw';
const halves = (packer) => `(head -c 900001 disk.raw | ${packer}; tail -c +900002 disk.raw | ${packer}) > image`;

const PACKED = {
  gzip: halves('gzip -1'),
  xz: halves('xz -0'),
  'xz in blocks, padded': '(xz -0 -T2 --block-size=3MiB -C crc32 < disk.raw; head -c 8 /dev/zero) > image',
  zstd: halves('zstd -q'),
  pzstd: 'pzstd -q -1 -p 2 disk.raw -o image',
  'qcow2 in xz': `${convert('')}; xz -0 image; mv image.xz image`,
  'deflated qcow2 in zstd': `${convert('-c')}; zstd -q image; mv image.zst image`,
};

async function expectWritten(script, options, downloads) {
  const read = made(script);
  const { url, requests } = await fileServer({ '/image': read('image') });
  const wanted = read('disk.raw');
  const { size, disk } = await writeToFile(`${url}/image`, read('image'), { diskSize: 48 * MiB, ...options });
  expect([size, disk.subarray(0, size).equals(wanted), requests.length]).toEqual([wanted.length, true, downloads]);
  expect(isAll(disk.subarray(size, -MiB), OLD)).toBe(true);
}

describe.each([
  ['with the programs and a disk that zeroes itself', { run: runProgram, zeroes: true }],
  ['with only Node', {}],
])('%s', (_, options) => {
  test.each(Object.entries(QCOW2))('a qcow2 takes one download: %s', (_, script) => expectWritten(script, options, 1));

  test.each(Object.entries(PACKED))('a compressed image: %s', (_, script) =>
    expectWritten(`${SMALL}; ${script}`, options, 1),
  );

  test.each([
    ['grown', GROWN, 2],
    ['grown, in gzip', `${GROWN}; gzip -1 image; mv image.gz image`, 2],
    ['changed after a snapshot', SNAPSHOT, 2],
  ])('a qcow2 whose tables point back takes more: %s', (_, script, downloads) =>
    expectWritten(script, options, downloads),
  );

  test.each(['xz -0', 'zstd -q', 'gzip -1'])(
    'a file that %s never finished does not pass for a whole one',
    async (packer) => {
      const image = made(`${SMALL}; ${packer} < disk.raw > whole; head -c -20 whole > image`)('image');
      const { url } = await fileServer({ '/image': image });
      await expect(writeToFile(`${url}/image`, image, { diskSize: 48 * MiB, ...options })).rejects.toThrow(
        'is damaged, though its checksum matches',
      );
    },
  );
});

test.each([
  ['a backing file', 'qemu-img create -f qcow2 -b disk.raw -F raw image', 'depends on a backing file'],
  ['a data file', 'qemu-img create -f qcow2 -o data_file=data image 8M', 'keeps its data in another file'],
  [
    'encryption',
    'qemu-img create --object secret,id=s,data=x -f qcow2 -o encrypt.format=aes,encrypt.key-secret=s image 8M',
    'is encrypted',
  ],
  ['the first qcow', 'qemu-img create -f qcow image 8M; truncate -s 1M image', 'of version 1'],
  ...['vmdk', 'vhdx', 'vdi', 'qed'].map((name) => [name, `qemu-img create -f ${name} image 8M`, `in ${name} format`]),
  ['vhd', 'qemu-img create -f vpc image 8M', 'in vhd format'],
  ['a tar in xz', 'echo > a; tar -cJf image a', 'in tar format inside xz'],
  ['a disk that is too large', 'qemu-img create -f qcow2 image 1G', 'at least 1 GiB, which does not fit'],
  [
    'a GPT for a larger disk',
    'truncate -s 64M g; sgdisk -o g; zstd -q g -o image',
    'at least 64 MiB, which does not fit',
  ],
])('%s is refused before the disk is touched', async (_, script, message) => {
  const image = made(script)('image');
  const { url } = await fileServer({ '/image': image });
  const path = join(scratch(), 'disk');
  await expect(writeToFile(`${url}/image`, image, { path })).rejects.toThrow(message);
  expect(isAll(readFileSync(path), OLD)).toBe(true);
});
