import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALLOCATION_DEFAULTS } from '../src/model/allocation.ts';
import { newEntity } from '../src/model/entity.ts';
import { abandoned, pendingRun } from '../src/model/resumption.ts';
import { hasRun, STATE_NAMES } from '../src/model/states.ts';
import { backUp, restore } from '../src/site/backup.ts';
import { outlookOf, resume } from '../src/site/resume.ts';
import { allocations, nodes, runs } from '../src/store/tables.ts';
import { cleaningNode, emptyHost } from './support/backups.ts';
import { postgresServer, testStore } from './support/database.ts';
import { attempt, RACKWAKE, run } from './support/programs.ts';
import { aNode } from './support/records.ts';
import { scratch } from './support/scratch.ts';
import { testServer } from './support/server.ts';

const AS_IT_IS = { abandon: [], abandon_all: false, forget_power: false };
const anAllocation = (name) => ({ ...ALLOCATION_DEFAULTS, ...newEntity({}), name, resource_class: 'small' });

/** A restored database with two nodes that were being cleaned, a free one, and an allocation that has none yet. */
async function restored() {
  const [source, host] = [await emptyHost(), await emptyHost()];
  const server = await testServer(source.settings, source.folder);
  await Promise.all([cleaningNode(server, 'a'), cleaningNode(server, 'b', 'hold')]);
  await server.close();
  const old = await testStore(source.database);
  await old.write(async (tx) => {
    await nodes.insert(
      tx,
      aNode({ name: 'free', resource_class: 'small', provision_state: 'available', power_state: 'power off' }),
    );
    await allocations.insert(tx, anAllocation('web'));
    // The backup is old: the wait is over, and its time-out has passed.
    const waiting = await runs.find(tx, { wake_at: { not: null } });
    await runs.update(tx, waiting, { ...waiting, wake_at: 1, waiting: { ...waiting.waiting, deadline: 1 } });
  });
  const file = join(scratch(), 'site.backup');
  await backUp(source, file, true);
  await restore(host, file);
  return host;
}

test('the command shows what would go on, asks, and gives up the runs that it is told to', async () => {
  const host = await restored();
  const asked = await attempt([...RACKWAKE, 'resume', ...host.flags]);
  expect(asked).toMatchObject({ status: 1, stderr: expect.stringContaining('add --yes') });
  expect(asked.stdout).toContain(
    [
      '  a, in "clean wait", goes on with:',
      '    deploy.wait',
      '    bios.apply_configuration  [destructive]',
      '    deploy.erase_devices  [destructive]',
    ].join('\n'),
  );
  expect(asked.stdout).toMatch(/web: takes a node of class small\nPower: 0 recorded as on and 1 as off/);

  const answer = JSON.parse(await run([...RACKWAKE, 'resume', '--abandon', 'b', '--yes', '--json', ...host.flags]));
  const { node, journal } = await testServer(host.settings, host.folder);
  const b = await node('b');
  expect(answer).toMatchObject({ resumed: true, abandoned: [b.uuid], allocations: [{ name: 'web' }] });
  expect(b).toMatchObject({ provision_state: 'clean failed', maintenance: true, clean_step: {} });
  expect((await journal('b')).slice(-2)).toEqual([expect.stringContaining('abandoned'), 'clean hold → clean failed']);
  // The pause does not count against the other node's time-out.
  await expect.poll(async () => (await journal('a')).filter((line) => line.startsWith('Waiting')).length).toBe(2);
  expect(await node('a')).toMatchObject({ provision_state: 'clean wait', last_error: null });
});

test('a server on a restored database does nothing until it is resumed, and then goes on by itself', async () => {
  const host = await restored();
  const { call, ok, services } = await testServer(host.settings, host.folder);
  const { store, conductor } = services;
  const before = await runs.list(store.read);
  await conductor.executor.dispatch();
  expect(await runs.list(store.read)).toEqual(before);
  expect(await call('PUT', '/v1/nodes/free/states/power', { target: 'power on' })).toMatchObject({
    status: 503,
    fault: expect.stringContaining('restored from a backup'),
  });

  await resume(store, { ...AS_IT_IS, digest: (await outlookOf(store.read)).digest });
  await expect.poll(async () => (await ok('GET', '/v1/allocations/web')).state).toBe('active');
});

test('beside a running server the command goes through its API, or says how to', async () => {
  const host = await restored();
  const server = await testServer(host.settings, host.folder);
  const command = [...RACKWAKE, 'resume', '--abandon-all', '--yes'];
  // A restore brings no clouds.yaml, so nothing says where the server is.
  if (!postgresServer()) expect((await attempt([...command, ...host.flags])).stderr).toContain('Name it with --url');
  expect(await run([...command, '--url', server.url])).toMatch(/a, in "clean wait": abandoned.*Resumed/s);
  expect(server.services.cluster.paused).toBeUndefined();
  expect(await server.node('a')).toMatchObject({ provision_state: 'clean failed', maintenance: true });
  expect(JSON.stringify(await server.ok('GET', '/api/audit?limit=1'))).toContain('/api/resume');
});

test('everything can be given up, but only as it was shown', async () => {
  const store = await testStore((await restored()).database);
  const all = { ...AS_IT_IS, abandon_all: true, forget_power: true };
  const stale = await outlookOf(store.read);
  await store.write((tx) => allocations.insert(tx, anAllocation('late')));
  await expect(resume(store, { ...all, digest: stale.digest })).rejects.toThrow('Other work is pending');
  const { digest, ...shown } = await outlookOf(store.read);
  await expect(resume(store, { ...all, abandon: ['free'], digest })).rejects.toThrow('free has no run to abandon');
  expect(await outlookOf(store.read)).toMatchObject({ ...shown, power_states: { on: 0, off: 1 } });

  await resume(store, { ...all, digest });
  expect([await runs.count(store.read), (await outlookOf(store.read)).paused]).toEqual([0, null]);
  expect(await allocations.list(store.read)).toMatchObject([{ state: 'error' }, { state: 'error' }]);
  expect(await nodes.find(store.read, { name: 'free' })).toMatchObject({ power_state: null, maintenance: false });
  await expect(resume(store, { ...all, digest })).rejects.toThrow('not paused');
});

test('from every state, an abandoned node ends at rest, unlocked, and in a maintenance that only a person ends', () => {
  for (const provision_state of STATE_NAMES) {
    const busy = { provision_state, reservation: 'old', netboot: 'agent', power_state: 'power off' };
    const node = abandoned(aNode({ ...busy, fault: 'power failure' }), 0);
    expect(node).toMatchObject({ maintenance: true, reservation: null, netboot: null, power_state: null });
    expect(node.fault).not.toBe('power failure');
    if (hasRun(provision_state)) expect(node.provision_state).toMatch(/failed|error|enroll/);
    else expect(node.provision_state).toBe(provision_state);
  }
});

test("the agent's steps, which are not known yet, and any unknown step count as destructive", () => {
  const steps = ['boot.start', 'agent.await', 'agent.plan', 'of.a.later.release'].map((name) => ({ name, args: {} }));
  const shown = pendingRun({ steps, cleanup: [{ name: 'power.set', args: {} }], failure: null }, aNode());
  expect(shown.steps.map(({ risk }) => risk)).toEqual(['disruptive', null, 'destructive', 'destructive']);
  expect(shown.cleanup).toMatchObject([{ risk: 'disruptive' }]);
});
