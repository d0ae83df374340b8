import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { freePort } from '../../bench/support.ts';
import { ALL_MEDIA_FILES } from '../../src/artifacts/boot-files.ts';
import { dataFolder } from '../../src/platform/data-folder.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { SimulatedBmc } from '../../src/sim/bmc.ts';
import { diskHolds, startRack } from '../../src/sim/rack.ts';
import { SimulatedRedfish } from '../../src/sim/redfish/bmc.ts';
import { readMeta, takeTurn, writeMeta } from '../../src/store/meta.ts';
import { openStore } from '../../src/store/open.ts';
import { testStore } from '../support/database.ts';
import { basic } from '../support/logins.ts';
import { carryOut, planOf, shown, storageNode, twoZones, VNICS } from '../support/networking.ts';
import { attempt, RACKWAKE, run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiAt, standInBootFiles } from '../support/server.ts';
import { IMAGE } from '../support/virtual-media.ts';
import { clusterOn, networkTo, ownPostgres, sql } from './support/cluster.ts';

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

  // A call that a frozen conductor holds is refused once its lease has run out, and stays undone when it wakes.
  conductor.child.kill('SIGSTOP');
  expect(await api.call('PUT', path, { boot_device: 'pxe' })).toMatchObject({
    status: 503,
    fault: expect.stringContaining('it has left the ring'),
  });
  conductor.child.kill('SIGCONT');
  await expect.poll(async () => (await api.call('GET', path)).status).toBe(200);
  expect(await api.ok('GET', path)).toEqual({ boot_device: 'cdrom', persistent: true });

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

test('a conductor that is told to stop in the middle of a slow BMC call fails nothing', async () => {
  const { start } = await site();
  const [api, a] = await Promise.all([start('api', 'api'), start('a', 'conductor')]);
  const bmc = await SimulatedRedfish.start({ username: 'u', password: 'p' });
  onTestFinished(() => bmc.close());
  await api.enrol({ name: 'n', driver: 'redfish', driver_info: bmc.driverInfo });
  await expect.poll(() => owners(api)).toEqual(['a']);
  await api.move('n', 'manage');

  const asked = new Promise((resolve) => {
    bmc.intercept = ({ method }) => (method === 'POST' ? new Promise(() => resolve()) : undefined);
  });
  await api.ok('PUT', '/v1/nodes/n/states/power', { target: 'power on' });
  await asked;
  bmc.intercept = () => undefined;
  expect(await a.stop('SIGTERM')).toBe(0);
  await start('b', 'conductor');
  expect(await api.settled('n')).toMatchObject({ power_state: 'power on', last_error: null });
});

test('a machine is cleaned and deployed from a CD that another process serves', async () => {
  const origin = `http://127.0.0.1:${await freePort()}`;
  const { start } = await site({
    RACKWAKE_DEPLOY__EXTERNAL_HTTP_URL: origin,
    RACKWAKE_DEPLOY__EXTERNAL_CALLBACK_URL: origin,
  });
  const setUp = () => {
    const folder = dataFolder(scratch());
    standInBootFiles(folder);
    for (const name of ALL_MEDIA_FILES) writeFileSync(join(folder.boot, name), `stand-in for ${name}`);
    return folder.root;
  };
  const [api, netboot] = await Promise.all([
    start('api', 'api'),
    start('netboot', 'netboot', {
      data: setUp(),
      args: ['--no-auth', '--interface', '127.0.0.1'],
      env: { RACKWAKE_NETBOOT__HTTP_PORT: new URL(origin).port, RACKWAKE_PXE__TFTP_PORT: '0' },
    }),
    start('a', 'conductor', { data: setUp() }),
  ]);
  writeFileSync(join(netboot.data, 'images', 'os.raw'), IMAGE);
  const rack = await startRack({ folder: scratch(), count: 1, bmcs: ['generic'], bootUrl: `${origin}/nothing` });
  onTestFinished(() => rack.close());
  const [{ driver, driverInfo, disk, bmc }] = rack.servers;
  await api.enrol({
    name: 'n',
    driver,
    boot_interface: 'redfish-virtual-media',
    driver_info: driverInfo,
    instance_info: { image_source: `${origin}/images/os.raw`, image_checksum: sha256(IMAGE) },
  });
  await expect.poll(() => owners(api)).toEqual(['a']);
  expect(await api.move('n', 'manage', 'provide')).toMatchObject({ provision_state: 'available', last_error: null });
  expect(await api.move('n', 'active')).toMatchObject({ provision_state: 'active', last_error: null });
  expect([await diskHolds(disk, IMAGE), bmc.system.slots.filter(({ image }) => image)]).toEqual([true, []]);
});

test('when a database host goes silent, requests are refused and all goes on through the next', async () => {
  const database = await ownPostgres();
  await database.create();
  const network = await networkTo(database);
  const start = clusterOn(`postgres://postgres@${network.host},127.0.0.1:${database.port}/postgres`);
  const all = await start('a', 'api,conductor,netboot');
  await all.enrol({ name: 'n' });

  network.leadsTo = null;
  network.swallow();
  expect(await all.call('GET', '/v1/nodes')).toMatchObject({ status: 503, headers: { 'retry-after': '2' } });
  await expect
    .poll(async () => (await all.call('PUT', '/v1/nodes/n/states/provision', { target: 'manage' })).status)
    .toBe(202);
  expect(await all.settled('n')).toMatchObject({ provision_state: 'manageable' });
  expect(await all.stop('SIGTERM')).toBe(0);
});

test("a slow statement is waited for, but not one whose server's name now leads to another", async () => {
  const [first, second] = await Promise.all([ownPostgres(), ownPostgres()]);
  await Promise.all([first.create(), second.create()]);
  const network = await networkTo(first);
  const { read } = await testStore(`postgres://postgres@${network.host}/postgres`);
  const port = () => read.first('select inet_server_port()');
  expect(await read.first('select 1 from pg_sleep(5)')).toEqual([1]);

  network.leadsTo = second.port;
  network.swallow();
  await expect(port()).rejects.toThrow('it has gone silent');
  expect(await port()).toEqual([second.port]);
});

test("the database's own limits and defaults make no write fail for good", async () => {
  const database = await ownPostgres();
  await database.create("default_transaction_isolation = 'serializable'\n");
  const store = await testStore(database.url);
  const count = async (tx) => {
    await takeTurn(tx, 'paused');
    await writeMeta(tx, 'paused', String(Number((await readMeta(tx, 'paused')) ?? 0) + 1));
  };
  await Promise.all(Array.from({ length: 20 }, () => store.write(count)));
  expect(await readMeta(store.read, 'paused')).toBe('20');

  const OUTAGE = { kind: 'unavailable' };
  const slow = (tx) => tx.run('set local statement_timeout = 10').then(() => tx.all('select pg_sleep(1)'));
  await expect(store.write(slow)).rejects.toMatchObject(OUTAGE);

  const hog = store.write((tx) => tx.all('select pg_sleep(12)'), 'urgent');
  await expect(store.write(count, 'urgent')).rejects.toThrow('every connection to it is busy');
  await hog;

  await sql(database.url, 'create role locked_out nologin');
  await expect(openStore(database.url.replace('postgres@', 'locked_out@'))).rejects.toMatchObject({
    ...OUTAGE,
    message: expect.stringMatching(/refuses the connection: role "locked_out" is not permitted/),
  });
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

test('two processes that apply the same networking plan at once share and leak no address', async () => {
  const { start } = await site();
  const both = await Promise.all([start('a', 'api,conductor'), start('b', 'api,conductor')]);
  const [a] = both;
  await carryOut(a, { kind: 'describe', description: twoZones() });
  const names = Array.from({ length: 40 }, (_, n) => `n${n}`);
  await Promise.all(names.map((_, n) => storageNode(a, n, { zone: `east${1 + (n % 2)}` })));
  for (let round = 0; round < 6; round++) {
    // Half change their zone and a quarter lose their role, so addresses are freed and taken in the same run.
    const some = (step) => names.filter((_, n) => (n + round) % step === 0);
    await carryOut(a, { kind: 'role', role: 'storage', servers: some(2), zone: `east${1 + ((round >> 1) % 2)}` });
    await carryOut(a, { kind: 'role', role: 'storage', servers: some(4), remove: true });
    const { digest } = await planOf(a);
    const answers = await Promise.all(
      [...both, ...both].map((api) => api.call('POST', '/api/networking/apply', { task: VNICS, digest })),
    );
    // One that plans after another has begun to write is refused.
    expect(answers.filter(({ status, body }) => status !== 409 && body.failures?.length !== 0)).toEqual([]);
    expect((await planOf(a)).changes).toEqual([]);
    const servers = await shown(a);
    const held = servers.flatMap(({ vnics }) => vnics.flatMap(({ addresses }) => addresses));
    const { addresses } = await a.ok('GET', '/api/addresses');
    expect(held.sort()).toEqual(addresses.map(({ address }) => address).sort());
    expect(new Set(held).size).toBe(2 * servers.length);
  }
});
