import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseCommandLine } from '../src/agent/command-line.ts';
import { MiB } from '../src/model/size.ts';
import { readBody, send } from '../src/protocols/http.ts';
import { bootFromDisc, readFromDisc } from '../src/sim/cd-boot.ts';
import { diskHolds } from '../src/sim/rack.ts';
import { agentReport, BOOT_MAC } from './support/inspection.ts';
import { caller, testServer } from './support/server.ts';
import { IMAGE, MAC, mediaBench } from './support/virtual-media.ts';

const NETWORK = {
  links: [{ id: 'nic', type: 'phy', ethernet_mac_address: MAC }],
  networks: [{ id: 'n', network_id: 'n', link: 'nic', type: 'ipv4', ip_address: '127.0.0.9', netmask: '255.0.0.0' }],
  services: [],
};

async function get(url, headers = {}, method = 'GET') {
  const response = await send(url, { method, headers, timeoutMs: 10_000 });
  return { status: response.statusCode, headers: response.headers, bytes: await readBody(response, 64 * MiB) };
}

test.each([
  ['dell', 'idrac-redfish-virtual-media'],
  ['hpe', 'ilo-virtual-media'],
  ['supermicro', 'redfish-virtual-media'],
])('a %s machine is cleaned and deployed through %s, each time with a new CD', async (vendor, boot) => {
  const { move, addPort, disk, machine, inserted, journal } = await mediaBench({ vendor, boot, automated_clean: true });
  await addPort();
  expect([await move('vm', 'provide'), inserted()]).toMatchObject([{ provision_state: 'available' }, undefined]);
  expect(await move('vm', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
  expect([await diskHolds(disk, IMAGE), machine.running, inserted()]).toEqual([true, 'disk', undefined]);
  expect(new Set((await journal('vm')).filter((line) => line.startsWith('Inserted'))).size).toBe(2);
});

test('a node with no port is named on its CD', async () => {
  const { move } = await mediaBench();
  expect(await move('vm', 'provide', 'deploy')).toMatchObject({ provision_state: 'active' });
});

test('an inspection is told where to post, and its CD is ejected afterwards', async () => {
  const { stall, ok, uuid, origin, inserted, settled } = await mediaBench({ inspect_interface: 'agent' });
  await ok('POST', '/v1/ports', { node_uuid: uuid, address: BOOT_MAC });
  const { disc } = await stall('inspect');
  expect(await bootFromDisc(disc)).toContain(`ipa-inspection-callback-url=${origin}/v1/continue_inspection `);
  await ok('POST', '/v1/continue_inspection', agentReport());
  await expect.poll(inserted).toBeUndefined();
  expect(await settled('vm')).toMatchObject({ provision_state: 'manageable', last_error: null });
});

describe('the CD', () => {
  test('carries the token and the network settings, and lookup gives no token', async () => {
    const b = await mediaBench({ network_data: NETWORK, info: { kernel_append_params: `a="b c" it's $x` } });
    await b.addPort();
    const { disc, image } = await b.stall();
    const commandLine = await bootFromDisc(disc);
    const { token, ...orders } = parseCommandLine(commandLine);
    expect(orders).toEqual({ apiUrl: b.origin, bootMac: MAC, nodeUuid: undefined });
    expect(commandLine).toMatch(/ boot_method=vmedia .* a="b c" it's \$x$/);
    expect(String(await readFromDisc(disc, 'boot/grub/grub.cfg'))).toContain(`'a=b c' 'it'\\''s' '$x'\n`);
    expect(JSON.parse(await readFromDisc(disc, 'openstack/latest/network_data.json'))).toEqual(NETWORK);
    expect(String(await readFromDisc(disc, 'initrd'))).toMatch(/^070701.*127\.0\.0\.9.*stand-in for agent\.ramdisk$/s);

    const asMachine = caller(b.origin);
    expect((await asMachine('GET', `/v1/lookup?addresses=${MAC}`)).body.config.agent_token).toBe('******');
    const beat = (agent_token) => asMachine('POST', `/v1/heartbeat/${b.uuid}`, { callback_url: b.origin, agent_token });
    expect((await beat('0'.repeat(64))).status).toBe(400);
    const shown = JSON.stringify([await b.node('vm'), await b.journal('vm')]);
    for (const secret of [token, image.split('/').at(-2)]) expect(shown).not.toContain(secret);
    expect((await beat(token)).status).toBe(202);
    await expect.poll(async () => (await get(image)).status).toBe(404);
  });

  test('is served whole, in ranges and by HEAD, and only under its own key', async () => {
    const { stall, patch } = await mediaBench();
    const { image } = await stall();
    const { bytes } = await get(image);
    await patch('vm', 'add', '/driver_info/kernel_append_params', 'changed=meanwhile');

    const head = await get(image, {}, 'HEAD');
    expect(head.headers).toMatchObject({ 'content-length': String(bytes.length), 'accept-ranges': 'bytes' });
    const parts = [];
    for (let at = 0; at < bytes.length; at += 30_011)
      parts.push((await get(image, { range: `bytes=${at}-${at + 30_010}` })).bytes);
    expect(Buffer.concat(parts).equals(bytes)).toBe(true);
    expect((await get(image, { range: `bytes=${bytes.length}-` })).status).toBe(416);
    expect((await get(image.replace(/\w{32}/, '0'.repeat(32)))).status).toBe(404);
  });

  test('is the same after a restart, and is still ejected', async () => {
    const b = await mediaBench();
    const { image } = await b.stall();
    const { bytes } = await get(image);
    await b.close();

    const next = await testServer(b.given, b.folder);
    expect((await get(image.replace(b.origin, next.machineUrls[0]))).bytes.equals(bytes)).toBe(true);
    await next.move('vm', 'undeploy');
    await expect.poll(b.inserted).toBeUndefined();
  });

  test('is refused, with the reason, once the boot files are others', async () => {
    const { stall, folder, journal } = await mediaBench();
    const { image } = await stall();
    writeFileSync(join(folder.boot, 'agent.ramdisk'), 'a newer ramdisk');
    expect((await get(image)).status).toBe(409);
    await expect.poll(async () => (await journal('vm')).join('\n')).toMatch(/Cannot serve the CD: The files in /);
  });

  test('takes a kernel and ramdisk from URLs, whether or not their server knows ranges', async () => {
    const kernel = randomBytes(200_000);
    const plain = createServer((_, response) => response.end(kernel));
    await once(plain.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void plain.close());
    const b = await mediaBench({ info: { deploy_kernel: `http://127.0.0.1:${plain.address().port}/kernel` } });
    await b.patch('vm', 'add', '/driver_info/deploy_ramdisk', `${b.origin}/images/os.raw`);
    const { disc, image } = await b.stall();
    expect((await readFromDisc(disc, 'vmlinuz')).equals(kernel)).toBe(true);
    expect((await readFromDisc(disc, 'initrd')).equals(IMAGE)).toBe(true);
    const start = (await get(image)).bytes.indexOf(kernel);
    expect((await disc.read(start + 100_000, 10)).equals(kernel.subarray(100_000, 100_010))).toBe(true);
  });

  test("can be the operator's own, and then lookup gives the token", async () => {
    const b = await mediaBench();
    await b.patch('vm', 'add', '/driver_info/deploy_iso', `${b.origin}/images/os.raw`);
    rmSync(join(b.folder.boot, 'esp.img'));
    expect((await b.stall()).image).toBe(`${b.origin}/images/os.raw`);
    const { config } = (await caller(b.origin)('GET', `/v1/lookup?node_uuid=${b.uuid}`)).body;
    expect(config.agent_token).toMatch(/^\w{64}$/);
  });
});

describe('work that does not end well', () => {
  test('an abort ends the URL at once, and the CD is ejected', async () => {
    const { stall, order, inserted, settled } = await mediaBench({ automated_clean: true });
    const { image } = await stall('provide');
    await order('abort');
    expect((await get(image)).status).toBe(404);
    await expect.poll(inserted).toBeUndefined();
    expect(await settled('vm')).toMatchObject({ provision_state: 'clean failed', last_error: 'Aborted by request.' });
  });

  test('after a time-out the CD is ejected, and the error stays', async () => {
    const { stall, inserted, settled } = await mediaBench({ settings: { 'conductor.deploy_callback_timeout': 1 } });
    await stall();
    await expect.poll(inserted).toBeUndefined();
    expect((await settled('vm')).last_error).toMatch(/Timed out .* waiting for the agent to boot/);
  });

  test('a BMC that cannot fetch the CD is told apart from a machine that does not boot', async () => {
    const b = await mediaBench();
    await b.patch('vm', 'add', '/driver_info/external_http_url', `${b.origin}/elsewhere/`);
    const { last_error } = await b.move('vm', 'provide', 'deploy');
    expect(last_error).toMatch(/^Insert the CD failed: .*HTTP 404.*must reach http.*external_http_url/s);
    expect(b.bmc.system.host.boots).toBe(0);
  });

  test('what would keep the CD from booting is refused beforehand, all at once', async () => {
    const { move, order, folder } = await mediaBench({ network_data: { ...NETWORK, links: [] } });
    rmSync(join(folder.boot, 'esp.img'));
    await move('vm', 'provide');
    expect((await order('active')).fault).toMatch(/lacks esp\.img\. Run `rackwake setup`.*there is no link "nic"/);
  });
});
