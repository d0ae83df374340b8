import { randomBytes } from 'node:crypto';
import { createReadStream, existsSync, rmSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { lchown, link, mkdir, open, rename, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, invalid, messageOf, Problem } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { readUpTo } from './streams.ts';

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

/** Decodes a file as editors save it: UTF-8 or UTF-16 with or without a byte-order mark, else Windows-1252. */
export function decodeText(bytes: Buffer): string {
  const littleEndian = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes.length > 1 && bytes[1] === 0);
  const bigEndian = (bytes[0] === 0xfe && bytes[1] === 0xff) || bytes[0] === 0;
  if (littleEndian || bigEndian) return new TextDecoder(bigEndian ? 'utf-16be' : 'utf-16le').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder('windows-1252').decode(bytes);
  }
}

/** Far more than any configuration, key or list that a person keeps in a file. */
export const MAX_TEXT_FILE: number = 16 * MiB;

export const tooLargeToRead = (path: string, limit: number): Error =>
  invalid(`Cannot read ${path}: it is larger than ${formatSize(limit)}.`);

/** Reads a file that a person named. As a stream, so that a pipe works and a huge file is refused early. */
export function readNamedFile(path: string, limit: number, stream?: AsyncIterable<Buffer>): Promise<Buffer> {
  return readUpTo(stream ?? createReadStream(path), limit, () => tooLargeToRead(path, limit)).catch(
    (error: unknown) => {
      if (error instanceof Problem) throw error;
      throw invalid(`Cannot read ${path}: ${codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error)}.`);
    },
  );
}

/** `undefined` where the file does not exist. */
export const readIfThere = (path: string, limit = MAX_TEXT_FILE): Promise<Buffer | undefined> =>
  ifExists(readUpTo(createReadStream(path), limit, () => tooLargeToRead(path, limit)));

/** Reads a text file that a person named and may have written. */
export async function readTextFile(path: string, limit = MAX_TEXT_FILE): Promise<string> {
  return decodeText(await readNamedFile(path, limit)).replace(/\r\n?/g, '\n');
}

export const isInside = (folder: string, path: string): boolean => path.startsWith(folder.replace(/\/?$/, '/'));
