import { randomBytes, randomUUID } from 'node:crypto';
import { open } from 'node:fs/promises';
import { readConfigDrive } from '../../src/formats/config-drive.ts';
import { buildFat } from '../../src/formats/fat/write.ts';
import { probeFileSystem } from '../../src/formats/file-system.ts';
import { emptyTable, encodeTable, readTable, withPartition } from '../../src/formats/partitions/edit.ts';
import { MiB } from '../../src/model/size.ts';

/** Random bytes with the superblock of ext4. It would not mount. */
export function sampleFileSystem({ uuid = randomUUID(), blockSize = 4096 } = {}) {
  const image = randomBytes(2 * MiB).fill(0, 0, 0x1_1000);
  image.writeUInt32LE(Math.log2(blockSize / 1024), 0x418);
  image.writeUInt16LE(0xef53, 0x438);
  image.write(uuid.replaceAll('-', ''), 0x468, 'hex');
  return image;
}

export const sampleFat = (label, files, sectorSize = 512) =>
  buildFat({ label, serial: 0x1234abcd, size: 17 * MiB, sectorSize, files: new Map(Object.entries(files)) });

/** A whole-disk image. Each part is `{ purpose, name, content, mib }`. */
export function partitionedImage(kind, parts, sectorSize = 512) {
  const image = Buffer.alloc(parts.reduce((sum, { mib = 2 }) => sum + mib, 2) * MiB);
  let table = emptyTable(kind, sectorSize);
  let start = MiB;
  for (const { purpose = 'linux', name = 'root', content = sampleFileSystem(), mib = 2 } of parts) {
    table = withPartition(table, { purpose, name, start, length: mib * MiB });
    content.copy(image, start);
    start += mib * MiB;
  }
  for (const { position, data } of encodeTable(table, { size: image.length, sectorSize }).flat())
    data.copy(image, position);
  return image;
}

/** Calls `work` with a reader of a file, a writer, and its size. */
export async function onFile(path, work) {
  const file = await open(path, 'r+');
  const read = async (position, length) => {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
    return buffer.subarray(0, bytesRead);
  };
  const write = (position, data) => file.write(data, 0, data.length, position);
  return work({ read, write, size: (await file.stat()).size }).finally(() => file.close());
}

/** A disk file's table, and the files of its config drive. */
export const layoutOfFile = (path, sectorSize = 512) =>
  onFile(path, async ({ read, size }) => {
    const table = await readTable(read, { size, sectorSize });
    for (const { start } of table?.partitions ?? []) {
      const found = await probeFileSystem(read, start);
      if (found?.label !== 'config-2') continue;
      const files = await readConfigDrive((position, length) => read(start + position, length));
      return { table, driveType: found.type, drive: (name) => files.get(`openstack/latest/${name}`) };
    }
    return { table };
  });
