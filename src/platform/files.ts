import { mkdir, open, readFile, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { codeOf, invalid, messageOf } from '../model/problem.ts';

/** `undefined` where the file does not exist. Every other failure still throws. */
export async function ifExists<T>(attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Replaces a file in one step, readable by its owner alone. After a crash it is the old file or the new one. */
export async function writePrivateFile(path: string, data: string): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await syncAfter(partial, 'w', data);
    await rename(partial, path);
    await syncAfter(dirname(path), 'r');
  } finally {
    await rm(partial, { force: true });
  }
}

async function syncAfter(path: string, mode: string, data?: string): Promise<void> {
  const file = await open(path, mode, 0o600);
  try {
    if (data !== undefined) await file.writeFile(data);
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

/** Reads a text file that a person named and may have written. */
export async function readTextFile(path: string): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw invalid(`Cannot read ${path}: ${codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error)}.`);
  });
  return decodeText(bytes).replace(/\r\n?/g, '\n');
}
