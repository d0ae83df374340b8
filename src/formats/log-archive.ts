/** Logs as agents hand them over: a gzipped tar, in base64. */
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { extract, pack } from 'tar-stream';
import type { LogFile } from '../model/agent-logs.ts';
import { codeOf, messageOf, upstream } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';

const MAX_UNPACKED = 64 * MiB;
const MAX_FILES = 100;

export async function packLogs(files: readonly LogFile[]): Promise<string> {
  const archive = pack();
  for (const { name, text } of files) archive.entry({ name }, text);
  archive.finalize();
  return (await promisify(gzip)(await buffer(archive))).toString('base64');
}

/** The first hundred files. Their names are the sender's, and are not fit to be paths. */
export async function unpackLogs(base64: string): Promise<LogFile[]> {
  const files: LogFile[] = [];
  try {
    const archive = extract();
    archive.end(await promisify(gunzip)(Buffer.from(base64, 'base64'), { maxOutputLength: MAX_UNPACKED }));
    for await (const entry of archive) {
      // The library never ends an entry whose size it cannot read, nor a folder that claims one.
      if (!Number.isSafeInteger(entry.header.size)) throw new Error('an entry has no size');
      if (entry.header.type === 'directory') entry.header.size = 0;
      const text = String(await buffer(entry));
      if (entry.header.type === 'file' && files.push({ name: entry.header.name, text }) === MAX_FILES) break;
    }
    return files;
  } catch (error) {
    throw upstream(
      codeOf(error) === 'ERR_BUFFER_TOO_LARGE'
        ? `The logs unpack to more than ${formatSize(MAX_UNPACKED)}.`
        : `The logs are not a gzipped tar (${messageOf(error)}).`,
    );
  }
}
