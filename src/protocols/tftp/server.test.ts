import { randomBytes } from 'node:crypto';
import { on } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { bindUdp, closeUdp } from '../udp.ts';
import { serveTftp } from './server.ts';
import { transfer } from './transfer.ts';

async function bench(content, size = content.length) {
  // In pieces that fit no block.
  async function* read() {
    for (let at = 0; at < content.length; at += 7) yield Buffer.from(content).subarray(at, at + 7);
  }
  const results = [];
  const server = await serveTftp('127.0.0.1', 0, {
    open: async (name) => (name === 'file' ? { size, read } : undefined),
    finished: (_, name, result) => results.push(`${name}: ${result}`),
    failed: (error) => results.push(error),
  });
  const socket = await bindUdp('127.0.0.1', 0);
  onTestFinished(() => Promise.all([server.close(), closeUdp(socket)]));
  const inbox = on(socket, 'message');
  let port = server.port;
  return {
    results,
    send: (bytes) => socket.send(Buffer.from(bytes), server.port, '127.0.0.1'),
    reply: (...bytes) => socket.send(Buffer.of(...bytes), port, '127.0.0.1'),
    async next() {
      const [bytes, from] = (await inbox.next()).value;
      port = from.port;
      return bytes;
    },
  };
}

const request = (...words) => `\0\x01${words.join('\0')}\0`;
const block = (number, data) => Buffer.concat([Buffer.of(0, 3, 0, number), data]);

test('a file that fills its last block ends with an empty one', async () => {
  const content = randomBytes(512);
  const client = await bench(content);
  client.send(request('file', 'OCTET'));
  expect(await client.next()).toEqual(block(1, content));
  client.reply(0, 4, 0, 1);
  expect(await client.next()).toEqual(block(2, Buffer.alloc(0)));
  client.reply(0, 4, 0, 2);
  await expect.poll(() => client.results).toEqual(['file: sent']);
});

test('options are agreed within our limits, and a client that wanted only the size is no failure', async () => {
  const client = await bench(randomBytes(5000));
  client.send(request('file', 'octet', 'TSIZE', 0, 'blksize', 65464, 'windowsize', 4, 'timeout', 200, 'unknown', 1));
  expect((await client.next()).toString('latin1', 2).split('\0')).toEqual([
    'blksize',
    '1468',
    'tsize',
    '5000',
    'windowsize',
    '4',
    '',
  ]);
  client.reply(0, 5, 0, 8, 0);
  await expect.poll(() => client.results).toEqual(['file: declined']);
});

test('a window starts again after the last block that arrived, and an unanswered one is repeated', async () => {
  const client = await bench(randomBytes(100));
  const window = async () => [(await client.next())[3], (await client.next())[3], (await client.next())[3]];
  client.send(request('file', 'octet', 'blksize', 8, 'windowsize', 3));
  await client.next();
  client.reply(0, 4, 0, 0);
  expect(await window()).toEqual([1, 2, 3]);
  client.reply(0, 4, 0, 1);
  expect(await window()).toEqual([2, 3, 4]);
  expect(await window()).toEqual([2, 3, 4]);
});

test('a file that ends early is an error, and never passes for a whole one', async () => {
  const client = await bench('short', 100);
  client.send(request('file', 'octet'));
  expect([...(await client.next()).subarray(0, 2)]).toEqual([0, 5]);
  expect(client.results).toEqual(['file: Error: file ended before its 100 bytes']);
});

test('junk is ignored, and writes and missing files are refused', async () => {
  const client = await bench('x');
  for (const junk of ['', '\0', '\0\x01', '\0\x01file', '\0\x09abc', '\0\x04\0\x01']) client.send(junk);
  client.send('\0\x02file\0octet\0');
  expect([...(await client.next()).subarray(0, 4)]).toEqual([0, 5, 0, 2]);
  client.send(request('other', 'octet'));
  expect([...(await client.next()).subarray(0, 4)]).toEqual([0, 5, 0, 1]);
  expect(client.results).toEqual(['other: not found']);
});

test('a transfer whose socket closes during a read ends without waiting for the client', async () => {
  const socket = await bindUdp('127.0.0.1', 0);
  const file = { size: 1, read: () => ({ next: () => closeUdp(socket).then(() => ({ value: Buffer.of(0) })) }) };
  expect(await transfer(socket, socket.address(), { options: new Map() }, file)).toBe('cancelled');
});
