import type { FileHandle } from 'node:fs/promises';
import type { Disk } from '../../model/disk.ts';
import { describeDisk, sameIdentity } from '../../model/disk.ts';
import { conflict } from '../../model/problem.ts';

/** The disks that an agent may use. It has no other way to reach one. */
export interface Disks {
  list(): Promise<Disk[]>;
  open(disk: Disk): Promise<{ readonly file: FileHandle; readonly sectorSize: number }>;
}

export interface OpenDisk {
  readonly disk: Disk;
  readonly sectorSize: number;
  read(position: number, length: number): Promise<Buffer>;
  write(position: number, data: Buffer): Promise<void>;
  sync(): Promise<void>;
}

/**
 * Opens a disk for `work`, after checking that it is still the one that was chosen: names move when devices come
 * and go. The check follows the open, since an open file stays with its device whatever happens to the name.
 */
export async function withDisk<T>(disks: Disks, disk: Disk, work: (open: OpenDisk) => Promise<T>): Promise<T> {
  const { file, sectorSize } = await disks.open(disk);
  try {
    const present = (await disks.list()).find(({ name }) => name === disk.name);
    if (!present || !sameIdentity(present, disk)) {
      throw conflict(
        `${describeDisk(disk)} was chosen, but that name is now ${present ? describeDisk(present) : 'gone'}. Nothing was written. Try again.`,
      );
    }
    return await work({
      disk,
      sectorSize,
      sync: () => file.datasync(),
      async read(position, length): Promise<Buffer> {
        const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
        return buffer.subarray(0, bytesRead);
      },
      async write(position, data): Promise<void> {
        for (let done = 0; done < data.length; )
          done += (await file.write(data, done, data.length - done, position + done)).bytesWritten;
      },
    });
  } finally {
    await file.close();
  }
}
