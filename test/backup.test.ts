import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { readBackupHeader, writeBackup } from '../src/formats/backup-file.ts';
import { sha256 } from '../src/platform/hash.ts';
import { backUp, checkBackup, restore } from '../src/site/backup.ts';
import { withLink } from '../src/store/backup/transfer.ts';
import { tableNames } from '../src/store/catalogue.ts';
import { record } from '../src/store/journal.ts';
import { nodes } from '../src/store/tables.ts';
import { contentsOf, emptyHost, furnishedSite, secretsIn } from './support/backups.ts';
import { postgresServer, testStore } from './support/database.ts';
import { attempt, RACKWAKE, run } from './support/programs.ts';
import { aNode } from './support/records.ts';
import { scratch } from './support/scratch.ts';
import { testServer } from './support/server.ts';

const KINDS = postgresServer() ? ['SQLite', 'PostgreSQL'] : ['SQLite'];
const newFile = () => join(scratch(), 'site.backup');
const OTHER_KEY = `${Buffer.alloc(32, 7).toString('base64')}\n`;

async function smallBackup(withKey) {
  const host = await emptyHost();
  const server = await testServer(host.settings, host.folder);
  await server.enrol({ name: 'a', driver_info: { fake_password: 'secret' } });
  await server.move('a', 'manage');
  const file = newFile();
  await backUp(host, file, withKey);
  return { host, file, server };
}

async function expectUntouched({ database, keyFile }) {
  expect(existsSync(keyFile)).toBe(false);
  if (postgresServer()) expect(await withLink(database, 'write', tableNames)).toEqual([]);
  else expect(existsSync(database)).toBe(false);
}

test.each(KINDS.flatMap((from) => KINDS.map((to) => [from, to])))(
  'a backup of a running server on %s restores to %s with every row, id and secret',
  async (from, to) => {
    const [source, target] = [await emptyHost(from !== 'SQLite'), await emptyHost(to !== 'SQLite')];
    const old = await furnishedSite(source);
    const file = newFile();
    await backUp(source, file, true);
    await restore(target, file);

    const { meta, ...copied } = await contentsOf(target.database);
    const { meta: oldMeta, ...original } = await contentsOf(source.database);
    expect(copied).toEqual(original);
    expect(Object.fromEntries(meta.rows)).toEqual({
      ...Object.fromEntries(oldMeta.rows),
      paused: expect.stringMatching(/^Paused since 20.* UTC, when .* restored from a backup of 20/),
    });
    const count = (table) => withLink(target.database, 'read', (db) => db.all(`select count(*) from ${table}`));
    expect([await count('leases'), await count('conductors')]).toEqual([[[0]], [[0]]]);

    const { services, ok } = await testServer(target.settings, target.folder);
    const { store, vault } = services;
    expect(await secretsIn(target.database, vault)).toEqual(await secretsIn(source.database, old.services.vault));
    expect(await ok('GET', '/api/events?limit=1000')).toEqual(await old.ok('GET', '/api/events?limit=1000'));

    // The id of the node that was deleted is not given out again, and triggers and references work as before.
    const { cursor } = await ok('GET', '/api/events?after=latest');
    const node = aNode();
    await store.write(async (tx) => {
      await nodes.insert(tx, node);
      await record(tx, node.uuid, { kind: 'step', message: 'New' });
    });
    expect(await store.read.all('select max(id) from nodes')).toEqual([[original.nodes.rows.length + 2]]);
    expect((await ok('GET', `/api/events?after=${cursor}`)).events).toMatchObject([{ id: cursor + 1, message: 'New' }]);
    await store.write((tx) => nodes.delete(tx, { uuid: node.uuid }));
    expect(await store.read.all('select id from journal where node_uuid = ?', [node.uuid])).toEqual([]);
  },
);

test('a backup shows one moment, however much is written while it reads', async () => {
  const host = await emptyHost();
  mkdirSync(host.folder.root);
  const store = await testStore(host.database);
  const add = () =>
    store.write(async (tx) => {
      const node = aNode();
      await nodes.insert(tx, node);
      await record(tx, node.uuid, { kind: 'step', message: 'Made' });
    });
  // All at once, they could wait for a connection for longer than the store allows.
  for (let made = 0; made < 450; made += 10) await Promise.all(Array.from({ length: 10 }, add));
  let writing = true;
  const writer = (async () => {
    while (writing) await add();
  })();
  const file = newFile();
  const { rows } = await backUp(host, file, false).finally(() => {
    writing = false;
  });
  await writer;
  expect(await nodes.count(store.read)).toBeGreaterThan(rows.nodes);
  expect([rows.journal, rows.events]).toEqual([rows.nodes, rows.nodes]);
  expect((await restore(await emptyHost(), file)).rows).toEqual(rows);
});

test('a file that is damaged, cut short, too new or no backup is refused, and nothing is changed', async () => {
  const { file } = await smallBackup(true);
  const packed = readFileSync(file);
  const text = String(gunzipSync(packed));
  const body = text.slice(0, text.indexOf('{"sha256"'));
  const signed = (changed) => gzipSync(`${changed}{"sha256":"${sha256(changed)}"}\n`);
  const flipped = Buffer.from(packed);
  flipped[packed.length - 200] ^= 1;

  const target = await emptyHost();
  const cases = [
    [packed.subarray(0, packed.length / 2), 'cut short'],
    [packed.subarray(0, -4), 'cut short'],
    [gzipSync(body), 'cut short'],
    [flipped, 'is damaged'],
    [gzipSync(text.replace('manageable', 'available')), 'checksum does not match'],
    [Buffer.concat([packed, packed]), 'goes on after its checksum'],
    ['', 'is empty'],
    ['SQLite format 3\0', 'is not a file that `rackwake backup` made'],
    [signed(body.replace(/"format":\d+/, '"format":999')), 'format 999'],
    [signed(body.replace('"rackwake_backup":1', '"rackwake_backup":2')), 'only a later release'],
    // These two come to light in the middle of the restore.
    [signed(`${body}{"table":"notes","columns":["a"]}\n`), 'the table notes'],
    [signed(body.replace(/(\{"table":"nodes".*\n).*\n/, '$1')), /refers to a row of nodes|violates foreign key/],
  ];
  for (const [content, message] of cases) {
    writeFileSync(file, content);
    await expect(restore(target, file)).rejects.toThrow(message);
    await expectUntouched(target);
  }
  await expect(restore(target, `${file}.absent`)).rejects.toThrow('there is no such file');
  await expect(restore(target, scratch())).rejects.toThrow('is not a file that');

  writeFileSync(file, text);
  expect((await restore(target, file)).rows.nodes).toBe(1);
});

test('a restore takes the right key and no other, and never replaces a key or a database', async () => {
  const { host, file, server } = await smallBackup(false);
  expect(String(gunzipSync(readFileSync(file)))).not.toContain(readFileSync(host.keyFile, 'utf8').trim());
  const target = await emptyHost();
  await expect(restore(target, file)).rejects.toThrow('does not hold its secrets key');
  const wrong = join(scratch(), 'wrong.key');
  writeFileSync(wrong, OTHER_KEY);
  await expect(restore(target, file, wrong)).rejects.toThrow(`${wrong} is not the key of this backup`);
  await expectUntouched(target);
  await expect(restore({ ...target, keyFile: wrong }, file, host.keyFile)).rejects.toThrow('Move that file away');
  expect(readFileSync(wrong, 'utf8')).toBe(OTHER_KEY);

  await server.enrol({ name: 'later' });
  await expect(restore(host, file)).rejects.toThrow(/is not empty|Another Rackwake process/);
  await server.close();
  const before = await contentsOf(host.database);
  await expect(restore(host, file)).rejects.toThrow('is not empty');
  expect(await contentsOf(host.database)).toEqual(before);

  await restore(target, file, host.keyFile);
  expect(readFileSync(target.keyFile)).toEqual(readFileSync(host.keyFile));
});

test('a backup is private, and takes the place of nothing but an earlier backup', async () => {
  const { host, file, server } = await smallBackup(false);
  await server.enrol();
  await backUp(host, file, false);
  expect([statSync(file).mode & 0o777, (await checkBackup(file)).rows.nodes]).toEqual([0o600, 2]);
  expect(readdirSync(join(file, '..'))).toEqual(['site.backup']);
  await expect(backUp(host, host.keyFile, false)).rejects.toThrow('is not a backup, so it was left alone');
  await expect(backUp(host, join(scratch(), 'absent/a'), false)).rejects.toThrow('its folder does not exist');
  await expect(backUp(await emptyHost(), newFile(), false)).rejects.toThrow('There is no Rackwake database');
});

test('a backup that fails half way says why, and leaves the earlier one as it was', async () => {
  const { file } = await smallBackup(false);
  const earlier = readFileSync(file);
  async function* failing() {
    yield { table: 'nodes', columns: ['id'] };
    throw new Error('The database went away');
  }
  await expect(writeBackup(file, await readBackupHeader(file), failing())).rejects.toThrow('The database went away');
  expect([readFileSync(file), readdirSync(join(file, '..'))]).toEqual([earlier, ['site.backup']]);
});

test('the commands say whether the file holds the key, and what else a new host needs', async () => {
  const { host, file } = await smallBackup(false);
  expect(await run([...RACKWAKE, 'backup', file, ...host.flags])).toMatch(/Secrets key +NOT in this file/);
  expect(await run([...RACKWAKE, 'backup', file, '--with-key', ...host.flags])).toMatch(/Secrets key +IN THIS FILE/);
  const target = await emptyHost();
  expect(await run([...RACKWAKE, 'restore', file, ...target.flags])).toMatch(
    /clouds\.yaml.*rackwake setup.*images.*PAUSED/s,
  );
  expect(await attempt([...RACKWAKE, 'restore', file, ...target.flags])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^rackwake: .* is not empty/),
  });
});
