import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { SimulatedBmc } from '../../src/sim/bmc.ts';
import { basic } from '../support/logins.ts';
import { attempt, RACKWAKE, run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiAt } from '../support/server.ts';
import { clusterOn, ownPostgres, sql } from './support/cluster.ts';

async function site(settings?) {
  const database = await ownPostgres();
  await database.create();
  return { database, start: clusterOn(database.url, settings) };
}

const owners = async (api) =>
  (await api.ok('GET', '/v1/nodes?fields=conductor')).nodes.map(({ conductor }) => conductor);
const waitStep = (seconds) => ({
  target: 'clean',
  clean_steps: [{ interface: 'deploy', step: 'wait', args: { seconds } }],
});

test('conductors share the nodes by group, and one that is told to stop hands over at once', async () => {
  const { start } = await site();
  const [api, a] = await Promise.all([start('api', 'api'), start('a', 'conductor'), start('b', 'conductor')]);
  await expect.poll(async () => (await api.ok('GET', '/v1/drivers/ipmi')).hosts.sort()).toEqual(['a', 'b']);
  const names = Array.from({ length: 60 }, (_, n) => `n${n}`);
  for (const name of names) await api.enrol({ name });
  await Promise.all(names.map((name) => api.move(name, 'manage')));
  const before = await owners(api);
  expect(new Set(before)).toEqual(new Set(['a', 'b']));
  expect((await api.ok('GET', '/v1/nodes?conductor=a&limit=5')).nodes).toHaveLength(5);
  expect((await a.call('GET', '/v1/nodes')).status).toBe(404);

  await start('c', 'conductor');
  await expect.poll(() => owners(api)).toContain('c');
  expect(new Set((await owners(api)).filter((owner, at) => owner !== before[at]))).toEqual(new Set(['c']));

  await api.enrol({ name: 'far', conductor_group: 'edge' });
  const manage = () => api.call('PUT', '/v1/nodes/far/states/provision', { target: 'manage' });
  expect(await manage()).toMatchObject({ status: 503, fault: expect.stringContaining('in the conductor group edge') });
  await start('d', 'conductor', { env: { RACKWAKE_CONDUCTOR__CONDUCTOR_GROUP: 'Edge' } });
  await expect.poll(async () => (await manage()).status).toBe(202);
  expect(await api.settled('far')).toMatchObject({ provision_state: 'manageable', conductor: 'd' });

  for (const name of names) await api.ok('PUT', `/v1/nodes/${name}/states/provision`, waitStep(2));
  expect(await a.stop('SIGTERM')).toBe(0);
  // Its lease had most of ten seconds left, so this cannot be the lease running out.
  await expect.poll(() => owners(api), { timeout: 3000 }).not.toContain('a');
  expect((await api.ok('GET', '/v1/conductors/a')).alive).toBe(false);
  for (const name of names)
    expect(await api.settled(name)).toMatchObject({ provision_state: 'manageable', last_error: null });
});

test("a call that needs a BMC's answer goes to the node's conductor, which checks the caller's credentials too", async () => {
  const { start } = await site();
  const [front, conductor] = await Promise.all([
    start('api', 'api', { args: [] }),
    start('a', 'conductor', { args: [] }),
  ]);
  const { auth } = parse(readFileSync(join(front.data, 'clouds.yaml'), 'utf8')).clouds.rackwake;
  const api = apiAt(front.url, basic('admin', auth.password));
  const bmc = await SimulatedBmc.start({ username: 'u', password: 'p', chassis: { on: false } });
  onTestFinished(() => bmc.close());
  const driver_info = { ipmi_address: '127.0.0.1', ipmi_port: bmc.port, ipmi_username: 'u', ipmi_password: 'p' };
  await api.enrol({ name: 'n', driver: 'ipmi', driver_info });
  await expect.poll(() => owners(api)).toEqual(['a']);
  await api.move('n', 'manage');

  const path = '/v1/nodes/n/management/boot_device';
  await api.ok('PUT', path, { boot_device: 'cdrom', persistent: true });
  expect(await api.ok('GET', path)).toEqual({ boot_device: 'cdrom', persistent: true });
  expect((await api.call('PUT', path, { boot_device: 'tape' })).status).toBe(400);
  expect(bmc.server.logins).toBe(1);
  expect((await conductor.call('GET', path)).status).toBe(401);

  await conductor.stop('SIGKILL');
  expect(await api.call('GET', path)).toMatchObject({ status: 503, headers: { 'retry-after': '2' } });
});

test('while the database is away the API says to retry, and then all goes on without a restart', async () => {
  const { database, start } = await site({ RACKWAKE_CONDUCTOR__LEASE_SECONDS: '2' });
  const all = await start('a', 'api,conductor,netboot');
  await all.enrol({ name: 'n' });
  await all.move('n', 'manage');
  await all.ok('PUT', '/v1/nodes/n/states/provision', waitStep(1));

  await database.kill();
  for (const request of [
    ['GET', '/v1/nodes'],
    ['POST', '/v1/nodes', { driver: 'ipmi' }],
  ]) {
    expect(await all.call(...request)).toMatchObject({ status: 503, headers: { 'retry-after': '2' } });
  }
  expect([(await all.call('GET', '/readyz')).status, (await all.call('GET', '/healthz')).status]).toEqual([503, 200]);
  await new Promise((resolve) => setTimeout(resolve, 2500));
  await database.start();
  await expect
    .poll(async () => (await all.call('GET', '/v1/nodes/n')).body)
    .toMatchObject({ provision_state: 'manageable', last_error: null, conductor: 'a' });
});

test('a full disk under PostgreSQL is a clear refusal, and nothing that was acknowledged is lost', async () => {
  const { database, start } = await site();
  const small = scratch();
  await run(['mount', '-t', 'tmpfs', '-o', 'size=16m,mode=700,uid=postgres', 'tmpfs', small]);
  onTestFinished(() => run(['umount', '--lazy', small]));
  await sql(database.url, `create tablespace small location '${small}'`);
  await sql(database.url, 'alter database postgres set default_tablespace = small');
  const { call, ok } = await start('a', 'api,conductor,netboot');
  await attempt(['dd', 'if=/dev/zero', `of=${small}/filler`, 'bs=64k']);

  const enrol = () => call('POST', '/v1/nodes', { driver: 'fake-hardware' });
  let [answer, made] = [await enrol(), 0];
  for (; answer.status === 201; answer = await enrol()) made++;
  expect(answer).toMatchObject({ status: 503, fault: expect.stringContaining('disk is full') });
  rmSync(join(small, 'filler'));
  expect((await enrol()).status).toBe(201);
  expect((await ok('GET', '/v1/nodes')).nodes).toHaveLength(made + 1);
});

test('a process with fewer roles is refused the embedded database', async () => {
  const { status, stderr } = await attempt([...RACKWAKE, 'serve', '--data', scratch(), '--role', 'api']);
  expect([status, stderr]).toEqual([1, expect.stringContaining('must have every role')]);
});
