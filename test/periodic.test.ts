import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { freePort } from '../bench/support.ts';
import { unavailable } from '../src/model/problem.ts';
import { periodicJobs } from '../src/provisioning/periodic/jobs.ts';
import { nodes } from '../src/store/tables.ts';
import { testServer } from './support/server.ts';

/** A server whose periodic jobs the test runs itself, a round at a time. */
async function withJobs(settings = {}) {
  const api = await testServer(settings);
  const jobs = periodicJobs(api.services);
  const rounds = async (name, count = 1) => {
    for (let done = 0; done < count; done++)
      await jobs.find((job) => job.name === name).round(new AbortController().signal);
    return api.settled('n');
  };
  return { ...api, jobs, rounds };
}

describe('power sync', () => {
  /** The node `n`, manageable and off, behind a stand-in BMC that the test can make say anything. */
  async function withBmc(settings = {}) {
    const api = await withJobs({ 'conductor.power_state_sync_max_retries': 2, ...settings });
    await api.enrol({ name: 'n' });
    const bmc = { state: 'power off', obeys: true, answer: async () => bmc.state };
    const real = api.services.interfacesOf;
    api.services.interfacesOf = (node) => ({
      ...real(node),
      power: {
        validate: () => [],
        get: () => bmc.answer(),
        set: async (_, { state }) => bmc.obeys && Object.assign(bmc, { state }),
      },
    });
    await api.move('n', 'manage');
    return { ...api, bmc };
  }

  test('does not blame the BMC for a fault of this process', async () => {
    const { bmc, rounds, services } = await withBmc();
    services.log.level = 'silent';
    bmc.answer = () => Promise.reject(unavailable('This process lacks the secrets key.', 1));
    expect(await rounds('power sync', 4)).toMatchObject({ maintenance: false, power_state: 'power off' });
  });

  test('puts a machine back in its recorded state, and learns its health', async () => {
    const { bmc, rounds, journal } = await withBmc();
    expect((await rounds('power sync')).health).toBe('OK');
    bmc.state = 'power on';
    expect([(await rounds('power sync')).power_state, bmc.state]).toEqual(['power off', 'power off']);
    expect(await journal('n')).toContain('Found the machine in "power on"; putting it back in "power off"');
  });

  test('records the new state instead, if told to', async () => {
    const { bmc, rounds } = await withBmc({ 'conductor.force_power_state_during_sync': false });
    bmc.state = 'power on';
    expect([(await rounds('power sync')).power_state, bmc.state]).toEqual(['power on', 'power on']);
  });

  test('gives a power fault to a BMC that keeps failing, and takes it back when it answers', async () => {
    const { bmc, rounds } = await withBmc();
    const working = bmc.answer;
    bmc.answer = () => Promise.reject(new Error('no answer'));
    expect((await rounds('power sync', 2)).fault).toBeNull();
    expect(await rounds('power sync')).toMatchObject({
      fault: 'power failure',
      power_state: null,
      maintenance_reason: expect.stringContaining('no answer'),
    });
    expect((await rounds('power fault recovery')).maintenance).toBe(true);
    bmc.answer = working;
    expect(await rounds('power fault recovery')).toMatchObject({
      fault: null,
      maintenance: false,
      power_state: 'power off',
    });
  });

  test('leaves a node in maintenance once an operator has taken that over', async () => {
    const { bmc, rounds, ok } = await withBmc();
    const working = bmc.answer;
    bmc.answer = () => Promise.reject(new Error('no answer'));
    await rounds('power sync', 3);
    await ok('PUT', '/v1/nodes/n/maintenance', { reason: 'New mainboard' });
    bmc.answer = working;
    expect(await rounds('power fault recovery')).toMatchObject({
      maintenance: true,
      maintenance_reason: 'New mainboard',
    });
  });

  test('gives one to a machine that will not stay in its state', async () => {
    const { bmc, rounds } = await withBmc();
    Object.assign(bmc, { state: 'power on', obeys: false });
    for (const fault of [null, null, 'power failure']) expect((await rounds('power sync')).fault).toBe(fault);
  });

  test('locks nothing, and does not act on a reading that a request has overtaken', async () => {
    const { bmc, rounds, ok, settled, journal } = await withBmc();
    bmc.answer = async () => {
      await ok('PUT', '/v1/nodes/n/states/power', { target: 'power on' });
      await settled('n');
      return 'power on';
    };
    expect([(await rounds('power sync')).power_state, bmc.state]).toEqual(['power on', 'power on']);
    expect((await journal('n')).join()).not.toContain('putting it back');
  });
});

describe('the liveness check', () => {
  async function withInstance(settings = {}) {
    const api = await withJobs({ 'liveness.failures': 2, ...settings });
    const os = createServer((socket) => socket.destroy()).listen(await freePort(), '127.0.0.1');
    await once(os, 'listening');
    onTestFinished(() => void os.close());
    const { port } = os.address();
    await api.enrol({ name: 'n', driver_info: { liveness_address: '127.0.0.1', liveness_port: port } });
    await api.ok('PUT', '/v1/nodes/n/states/power', { target: 'power on' });
    await api.settled('n');
    await api.move('n', 'manage', 'adopt');
    return {
      ...api,
      stop: () => once(os.close(), 'close'),
      start: () => once(os.listen(port, '127.0.0.1'), 'listening'),
    };
  }

  test('is off by default, and otherwise says when an OS stops answering and when it is back', async () => {
    const { jobs, rounds, stop, start } = await withInstance();
    expect(jobs.find(({ name }) => name === 'liveness check').seconds).toBe(0);
    expect((await rounds('liveness check', 3)).driver_internal_info).toEqual({});
    await stop();
    expect((await rounds('liveness check')).driver_internal_info).toEqual({});
    expect(await rounds('liveness check')).toMatchObject({
      provision_state: 'active',
      driver_internal_info: { unreachable_since: expect.any(String) },
    });
    await start();
    expect((await rounds('liveness check')).driver_internal_info).toEqual({});
  });

  test.each([
    [false, 'rescue'],
    [true, 'active'],
  ])('with a rescue password, a failed node with protected=%s is in %s', async (isProtected, state) => {
    const { rounds, stop, patch } = await withInstance({ 'liveness.rescue_password': 'secret' });
    await patch('n', 'add', '/protected', isProtected);
    await stop();
    expect((await rounds('liveness check', 2)).provision_state).toBe(state);
  });
});

test('a silent agent is reported once', async () => {
  const { enrol, services, jobs, journal } = await withJobs();
  const { uuid } = await enrol({ name: 'n' });
  const agent = { id: 'a', issuedAt: 0, contact: { url: 'http://127.0.0.1:9999', at: Date.now() - 600_000 } };
  await services.store.write(async (tx) => {
    const node = await nodes.get(tx, uuid);
    await nodes.update(tx, node, { ...node, provision_state: 'clean wait', agent });
  });
  for (const _ of [1, 2]) await jobs.find(({ name }) => name === 'silent agents').round(new AbortController().signal);
  expect(
    (await journal('n')).filter((line) =>
      line.startsWith('No heartbeat from the agent at http://127.0.0.1:9999 for 10 min'),
    ),
  ).toHaveLength(1);
});
