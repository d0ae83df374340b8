import { invalid } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import type { ReadAt } from './partition-table.ts';

/** A file of a volume that is read without being mounted. */
export interface VolumeFile {
  /** With slashes, and none at its start. */
  readonly path: string;
  readonly length: number;
  read(): Promise<Buffer>;
}

const MAX_ENTRIES = 10_000;
const MAX_DEPTH = 16;
/** Of all folders together. Many can be the same bytes, so the volume's size is no limit on this. */
const MAX_LISTED = 64 * MiB;

export interface Entry<Place> {
  readonly name: string;
  readonly isFolder: boolean;
  readonly length: number;
  readonly place: Place;
}

/** The reader for one volume's folders. */
export function listing(read: ReadAt): ReadAt {
  let listed = 0;
  return async (position, length) => {
    listed += length;
    if (listed > MAX_LISTED) throw invalid(`The volume's folders take more than ${formatSize(MAX_LISTED)}.`);
    return read(position, length);
  };
}

/** Every file under a folder. Users hand us these volumes, so folders that hold themselves must not hang it. */
export async function walk<Place>(
  root: Place,
  list: (folder: Place) => Promise<Entry<Place>[]>,
  read: (file: Entry<Place>) => Promise<Buffer>,
): Promise<VolumeFile[]> {
  const files: VolumeFile[] = [];
  const folders = [{ place: root, names: [] as string[] }];
  for (const folder of folders) {
    for (const entry of await list(folder.place)) {
      const names = [...folder.names, entry.name];
      if (names.length > MAX_DEPTH || files.length + folders.length > MAX_ENTRIES)
        throw invalid(`The volume has over ${MAX_ENTRIES} files, or folders over ${MAX_DEPTH} deep.`);
      if (entry.isFolder) folders.push({ place: entry.place, names });
      else files.push({ path: names.join('/'), length: entry.length, read: () => read(entry) });
    }
  }
  return files;
}
