/** Reading the files that people write and name, within a limit. */
import { createReadStream } from 'node:fs';
import { codeOf, invalid, messageOf, Problem } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { ifExists } from './files.ts';
import { readUpTo } from './streams.ts';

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
