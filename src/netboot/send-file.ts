import type { FileHandle } from 'node:fs/promises';
import { open, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyReply } from 'fastify';
import parseRange from 'range-parser';
import { MiB } from '../model/size.ts';

/** The steps of a name that may be served. Hidden files are not, and that rules out `..` as well. */
export function partsOf(name: string): string[] | undefined {
  const parts = name.split('/').filter(Boolean);
  return parts.some((part) => part.startsWith('.') || part.includes('\0')) ? undefined : parts;
}

/** Opens a regular file below a folder. */
export async function openBelow(folder: string, name: string): Promise<FileHandle | undefined> {
  const parts = partsOf(name);
  if (!parts) return undefined;
  const path = join(folder, ...parts);
  // Checked first, because opening a FIFO would block. Any failure here comes from a name that a stranger chose.
  const found = await stat(path).catch(() => undefined);
  return found?.isFile() ? open(path) : undefined;
}

/** Answers with a file or one range of it, and closes the file. */
export async function sendFile(reply: FastifyReply, file: FileHandle): Promise<FastifyReply> {
  const { method, headers } = reply.request;
  const { size, mtime, mtimeMs } = await file.stat();
  const etag = `"${size.toString(16)}-${Math.round(mtimeMs * 1000).toString(16)}"`;
  const modified = mtime.toUTCString();
  reply.headers({ 'accept-ranges': 'bytes', etag, 'last-modified': modified });

  // A client that resumes must not get the rest of a file that was replaced meanwhile.
  const unchanged = [undefined, etag, modified].includes(headers['if-range']?.toString());
  const ranges = headers.range && unchanged ? parseRange(size, headers.range, { combine: true }) : undefined;
  if (ranges === -1) {
    await file.close();
    return reply.code(416).header('content-range', `bytes */${size}`).send();
  }
  const range = typeof ranges === 'object' && ranges.type === 'bytes' && ranges.length === 1 ? ranges[0] : undefined;
  const { start, end } = range ?? { start: 0, end: size - 1 };
  if (range) reply.code(206).header('content-range', `bytes ${start}-${end}/${size}`);
  reply.headers({ 'content-type': 'application/octet-stream', 'content-length': end - start + 1 });
  if (method !== 'HEAD' && size > 0) return reply.send(file.createReadStream({ start, end, highWaterMark: MiB / 4 }));
  await file.close();
  return reply.send();
}
