/** Files, here or on a web server, that are read in ranges. */
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import type { Piece } from '../formats/iso9660.ts';
import { messageOf, upstream } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import type { HttpOptions } from '../protocols/http.ts';
import { download, showUrl } from '../protocols/http.ts';

export type Source = {
  /** A path or a URL. */
  readonly location: string;
  readonly length: number;
};

export const isUrl = (location: string): boolean => /^https?:/i.test(location);

async function fetchRange(url: string, start: number, end: number, signal?: AbortSignal): Promise<IncomingMessage> {
  const options: HttpOptions = { headers: { range: `bytes=${start}-${end - 1}` }, timeoutMs: 30_000, signal };
  const response = await download(url, options).catch((error: unknown) => {
    throw upstream(`Cannot fetch ${showUrl(url)}: ${messageOf(error)}.`);
  });
  if (response.statusCode === 200 || response.statusCode === 206) return response;
  response.destroy();
  throw upstream(`${showUrl(url)} answered HTTP ${response.statusCode}.`);
}

const wholeLength = ({ statusCode, headers }: IncomingMessage): number =>
  Number(statusCode === 206 ? headers['content-range']?.split('/')[1] : headers['content-length']);

export async function sourceAt(location: string, signal?: AbortSignal): Promise<Source> {
  if (!isUrl(location)) return { location, length: (await stat(location)).size };
  const length = wholeLength((await fetchRange(location, 0, 1, signal)).destroy());
  if (!length) throw upstream(`${showUrl(location)} is empty, or its server does not say how long it is.`);
  return { location, length };
}

async function* readUrl({ location, length }: Source, start: number, end: number): AsyncGenerator<Buffer> {
  const response = await fetchRange(location, start, end);
  if (wholeLength(response) !== length) {
    response.destroy();
    throw upstream(`${showUrl(location)} has changed since the boot began.`);
  }
  // A server that knows no ranges sends the whole file.
  let at = response.statusCode === 206 ? start : 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if (at + chunk.length > start) yield chunk.subarray(Math.max(0, start - at), end - at);
    at += chunk.length;
    if (at >= end) return;
  }
}

/** The bytes from `start` up to `end` of the pieces, joined. */
export async function* readPieces(
  pieces: readonly Piece<Source>[],
  start: number,
  end: number,
): AsyncGenerator<Buffer> {
  let offset = 0;
  for (const piece of pieces) {
    const [from, to] = [Math.max(0, start - offset), Math.min(piece.length, end - offset)];
    offset += piece.length;
    if (from >= to) continue;
    if (Buffer.isBuffer(piece)) yield piece.subarray(from, to);
    else if (isUrl(piece.location)) yield* readUrl(piece, from, to);
    else yield* createReadStream(piece.location, { start: from, end: to - 1, highWaterMark: MiB / 4 });
  }
}
