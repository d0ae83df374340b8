import type { FileHandle } from 'node:fs/promises';
import { open, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import type { FastifyReply } from 'fastify';
import parseRange from 'range-parser';
import type { Source } from '../artifacts/sources.ts';
import { readPieces } from '../artifacts/sources.ts';
import type { Piece } from '../formats/iso9660.ts';
import { lengthOf } from '../formats/iso9660.ts';
import { MiB } from '../model/size.ts';

/** The steps of a name that may be served. Hidden files are not, and that rules out `..` as well. */
export function partsOf(name: string): string[] | undefined {
  const parts = name.split('/').filter(Boolean);
  return parts.some((part) => part.startsWith('.') || part.includes('\0')) ? undefined : parts;
}

/** A regular file below a folder. */
export async function findBelow(folder: string, name: string): Promise<Source | undefined> {
  const parts = partsOf(name);
  if (!parts) return undefined;
  const location = join(folder, ...parts);
  // Opening a FIFO would block. Any failure here comes from a name that a stranger chose.
  const found = await stat(location).catch(() => undefined);
  return found?.isFile() ? { location, length: found.size } : undefined;
}

export async function openBelow(folder: string, name: string): Promise<FileHandle | undefined> {
  const found = await findBelow(folder, name);
  return found && open(found.location);
}

/** Sets the status and headers for the whole, or for the one range that was asked for. Returns the bytes to send, if any. */
function choosePart(
  reply: FastifyReply,
  size: number,
  asked: string | undefined,
): { start: number; end: number } | undefined {
  const ranges = asked ? parseRange(size, asked, { combine: true }) : undefined;
  reply.header('accept-ranges', 'bytes');
  if (ranges === -1) {
    reply.code(416).header('content-range', `bytes */${size}`);
    return undefined;
  }
  const range = typeof ranges === 'object' && ranges.type === 'bytes' && ranges.length === 1 ? ranges[0] : undefined;
  const { start, end } = range ?? { start: 0, end: size - 1 };
  if (range) reply.code(206).header('content-range', `bytes ${start}-${end}/${size}`);
  reply.headers({ 'content-type': 'application/octet-stream', 'content-length': end - start + 1 });
  return reply.request.method !== 'HEAD' && size > 0 ? { start, end } : undefined;
}

/** Answers with something that was put together for this request, or with one range of it. */
export function sendPieces(
  reply: FastifyReply,
  pieces: readonly Piece<Source>[],
  failed: (error: unknown) => void,
): FastifyReply {
  const part = choosePart(reply.header('cache-control', 'no-store'), lengthOf(pieces), reply.request.headers.range);
  return reply.send(
    part && Readable.from(readPieces(pieces, part.start, part.end + 1), { objectMode: false }).on('error', failed),
  );
}

/** Answers with a file or one range of it, and closes the file. */
export async function sendFile(reply: FastifyReply, file: FileHandle): Promise<FastifyReply> {
  const { headers } = reply.request;
  const { size, mtime, mtimeMs } = await file.stat();
  const etag = `"${size.toString(16)}-${Math.round(mtimeMs * 1000).toString(16)}"`;
  const modified = mtime.toUTCString();
  reply.headers({ etag, 'last-modified': modified });

  // A client that resumes must not get the rest of a file that was replaced meanwhile.
  const unchanged = [undefined, etag, modified].includes(headers['if-range']?.toString());
  const part = choosePart(reply, size, unchanged ? headers.range : undefined);
  if (part) return reply.send(file.createReadStream({ ...part, highWaterMark: MiB / 4 }));
  await file.close();
  return reply.send();
}
