import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { GiB, MiB } from '../src/model/size.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { agentReport, BOOT_MAC, IDLE_MAC, inspectionBench, SECOND_MAC } from './support/inspection.ts';
import { scratch } from './support/scratch.ts';
import { caller, ON_LOOPBACK } from './support/server.ts';

const OLD_MAC = '52:54:00:bb:00:09';
const NOBODY = '00000000-0000-4000-8000-000000000000';

test('an inventory becomes properties and ports, and can be read from 1.81 on', async () => {
  const { inspect, ports, call, journal } = await inspectionBench();
  const report = agentReport({}, { logs: 'H4sI', extra: { a: 1 } });
  const node = await inspect(report, { properties: { capabilities: 'rack:4,boot_mode:bios', own: 1 } });
  expect(node).toMatchObject({
    provision_state: 'manageable',
    power_state: 'power off',
    last_error: null,
    inspection_started_at: null,
    inspection_finished_at: expect.any(String),
  });
  // The SAN disk is smaller, but is not this machine's.
  expect(node.properties).toEqual({
    ...{ cpu_arch: 'x86_64', cpus: 32, memory_mb: 65536, local_gb: 239 },
    ...{ capabilities: 'rack:4,boot_mode:uefi', own: 1 },
  });
  expect((await ports()).map((port) => [port.address, port.pxe_enabled, port.local_link_connection])).toEqual([
    [BOOT_MAC, true, { switch_id: '11:22:33:aa:bb:cc', port_id: 'swp7', switch_info: 'leaf-1' }],
    [SECOND_MAC, false, {}],
    [IDLE_MAC, false, {}],
  ]);
  expect(await journal('n')).toContain(`Added the port ${SECOND_MAC}`);

  const read = (version) => call('GET', '/v1/nodes/n/inventory', undefined, { version });
  expect((await read('1.80')).status).toBe(404);
  const { inventory, plugin_data } = (await read('1.81')).body;
  expect(inventory).toEqual(report.inventory);
  expect(plugin_data).toMatchObject({ extra: { a: 1 }, root_disk: { serial: 'SMALL' }, local_gb: 239 });
  expect(plugin_data.valid_interfaces.eno1.pxe_enabled).toBe(true);
  expect(plugin_data).not.toHaveProperty('logs');
});

test('fake inspection stores no inventory and applies no rule', async () => {
  const { enrol, move, call, rule } = await inspectionBench();
  await rule({ actions: [{ op: 'fail', args: ['no'] }] });
  await enrol({ name: 'n' });
  expect(await move('n', 'manage', 'inspect')).toMatchObject({ provision_state: 'manageable', properties: {} });
  expect(await call('GET', '/v1/nodes/n/inventory')).toMatchObject({
    status: 404,
    fault: expect.stringMatching(/no inventory/),
  });
});

test('ipmi takes the agent under both names, and does not by default', async () => {
  const { enrol } = await inspectionBench();
  for (const name of [undefined, 'agent', 'inspector'])
    expect((await enrol({ driver: 'ipmi', inspect_interface: name })).inspect_interface).toBe(name ?? 'no-inspect');
});

describe('the call-back', () => {
  test('answers no version with a UUID and no token, 1.83 with 404, and 1.84 as a lookup', async () => {
    const { waiting, post, settled, start, node } = await inspectionBench({ 'inspector.power_off': false });
    const uuid = await waiting();
    expect((await post(agentReport(), '1.83')).status).toBe(404);
    expect((await post(agentReport(), '', `?node_uuid=${uuid}`)).status).toBe(404);
    expect((await node('n')).provision_state).toBe('inspect wait');
    const { status, body } = await post(agentReport(), '1.84');
    expect([status, body.node.uuid, body.config.agent_token.length]).toEqual([202, uuid, 64]);
    expect(await settled('n')).toMatchObject({ provision_state: 'manageable', power_state: 'power on' });
    await start('n');
    const old = await post();
    expect([old.status, old.body]).toEqual([202, { uuid }]);
  });

  test("is named in the boot script, and served to machines under ironic-inspector's path too", async () => {
    const bench = await inspectionBench({ ...ON_LOOPBACK, 'inspector.extra_kernel_params': 'ipa-collect-lldp=1' });
    const uuid = await bench.waiting('n', { inspect_interface: 'inspector' });
    const [origin] = bench.machineUrls;
    const asMachine = caller(origin);
    const { body: script } = await asMachine('GET', `/boot/${BOOT_MAC}/script.ipxe`);
    expect(script).toContain(` ipa-inspection-callback-url=${origin}/v1/continue_inspection `);
    expect(script).toContain(' ipa-collect-lldp=1 ');
    expect((await asMachine('GET', '/v1/inspection_rules')).status).toBe(404);
    const answer = await asMachine('POST', '/v1/continue', agentReport(), { version: '' });
    expect([answer.status, answer.body]).toEqual([200, { uuid }]);
    expect((await bench.settled('n')).properties.cpus).toBe(32);
  });

  test.each([
    [{ ipmi_address: '192.0.2.200' }, { bmc_address: '192.0.2.200' }],
    [{ redfish_address: 'https://[2001:db8::7]:8443/redfish' }, { bmc_v6address: '2001:DB8:0::7' }],
  ])('finds a node with no port by its BMC: %j', async (driver_info, bmc) => {
    const { inspect, ports } = await inspectionBench();
    expect((await inspect(agentReport(bmc), { driver_info }, [])).provision_state).toBe('manageable');
    expect(await ports()).toHaveLength(3);
  });

  test('tells a stranger nothing, and takes no inventory that fits two nodes', async () => {
    const { waiting, post, call, enrol, ok, settled } = await inspectionBench();
    const shared = { driver_info: { ipmi_address: '192.0.2.200' } };
    const a = await waiting('a', shared, [BOOT_MAC]);
    const b = await waiting('b', shared, [SECOND_MAC]);
    await waiting('c', { driver_info: { ipmi_address: '192.0.2.201' } }, []);
    await waiting('d', { driver_info: { ipmi_address: '127.0.0.1' } }, []);
    await ok('POST', '/v1/ports', { node_uuid: (await enrol()).uuid, address: IDLE_MAC });
    const from = (macs, bmc_address?) =>
      agentReport({ interfaces: macs.map((mac_address) => ({ mac_address })), bmc_address });
    const refusals = [
      await post(from([OLD_MAC])),
      await post(from([IDLE_MAC])),
      await post(from([BOOT_MAC, SECOND_MAC])),
      await post(from([OLD_MAC], '192.0.2.200')),
      await post(from([BOOT_MAC], '192.0.2.201')),
      await post(from([OLD_MAC], '127.0.0.1')),
      await post(from([BOOT_MAC]), '1.84', `?node_uuid=${b}`),
      await post(from([OLD_MAC]), '1.84', `?node_uuid=${NOBODY}`),
    ];
    expect(refusals.map(({ status, fault }) => `${status} ${fault}`)).toEqual(
      Array(8).fill('404 Resource could not be found.'),
    );
    for (const name of 'abcd') expect((await call('GET', `/v1/nodes/${name}/inventory`)).status).toBe(404);

    expect((await post(from([BOOT_MAC], '192.0.2.200'))).body).toEqual({ uuid: a });
    expect((await post(from([OLD_MAC]), '1.84', `?node_uuid=${b}`)).body.node.uuid).toBe(b);
    expect((await settled('b')).provision_state).toBe('manageable');
  });

  test('takes only the first of several inventories', async () => {
    const { waiting, post, settled } = await inspectionBench();
    await waiting();
    const answers = await Promise.all([1, 2, 3, 4].map((count) => post(agentReport({ cpu: { count } }))));
    expect(answers.map(({ status }) => status).sort()).toEqual([202, 404, 404, 404]);
    expect((await settled('n')).properties.cpus).toBe(answers.findIndex(({ status }) => status === 202) + 1);
  });

  test.each([
    [{}, /inventory is required/],
    [{ inventory: { interfaces: [] } }, /interfaces must be at least 1/],
    [{ inventory: { interfaces: Array(3000).fill({}) } }, /at most 2048/],
    [{ inventory: { interfaces: [{ mac_address: 'x' }] } }, /no MAC or BMC address/],
  ])('refuses a bad inventory: %#', async (report, reason) => {
    const { status, fault } = await (await inspectionBench()).post(report);
    expect([status, fault]).toEqual([400, expect.stringMatching(reason)]);
  });

  test('reaches an inspection that began before a restart', async () => {
    const folder = dataFolder(join(scratch(), 'data'));
    const before = await inspectionBench({}, folder);
    await before.waiting('n', { driver_info: { ipmi_address: '192.0.2.200' } }, []);
    await before.close();
    const { post, settled } = await inspectionBench(before.given, folder);
    expect((await post(agentReport({ bmc_address: '192.0.2.200' }))).status).toBe(202);
    expect((await settled('n')).properties.cpus).toBe(32);
  });
});

describe('waiting', () => {
  test('can be aborted from 1.41 on, which powers the machine off', async () => {
    const { waiting, call, settled, post } = await inspectionBench();
    await waiting();
    const abort = (version) => call('PUT', '/v1/nodes/n/states/provision', { target: 'abort' }, { version });
    expect([(await abort('1.40')).status, (await abort('1.41')).status]).toEqual([406, 202]);
    expect(await settled('n')).toMatchObject({ provision_state: 'inspect failed', power_state: 'power off' });
    expect((await post()).status).toBe(404);
  });

  test('times out, however often an agent that cannot inspect sends heartbeats', async () => {
    const { waiting, ok, journal, settled } = await inspectionBench();
    const uuid = await waiting();
    const { agent_token } = (await ok('GET', `/v1/lookup?node_uuid=${uuid}`)).config;
    const now = Date.now;
    const beatAfter = (seconds) => {
      vi.spyOn(Date, 'now').mockImplementation(() => now() + 1000 * seconds);
      return ok('POST', `/v1/heartbeat/${uuid}`, { agent_token, callback_url: 'http://127.0.0.1:9' });
    };
    onTestFinished(() => vi.restoreAllMocks());
    await beatAfter(1000);
    await expect.poll(async () => (await journal('n')).at(-1)).toMatch(/^Waiting for an inventory/);
    // The time-out may get there first, and the heartbeat is then refused.
    await beatAfter(2000).catch((error) => expect(error.message).toMatch(/400 Invalid or missing agent token/));
    expect((await settled('n')).last_error).toMatch(/Timed out.*the agent is running, but has sent none/);
  });
});

describe('processing', () => {
  test.each([
    ['active', 'all', [BOOT_MAC, OLD_MAC, IDLE_MAC, SECOND_MAC]],
    ['active', 'present', [BOOT_MAC, IDLE_MAC, SECOND_MAC]],
    ['pxe', 'added', [BOOT_MAC]],
    ['disabled', 'present', [BOOT_MAC, IDLE_MAC]],
  ])('add_ports %s, keep_ports %s', async (add, keep, expected) => {
    const { inspect, ports } = await inspectionBench({ 'inspector.add_ports': add, 'inspector.keep_ports': keep });
    await inspect(agentReport(), {}, [BOOT_MAC, OLD_MAC, IDLE_MAC]);
    expect((await ports()).map(({ address }) => address)).toEqual(expected);
  });

  test('passes over odd devices, and leaves PXE alone when the boot NIC is unknown', async () => {
    const { inspect, ports } = await inspectionBench();
    const infiniBand = `80:00:02:08:fe:80${':00'.repeat(14)}`;
    const odd = [null, 7, {}, { mac_address: null }, { name: 'ib0', mac_address: infiniBand }];
    const nics = [
      { name: 'lo', mac_address: '00:00:00:00:00:00' },
      { name: 'eth0', mac_address: BOOT_MAC, lldp: [[1, 'zz'], 5, [2]] },
      { name: '__proto__', mac_address: SECOND_MAC },
      { name: 'bond0', mac_address: SECOND_MAC },
    ];
    const disks = [...odd, { name: '/dev/sr0', size: 0 }, { name: '/dev/vda', size: String(11 * GiB), serial: 5 }];
    const report = { interfaces: [...odd, ...nics], disks, cpu: 'many', memory: { total: 2 * GiB }, boot: null };
    expect((await inspect(agentReport(report))).properties).toEqual({ memory_mb: 2048, local_gb: 10 });
    expect(await ports()).toMatchObject([BOOT_MAC, SECOND_MAC].map((address) => ({ address, pxe_enabled: true })));
  });

  test.each([
    [{ root_device: { serial: 'big' } }, {}, 959],
    [{ skip_block_devices: [{ serial: 'small' }] }, {}, 959],
    [{}, { disks: [] }, 0],
  ])('sizes the disk that a deploy would choose: %j %j', async (properties, inventory, gib) => {
    const { inspect } = await inspectionBench();
    expect((await inspect(agentReport(inventory), { properties })).properties.local_gb).toBe(gib);
  });

  test.each([
    [{ root_device: { serial: 'gone' } }, {}, /No usable disk matches the root_device hints/],
    [{}, { error: 'lshw is missing' }, /The agent reported an error: lshw is missing/],
  ])('fails with the cause and keeps the inventory: %j %j', async (properties, rest, reason) => {
    const { inspect, ok, ports } = await inspectionBench();
    const node = await inspect(agentReport({}, rest), { properties });
    expect([node.provision_state, node.properties, (await ports()).length]).toEqual(['inspect failed', properties, 1]);
    expect(node.last_error).toMatch(reason);
    expect((await ok('GET', '/v1/nodes/n/inventory')).inventory.cpu.count).toBe(32);
  });
});

test('an inventory may hold NULs and 8 MiB of logs, which no other request may', async () => {
  const { inspect, post, ok, call } = await inspectionBench();
  const system_vendor = { 'serial\0': 'ABC\0\0', model: ['R\ud800640 😀'] };
  const node = await inspect(agentReport({ system_vendor }, { logs: 'A'.repeat(2 * MiB) }));
  expect(node.provision_state).toBe('manageable');
  expect((await ok('GET', '/v1/nodes/n/inventory')).inventory.system_vendor).toEqual({
    serial: 'ABC',
    model: ['R640 😀'],
  });

  // Only the length is sent: the refusal comes before the body is read.
  const announce = async (path, bytes) =>
    (await call('POST', path, undefined, { headers: { 'content-type': 'application/json', 'content-length': bytes } }))
      .fault;
  expect(await announce('/v1/continue', 8 * MiB + 1)).toMatch(/limit of 8(\.0)? MiB/);
  expect(await announce('/v1/nodes', MiB + 1)).toMatch(/limit of 1(\.0)? MiB/);
  expect((await call('POST', '/v1/nodes', { driver: 'fake-hardware', extra: system_vendor })).fault).toContain('NUL');
  const deep = JSON.parse(`${'['.repeat(30)}${']'.repeat(30)}`);
  expect((await post(agentReport({ deep }))).fault).toContain('nested more than 25');
});
