import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { lchown, link, mkdir, open, rename, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, invalid } from '../model/problem.ts';

/** `undefined` where the file does not exist. Every other failure still throws. */
export async function ifExists<T>(attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Root acts for the service's account, which must be able to read what it finds in its own folder. */
export async function giveToFolderOwner(path: string): Promise<void> {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = await stat(dirname(path));
  if (uid !== 0) await ifExists(lchown(path, uid, gid));
}

type Fill = (file: FileHandle) => Promise<unknown>;

async function writeWhole(path: string, fill: Fill, place: (from: string, to: string) => Promise<void>): Promise<void> {
  const partial = `${path}.${randomBytes(4).toString('hex')}.partial`;
  const discard = (): void => rmSync(partial, { force: true });
  process.once('exit', discard);
  try {
    await syncAfter(partial, 'wx', fill);
    await place(partial, path);
    await syncAfter(dirname(path), 'r');
  } finally {
    process.off('exit', discard);
    if (existsSync(partial)) discard();
  }
}

/** Replaces a file in one step, readable by its owner alone. After a crash it is the old file or the new one. */
export const replaceFile = (path: string, fill: Fill): Promise<void> => writeWhole(path, fill, rename);

/** Likewise, but a file that is there by then stays as it is. */
export const createFile = (path: string, fill: Fill): Promise<void> =>
  writeWhole(path, fill, (from, to) =>
    // Some file systems have no hard links.
    link(from, to).catch((error: unknown) => (codeOf(error) === 'EEXIST' ? undefined : rename(from, to))),
  );

export const writePrivateFile = (path: string, data: string): Promise<void> =>
  replaceFile(path, (file) => file.writeFile(data));

async function syncAfter(path: string, mode: string, fill?: Fill): Promise<void> {
  const file = await open(path, mode, 0o600);
  try {
    await fill?.(file);
    await file.sync();
  } finally {
    await file.close();
  }
}

export async function makePrivateFolder(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw invalid(
      `Cannot create the folder ${path} (${codeOf(error)}). Choose one that this user may write, with --data.`,
    );
  });
}

export const isInside = (folder: string, path: string): boolean => path.startsWith(folder.replace(/\/?$/, '/'));
