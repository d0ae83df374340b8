import { describe, expect, onTestFinished, test } from 'vitest';
import { SimulatedRedfish } from '../src/sim/redfish/bmc.ts';
import { writeMeta } from '../src/store/meta.ts';
import { caller, ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';

const HOLD = { interface: 'deploy', step: 'hold', args: {} };
const WORK = {
  clean: [['manage'], { target: 'clean', clean_steps: [HOLD] }, 'clean wait'],
  deploy: [['manage', 'provide'], { target: 'active', deploy_steps: [{ ...HOLD, priority: 1 }] }, 'wait call-back'],
};

test.each(['clean', 'deploy'])('past max_concurrent_%s, work waits its turn in order', async (kind) => {
  const [verbs, request, waiting] = WORK[kind];
  const { enrol, move, ok, journal } = await testServer({ [`conductor.max_concurrent_${kind}`]: 2 });
  const names = ['a', 'b', 'c', 'd', 'e'];
  const ask = (name, body) => ok('PUT', `/v1/nodes/${name}/states/provision`, body);
  const states = async () => (await ok('GET', '/v1/nodes')).nodes.map((node) => node.provision_state);
  for (const name of names) await enrol({ name }).then(() => move(name, ...verbs));
  for (const name of names) {
    await ask(name, request);
    await expect.poll(async () => (await journal(name)).at(-1)).toMatch(/Waiting for a turn| hold$/);
  }
  const held = `${kind} hold`;
  await expect.poll(states).toEqual([held, held, waiting, waiting, waiting]);

  await ask('c', { target: 'abort' });
  await ask('a', { target: 'unhold' });
  await expect.poll(async () => (await states()).slice(1)).toEqual([held, `${kind} failed`, held, waiting]);
});

test('a stuck node can be forgotten with no BMC, which frees its addresses and is audited', async () => {
  const { enrol, move, ok, call } = await testServer({
    ...ON_LOOPBACK,
    'subnet:a.cidr': '127.0.0.0/8',
    'dhcp.port': 0,
  });
  const { uuid } = await enrol({ name: 'n', deploy_interface: 'direct' });
  await enrol({ name: 'child', parent_node: 'n' });
  await ok('POST', '/v1/ports', { node_uuid: uuid, address: '52:54:00:00:00:01' });
  await ok('PUT', '/api/addresses/127.0.0.9', { mac: '52:54:00:00:00:01' });
  await move('n', 'manage');
  await ok('PUT', '/v1/nodes/n/states/provision', { target: 'provide' });
  expect((await call('DELETE', '/v1/nodes/n')).status).toBe(409);

  await ok('DELETE', '/api/nodes/n');
  expect((await ok('GET', '/v1/nodes')).nodes).toMatchObject([{ name: 'child' }]);
  expect([(await ok('GET', '/api/addresses')).addresses, (await ok('GET', '/v1/ports')).ports]).toEqual([[], []]);
  expect(JSON.stringify(await ok('GET', `/api/audit?node=${uuid}&limit=1`))).toContain('"route":"/api/nodes/:node"');
});

test('while paused nothing is done to any machine, and afterwards work goes on', async () => {
  const { enrol, move, ok, call, node, services, machineUrls, folder } = await testServer(ON_LOOPBACK);
  standInBootFiles(folder);
  const pause = async (sql) => {
    await services.store.write(sql);
    await services.cluster.refresh();
  };
  const { uuid } = await enrol({ name: 'booting', deploy_interface: 'direct' });
  await ok('POST', '/v1/ports', { node_uuid: uuid, address: '52:54:00:00:00:01' });
  await Promise.all([move('booting', 'manage'), enrol({ name: 'held' }).then(() => move('held', 'manage'))]);
  await ok('PUT', '/v1/nodes/booting/states/provision', { target: 'provide' });
  await ok('PUT', '/v1/nodes/held/states/provision', WORK.clean[1]);
  const state = async (name) => (await node(name)).provision_state;
  await expect.poll(async () => [await state('booting'), await state('held')]).toEqual(['clean wait', 'clean hold']);
  const script = async () => (await caller(machineUrls[0])('GET', '/boot/52-54-00-00-00-01/script.ipxe')).body;

  await pause((tx) => writeMeta(tx, 'paused', 'It was restored.'));
  await ok('PUT', '/v1/nodes/held/states/provision', { target: 'unhold' });
  await services.conductor.executor.dispatch();
  expect([await state('held'), await script()]).toEqual([
    'clean wait',
    expect.stringContaining('going on to its disk'),
  ]);
  await enrol({ name: 'idle' });
  const refusals = [
    await call('PUT', '/v1/nodes/idle/states/power', { target: 'power on' }),
    await call('PUT', '/v1/nodes/idle/states/provision', { target: 'manage' }),
    await call('PUT', '/v1/nodes/idle/management/boot_device', { boot_device: 'pxe' }),
    await call('POST', '/v1/allocations', { resource_class: 'any' }),
  ];
  for (const refusal of refusals)
    expect(refusal).toMatchObject({ status: 503, fault: 'Rackwake is paused. It was restored.' });

  await pause((tx) => tx.run("delete from meta where name = 'paused'"));
  await expect.poll(() => state('held')).toBe('manageable');
  expect(await script()).toContain('agent.kernel');
});

describe('a step for a child node', () => {
  async function family() {
    const api = await testServer();
    await api.enrol({ name: 'parent' });
    const child = await api.enrol({ name: 'child', parent_node: 'parent' });
    await api.move('parent', 'manage');
    const wait = { interface: 'deploy', step: 'wait', args: { seconds: 600 }, execute_on_child_nodes: true };
    const clean = () => api.ok('PUT', '/v1/nodes/parent/states/provision', { target: 'clean', clean_steps: [wait] });
    return { ...api, child, clean };
  }

  test('waits, with the parent unlocked, while the child has no conductor', async () => {
    const { services, child, clean, node, journal } = await family();
    const { cluster } = services;
    const ownerOf = cluster.ownerOf.bind(cluster);
    cluster.ownerOf = (placed) => (placed.uuid === child.uuid ? undefined : ownerOf(placed));
    await clean();
    await expect.poll(() => journal('parent')).toContain('Waiting for a conductor for child');
    await expect.poll(() => node('parent')).toMatchObject({ provision_state: 'clean wait', reservation: null });
    cluster.ownerOf = ownerOf;
    await expect.poll(() => journal('child')).toContain('Waiting for 600 s to pass');
  });

  test('does not count as done when the child is forgotten', async () => {
    const { clean, ok, journal, settled } = await family();
    await clean();
    await expect.poll(() => journal('child')).toContain('Waiting for 600 s to pass');
    await ok('DELETE', '/api/nodes/child');
    expect((await settled('parent')).last_error).toContain('was deleted meanwhile');
  });
});

test("a request's call to a BMC sends nothing more once the lease has run out", async () => {
  const { enrol, call, services } = await testServer();
  const bmc = await SimulatedRedfish.start({ username: 'u', password: 'p' });
  onTestFinished(() => bmc.close());
  await enrol({ name: 'n', driver: 'redfish', driver_info: bmc.driverInfo });
  const { lease } = services.cluster;
  bmc.intercept = async () => void (await lease.end());
  const answer = await call('PUT', '/v1/nodes/n/management/boot_device', { boot_device: 'pxe' });
  expect([answer.status, bmc.requests.filter(({ method }) => method !== 'GET')]).toEqual([503, []]);
});
