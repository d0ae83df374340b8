/** xz and zstd where their programs are missing. Both libraries are slower, and are given one member at a time. */
import { Readable } from 'node:stream';
import { messageOf, upstream } from '../model/problem.ts';
import type { Chunks } from './byte-stream.ts';
import { ByteReader } from './byte-stream.ts';
import { xzStream, zstdFrame } from './frames.ts';

const missing =
  (program: string) =>
  (error: unknown): never => {
    throw upstream(`Cannot unpack ${program} data (${messageOf(error)}). Install the program ${program}.`);
  };

export async function* unxz(chunks: Chunks): AsyncGenerator<Buffer> {
  const { XzReadableStream } = (await import('xz-decompress').catch(missing('xz'))).default;
  const reader = new ByteReader(chunks);
  while ((await reader.peek(1)).length > 0) {
    const packed = Readable.toWeb(Readable.from(xzStream(reader)));
    for await (const bytes of new XzReadableStream(packed))
      yield Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }
}

export async function* unzstd(chunks: Chunks): AsyncGenerator<Buffer> {
  const { Decompress } = await import('fzstd').catch(missing('zstd'));
  const reader = new ByteReader(chunks);
  while ((await reader.peek(1)).length > 0) {
    const unpacked: Buffer[] = [];
    const decoder = new Decompress((bytes) => unpacked.push(Buffer.from(bytes)));
    for await (const part of zstdFrame(reader)) {
      decoder.push(part);
      yield* unpacked.splice(0);
    }
    decoder.push(new Uint8Array(), true);
    yield* unpacked;
  }
}
