import { cp, mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';

/** An empty root file system with a merged /usr, so that a package may use either form of a path. */
export async function makeRoot(root: string): Promise<string> {
  for (const name of ['bin', 'sbin', 'lib', 'lib64']) {
    await mkdir(join(root, 'usr', name), { recursive: true });
    await symlink(`usr/${name}`, join(root, name));
  }
  return root;
}

/** Copies a file or folder to the same path in another root. */
export function copyBetween(from: string, to: string, path: string): Promise<void> {
  return cp(join(from, path), join(to, path), { recursive: true, verbatimSymlinks: true });
}
