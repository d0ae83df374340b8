import { createHash } from 'node:crypto';
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readAllowedFile } from '../src/drivers/images/local-files.ts';
import { imageInfoFor } from '../src/drivers/images/prepare.ts';
import { imageOf } from '../src/model/image.ts';
import { GiB, MiB } from '../src/model/size.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { sha256 } from '../src/platform/hash.ts';
import { download, readBody } from '../src/protocols/http.ts';
import { diskHolds } from '../src/sim/rack.ts';
import { writeFacts } from '../src/store/facts.ts';
import { nodes } from '../src/store/tables.ts';
import { fileServer, qcow2Of } from './support/images.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, settingsOf, testServer } from './support/server.ts';
import { IMAGE, simulatedNode } from './support/simulated.ts';

const QCOW2 = qcow2Of(IMAGE);
const PACKED = gzipSync(QCOW2, { level: 1 });
const sha512 = createHash('sha512').update(QCOW2).digest('hex');
const FILES = { '/os.img': QCOW2, '/os.gz': PACKED, '/SHA512SUMS': `${sha512}  os.img\n` };

/** An available node `n`. With `agent: false` its machine never boots one. */
async function available(fields, { settings = {}, agent = true } = {}) {
  const server = await testServer({ ...ON_LOOPBACK, 'conductor.automated_clean': false, ...settings });
  const node = await simulatedNode(server, fields, agent ? {} : { bootPath: '/nothing' });
  await node.move('n', 'provide');
  return node;
}

/** Starts a deploy, and once the image is prepared returns what `write_image` would be told. */
async function ordersOf({ ok, journal, services, uuid }) {
  await ok('PUT', '/v1/nodes/n/states/provision', { target: 'active' });
  await expect.poll(() => journal('n')).toContain('Waiting for the agent to boot and call back');
  return imageInfoFor({ kit: services, node: await nodes.require(services.store.read, uuid) });
}

test('a qcow2 is deployed by its checksum file, with a login that the journal never shows', async () => {
  const { url, requests } = await fileServer(FILES);
  const { move, disk, journal } = await available(
    { instance_info: { image_source: `${url}/os.img`, image_checksum: `${url}/SHA512SUMS` } },
    {
      settings: {
        'deploy.image_server_auth_strategy': 'http_basic',
        'deploy.image_server_user': 'me',
        'deploy.image_server_password': 'hunter2',
      },
    },
  );
  expect(await move('n', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(await diskHolds(disk, IMAGE)).toBe(true);
  expect(requests.map(({ url, headers }) => [url, headers.authorization])).toEqual(
    ['/SHA512SUMS', '/os.img', '/os.img'].map((path) => [path, `Basic ${btoa('me:hunter2')}`]),
  );
  const lines = (await journal('n')).join('\n');
  expect(lines).toContain(`is qcow2, 2.2 MiB to fetch, 2 MiB on the disk, and must have the sha512 checksum ${sha512}`);
  expect(lines).not.toContain('hunter2');
});

test('a local file needs no checksum', async () => {
  const { move, disk, folder, patch } = await available({ instance_info: {} });
  writeFileSync(join(folder.images, 'os #1.gz'), PACKED);
  await patch('n', 'add', '/instance_info/image_source', join(folder.images, 'os #1.gz'));
  expect(await move('n', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(await diskHolds(disk, IMAGE)).toBe(true);
});

describe('before the machine is touched', () => {
  test('the journal names the disk: by the inspection, or by the last deploy until an undeploy', async () => {
    const { move, journal, services, uuid, patch, instance_info } = await available({});
    const inventory = { disks: [{ name: '/dev/sda', size: 8 * GiB, serial: 'SIM1' }] };
    await services.store.write((tx) => writeFacts(tx, uuid, 'inventory', { inventory, plugin_data: {} }));
    await move('n', 'deploy', 'rebuild', 'undeploy');
    await patch('n', 'replace', '/instance_info', instance_info);
    await move('n', 'deploy');
    const inspected = 'By the last inspection, the image is to go to /dev/sda (8 GiB, serial SIM1)';
    expect((await journal('n')).filter((line) => line.includes('image is to go'))).toEqual([
      inspected,
      expect.stringMatching(/the disk of the last deploy, then .*serial SIM1/),
      inspected,
    ]);
  });

  test('every problem is reported at once', async () => {
    const large = Buffer.from(QCOW2);
    large.writeBigUInt64BE(BigInt(20 * GiB), 24);
    large.writeUInt32BE(40, 36);
    const { url } = await fileServer({ ...FILES, '/large.img': large });
    const { move, patch, boots, services, uuid } = await available({
      instance_info: { image_source: `${url}/missing.img`, image_checksum: `${url}/SHA512SUMS` },
      properties: { root_device: { serial: 'TYPO' } },
    });
    const inventory = { disks: [{ name: '/dev/sda', size: 8 * GiB, serial: 'S1' }] };
    await services.store.write((tx) => writeFacts(tx, uuid, 'inventory', { inventory, plugin_data: {} }));
    expect((await move('n', 'deploy')).last_error).toMatch(
      /^Check the image failed: .*missing\.img answered HTTP 404.* has no checksum for missing\.img.* No usable disk matches .*serial S1/,
    );

    await patch('n', 'remove', '/properties/root_device');
    await patch('n', 'replace', '/instance_info/image_source', `${url}/large.img`);
    expect((await move('n', 'deploy')).last_error).toMatch(
      /no checksum for large\.img.* has 20 GiB, which does not fit/,
    );
    expect((await move('n', { target: 'active', configdrive: btoa('no volume') })).last_error).toMatch(
      /config drive is not an ISO 9660 or FAT image.* no checksum for large\.img.* does not fit/,
    );
    expect(boots()).toEqual([]);
  });

  test('so is everything that the fields themselves show', async () => {
    const { call } = await available({
      instance_info: { image_source: 'ftp://a.test/os', image_checksum: 'abc', image_download_source: 'near' },
      driver_info: { image_https_proxy: 'socks5://a.test' },
    });
    const { status, fault } = await call('PUT', '/v1/nodes/n/states/provision', { target: 'active' });
    expect([status, fault]).toEqual([
      400,
      expect.stringMatching(
        /image_source must be .* checksum must be .*image_download_source must .*image_https_proxy must/,
      ),
    ]);
  });

  test('a URL that only the machine can reach has a way out', async () => {
    const hangUp = (response) => response.destroy();
    const files = { '/os.img': hangUp, '/SHA512SUMS': FILES['/SHA512SUMS'] };
    const { url } = await fileServer(files);
    const { move, patch, disk } = await available({
      instance_info: { image_source: `${url}/os.img`, image_checksum: `${url}/SHA512SUMS` },
    });
    expect((await move('n', 'deploy')).last_error).toMatch(
      /The server could not download .* set image_precheck to false/,
    );

    await patch('n', 'add', '/driver_info/image_precheck', 'false');
    files['/os.img'] = QCOW2;
    expect(await move('n', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
    expect(await diskHolds(disk, IMAGE)).toBe(true);
  });
});

describe('the cache', () => {
  test('gives the stock agent a raw disk, at a URL that works only while it writes', async () => {
    const { url, requests } = await fileServer(FILES);
    const source = `${url.replace('//', '//me:hunter2@')}/os.gz`;
    const node = await available(
      {
        instance_info: { image_source: source, image_checksum: sha256(PACKED) },
        driver_info: { deploy_kernel: `${url}/ipa.kernel`, deploy_ramdisk: `${url}/ipa.initramfs` },
      },
      { agent: false },
    );
    const { services, uuid, origin, folder, move } = node;
    const orders = await ordersOf(node);
    expect(orders).toEqual({
      ...{ id: 'os.gz.raw', node_uuid: uuid, disk_format: 'raw', container_format: 'bare', stream_raw_images: true },
      ...{ os_hash_algo: 'sha256', os_hash_value: sha256(IMAGE) },
      urls: [expect.stringMatching(`^${origin}/cache/${uuid}/[0-9a-f]{64}/os.gz.raw$`)],
    });
    const [cached] = orders.urls;
    async function fetched(url) {
      const response = await download(url, { timeoutMs: 10_000 });
      const body = await readBody(response, 4 * MiB);
      return response.statusCode === 200 ? sha256(body) : response.statusCode;
    }
    expect(await fetched(cached)).toBe(404);

    await node.asMachine('GET', `/v1/lookup?addresses=${node.machine.options.mac}`);
    await services.store.write(async (tx) => {
      const before = await nodes.require(tx, uuid);
      await nodes.update(tx, before, { ...before, deploy_step: { step: 'write_image' } });
    });
    expect([await fetched(cached), await fetched(cached.replace(/[0-9a-f]{64}/, 'a'.repeat(64)))]).toEqual([
      sha256(IMAGE),
      404,
    ]);
    expect(requests).toHaveLength(2);

    // As for a process of a cluster that did not prepare this deploy.
    rmSync(folder.imageCache, { recursive: true });
    expect([await fetched(cached), requests.length]).toEqual([sha256(IMAGE), 3]);

    await move('n', 'abort');
    expect(await fetched(cached)).toBe(404);
  });

  test("lets a deploy work while the image's server is down", async () => {
    const files = { ...FILES };
    const { url, requests } = await fileServer(files);
    const { move, disk } = await available(
      { instance_info: { image_source: `${url}/os.img`, image_checksum: sha512 } },
      { settings: { 'agent.image_download_source': 'local' } },
    );
    await move('n', 'deploy');
    delete files['/os.img'];
    expect(await move('n', 'rebuild')).toMatchObject({ provision_state: 'active', last_error: null });
    expect([await diskHolds(disk, IMAGE), requests.length]).toEqual([true, 2]);
  });

  test('finds a wrong checksum before the reboot', async () => {
    const { url } = await fileServer(FILES);
    const instance_info = { image_source: `${url}/os.img`, image_checksum: sha256(''), image_download_source: 'local' };
    const { move, boots } = await available({ instance_info });
    expect((await move('n', 'deploy')).last_error).toMatch(/^Cache the image failed: The sha256 checksum of/);
    expect(boots()).toEqual([]);
  });
});

test("the agent is told the node's proxies, and no login for a host that is not listed", async () => {
  const image_source = 'http://127.0.0.1:1/os.img';
  const proxy = await fileServer({ [image_source]: QCOW2 });
  const settings = {
    ...{ 'deploy.image_server_auth_strategy': 'http_basic', 'deploy.image_server_auth_hosts': 'images.test' },
    ...{ 'deploy.image_server_user': 'me', 'deploy.image_server_password': 'hunter2' },
  };
  const driver_info = { image_http_proxy: proxy.url, image_no_proxy: '.corp.test' };
  const node = await available(
    { instance_info: { image_source, image_checksum: sha512 }, driver_info },
    { settings, agent: false },
  );
  const orders = await ordersOf(node);
  expect(orders).toMatchObject({ disk_format: 'qcow2', proxies: { http: `${proxy.url}/` }, no_proxy: '.corp.test' });
  expect([orders.image_server_password, proxy.requests[0].headers.authorization]).toEqual([undefined, undefined]);
});

describe('a file URL', () => {
  /** The allowed folder holds the data folder, as a careless setting might have it. */
  function site() {
    const root = scratch();
    const folder = dataFolder(join(root, 'allowed/data'));
    for (const path of [folder.images, join(root, 'allowed-not')]) mkdirSync(path, { recursive: true });
    for (const name of ['allowed/os', 'allowed-not/os', 'allowed/data/secrets.key'])
      writeFileSync(join(root, name), name);
    symlinkSync('os', join(root, 'allowed/latest'));
    symlinkSync('../allowed-not/os', join(root, 'allowed/out'));
    const kit = { folder, settings: settingsOf({ 'conductor.file_url_allowed_paths': join(root, 'allowed') }) };
    return async (name) => {
      const { url } = imageOf({ image_source: `file://${root}/${name}` });
      return String(await readBody(readAllowedFile(kit, url, new AbortController().signal), 99));
    };
  }

  test('may name a file in an allowed folder, or a link to one', async () => {
    const read = site();
    expect([await read('allowed/os'), await read('allowed/latest')]).toEqual(['allowed/os', 'allowed/os']);
  });

  test.each([
    ...['allowed-not/os', 'allowed-not/missing', 'allowed/../allowed-not/os', 'allowed/..%2Fallowed-not/os'],
    ...['allowed/out', 'allowed/data/secrets.key'],
  ])('may not name %s', async (name) => {
    await expect(site()(name)).rejects.toThrow('is not in a folder that images may come from');
  });

  test.each([
    ['allowed/missing', 'there is no such file'],
    ['allowed/data', 'is not a regular file'],
  ])('to %s says that %s', async (name, message) => {
    await expect(site()(name)).rejects.toThrow(message);
  });
});
