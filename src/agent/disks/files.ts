import { open, stat } from 'node:fs/promises';
import type { Disk } from '../../model/disk.ts';
import { UNKNOWN_DISK } from '../../model/disk.ts';
import { invalid } from '../../model/problem.ts';
import type { Disks } from './disks.ts';

export type DiskFile = Pick<Disk, 'name'> & Partial<Omit<Disk, 'size'>> & { readonly sectorSize?: number };

/** Ordinary files in the role of disks, for an agent that runs anywhere but in the ramdisk. */
export function fileDisks(files: readonly DiskFile[]): Disks {
  return {
    list: () =>
      Promise.all(
        files.map(async ({ sectorSize: _, ...file }) => ({
          ...UNKNOWN_DISK,
          ...file,
          size: (await stat(file.name)).size,
        })),
      ),
    async open(disk): ReturnType<Disks['open']> {
      const given = files.find(({ name }) => name === disk.name);
      if (!given || !(await stat(disk.name)).isFile())
        throw invalid(`${disk.name} is not one of the ordinary files that this agent was given.`);
      return { file: await open(disk.name, 'r+'), sectorSize: given.sectorSize ?? 512 };
    },
  };
}
