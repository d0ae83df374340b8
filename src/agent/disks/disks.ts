import type { FileHandle } from 'node:fs/promises';
import type { Disk } from '../../model/disk.ts';
import { describeDisk, sameIdentity } from '../../model/disk.ts';
import { conflict } from '../../model/problem.ts';
import { KiB } from '../../model/size.ts';

/** The disks that an agent may use. It has no other way to reach one. */
export interface Disks {
  list(): Promise<Disk[]>;
  open(disk: Disk): Promise<Opened>;
}

interface Opened {
  readonly file: FileHandle;
  readonly sectorSize: number;
  readonly zero?: OpenDisk['zero'];
}

export interface OpenDisk {
  readonly disk: Disk;
  readonly sectorSize: number;
  read(position: number, length: number): Promise<Buffer>;
  write(position: number, data: Buffer): Promise<void>;
  sync(): Promise<void>;
  /**
   * Asks the disk to zero a range by itself, which is quick but is no erasure. The range must be aligned to
   * `ZEROING_UNIT`. `false` means that the disk cannot, and that the range may now hold anything.
   */
  readonly zero?: ((position: number, length: number) => Promise<boolean>) | undefined;
}

/** The largest page of memory. Linux drops whole pages from its cache of a range that is zeroed. */
export const ZEROING_UNIT: number = 64 * KiB;

/**
 * Opens a disk for `work`, after checking that it is still the one that was chosen: names move when devices come
 * and go. The check follows the open, since an open file stays with its device whatever happens to the name.
 */
export async function withDisk<T>(disks: Disks, disk: Disk, work: (open: OpenDisk) => Promise<T>): Promise<T> {
  const { file, sectorSize, zero } = await disks.open(disk);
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
      zero,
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
