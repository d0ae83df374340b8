/** Our own agent, on simulated machines: inspection, fast-track, rescue, servicing and logs. */
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { logs } from '../src/cli/log-actions.ts';
import { packLogs } from '../src/formats/log-archive.ts';
import { shaCrypt } from '../src/formats/sha-crypt.ts';
import { diskHolds, startRack } from '../src/sim/rack.ts';
import { nodes } from '../src/store/tables.ts';
import { clean, step } from './support/crashes.ts';
import { agentReport, inspectionBench } from './support/inspection.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';
import { IMAGE, simulatedNode } from './support/simulated.ts';

const bench = async (settings = {}, fields = {}) =>
  simulatedNode(await testServer({ ...ON_LOOPBACK, 'deploy.erase_devices_priority': 0, ...settings }), fields);

const FAST = { 'deploy.fast_track': true };

test("an inspection sets the properties and the port's switch, and powers the machine off", async () => {
  const { move, ok, machine } = await bench();
  expect(await move('n', 'inspect')).toMatchObject({
    last_error: null,
    properties: { cpu_arch: 'x86_64', cpus: 8, memory_mb: 65536, local_gb: 7, capabilities: 'boot_mode:bios' },
    driver_internal_info: {},
  });
  expect((await ok('GET', '/v1/nodes/n/ports/detail')).ports).toMatchObject([
    { local_link_connection: { switch_id: '52:54:00:ff:ff:01', port_id: 'swp1', switch_info: 'leaf-1' } },
  ]);
  expect(machine.on).toBe(false);
});

describe('fast-track', () => {
  test('takes one boot from inspection to a deploy, and keeps no agent for a tenant', async () => {
    const { move, boots, disk, asMachine, uuid } = await bench({}, { driver_info: { fast_track: 'True' } });
    const waiting = await move(
      'n',
      'inspect',
      clean(step('deploy.erase_devices_metadata')),
      'provide',
      'manage',
      'provide',
    );
    expect(waiting).toMatchObject({
      power_state: 'power on',
      driver_internal_info: { agent_url: expect.stringMatching(/^https:/) },
    });
    expect((await asMachine('GET', `/v1/lookup?node_uuid=${uuid}`)).status).toBe(404);

    const { provision_state, driver_internal_info } = await move('n', 'deploy');
    expect([provision_state, driver_internal_info, await diskHolds(disk, IMAGE)]).toEqual(['active', {}, true]);
    expect(boots()).toEqual(['pxe', 'disk']);
    expect(await move('n', 'undeploy')).toMatchObject({ provision_state: 'available', power_state: 'power on' });
    expect(boots()).toEqual(['pxe', 'disk', 'pxe']);
  });

  test('can be turned off for one node, and a value that is no boolean is refused', async () => {
    const { move, patch, call } = await bench(FAST, { driver_info: { fast_track: 'maybe' } });
    expect((await call('PUT', '/v1/nodes/n/states/provision', { target: 'provide' })).fault).toContain(
      'driver_info.fast_track',
    );
    await patch('n', 'replace', '/driver_info/fast_track', false);
    expect((await move('n', 'provide')).power_state).toBe('power off');
  });

  const age = ({ services: { store }, uuid }) =>
    store.write(async (tx) => {
      const node = await nodes.require(tx, uuid);
      await nodes.update(tx, node, {
        ...node,
        agent: { ...node.agent, contact: { ...node.agent.contact, at: Date.now() - 600_000 } },
      });
    });
  const restart = ({ machine }) => {
    machine.powerOff();
    machine.powerOn('disk');
  };

  test.each([
    ['its last heartbeat was 10 min ago', age],
    ['did not answer', restart],
    ['the machine is not powered on', ({ machine }) => machine.powerOff()],
    ['have changed', ({ patch }) => patch('n', 'add', '/driver_info/kernel_append_params', 'quiet')],
  ])('boots the agent afresh: %s', async (reason, upset) => {
    const b = await bench(FAST, { automated_clean: false });
    await b.move('n', 'inspect', 'provide');
    await upset(b);
    expect(await b.move('n', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
    expect(b.boots().filter((device) => device === 'pxe')).toHaveLength(2);
    expect((await b.journal('n')).find((line) => line.startsWith('Booting the agent afresh'))).toContain(reason);
  });

  test('forgets the agent of a node that is adopted, or whose work fails', async () => {
    const { move } = await bench(FAST);
    expect((await move('n', 'inspect', 'adopt')).driver_internal_info).toEqual({});
    const failed = await move('n', 'undeploy', 'manage', clean(step('deploy.absent')));
    expect([failed.provision_state, failed.driver_internal_info]).toEqual(['clean failed', {}]);
  });

  test('is not fought by power sync, which leaves off a waiting machine that somebody has switched off', async () => {
    const { move, machine, node, boots } = await bench({ ...FAST, 'conductor.sync_power_state_interval': 1 });
    await move('n', 'inspect');
    machine.powerOff();
    await expect.poll(async () => (await node('n')).power_state).toBe('power off');
    expect([(await node('n')).driver_internal_info, boots()]).toEqual([{}, ['pxe']]);
  });
});

test('a rescue sets the login and ends the agent, touches no disk, and can be undone', async () => {
  const { move, call, machine, disk, journal } = await bench({}, { automated_clean: false });
  await move('n', 'provide', 'deploy');
  for (const rescue_password of ['a'.repeat(101), 'two\nlines'])
    expect((await call('PUT', '/v1/nodes/n/states/provision', { target: 'rescue', rescue_password })).fault).toContain(
      'at most 100 bytes',
    );

  const rescued = await move('n', { target: 'rescue', rescue_password: 'let me in' });
  expect([rescued.provision_state, rescued.instance_info.rescue_password, rescued.driver_internal_info]).toEqual([
    'rescue',
    undefined,
    {},
  ]);
  const [, hash, salt] = /^rescue:(\$6\$(.+)\$.+?):/m.exec(readFileSync(`${disk}.root/etc/shadow`, 'utf8'));
  expect(hash).toBe(shaCrypt('let me in', salt));
  expect(await journal('n')).toContain('Log in with: ssh rescue@127.0.0.1');
  await expect.poll(() => machine.console).toContain('Taking no more commands in this boot');

  expect((await move('n', 'unrescue')).provision_state).toBe('active');
  expect([machine.running, await diskHolds(disk, IMAGE)]).toEqual(['disk', true]);
});

test('a service runs in the agent, and goes back to the OS', async () => {
  const { move, boots, journal } = await bench(FAST);
  const node = await move('n', 'adopt', {
    target: 'service',
    service_steps: [step('deploy.wait', { seconds: 0 }), step('power.reboot')],
  });
  expect([node.provision_state, node.driver_internal_info, boots()]).toEqual(['active', {}, ['pxe', 'pxe', 'disk']]);
  expect(await journal('n')).toContainEqual(expect.stringMatching(/^Shut the agent down: done/));
});

describe('logs', () => {
  test('of a failure are printed by the command', async () => {
    const { move, url } = await bench({}, { properties: { skip_block_devices: [{ serial: 'absent' }] } });
    expect((await move('n', 'provide')).provision_state).toBe('clean failed');
    async function printed(file, options = {}) {
      const spies = [
        vi.spyOn(process.stdout, 'write').mockReturnValue(true),
        vi.spyOn(console, 'log').mockReturnValue(),
      ];
      try {
        await logs('n', file, { url, id: 'latest', ...options });
        return spies.flatMap(({ mock }) => mock.calls).join('');
      } finally {
        for (const spy of spies) spy.mockRestore();
      }
    }
    expect(await printed(undefined)).toMatch(/==> agent\.log <==.*This is node.*matches no disk.*==> disks\.json <==/s);
    expect(JSON.parse(await printed('disks.json'))).toMatchObject([{ serial: 'SIM1' }]);
    expect(await printed(undefined, { list: true })).toMatch(/^1 +\S+ +cleaning +agent\.log, disks\.json/m);
    await expect(printed('nothing')).rejects.toThrow('They have: agent.log');
  });

  test('that come with an inventory are kept if it reports an error, and do no harm if they cannot be read', async () => {
    const { waiting, start, post, settled, ok } = await inspectionBench();
    await waiting();
    await post(
      agentReport({}, { error: 'A collector failed', logs: await packLogs([{ name: 'journal', text: 'why' }]) }),
    );
    expect((await settled('n')).provision_state).toBe('inspect failed');
    await start('n');
    expect((await post(agentReport({}, { error: 'Again', logs: 'junk' }))).status).toBe(202);
    expect(await ok('GET', '/api/nodes/n/agent-logs/latest')).toMatchObject({ id: 1, files: [{ text: 'why' }] });
  });

  test('are not fetched if the settings say never', async () => {
    const { move, ok } = await bench({ 'agent.deploy_logs_collect': 'never' });
    expect((await move('n', clean(step('deploy.absent')))).provision_state).toBe('clean failed');
    expect((await ok('GET', '/api/nodes/n/agent-logs')).logs).toEqual([]);
  });
});

describe('auto-discovery', () => {
  const ENABLED = { 'auto_discovery.enabled': true };
  const withMac = (mac_address, more = {}) => agentReport({ interfaces: [{ name: 'eno1', mac_address }], ...more });

  test('enrols an unknown machine once, and runs the rules on it', async () => {
    const { post, rule, settled, ports, ok } = await inspectionBench(ENABLED);
    await rule({
      conditions: [{ op: 'is-true', args: ['{plugin_data[auto_discovered]}'] }],
      actions: [{ op: 'set-attribute', args: ['/driver_info/ipmi_address', '{inventory[bmc_address]}'] }],
    });
    const answers = await Promise.all([1, 2].map(() => post(agentReport({ bmc_address: '192.0.2.9' }))));
    expect(answers.filter(({ status }) => status === 202)).toHaveLength(1);
    const { uuid } = answers.find(({ status }) => status === 202).body;
    expect(await settled(uuid)).toMatchObject({
      ...{ provision_state: 'enroll', driver: 'ipmi', last_error: null },
      ...{ properties: { cpus: 32 }, driver_info: { ipmi_address: '192.0.2.9' } },
    });
    expect((await ports(uuid)).map(({ pxe_enabled }) => pxe_enabled)).toEqual([true, false, false]);
    // Another NIC of the same machine.
    expect((await post(withMac('52:54:00:bb:00:01', { bmc_address: '192.0.2.9' }))).status).toBe(404);
    expect((await ok('GET', '/v1/nodes')).nodes).toHaveLength(1);
  });

  test('stops at its bounds', async () => {
    const { post } = await inspectionBench({ ...ENABLED, 'auto_discovery.max_enrolled': 2 });
    const interfaces = Array.from({ length: 65 }, (_, at) => ({ mac_address: `52:54:00:cc:00:${at + 10}` }));
    const statuses = [(await post(agentReport({ interfaces }))).status];
    for (const last of [1, 2, 3]) statuses.push((await post(withMac(`52:54:00:bb:00:0${last}`), '1.84')).status);
    expect(statuses).toEqual([404, 202, 202, 404]);
  });

  test('with fast-track takes a machine from its first boot to available', async () => {
    const server = await testServer({ ...ON_LOOPBACK, ...ENABLED, ...FAST, 'deploy.erase_devices_priority': 0 });
    standInBootFiles(server.folder);
    const rack = await startRack({ folder: scratch(), count: 1, bootUrl: `${server.machineUrls[0]}/boot.ipxe` });
    onTestFinished(() => rack.close());
    const [{ machine, driverInfo }] = rack.servers;
    machine.powerOn('pxe');
    const found = async () => (await server.ok('GET', '/v1/nodes/detail')).nodes[0];
    await expect.poll(async () => (await found())?.driver_internal_info.agent_url).toMatch(/^https:/);
    const { uuid } = await found();
    expect((await server.call('GET', `/v1/lookup?node_uuid=${uuid}`)).status).toBe(404);

    await server.patch(uuid, 'add', '/driver_info', driverInfo);
    expect((await server.move(uuid, 'manage', 'provide')).provision_state).toBe('available');
    expect(await server.journal(uuid)).toContain('Going on with the agent that is running');
  });
});
