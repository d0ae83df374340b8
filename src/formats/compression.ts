import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import type { Compression } from '../model/image.ts';
import { messageOf } from '../model/problem.ts';
import { MiB } from '../model/size.ts';
import { pipeThrough } from '../platform/filter.ts';
import type { Chunks } from './byte-stream.ts';
import { Damaged } from './byte-stream.ts';
import { unxz, unzstd } from './portable-unpackers.ts';

/** Unpacks a stream, with all its members if several were concatenated. */
export type Unpack = (compression: Compression, chunks: Chunks) => AsyncGenerator<Buffer>;

const PROGRAMS = {
  xz: { args: ['--decompress', '--stdout', '--threads=0', '--memlimit-decompress=512MiB'], portable: unxz },
  zstd: { args: ['--decompress', '--stdout', '--quiet'], portable: unzstd },
};

/** `run` tells whether the programs xz and zstd may be used: they are several times faster than what replaces them. */
export function unpacker(run: (program: string, args: readonly string[]) => Promise<unknown>): Unpack {
  const installed = new Map<string, Promise<boolean>>();

  async function decoded(compression: Compression, chunks: Chunks): Promise<Chunks> {
    // A failure on either side reaches the reader of the last stream.
    if (compression === 'gzip') return pipeline(chunks, createGunzip({ chunkSize: MiB / 4 }), () => {});
    const { args, portable } = PROGRAMS[compression];
    const works =
      installed.get(compression) ??
      run(compression, ['--version']).then(
        () => true,
        () => false,
      );
    installed.set(compression, works);
    return (await works) ? pipeThrough(compression, args, chunks) : portable(chunks);
  }

  return async function* (compression, chunks) {
    let inputFailure: unknown;
    async function* input(): AsyncGenerator<Buffer> {
      try {
        for await (const chunk of chunks) yield chunk;
      } catch (error) {
        inputFailure = error;
        throw error;
      }
    }
    try {
      yield* await decoded(compression, input());
    } catch (error) {
      throw inputFailure ?? new Damaged(`its ${compression} data cannot be unpacked (${messageOf(error)})`);
    }
  };
}
