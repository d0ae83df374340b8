import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MiB } from '../src/model/size.ts';
import { sha256 } from '../src/platform/hash.ts';
import { diskHolds, sampleImage, startRack } from '../src/sim/rack.ts';
import { scratch } from './support/scratch.ts';
import { caller, ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';

const IMAGE = sampleImage(4 * MiB);

/** A server, and one simulated machine enrolled in it as `vm`. */
async function bench({ settings = {}, withPort = true, bootUrl = '' } = {}) {
  const server = await testServer({ ...ON_LOOPBACK, ...settings });
  const [origin] = server.machineUrls;
  standInBootFiles(server.folder);
  writeFileSync(join(server.folder.images, 'os.raw'), IMAGE);
  const rack = await startRack({ folder: scratch(), count: 1, bootUrl: origin + (bootUrl || '/boot.ipxe') });
  onTestFinished(() => rack.close());
  const [simulated] = rack.servers;
  const instance_info = { image_source: `${origin}/images/os.raw`, image_checksum: sha256(IMAGE) };
  const { uuid } = await server.enrol({ name: 'vm', driver: 'ipmi', driver_info: simulated.driverInfo, instance_info });
  if (withPort) await server.ok('POST', '/v1/ports', { node_uuid: uuid, address: simulated.machine.options.mac });
  return { ...server, ...simulated, uuid, origin, asMachine: caller(origin) };
}

/** A deploy that waits for an agent, on a machine that never boots one. The test can play the agent. */
async function waitingForAgent(settings = {}) {
  const b = await bench({ settings: { 'conductor.automated_clean': false, ...settings }, bootUrl: '/nothing' });
  await b.move('vm', 'manage', 'provide');
  await b.ok('PUT', '/v1/nodes/vm/states/provision', { target: 'active' });
  await expect.poll(() => b.journal('vm')).toContain('Waiting for the agent to boot and call back');
  return b;
}

test('a machine goes from enrolment to its image and back to a wiped disk', async () => {
  const { move, machine, disk, journal, bmc } = await bench();
  expect(await move('vm', 'manage')).toMatchObject({ provision_state: 'manageable', power_state: 'power off' });
  expect(await move('vm', 'provide', 'deploy')).toMatchObject({
    provision_state: 'active',
    power_state: 'power on',
    last_error: null,
    driver_internal_info: {},
  });
  expect([await diskHolds(disk, IMAGE), machine.running]).toEqual([true, 'disk']);

  expect(await move('vm', 'undeploy')).toMatchObject({
    provision_state: 'available',
    power_state: 'power off',
    instance_info: {},
  });
  expect(await diskHolds(disk, Buffer.alloc(2 * MiB))).toBe(true);
  expect((await journal('vm')).filter((line) => line.includes('→'))).toEqual([
    ...['enroll → verifying', 'verifying → manageable', 'manageable → cleaning', 'cleaning → available'],
    ...[
      'available → deploying',
      'deploying → active',
      'active → deleting',
      'deleting → cleaning',
      'cleaning → available',
    ],
  ]);
  expect(bmc.server.logins).toBe(1);
});

test('a machine enrolled with no port is recognised by its system UUID', async () => {
  const { move, machine, ok } = await bench({ withPort: false });
  expect(await move('vm', 'manage', 'provide')).toMatchObject({ provision_state: 'available' });
  expect((await ok('GET', '/v1/nodes/vm/ports')).ports).toMatchObject([{ address: machine.options.mac }]);
});

test('power requests reach the BMC, and an active machine that boots from the network goes on to its disk', async () => {
  const { move, ok, settled, machine, journal } = await bench();
  await move('vm', 'manage', 'provide', 'deploy');
  await ok('PUT', '/v1/nodes/vm/management/boot_device', { boot_device: 'pxe', persistent: true });
  expect(await ok('GET', '/v1/nodes/vm/management/boot_device')).toEqual({ boot_device: 'pxe', persistent: true });
  for (const [target, on] of [
    ['soft power off', false],
    ['power on', true],
    ['rebooting', true],
  ]) {
    await ok('PUT', '/v1/nodes/vm/states/power', { target });
    expect([(await settled('vm')).power_state, machine.on]).toEqual([on ? 'power on' : 'power off', on]);
  }
  await expect.poll(() => machine.running).toBe('disk');
  await expect.poll(() => journal('vm')).toContain(`Boot script for ${machine.options.mac}: go on to the disk`);
});

describe('one message gives the cause and the next action', () => {
  test('for a wrong password, which can then be mended', async () => {
    const { move, patch, driverInfo } = await bench();
    await patch('vm', 'replace', '/driver_info/ipmi_password', 'wrong');
    const node = await move('vm', 'manage');
    expect(node.provision_state).toBe('enroll');
    expect(node.last_error).toMatch(
      /^Verify access to the BMC failed: The BMC at 127\.0\.0\.1:\d+ rejected the password of user "admin"\. Check ipmi_password\.$/,
    );
    await patch('vm', 'replace', '/driver_info/ipmi_password', driverInfo.ipmi_password);
    expect(await move('vm', 'manage')).toMatchObject({ provision_state: 'manageable', last_error: null });
  });

  test('for a silent BMC', async () => {
    const { move, bmc } = await bench({ settings: { 'ipmi.command_retry_timeout': 1 } });
    bmc.tamper = () => undefined;
    expect((await move('vm', 'manage')).last_error).toMatch(
      /did not answer the first message within 1 s\. Check ipmi_address/,
    );
  });

  test('for a wrong checksum, with the machine left off', async () => {
    const { move, patch, machine } = await bench();
    await patch('vm', 'replace', '/instance_info/image_checksum', 'b'.repeat(64));
    const node = await move('vm', 'manage', 'provide', 'deploy');
    expect([node.provision_state, machine.on]).toEqual(['deploy failed', false]);
    expect(node.last_error).toMatch(
      /^deploy\.write_image failed: The sha256 checksum of .* check that the checksum belongs to this image\.$/,
    );
  });

  test('for a machine that never boots the agent', async () => {
    const { settled } = await waitingForAgent({ 'conductor.deploy_callback_timeout': 1 });
    expect((await settled('vm')).last_error).toContain(
      'Timed out after 1 s waiting for the agent to boot and call back.',
    );
  });

  test('for everything that is missing, before the machine is touched', async () => {
    const { call, ok } = await testServer();
    await ok(
      'POST',
      '/v1/nodes',
      { name: 'vm', driver: 'ipmi', properties: { root_device: { serail: 'x' } } },
      { version: '1.10' },
    );
    const { status, fault } = await call('PUT', '/v1/nodes/vm/states/provision', { target: 'active' });
    expect(status).toBe(400);
    for (const cause of [
      'ipmi_address is required',
      '--interface',
      'rackwake setup',
      'image_source is required',
      '"serail"',
    ])
      expect(fault).toContain(cause);
  });
});

describe("the machines' listener", () => {
  test('gives a token to the first lookup only, and takes heartbeats only with it', async () => {
    const { asMachine, machine, uuid, origin, node } = await waitingForAgent();
    const lookup = `/v1/lookup?addresses=junk,${machine.options.mac.toUpperCase().replaceAll(':', '-')}`;
    const { body } = await asMachine('GET', lookup);
    expect(body.node.instance_info).toEqual({});
    expect(body).toMatchObject({
      node: { uuid },
      config: { agent_token: expect.stringMatching(/^\w{64}$/), heartbeat_timeout: 300 },
    });
    expect((await asMachine('GET', lookup)).body.config.agent_token).toBe('******');

    const beat = async (fields) =>
      (
        await asMachine('POST', `/v1/heartbeat/${uuid}`, {
          callback_url: origin,
          agent_token: body.config.agent_token,
          ...fields,
        })
      ).status;
    expect([
      await beat({ agent_token: 'x'.repeat(64) }),
      await beat({ agent_token: undefined }),
      await beat({ callback_url: 'file:///x' }),
    ]).toEqual([400, 400, 400]);
    expect((await node('vm')).driver_internal_info).toEqual({ agent_secret_token: '******' });
    expect([await beat({}), await beat({ callback_url: `${origin}/other` })]).toEqual([202, 400]);
  });

  test('answers a lookup alike for an unknown machine, an idle one, and MACs of two nodes', async () => {
    const { asMachine, machine, enrol, ok } = await waitingForAgent();
    const idle = await enrol();
    await ok('POST', '/v1/ports', { node_uuid: idle.uuid, address: '52:54:00:aa:aa:aa' });
    for (const query of [
      'addresses=52:54:00:ff:ff:ff',
      `node_uuid=${idle.uuid}`,
      `addresses=52:54:00:aa:aa:aa,${machine.options.mac}`,
    ]) {
      expect(await asMachine('GET', `/v1/lookup?${query}`)).toMatchObject({
        status: 404,
        fault: 'Resource could not be found.',
      });
    }
  });

  test("renders the boot script from the node, whatever the request's Host says", async () => {
    const { asMachine, machine, origin } = await waitingForAgent({ 'pxe.kernel_append_params': 'console=ttyS1' });
    const { body } = await asMachine('GET', `/boot/${machine.options.mac.toUpperCase()}/script.ipxe`, undefined, {
      headers: { host: 'elsewhere' },
    });
    expect(body).toContain(
      `/agent.kernel initrd=agent.ramdisk ipa-api-url=${origin} BOOTIF=${machine.options.mac} console=ttyS1 ||`,
    );
  });

  test("has none of the operators' routes, and no file outside its folders", async () => {
    const { asMachine } = await bench();
    const paths = [
      '/v1/nodes',
      '/nodes',
      '/api/addresses',
      '/images/..%2fsecrets.key',
      '/images/%2e%2e%2fclouds.yaml',
      '/boot/525400000001/..%2f..%2frackwake.db',
      '/images/',
      '/images/a%00',
      `/images/${'a'.repeat(300)}`,
    ];
    for (const path of paths) expect([path, (await asMachine('GET', path)).status]).toEqual([path, 404]);
    expect((await asMachine('GET', '/')).body.default_version.version).toMatch(/^1\.\d+$/);
  });

  test('serves ranges, unless the file has changed', async () => {
    const { asMachine, folder } = await bench();
    writeFileSync(join(folder.images, 'digits'), '0123456789');
    const get = (headers, method = 'GET') => asMachine(method, '/images/digits', undefined, { headers });
    expect(await get({ range: 'bytes=7-' })).toMatchObject({
      status: 206,
      body: '789',
      headers: { 'content-range': 'bytes 7-9/10' },
    });
    expect(await get({ range: 'bytes=-2', 'if-range': (await get({})).headers.etag })).toMatchObject({
      status: 206,
      body: '89',
    });
    expect(await get({ range: 'bytes=7-', 'if-range': '"old"' })).toMatchObject({ status: 200, body: '0123456789' });
    expect(await get({ range: 'bytes=10-' })).toMatchObject({
      status: 416,
      headers: { 'content-range': 'bytes */10' },
    });
    expect(await get({}, 'HEAD')).toMatchObject({ status: 200, body: '', headers: { 'content-length': '10' } });
  });
});

test('no secret reaches a file, the journal or an answer', async () => {
  const { move, patch, folder, driverInfo, journal, node, origin } = await bench();
  const password = randomBytes(8).toString('hex');
  await patch(
    'vm',
    'replace',
    '/instance_info/image_source',
    `${origin.replace('//', `//me:${password}@`)}/images/absent.raw`,
  );
  expect((await move('vm', 'manage', 'provide', 'deploy')).last_error).toContain('HTTP 404');
  const files = readdirSync(folder.root, { withFileTypes: true }).filter(
    (entry) => entry.isFile() && !entry.name.endsWith('-lock'),
  );
  const everything = JSON.stringify([
    await node('vm'),
    await journal('vm'),
    files.map(({ name }) => readFileSync(join(folder.root, name), 'latin1')),
  ]);
  expect([password, driverInfo.ipmi_password].filter((secret) => everything.includes(secret))).toEqual([]);
});

test('a cleaning may end by powering the machine off', async () => {
  const { move } = await bench({ settings: { 'conductor.clean_callback_timeout': 5 } });
  const clean_steps = [{ interface: 'power', step: 'power_off' }];
  expect(await move('vm', 'manage', { target: 'clean', clean_steps })).toMatchObject({
    provision_state: 'manageable',
    power_state: 'power off',
  });
});
