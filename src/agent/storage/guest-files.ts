import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { readIfThere } from '../../platform/reading.ts';
import type { Guest } from '../deploy/guest.ts';
import { namesIn } from '../disks/sysfs.ts';

export const namesInside = (guest: Guest, folder: string): Promise<string[]> => namesIn(guest.path(folder));

/** A file that is missing reads as empty. */
export const readIn = async (guest: Guest, path: string): Promise<string> =>
  String((await readIfThere(guest.path(path))) ?? '');

export async function editIn(guest: Guest, path: string, change: (old: string) => string): Promise<void> {
  const text = change(await readIn(guest, path));
  await mkdir(dirname(guest.path(path)), { recursive: true });
  await writeFile(guest.path(path), text);
}
