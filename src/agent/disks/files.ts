import { open, stat } from 'node:fs/promises';
import type { Disk } from '../../model/disk.ts';
import { UNKNOWN_DISK } from '../../model/disk.ts';
import { invalid } from '../../model/problem.ts';
import type { Disks } from './disks.ts';
import { ownZeroing } from './zeroing.ts';

export interface DiskFile extends Partial<Omit<Disk, 'size'>> {
  readonly name: string;
  readonly sectorSize?: number;
  /** It zeroes ranges itself, as holes. That takes Linux and the program `fallocate`. */
  readonly zeroes?: boolean;
}

/** Ordinary files in the role of disks, for an agent that runs anywhere but in the ramdisk. */
export function fileDisks(files: readonly DiskFile[]): Disks {
  return {
    list: () =>
      Promise.all(
        files.map(async ({ sectorSize: _, zeroes: __, ...file }) => ({
          ...UNKNOWN_DISK,
          ...file,
          size: (await stat(file.name)).size,
        })),
      ),
    async open(disk): ReturnType<Disks['open']> {
      const given = files.find(({ name }) => name === disk.name);
      if (!given || !(await stat(disk.name)).isFile())
        throw invalid(`${disk.name} is not one of the ordinary files that this agent was given.`);
      const file = await open(disk.name, 'r+');
      return { file, sectorSize: given.sectorSize ?? 512, zero: given.zeroes ? ownZeroing(file) : undefined };
    },
  };
}
