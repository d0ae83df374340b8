/** Parsers of disk images, volumes, archives and programs. */

import { ok, deepStrictEqual as same } from 'node:assert';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { crc32, deflateRawSync, gunzipSync, gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { readBundle } from '../../../src/artifacts/boot-bundle.ts';
import { basicFiles } from '../../../src/artifacts/boot-files.ts';
import { readBackup, readBackupHeader } from '../../../src/formats/backup-file.ts';
import { unpacker } from '../../../src/formats/compression.ts';
import { buildConfigDrive, unpackConfigDrive, withNetworkData } from '../../../src/formats/config-drive.ts';
import { withContent } from '../../../src/formats/disk-image.ts';
import { neededLibraries } from '../../../src/formats/elf.ts';
import { probeFileSystem, readerOf } from '../../../src/formats/file-system.ts';
import { packLogs, unpackLogs } from '../../../src/formats/log-archive.ts';
import { findPartitions } from '../../../src/formats/partition-table.ts';
import { encodeTable, readTable } from '../../../src/formats/partitions/edit.ts';
import { emptyGpt } from '../../../src/formats/partitions/gpt.ts';
import { withEntries } from '../../../src/formats/partitions/mbr.ts';
import { PARTITION_TYPES } from '../../../src/formats/partitions/table.ts';
import { Qcow2Reader } from '../../../src/formats/qcow2-reader.ts';
import { fitToKeep } from '../../../src/model/agent-logs.ts';
import { invalid, problemsOf } from '../../../src/model/problem.ts';
import { GiB, KiB } from '../../../src/model/size.ts';
import { sha256 } from '../../../src/platform/hash.ts';
import { readKeyFile } from '../../../src/platform/key-file.ts';
import { sampleFat } from '../disk-images.ts';

/** Zeros, with text or a number of four bytes at each of some places. */
function laidOut(length, parts, write = 'writeUInt32LE') {
  const bytes = Buffer.alloc(length);
  for (const [at, part] of Object.entries(parts)) {
    if (typeof part === 'number') bytes[write](part, Number(at));
    else Buffer.from(part, 'latin1').copy(bytes, Number(at));
  }
  return bytes;
}

const DISK = { size: 32 * KiB, sectorSize: 512 };
const GUID = '11111111-2222-4333-8444-555555555555';

function written(table, disk = Buffer.alloc(DISK.size)) {
  for (const { position, data } of encodeTable(table, DISK).flat()) {
    ok(position >= 0 && position + data.length <= DISK.size, `It writes at ${position}.`);
    data.copy(disk, position);
  }
  return disk;
}
const GPT = written({
  ...emptyGpt(GUID, 512),
  entries: { start: 1024, count: 4, size: 128 },
  firstUsable: 1536,
  partitions: [1, 2].map((number) => ({
    ...{ number, start: number * 8 * KiB, length: 8 * KiB },
    ...{ type: PARTITION_TYPES.linux.gpt, id: GUID, name: 'root', attributes: 0n },
  })),
});
const bootRecord = (...entries) =>
  withEntries(
    Buffer.alloc(512),
    entries.map(([type, start, length], at) => ({ number: at + 1, type, start, length, attributes: 0n })),
    512,
  );
const MBR = laidOut(DISK.size, {
  0: bootRecord(['83', 1024, 1024], ['05', 4096, 16 * KiB]),
  4096: bootRecord(['83', 512, 1024], ['05', 4096, 4096]),
  8192: bootRecord(['82', 512, 1024]),
});

function mendGpt(disk) {
  for (const at of [512, DISK.size - 512]) {
    const header = disk.subarray(at, at + 92);
    if (header.length < 92) continue;
    const entries = disk.subarray(512 * header.readUInt32LE(72));
    header.writeUInt32LE(crc32(entries.subarray(0, header.readUInt32LE(80) * header.readUInt32LE(84))), 88);
    header.writeUInt32LE(crc32(header.fill(0, 16, 20)), 16);
  }
  return disk;
}

/** With clusters of 512 bytes: one plain, one of zeros and one compressed. */
const QCOW2 = laidOut(
  2560,
  {
    ...{ 0: 'QFI\xfb', 4: 3, 20: 9, 28: 2048, 36: 1, 44: 512, 96: 4, 100: 104, 516: 1024 },
    ...{ 1028: 1536, 1036: 1, 1040: 2 ** 30, 1044: 2048, 1536: 'data', 2048: deflateRawSync(Buffer.alloc(512, 7)) },
  },
  'writeUInt32BE',
);
const portable = unpacker(() => Promise.reject());

/** How many bytes of the disk it gave, of how many. */
const decode = (bytes) =>
  withContent({ shown: 'It' }, { chunks: Readable.from([bytes]), size: bytes.length }, portable, async (content) => {
    const { qcow2, facts } = content;
    if (!qcow2) return { given: facts.diskSize, size: facts.diskSize };
    if (qcow2.size > GiB) throw invalid('It does not fit.');
    let given = 0;
    const zero = async (position, length) => {
      ok(position >= 0 && position + length <= qcow2.size, 'It writes outside the disk.');
      given += length;
    };
    const reader = new Qcow2Reader(qcow2, { zero, write: (at, data) => zero(at, data.length) }, portable);
    await reader.pass(content.chunks);
    return reader.finished ? { given, size: qcow2.size } : undefined;
  });

const unpacking = (compression, sample) => ({
  samples: [Buffer.from(sample, 'base64'), Buffer.concat([sample, sample].map((each) => Buffer.from(each, 'base64')))],
  async read(bytes) {
    let length = 0;
    for await (const chunk of portable(compression, Readable.from([bytes]))) length += chunk.length;
    return length;
  },
  throws: true,
  cost: 20,
});

const META = Buffer.from('{"uuid":"u"}');
const ISO = buildConfigDrive({ meta_data: { uuid: 'u' }, user_data: Buffer.from('#!/bin/sh') });
/** Without the empty sectors at its end, and with zeros for the spaces that fill its descriptors. */
const SHORT_ISO = Buffer.from(
  ISO.toString('latin1', 0, ISO.length - 150 * 2048).replace(/[ \0] [ \0]{30,}/g, (run) => '\0'.repeat(run.length)),
  'latin1',
);

const drive = (...samples) => ({
  samples,
  inPlace: true,
  read: unpackConfigDrive,
  throws: true,
  cost: 40,
  async check(read) {
    let rebuilt: Buffer | undefined;
    problemsOf(() => {
      rebuilt = withNetworkData(read, () => ({}));
    });
    const { files } = rebuilt ? await unpackConfigDrive(rebuilt) : read;
    for (const [path, bytes] of read.files) if (!path.endsWith('network_data.json')) same(files.get(path), bytes, path);
  },
});

const BACKUP = `{"rackwake_backup":1,"created_at":"t","release":"1","format":1,"key_ids":["k"]}
{"table":"nodes","columns":["id","name"],"last_id":2}
[1,"n1"]
[2,null]
`;
const withChecksum = (lines) =>
  Buffer.concat([lines, Buffer.from(`{"sha256":"${createHash('sha256').update(lines).digest('hex')}"}\n`)]);

/** For a parser that takes a path. The file is alone in its folder. */
const fromFile = (read) => async (bytes) => {
  const folder = mkdtempSync(join(tmpdir(), 'rackwake-test-'));
  try {
    const path = join(folder, 'input');
    writeFileSync(path, bytes);
    return await read(path, folder);
  } finally {
    rmSync(folder, { recursive: true, maxRetries: 3 });
  }
};

async function piecesOf(path) {
  await readBackupHeader(path);
  return Readable.from(readBackup(path)).toArray();
}

/** Puts right the checksum of each block that is marked as a header. */
function mendTar(tar) {
  for (let at = 0; at + 512 <= tar.length; at += 512) {
    if (tar.toString('latin1', at + 257, at + 262) !== 'ustar') continue;
    const sum = tar
      .fill(' ', at + 148, at + 156)
      .subarray(at, at + 512)
      .reduce((total, byte) => total + byte, 0);
    tar.write(`${sum.toString(8).padStart(6, '0')}\0`, at + 148);
  }
  return tar;
}

/** Each boot file holds its own name. A `prefix` that is not ASCII gives every entry a PAX header. */
function bundleOf(architecture, prefix) {
  const [archive, names, mtime] = [pack(), basicFiles(architecture), new Date(0)];
  archive.entry({ name: 'boot', type: 'directory', mtime });
  archive.entry({ name: 'notes', mtime }, 'passed over');
  for (const name of names) archive.entry({ name: prefix + name, mtime }, name);
  archive.entry({ name: 'SHA256SUMS', mtime }, names.map((name) => `${sha256(name)}  ${name}\n`).join(''));
  archive.finalize();
  return buffer(archive);
}
const BUNDLES = [await bundleOf('x86_64', ''), await bundleOf('arm64', 'é/')];

async function unbundle(path, folder) {
  const into = join(folder, 'files');
  mkdirSync(into);
  const sources = await readBundle(path, into).finally(() => same(readdirSync(folder).sort(), ['files', 'input']));
  return Object.entries(sources).map(([name, file]) => [name, readFileSync(file, 'latin1')]);
}

export const DISKS = {
  backup: {
    samples: [withChecksum(Buffer.from(BACKUP))],
    mend: (bytes) => withChecksum(bytes.subarray(0, bytes.lastIndexOf('{"sha256"'))),
    read: fromFile(piecesOf),
    throws: true,
    cost: 10,
  },
  'file of the secrets key': {
    samples: [`# The present key\n${Buffer.alloc(32, 1).toString('base64')}\n`],
    read: fromFile(readKeyFile),
    throws: true,
    cost: 15,
    check: (keys) => ok(keys.size > 0 && [...keys.values()].every(({ length }) => length === 32)),
  },
  'boot bundle': {
    samples: [...BUNDLES, gzipSync(BUNDLES[0])],
    inPlace: true,
    mend: mendTar,
    read: fromFile(unbundle),
    throws: true,
    cost: 15,
    check(files) {
      ok(files.length >= 4);
      for (const [name, content] of files) same(content, name);
    },
  },
  'partition table': {
    samples: [GPT, MBR],
    inPlace: true,
    mend: mendGpt,
    async read(bytes) {
      for (const { start, length } of await findPartitions(readerOf(bytes), DISK.size, 512))
        ok(start >= 0 && length > 0 && start + length <= DISK.size);
      const table = await readTable(readerOf(bytes), DISK);
      return table && { table, again: written(table, Buffer.concat([bytes], DISK.size)) };
    },
    throws: true,
    cost: 5,
    check: async ({ table, again }) => same((await readTable(readerOf(again), DISK)).partitions, table.partitions),
  },
  'image header and qcow2': {
    samples: [QCOW2, gzipSync(QCOW2), GPT.subarray(0, 1024)],
    inPlace: true,
    read: decode,
    throws: true,
    cost: 10,
    check: ({ given, size }) => same(given, size),
  },
  xz: unpacking(
    'xz',
    '/Td6WFoAAATm1rRGAgAhAQwAAACPmEGc4AAxABtdADebiM524vTjZd79IVAa8PSOTNsmGBJcxtWgAAAAonGpjSmBzaMAATcyn0RWeB+2830BAAAAAARZWg==',
  ),
  zstd: unpacking('zstd', 'KLUv/QRY1QAAoG9uZSB0d28gdGhyZWUsIGZvdXIKAQAizjpymeUc'),
  superblock: {
    samples: [
      laidOut(0x480, { 1048: 2, 1080: '\x53\xef', 1128: '0123456789abcdef', 1144: 'root' }),
      laidOut(512, { 0: 'XFSB', 32: '0123456789abcdef', 102: '\x02', 108: 'root' }),
      sampleFat('EFI', {}).subarray(0, 512),
    ],
    inPlace: true,
    read: (bytes) => probeFileSystem(readerOf(bytes)),
    cost: 2,
  },
  'ISO config drive': drive(SHORT_ISO),
  'FAT config drive': drive(sampleFat('config-2', { 'openstack/latest/meta_data.json': META, 'ec2/a': META })),
  'log archive': {
    samples: [
      gunzipSync(
        Buffer.from(
          'H4sIAAAAAAACA8vKLy3KS8xhoCUwAAIzExMwDQTotIGBoSGCDRI3NDIxMGJQMGCgAygtLkksAlpflJ9fgk8dIXl0zw0RkAT0lpVCfjYXwygYiSCzgPZ2EM7/Bmj539DY2Hw0/9MDpJZkGCiUFoxm/1EwCkbBKBhhAAA5TlKTAAwAAA==',
          'base64',
        ),
      ),
    ],
    inPlace: true,
    mend: mendTar,
    read: (tar) => unpackLogs(gzipSync(tar).toString('base64')),
    throws: true,
    cost: 40,
    async check(files) {
      const kept = fitToKeep(files, [], 1000);
      same(await unpackLogs(await packLogs(kept)), kept);
    },
  },
  ELF: {
    samples: [
      laidOut(240, {
        ...{ 0: '\x7fELF\x02\x01', 18: 62, 40: 64, 58: '\x40\0\x02' },
        ...{ 68: 6, 88: 192, 96: 32, 104: 1, 132: 3, 152: 224, 160: 16, 192: 1, 200: 1, 225: 'libc.so.6' },
      }),
    ],
    inPlace: true,
    read: neededLibraries,
    throws: true,
  },
};
