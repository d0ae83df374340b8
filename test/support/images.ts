import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { withDisk } from '../../src/agent/disks/disks.ts';
import { fileDisks } from '../../src/agent/disks/files.ts';
import { writeImage } from '../../src/agent/image/write-image.ts';
import { folderSystem } from '../../src/agent/system.ts';
import { KiB, MiB } from '../../src/model/size.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { readImageInfo } from '../../src/protocols/agent/image-info.ts';
import { scratch } from './scratch.ts';

/** What a disk holds before a test. */
export const OLD = 0xaa;
export const isAll = (bytes, value) => bytes.equals(Buffer.alloc(bytes.length, value));

export async function listening(server, scheme = 'http') {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

/** Serves each path's bytes, or calls its handler. */
export async function fileServer(files) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    const file = files[request.url.replace(/\?.*/, '')];
    if (typeof file === 'function') file(response, request);
    else if (file === undefined) response.writeHead(404).end();
    else response.end(file);
  });
  return { url: await listening(server), requests };
}

/** Has the agent's code write an image to a file that is full of old data. `info` adds to `image_info`. */
export async function writeToFile(url, image, options = {}) {
  const { diskSize = 16 * MiB, path = join(scratch(), 'disk'), zeroes, run, info, wrap = (target) => target } = options;
  writeFileSync(path, Buffer.alloc(diskSize, OLD));
  const disks = fileDisks([{ name: path, zeroes }]);
  const log = [];
  const shop = {
    disks,
    system: { ...folderSystem(scratch()), ...(run && { run }) },
    patience: { giveUpMs: 200, pauseMs: 10, silenceMs: 10_000 },
    signal: new AbortController().signal,
    log: (line) => log.push(line),
  };
  const ordered = readImageInfo({ id: 'image', urls: [url], checksum: sha256(image), ...info });
  const size = await withDisk(disks, (await disks.list())[0], (target) => writeImage(wrap(target), ordered, shop));
  return { size, log, disk: readFileSync(path) };
}

const CLUSTER = 64 * KiB;

/** A stand-in for `qemu-img convert`, for a disk of up to 512 MiB. The lab checks the reader against the real one. */
export function qcow2Of(disk, { deflate = false, tablesLast = false } = {}) {
  const [header, l1, l2] = [0, 1, 2].map(() => Buffer.alloc(CLUSTER));
  const data = [];
  let at = (tablesLast ? 1 : 3) * CLUSTER;
  for (let position = 0; position < disk.length; position += CLUSTER) {
    const cluster = Buffer.concat([disk.subarray(position, position + CLUSTER)], CLUSTER);
    if (isAll(cluster, 0)) continue;
    const packed = deflate && deflateRawSync(cluster);
    const isPacked = packed && packed.length < CLUSTER;
    const flags = isPacked ? (1n << 62n) | (BigInt(Math.ceil(packed.length / 512) - 1) << 54n) : 1n << 63n;
    l2.writeBigUInt64BE(flags | BigInt(at), (8 * position) / CLUSTER);
    data.push(isPacked ? Buffer.concat([packed], CLUSTER) : cluster);
    at += CLUSTER;
  }
  const l1At = tablesLast ? at : CLUSTER;
  l1.writeBigUInt64BE(BigInt(l1At + CLUSTER));
  header.write('QFI\xfb', 'latin1');
  for (const [offset, value] of Object.entries({ 4: 3, 20: 16, 28: disk.length, 36: 1, 44: l1At, 96: 4, 100: 104 }))
    header.writeUInt32BE(value, Number(offset));
  return Buffer.concat(tablesLast ? [header, ...data, l1, l2] : [header, l1, l2, ...data]);
}
