import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { readBody } from '../protocols/http.ts';
import { unpacker } from './compression.ts';

const PLAIN = Buffer.alloc(200_000, Buffer.of(0, 1, 2, 3));
const unpack = unpacker(() => Promise.reject(new Error('No programs here.')));

// PLAIN, as the programs xz and zstd pack it, and what each format allows between two members.
describe.each([
  [
    'xz',
    '/Td6WFoAAATm1rRGAgAhAQwAAACPmEGc4w0/AGZdAAAAUlAo2E2FGwxlFGB8VOk7Ybj1iTFqBI6uTCxnLMxW2nYcci7wkIUM1dgyFIJw81FN3xpHKXm/EbDkZ3xIGhjQ2pYjYzNyM91G0i8GvSZi27lIKVKCywb09FnLMk0b1FdSF8LFAAAAAKSWpBr1UPP3AAGCAcCaDACS1DGHscRn+wIAAAAABFla',
    '00000000',
  ],
  ['zstd', 'KLUv/QRYZAAAIAABAgMBAPn/544ITQAACAABADwNORACgFhxiw==', '502a4d1802000000abcd'],
])('%s with only Node', (compression, base64, filler) => {
  const member = Buffer.from(base64, 'base64');
  const read = (chunks) => readBody(unpack(compression, Readable.from(chunks)), 2 ** 20);

  test('gives every member, however the bytes arrive', async () => {
    const bytes = [...Buffer.concat([member, Buffer.from(filler, 'hex'), member])].map((byte) => Buffer.of(byte));
    expect((await read(bytes)).equals(Buffer.concat([PLAIN, PLAIN]))).toBe(true);
  });

  test('refuses a member that ends early', async () => {
    await expect(read([member, member.subarray(0, -1)])).rejects.toThrow('cannot be unpacked (it ends early)');
  });

  test('does not blame the data for a download that failed', async () => {
    const failure = new Error('The network is gone.');
    async function* broken() {
      yield member.subarray(0, 20);
      throw failure;
    }
    await expect(read(broken())).rejects.toBe(failure);
  });
});
