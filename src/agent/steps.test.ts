import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../test/support/scratch.ts';
import { MiB } from '../model/size.ts';
import { sha256 } from '../platform/hash.ts';
import { sampleImage } from '../sim/rack.ts';
import { parseCommandLine } from './command-line.ts';
import { fileDisks } from './disks/files.ts';
import { STEPS } from './steps.ts';
import { folderSystem } from './system.ts';

const OLD = 0xaa;
const IMAGE = sampleImage(3 * MiB + 512);
const isAll = (bytes, value) => bytes.equals(Buffer.alloc(bytes.length, value));

function machine(...descriptions) {
  const folder = scratch();
  const files = descriptions.map(({ content = Buffer.alloc(16 * MiB, OLD), ...disk }, at) => {
    writeFileSync(join(folder, `disk${at}`), content);
    return { name: join(folder, `disk${at}`), serial: `S${at}`, ...disk };
  });
  const patience = { giveUpMs: 1500, pauseMs: 10, silenceMs: 500 };
  const shop = {
    disks: fileDisks(files),
    system: folderSystem(folder),
    patience,
    signal: new AbortController().signal,
    log() {},
  };
  const node = (properties, driver_internal_info = {}) => ({
    uuid: 'n',
    properties,
    instance_info: {},
    driver_internal_info,
  });
  return {
    shop,
    read: (at) => readFileSync(files[at].name),
    write: (url, checksum = sha256(IMAGE), properties = { root_device: { serial: 'S0' } }, info = {}) =>
      STEPS.deploy.write_image.run(shop, node(properties, info), {
        image_info: { id: 'image', urls: [url], checksum },
      }),
  };
}

/** Answers each request in the next of the given ways, and from then on in the last. */
async function imageServer(...answers) {
  const ranges = [];
  const server = createServer((request, response) => {
    ranges.push(request.headers.range);
    (answers[ranges.length - 1] ?? answers.at(-1))(response, Number(/\d+/.exec(request.headers.range) ?? 0));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/image`, ranges };
}

const whole = (response) => response.end(IMAGE);
const rest = (response, from) =>
  response
    .writeHead(206, { 'content-range': `bytes ${from}-${IMAGE.length - 1}/${IMAGE.length}` })
    .end(IMAGE.subarray(from));
const cutOff = (response) =>
  response
    .writeHead(200, { 'content-length': IMAGE.length })
    .write(IMAGE.subarray(0, 1_500_000), () => response.socket.end());
const stalled = (response) =>
  response.writeHead(200, { 'content-length': IMAGE.length }).write(IMAGE.subarray(0, 1000));
const quietlyShort = (response) => response.end(IMAGE.subarray(0, 2 * MiB));
const status = (code) => (response) => response.writeHead(code).end();

describe('writing an image', () => {
  test.each([
    ['a plain download', [whole], 1],
    ['a redirect', [(response) => response.writeHead(302, { location: '/elsewhere' }).end(), whole], 2],
    ['a connection that breaks', [cutOff, rest], 2],
    ['a connection that stalls', [stalled, rest], 2],
    ['a break at a server with no ranges', [cutOff, whole], 2],
    ['a server that is restarting', [status(503), status(502), whole], 3],
    ['a download that ends early with no error', [quietlyShort, whole], 2],
  ])('after %s the disk holds it', async (_, answers, requests) => {
    const { write, read } = machine({}, {});
    const { url, ranges } = await imageServer(...answers);
    expect((await write(url)).result).toEqual([expect.stringMatching(/^Wrote 3 MiB to .*serial S0/)]);
    expect(read(0).subarray(0, IMAGE.length).equals(IMAGE)).toBe(true);
    // An old backup GPT at the end of the disk would contradict the new table.
    expect(isAll(read(0).subarray(-MiB), 0)).toBe(true);
    expect(isAll(read(1), OLD)).toBe(true);
    expect(ranges).toHaveLength(requests);
  });

  test('a wrong checksum is tried three times, explained, and leaves nothing to boot', async () => {
    const { write, read } = machine({});
    const { url, ranges } = await imageServer(whole);
    await expect(write(url, 'a'.repeat(64))).rejects.toThrow(
      `is ${sha256(IMAGE)} (${IMAGE.length} bytes received), not ${'a'.repeat(64)}. Every download gave the same result`,
    );
    expect(ranges).toHaveLength(3);
    expect(isAll(read(0).subarray(0, MiB), 0)).toBe(true);
  });

  test.each([
    ['a missing image', status(404), 'answered HTTP 404. Check image_source.'],
    ['a server that stays down', status(503), 'HTTP 503, with 0 bytes received'],
    [
      'the start of a qcow2',
      (response) => response.end(Buffer.from('QFI\xfb\0\0\0\x03', 'latin1')),
      'ends within its header',
    ],
    ['a tar', (response) => response.end(Buffer.alloc(1024).fill('ustar', 257, 262)), 'is in tar format'],
    ['a login page', (response) => response.end('<!DOCTYPE html>\r\n<p>Connexion échouée</p>'), 'gives text'],
    ['an image larger than the disk', (response) => response.end(Buffer.alloc(17 * MiB)), 'does not fit'],
  ])('%s leaves the disk untouched', async (_, answer, message) => {
    const { write, read } = machine({});
    await expect(write((await imageServer(answer)).url)).rejects.toThrow(message);
    expect(isAll(read(0), OLD)).toBe(true);
  });

  test('a certificate from an unknown CA is explained at once', async () => {
    // Self-signed, for the Ed25519 key that is all zeros.
    const cert = `-----BEGIN CERTIFICATE-----
MIIBNDCB56ADAgECAhRSqthDveTQVuSSww26oYXYMdcDgTAFBgMrZXAwDzENMAsG
A1UEAwwEdGVzdDAgFw0yNjEyMjUxMzU0MTZaGA8yMTI2MTIwMTEzNTQxNlowDzEN
MAsGA1UEAwwEdGVzdDAqMAUGAytlcAMhADtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJD
pjrASKGLWdopo1MwUTAdBgNVHQ4EFgQUjDDJfn/VRgzjuWLbTNdYee7Nir0wHwYD
VR0jBBgwFoAUjDDJfn/VRgzjuWLbTNdYee7Nir0wDwYDVR0TAQH/BAUwAwEB/zAF
BgMrZXADQQC/QSCcfCtCapwfEoN3FstnU8TFflzN256+UHRXFn1qXHbjTmq93ElN
Tu7sJxDJX35BOmTRfnzZcT5VASJUyxgN
-----END CERTIFICATE-----`;
    const der = Buffer.from('302e020100300506032b657004220420'.padEnd(96, '0'), 'hex');
    const key = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' }).export({ format: 'pem', type: 'pkcs8' });
    const server = createTlsServer({ cert, key }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => server.close());
    await expect(machine({}).write(`https://127.0.0.1:${server.address().port}/image`)).rejects.toThrow(
      /does not trust the certificate .*setup --add/,
    );
  });

  test('a disk that has become another since it was chosen is not written', async () => {
    const { write, read, shop } = machine({});
    const [disk] = await shop.disks.list();
    const sightings = [[disk], [{ ...disk, serial: 'OTHER' }]];
    shop.disks.list = async () => sightings.shift();
    await expect(write((await imageServer(whole)).url)).rejects.toThrow(
      /serial S0\) was chosen, but that name is now .*serial OTHER/,
    );
    expect(isAll(read(0), OLD)).toBe(true);
  });
});

describe('a rebuild', () => {
  const SOLID = { root_device: { rotational: false } };

  /** Deploys to the first of two like disks, and then shows the agent `disks` in their place. */
  async function rebuild(disks, properties = SOLID, first = {}) {
    const { url } = await imageServer(whole);
    const { root_disk } = await machine(first, {}).write(url, undefined, SOLID);
    const { write, read } = machine(...disks);
    const error = await write(url, undefined, properties, { root_disk }).then(() => null, String);
    return {
      error,
      written: disks.flatMap((_, at) => (read(at).subarray(0, MiB).equals(IMAGE.subarray(0, MiB)) ? at : [])),
    };
  }

  test.each([
    ['its disk, which has another name now', [{ serial: 'S1' }, { serial: 'S0' }], SOLID, 1],
    ['its disk, which has grown', [{ serial: 'S1' }, { serial: 'S0', content: Buffer.alloc(20 * MiB, OLD) }], SOLID, 1],
    ['a blank replacement', [{ serial: 'NEW', content: Buffer.alloc(16 * MiB) }, {}], SOLID, 0],
    ['the disk that new hints choose', [{}, { model: 'M' }], { root_device: { model: 'M' } }, 1],
  ])('goes to %s', async (_, disks, properties, at) => {
    expect(await rebuild(disks, properties)).toEqual({ error: null, written: [at] });
  });

  test('finds a disk that has no identity by its place', async () => {
    const at = (by_path) => ({ serial: null, by_path });
    expect(await rebuild([at('bay-2'), at('bay-1')], SOLID, at('bay-1'))).toEqual({ error: null, written: [1] });
  });

  test("does not take the tenant's data disk in the place of one that has died", async () => {
    expect(await rebuild([{ serial: 'S1' }])).toEqual({
      error: expect.stringMatching(/last deploy wrote .*serial S0\), which is gone.*serial S1\) holds data/),
      written: [],
    });
  });
});

test.each([
  ['a protection that matches no disk', { skip_block_devices: [{ serial: 'SI' }] }, /Entry 1 .*serial S1,/],
  ['a protected array whose name may change', { skip_block_devices: [{ name: '/dev/md0' }] }, /names an array/],
  ['a WWN that several LUNs share', { root_device: { wwn: '0x600a' } }, /several SAN or BMC disks/],
])('no image is written for %s', async (_, properties, message) => {
  const lun = (extension) => ({ tran: 'fc', wwn: '0x600a', wwn_with_extension: `0x600a${extension}` });
  const { write, read } = machine({}, lun('01'), lun('02'));
  await expect(write((await imageServer(whole)).url, undefined, properties)).rejects.toThrow(message);
  expect([0, 1, 2].map((at) => isAll(read(at), OLD))).toEqual([true, true, true]);
});

test('outside the ramdisk the agent takes only ordinary files', async () => {
  const folder = scratch();
  const disks = fileDisks([{ name: folder }]);
  await expect(disks.open((await disks.list())[0])).rejects.toThrow('not one of the ordinary files');
});

test('only a kernel command line with an API URL marks the ramdisk', () => {
  expect(parseCommandLine('root=/dev/sda1 not-ipa-api-url=x quiet')).toBeUndefined();
  expect(parseCommandLine('ipa-api-url=http://a:1 BOOTIF=01-E2-8A-5B-5E-45-3E\n')).toEqual({
    apiUrl: 'http://a:1',
    bootMac: 'e2:8a:5b:5e:45:3e',
  });
  expect(parseCommandLine('ipa-api-url=http://a:1 BOOTIF=01-8a-5b-5e-45-3e').bootMac).toBe('01:8a:5b:5e:45:3e');
});
