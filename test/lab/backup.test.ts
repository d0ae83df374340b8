/** Data safety with real processes, a real PostgreSQL and a disk that really fills. */
import { randomBytes } from 'node:crypto';
import { copyFileSync, existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { MiB } from '../../src/model/size.ts';
import { dataFolder } from '../../src/platform/data-folder.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { readKeyFile } from '../../src/platform/key-file.ts';
import { openVault } from '../../src/server/secrets-key.ts';
import { rotateKey } from '../../src/site/key-rotation.ts';
import { withLink } from '../../src/store/backup/transfer.ts';
import { record } from '../../src/store/journal.ts';
import { grantLease } from '../../src/store/leases.ts';
import { FORMAT_VERSION } from '../../src/store/migrations.ts';
import { nodes, runs } from '../../src/store/tables.ts';
import { contentsOf, emptyHost, furnishedSite, sealedValues, secretsIn } from '../support/backups.ts';
import { testStore } from '../support/database.ts';
import { attempt, RACKWAKE, run, serve, start } from '../support/programs.ts';
import { aNode } from '../support/records.ts';
import { scratch } from '../support/scratch.ts';
import { apiAt, testServer } from '../support/server.ts';
import startPostgres from './support/postgres.ts';

const provided = {};
beforeAll(() => startPostgres({ provide: (name, value) => Object.assign(provided, { [name]: value }) }));

async function query(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query({ text: sql, rowMode: 'array' }).finally(() => client.end())).rows;
}

/** Its database belongs to a role with no other rights, as on a managed service. */
async function postgresHost() {
  const name = `site_${randomBytes(4).toString('hex')}`;
  for (const sql of [`create role ${name} login`, `create database ${name} owner ${name}`])
    await query(`${provided.postgres}/postgres`, sql);
  const database = `${provided.postgres.replace('//postgres@', `//${name}@`)}/${name}`;
  const host = await emptyHost(false);
  const flags = [...host.flags, '--database', database];
  return { ...host, database, flags, settings: { 'database.connection': database } };
}

const rackwake = (...args) => run([...RACKWAKE, ...args]);
const OPEN = ['--no-auth', '--listen', '127.0.0.1:0'];

async function fill({ database, keyFile }, count) {
  const store = await testStore(database);
  const vault = await openVault(store, keyFile);
  const model = aNode({ properties: { cpus: 64, memory_mb: 524_288, cpu_arch: 'x86_64' } });
  for (let made = 0; made < count; made += 1000) {
    await store.write(async (tx) => {
      for (let at = made; at < made + 1000; at++) {
        const info = vault.conceal({ driver_info: { fake_password: `password ${at}` }, instance_info: {} });
        const node = { ...model, ...info, uuid: crypto.randomUUID(), name: `node-${at}` };
        await nodes.insert(tx, node);
        await record(tx, node.uuid, { kind: 'state', message: 'enroll → verifying' });
      }
    });
  }
  await store.close();
  return vault;
}

async function sqliteHost() {
  const folder = dataFolder(scratch());
  return { folder, database: folder.database, keyFile: folder.secretsKey, flags: ['--data', folder.root] };
}

test('100,000 nodes move from SQLite to PostgreSQL and back, in a heap of 64 MiB', async () => {
  const [first, middle, last] = [await sqliteHost(), await postgresHost(), await sqliteHost()];
  await fill(first, 100_000);
  const file = join(scratch(), 'site.backup');
  const small = async (...args) =>
    JSON.parse(await run([...RACKWAKE, ...args, '--json'], { env: { NODE_OPTIONS: '--max-old-space-size=64' } }));
  const { rows } = await small('backup', file, '--with-key', ...first.flags);
  expect(rows).toMatchObject({ nodes: 100_000, journal: 100_000, events: 100_000 });

  // One that is killed leaves nothing, so the next finds the database empty.
  const killed = start([...RACKWAKE, 'restore', file, ...middle.flags]);
  const loading = 'select 1 from pg_stat_activity where query like \'insert into "nodes"%\'';
  await expect.poll(() => query(middle.database, loading)).toHaveLength(1);
  await killed.stop();

  await small('restore', file, ...middle.flags);
  await small('backup', file, '--with-key', ...middle.flags);
  await small('restore', file, ...last.flags);
  const digest = async ({ database }) => {
    const { meta: _, ...tables } = await contentsOf(database);
    return sha256(JSON.stringify(tables));
  };
  expect(await digest(last)).toBe(await digest(first));
});

test('six servers that start at once on an empty database migrate it once, and agree on one key', async () => {
  const { flags, database, keyFile } = await postgresHost();
  await rackwake('--version');
  // They are held at the door until all have come, and then let in together.
  const door = new pg.Client(database);
  await door.connect();
  await door.query("select pg_advisory_lock(hashtext('migrations'))");
  const starting = Array.from({ length: 6 }, (_, at) =>
    serve([...flags, ...OPEN], { env: { RACKWAKE_DEFAULT__HOST: `host-${at}` } }),
  );
  await expect
    .poll(() => query(database, "select 1 from pg_locks where locktype = 'advisory' and not granted"))
    .toHaveLength(6);
  await door.end();

  const apis = (await Promise.all(starting)).map(({ url }) => apiAt(url));
  for (const api of apis) await api.enrol({ driver_info: { fake_password: 'secret' } });
  const [keyId] = (await readKeyFile(keyFile)).keys();
  expect((await sealedValues(database)).nodes.map((value) => value.slice(0, 12))).toEqual(Array(6).fill(keyId));
  expect(await query(database, "select value from meta where name = 'format'")).toEqual([[String(FORMAT_VERSION)]]);
});

test('the key changes under two busy servers with a key file each, once both have the new one', async () => {
  const here = await postgresHost();
  const there = dataFolder(scratch());
  const first = await furnishedSite(here);
  copyFileSync(here.keyFile, there.secretsKey);
  const second = await testServer({ ...here.settings, 'DEFAULT.host': 'there' }, there);
  const { nodes: _, ...secrets } = await secretsIn(here.database, first.services.vault);

  let [writing, written] = [true, 0];
  const writer = (async () => {
    while (writing) {
      const server = ++written % 2 ? first : second;
      const patch = [{ op: 'add', path: '/driver_info/fake_password', value: `password ${written}` }];
      await server.ok('PATCH', '/v1/nodes/tenant', patch);
    }
  })();
  const command = [...RACKWAKE, 'rotate-key', '--json', ...here.flags];
  expect(await attempt(command)).toMatchObject({ status: 1, stderr: expect.stringContaining('new key yet: there.') });
  copyFileSync(here.keyFile, there.secretsKey);
  const rotating = start(command);
  await rotating.printed(/The new key/);
  expect((await attempt(command)).stderr).toContain('Another key rotation is under way');
  expect(await rotating.ended).toBe(0);
  await sleep(200);
  writing = false;
  await writer;

  const { store } = first.services;
  const onlyNew = await openVault(store, here.keyFile);
  expect([...onlyNew.keys.keys()]).toEqual([JSON.parse(rotating.stdout).key_id]);
  expect(await secretsIn(here.database, onlyNew)).toMatchObject(secrets);
  const tenant = await nodes.find(store.read, { name: 'tenant' });
  expect(onlyNew.reveal(tenant).driver_info).toEqual({ fake_password: `password ${written}` });
});

test('a rotation waits for a step under way, which may write back a value under the old key', async () => {
  const { database, keyFile } = { ...(await postgresHost()), keyFile: join(scratch(), 'secrets.key') };
  const store = await testStore(database);
  const sealed = (await openVault(store, keyFile)).seal('secret');
  const node = aNode();
  const running = { uuid: 'run', node_uuid: node.uuid, lane: 'provision', owner: 'lease', wake_at: null, fence: 1 };
  await store.write(async (tx) => {
    await nodes.insert(tx, node);
    await grantLease(tx, 'lease', {}, 60_000);
    await runs.insert(tx, { ...running, steps: [{ args: { sealed } }] });
  });
  const reports = [];
  const rotating = rotateKey({ store, keyFile, pollMs: 10, report: (doing) => reports.push(doing) });
  await expect.poll(() => reports.at(-1)).toContain('Waiting for steps');
  await store.write((tx) => runs.update(tx, running, { ...running, owner: null, steps: [{ args: { sealed } }] }));
  await rotating;
  expect(await secretsIn(database, await openVault(store, keyFile))).toEqual({ runs: ['secret'] });
});

test('a rotation that is killed while it writes loses no secret', async () => {
  const host = await sqliteHost();
  const old = await fill(host, 20_000);
  const secrets = await secretsIn(host.database, old);
  const killed = start([...RACKWAKE, 'rotate-key', ...host.flags]);
  const firstNode = () => withLink(host.database, 'read', (db) => db.all('select doc from nodes where id = 1'));
  await expect.poll(async () => String(await firstNode()), { interval: 10 }).not.toContain(old.keyId);
  await killed.stop();
  const keysInUse = async () => new Set((await sealedValues(host.database)).nodes.map((value) => value.slice(0, 12)));
  expect((await keysInUse()).size).toBe(2);

  // A backup of that half-way state is as good as any.
  const [file, copy] = [join(scratch(), 'site.backup'), await sqliteHost()];
  await rackwake('backup', file, '--with-key', ...host.flags);
  await rackwake('restore', file, ...copy.flags);
  expect(await secretsIn(copy.database, await openVault(await testStore(copy.database), copy.keyFile))).toEqual(
    secrets,
  );

  const { key_id } = JSON.parse(await rackwake('rotate-key', '--json', ...host.flags));
  expect([...(await keysInUse())]).toEqual([key_id]);
  expect(await secretsIn(host.database, await openVault(await testStore(host.database), host.keyFile))).toEqual(
    secrets,
  );
});

async function smallDisk(size) {
  const root = scratch();
  await run(['mount', '-t', 'tmpfs', '-o', `size=${size}`, 'rackwake-test', root]);
  onTestFinished(() => run(['umount', '--lazy', root]));
  const ballast = join(root, 'ballast');
  return {
    root,
    fillUp: () => expect(() => writeFileSync(ballast, Buffer.alloc(size))).toThrow('ENOSPC'),
    makeRoom: () => rmSync(ballast),
  };
}

test('on a full disk writes are refused and reads go on, and with room again all is well', async () => {
  const disk = await smallDisk(32 * MiB);
  const server = await serve(['--data', disk.root, ...OPEN], { env: { RACKWAKE_CONDUCTOR__LEASE_SECONDS: '3' } });
  const api = apiAt(server.url);
  const acknowledged = [(await api.enrol()).uuid];
  const listed = async ({ ok }) => (await ok('GET', '/v1/nodes')).nodes.map(({ uuid }) => uuid).sort();
  const create = (bytes) => api.call('POST', '/v1/nodes', { driver: 'fake-hardware', extra: { a: 'x'.repeat(bytes) } });

  // Small writes meet the full disk at their commit. Large ones overflow the cache, and meet it in a statement.
  for (const bytes of [10, 500_000]) {
    disk.fillUp();
    const answers = await Promise.all(Array.from({ length: 30 }, () => create(bytes)));
    for (const { status, headers, fault } of answers)
      expect([status, headers['retry-after'], fault]).toEqual([503, '30', expect.stringMatching(/disk .* is full/)]);
    expect(await listed(api)).toEqual(acknowledged.toSorted());
    disk.makeRoom();
    acknowledged.push((await api.enrol()).uuid);
  }

  // A run waits out a disk that stays full for longer than the conductor's lease.
  await api.move(acknowledged[0], 'manage');
  const clean_steps = [{ interface: 'deploy', step: 'wait', args: { seconds: 2 } }];
  await api.ok('PUT', `/v1/nodes/${acknowledged[0]}/states/provision`, { target: 'clean', clean_steps });
  disk.fillUp();
  await sleep(5000);
  disk.makeRoom();
  expect(await api.settled(acknowledged[0])).toMatchObject({ provision_state: 'manageable', last_error: null });

  disk.fillUp();
  const file = join(scratch(), 'site.backup');
  expect(JSON.parse(await rackwake('backup', file, '--json', '--data', disk.root)).rows.nodes).toBe(3);
  expect((await attempt([...RACKWAKE, 'backup', join(disk.root, 'a'), '--data', disk.root])).stderr).toContain(
    'is full',
  );
  expect(readdirSync(disk.root).filter((name) => name.startsWith('a'))).toEqual([]);
  expect(await server.stop('SIGTERM')).toBe(0);
  disk.makeRoom();
  disk.fillUp();
  expect((await attempt([...RACKWAKE, 'serve', '--data', disk.root, ...OPEN])).stderr).toMatch(/^rackwake: .* is full/);

  disk.makeRoom();
  const again = await testServer({}, dataFolder(disk.root));
  expect(await listed(again)).toEqual(acknowledged.toSorted());
  expect(await again.services.store.read.all('pragma integrity_check')).toEqual([['ok']]);
});

test('a restore that runs out of room leaves no database and no key', async () => {
  const [host, file, disk] = [await sqliteHost(), join(scratch(), 'site.backup'), await smallDisk(MiB)];
  await fill(host, 5000);
  await rackwake('backup', file, '--with-key', ...host.flags);
  expect((await attempt([...RACKWAKE, 'restore', file, '--data', disk.root])).stderr).toMatch(/^rackwake: .* is full/);
  const { database, secretsKey } = dataFolder(disk.root);
  expect([existsSync(database), existsSync(secretsKey)]).toEqual([false, false]);
});
