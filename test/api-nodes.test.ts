import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { nodes, revise } from '../src/store/tables.ts';
import { testServer } from './support/server.ts';

const at = (minor) => ({ version: `1.${minor}` });
const cleanWith = (name, args = {}) => ({
  target: 'clean',
  clean_steps: [{ interface: name.split('.')[0], step: name.split('.')[1], args }],
});

async function withNode(fields = {}, settings = {}) {
  const api = await testServer(settings);
  const { uuid } = await api.enrol({ name: 'n', ...fields });
  const power = async (ident, target) => {
    const answer = await api.call('PUT', `/v1/nodes/${ident}/states/power`, { target });
    await api.settled(ident);
    return answer;
  };
  const names = async (query) => (await api.ok('GET', `/v1/nodes?${query}`)).nodes.map(({ name }) => name);
  return { ...api, uuid, power, names };
}

test.each([
  ['parent_node', 83],
  ['firmware_interface', 86],
  ['service_step', 87],
  ['disable_power_off', 95],
  ['instance_name', 104],
  ['health', 109],
])('a node has %s from 1.%i', async (field, since) => {
  const { ok, call } = await withNode();
  expect(await ok('GET', '/v1/nodes/n', undefined, at(since - 1))).not.toHaveProperty(field);
  expect(await ok('GET', '/v1/nodes/n', undefined, at(since))).toHaveProperty(field);
  expect((await call('GET', `/v1/nodes?fields=${field}`, undefined, at(since - 1))).status).toBe(406);
});

test.each([
  ['GET', 'children', undefined, 83],
  ['GET', 'firmware', undefined, 86],
  ['POST', 'vmedia', { device_type: 'cdrom', image_url: 'http://files.test/a.iso' }, 89],
  ['DELETE', 'vmedia', undefined, 89],
  ['GET', 'vmedia', undefined, 93],
])('%s %s with %j is there from 1.%i', async (method, path, body, since) => {
  const { call } = await withNode();
  expect((await call(method, `/v1/nodes/n/${path}`, body, at(since - 1))).status).toBe(404);
  expect((await call(method, `/v1/nodes/n/${path}`, body, at(since))).status).toBeLessThan(300);
});

test('a patch can address a key with "/" or "~" from 1.98', async () => {
  const { call } = await withNode();
  const patch = [{ op: 'add', path: '/extra/a~1b~0c', value: 1 }];
  expect((await call('PATCH', '/v1/nodes/n', patch, at(97))).status).toBe(400);
  expect((await call('PATCH', '/v1/nodes/n', patch, at(98))).body.extra).toEqual({ 'a/b~c': 1 });
});

test("instance_name follows Nova's display name, and goes with the instance", async () => {
  const { patch, move, names } = await withNode();
  expect((await patch('n', 'add', '/instance_info/display_name', 'web')).body.instance_name).toBe('web');
  await patch('n', 'add', '/instance_name', 'chosen');
  expect((await patch('n', 'add', '/instance_info/other', 1)).body.instance_name).toBe('chosen');
  expect([await names('instance_name=chosen'), await names('instance_name=web')]).toEqual([['n'], []]);
  expect((await move('n', 'manage', 'adopt', 'deleted')).instance_name).toBeNull();
});

describe('child nodes', () => {
  test('are listed only when asked for, and never form a loop or lose their parent', async () => {
    const { enrol, names, ok, patch, call, uuid } = await withNode();
    const child = await enrol({ name: 'dpu', parent_node: 'n' });
    expect(child.parent_node).toBe(uuid);
    expect([await names(''), await names('include_children=true'), await names('parent_node=n')]).toEqual([
      ['n'],
      ['n', 'dpu'],
      ['dpu'],
    ]);
    expect((await ok('GET', '/v1/nodes/n/children')).children).toEqual([child.uuid]);
    expect((await patch('n', 'add', '/parent_node', 'dpu')).status).toBe(400);
    expect((await patch('n', 'add', '/parent_node', 'nobody')).status).toBe(400);
    expect((await call('DELETE', '/v1/nodes/n')).status).toBe(409);
    await patch('dpu', 'remove', '/parent_node');
    expect((await call('DELETE', '/v1/nodes/n')).status).toBe(204);
  });

  test('share their power with the parent, unless they have their own', async () => {
    const { enrol, power, ok } = await withNode();
    await enrol({ name: 'dpu', parent_node: 'n' });
    await enrol({ name: 'own', parent_node: 'n', driver_info: { has_dedicated_power_supply: true } });
    const states = async () =>
      (await ok('GET', '/v1/nodes?include_children=true')).nodes.map((node) => node.power_state);
    await power('own', 'power on');
    expect(await states()).toEqual([null, null, 'power on']);
    await power('dpu', 'power on');
    expect(await states()).toEqual(['power on', 'power on', 'power on']);
    await power('n', 'power off');
    expect(await states()).toEqual(['power off', 'power off', 'power on']);
  });
});

test('a node with disable_power_off is reset, and never powered off', async () => {
  const { power, journal } = await withNode({ disable_power_off: true });
  await power('n', 'power on');
  expect((await power('n', 'power off')).status).toBe(409);
  await power('n', 'rebooting');
  expect((await journal('n')).filter((line) => /^(Powered \w+|Reset)$/.test(line))).toEqual(['Powered on', 'Reset']);
});

describe('on fake hardware', () => {
  test('BIOS settings can be applied, read and reset', async () => {
    const { move, ok, call } = await withNode();
    const apply = (...settings) => cleanWith('bios.apply_configuration', { settings });
    await move(
      'n',
      'manage',
      apply({ name: 'Turbo', value: 'on' }, { name: 'Cores', value: 8 }),
      apply({ name: 'Turbo', value: 'off' }),
    );
    expect((await ok('GET', '/v1/nodes/n/bios')).bios).toMatchObject([
      { name: 'Turbo', value: 'off', updated_at: expect.any(String) },
      { name: 'Cores', value: '8', updated_at: null },
    ]);
    expect((await ok('GET', '/v1/nodes/n/bios/Cores', undefined, at(74))).Cores).toHaveProperty('attribute_type');
    expect((await ok('GET', '/v1/nodes/n/bios/Cores', undefined, at(73))).Cores).not.toHaveProperty('attribute_type');
    await move('n', cleanWith('bios.factory_reset'));
    expect((await call('GET', '/v1/nodes/n/bios/Cores')).status).toBe(404);
  });

  test('firmware can be updated, and says what it is from 1.114', async () => {
    const { move, ok } = await withNode();
    const update = (version) =>
      cleanWith('firmware.update', { settings: [{ component: 'bios', url: `http://files.test/${version}` }] });
    await move('n', 'manage', update('1.0'), update('2.0'));
    const [before] = (await ok('GET', '/v1/nodes/n/firmware', undefined, at(113))).firmware;
    expect(before).toMatchObject({
      component: 'bios',
      initial_version: '1.0',
      current_version: '2.0',
      last_version_flashed: '2.0',
    });
    expect((await ok('GET', '/v1/nodes/n/firmware', undefined, at(114))).firmware).toEqual([
      { ...before, vendor: null, model: null, serial_number: null },
    ]);
    expect(before).not.toHaveProperty('vendor');
  });

  test('a target RAID configuration is checked, built and deleted', async () => {
    const { move, call } = await withNode();
    const root = { raid_level: '1', size_gb: 100, is_root_volume: true };
    const set = (...logical_disks) => call('PUT', '/v1/nodes/n/states/raid', { logical_disks });
    expect((await set(root, root)).fault).toContain('more than one root volume');
    await set(root, { raid_level: '5', size_gb: 'MAX' });
    const built = await move('n', 'manage', cleanWith('raid.create_configuration', { create_nonroot_volumes: false }));
    expect(built).toMatchObject({ raid_config: { logical_disks: [root] }, properties: { local_gb: 100 } });
    expect((await move('n', cleanWith('raid.delete_configuration'))).raid_config).toEqual({});
  });

  test('boot mode, Secure Boot and the console can be switched', async () => {
    const { ok, settled, patch, move } = await withNode();
    for (const [path, body] of [
      ['boot_mode', { target: 'bios' }],
      ['secure_boot', { target: 'True' }],
      ['console', { enabled: true }],
    ]) {
      await ok('PUT', `/v1/nodes/n/states/${path}`, body);
      await settled('n');
    }
    expect(await ok('GET', '/v1/nodes/n/states')).toMatchObject({
      boot_mode: 'bios',
      secure_boot: true,
      console_enabled: true,
    });
    expect((await patch('n', 'add', '/driver', 'ipmi')).status).toBe(409);
    expect((await move('n', 'manage', 'adopt', 'deleted')).console_enabled).toBe(false);
  });

  test('indicators and virtual drives keep what they are told', async () => {
    const { ok, call, settled } = await withNode();
    const led = '/v1/nodes/n/management/indicators/led@system';
    await ok('PUT', led, { state: 'BLINKING' });
    expect(await ok('GET', led)).toEqual({ state: 'blinking' });
    expect((await call('PUT', '/v1/nodes/n/management/indicators/led-0@chassis', { state: 'off' })).fault).toContain(
      'read-only',
    );

    const images = async () =>
      (await settled('n')) && (await ok('GET', '/v1/nodes/n/vmedia')).flatMap(({ image }) => image ?? []);
    await ok('POST', '/v1/nodes/n/vmedia', { device_type: 'CDROM', image_url: 'http://u:p@files.test/a.iso' });
    await images();
    await ok('POST', '/v1/nodes/n/vmedia', { device_type: 'disk', image_url: 'http://files.test/b.img' });
    expect(await images()).toEqual(['http://u:******@files.test/a.iso', 'http://files.test/b.img']);
    await ok('DELETE', '/v1/nodes/n/vmedia?device_types=cdrom');
    expect(await images()).toEqual(['http://files.test/b.img']);
  });

  test('vendor methods answer at once or through the journal', async () => {
    const { call, settled, journal } = await withNode();
    const passthru = (method, body) => call('POST', `/v1/nodes/n/vendor_passthru?method=${method}`, body);
    expect(await passthru('third_method_sync', { bar: 'meow' })).toMatchObject({ status: 200, body: true });
    expect((await passthru('second_method', {})).status).toBe(400);
    expect((await passthru('second_method', { bar: 'no' })).status).toBe(202);
    await settled('n');
    expect(await journal('n')).toContain('second_method returned false');
  });
});

describe('hardware types', () => {
  test('take only their enabled interfaces, and the configured default where they have it', async () => {
    const settings = {
      'DEFAULT.enabled_raid_interfaces': 'agent,no-raid',
      'DEFAULT.default_deploy_interface': 'direct',
      'DEFAULT.default_resource_class': 'small',
    };
    const { node, patch, ok } = await withNode({}, settings);
    expect(await node('n')).toMatchObject({
      raid_interface: 'no-raid',
      deploy_interface: 'direct',
      resource_class: 'small',
    });
    expect((await patch('n', 'add', '/raid_interface', 'fake')).fault).toContain('Use one of: no-raid, agent');
    expect(await ok('GET', '/v1/drivers/fake-hardware')).toMatchObject({
      enabled_raid_interfaces: ['no-raid', 'agent'],
      default_deploy_interface: 'direct',
    });
  });

  test('can be disabled, and one that is left without an interface stops the start', async () => {
    const { call } = await testServer({ 'DEFAULT.enabled_hardware_types': 'ipmi' });
    expect((await call('POST', '/v1/nodes', { driver: 'fake-hardware' })).status).toBe(400);
    await expect(testServer({ 'DEFAULT.enabled_power_interfaces': 'fake' })).rejects.toThrow(
      'Add one of ipmitool to enabled_power_interfaces',
    );
  });
});

test('validate says what a misspelt key probably meant, and accepts it', async () => {
  const { ok, patch } = await withNode({ driver: 'ipmi', driver_info: { ipmi_adress: '127.0.0.1' } });
  const advice = 'Nothing reads driver_info.ipmi_adress: did you mean ipmi_address?';
  expect((await ok('GET', '/v1/nodes/n/validate')).power).toEqual({
    result: false,
    reason: expect.stringContaining(advice),
  });
  await patch('n', 'add', '/driver_info/ipmi_address', '127.0.0.1');
  expect((await ok('GET', '/v1/nodes/n/validate')).power).toEqual({ result: true, reason: advice });
});

test.each([
  [2, 202],
  [0, 409],
])('with node_locked_wait = %i, a request that meets a brief lock gets %i', async (wait, status) => {
  const { services, uuid, call } = await withNode({}, { 'conductor.node_locked_wait': wait });
  const reserve = (reservation) =>
    services.store.write(async (tx) => revise(tx, nodes, await nodes.get(tx, uuid), { reservation }));
  await reserve('another');
  const answer = call('PUT', '/v1/nodes/n/states/power', { target: 'power on' });
  await Promise.race([answer, sleep(wait * 100 || 20_000, undefined, { ref: false })]);
  await reserve(null);
  expect((await answer).status).toBe(status);
});

test('concurrent patches lose no update', async () => {
  const { patch, node } = await withNode();
  const keys = Array.from({ length: 40 }, (_, index) => `k${index}`);
  await Promise.all(keys.map((key) => patch('n', 'add', `/extra/${key}`, 1)));
  expect(Object.keys((await node('n')).extra).sort()).toEqual(keys.sort());
});

test("a parent's power is not cut under a node that must keep its own", async () => {
  const { enrol, power, patch, move, ok, node } = await withNode();
  await enrol({ name: 'dpu', parent_node: 'n' });
  await enrol({ name: 'inner', parent_node: 'dpu', disable_power_off: true });
  for (const target of ['power off', 'rebooting'])
    expect((await power('n', target)).fault).toContain('The child node inner has disable_power_off');
  await patch('inner', 'add', '/driver_info/has_dedicated_power_supply', true);
  expect((await power('n', 'power off')).status).toBe(202);

  await move('dpu', 'manage');
  await ok('PUT', '/v1/nodes/dpu/states/provision', cleanWith('deploy.wait', { seconds: 600 }));
  await expect.poll(async () => (await node('dpu')).provision_state).toBe('clean wait');
  expect([(await power('n', 'power off')).status, (await power('n', 'power on')).status]).toEqual([409, 202]);
});

test.each([
  ['ipmi_address', '127.0.0.2', null],
  ['ipmi_port', 6231, null],
  ['ipmi_port', '6230', 'power off'],
  ['ipmi_password', 'new', 'power off'],
  ['liveness_address', '127.0.0.1', 'power off'],
])('after %s becomes %j, the power state that sync would enforce is %j', async (key, value, state) => {
  const driver_info = { ipmi_address: '127.0.0.1', ipmi_port: 6230 };
  const { services, uuid, patch } = await withNode({ driver: 'ipmi', driver_info });
  await services.store.write(async (tx) => revise(tx, nodes, await nodes.get(tx, uuid), { power_state: 'power off' }));
  expect((await patch('n', 'add', `/driver_info/${key}`, value)).body.power_state).toBe(state);
});

test('a parameter that is repeated is a list, unless it says the same again', async () => {
  const { enrol, names } = await withNode({ shard: 'a' });
  await enrol({ name: 'm', shard: 'b' });
  expect([await names('shard=a&shard=b'), await names('limit=1&limit=1')]).toEqual([['n', 'm'], ['n']]);
});
