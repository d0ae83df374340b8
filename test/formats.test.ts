/** Data stored by a release opens in every later one. test/fixtures/make.ts makes what these tests read. */
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { restore } from '../src/site/backup.ts';
import { outlookOf, resume } from '../src/site/resume.ts';
import { writeMeta } from '../src/store/meta.ts';
import { FORMAT_VERSION } from '../src/store/migrations.ts';
import { emptyHost, secretsIn } from './support/backups.ts';
import { testStore } from './support/database.ts';
import { scratch } from './support/scratch.ts';
import { testServer } from './support/server.ts';

const STALE = 'If this format is not released yet, run: npx vitest run --config test/fixtures/vitest.config.ts';

const definitions = async (store) =>
  (await store.read.all('select sql from sqlite_master where sql is not null order by name')).map(([sql]) =>
    sql.replace(/\s+/g, ' '),
  );

describe.each(Array.from({ length: FORMAT_VERSION }, (_, at) => at + 1))('format %i', (format) => {
  const stored = (name) => join(import.meta.dirname, 'fixtures', `format-${format}`, name);
  const unpacked = (name) => gunzipSync(readFileSync(stored(name)));

  /** `store` is paused, so that nothing moves while it is read. */
  async function expectWhole(host, store) {
    await store.close();
    const { url, hostname, version, answers, secrets } = JSON.parse(unpacked('expected.json.gz'));
    const asBefore = { 'api.public_endpoint': url, 'DEFAULT.host': hostname };
    const server = await testServer({ ...host.settings, ...asBefore }, host.folder);
    for (const [path, answer] of Object.entries(answers))
      expect(await server.ok('GET', path, undefined, { version }), path).toMatchObject(answer);
    expect(await secretsIn(host.database, server.services.vault)).toEqual(secrets);

    const { store: live } = server.services;
    const { digest } = await outlookOf(live.read);
    await resume(live, { digest, abandon: [], abandon_all: false, forget_power: false });
    await expect
      .poll(async () => (await server.call('PUT', '/v1/nodes/held/states/provision', { target: 'unhold' })).status)
      .toBe(202);
    expect(await server.settled('held')).toMatchObject({ provision_state: 'manageable', last_error: null });
    expect((await server.journal('held')).join()).toMatch(/apply_configuration: done.*erase_devices: done/);
  }

  test('its database migrates to the tables of a new one, reads whole, and its runs go on', async () => {
    const host = await emptyHost(false);
    mkdirSync(host.folder.root);
    writeFileSync(host.database, unpacked('rackwake.db.gz'));
    copyFileSync(stored('secrets.key'), host.keyFile);
    const store = await testStore(host.database);
    expect(await definitions(store), STALE).toEqual(await definitions(await testStore(join(scratch(), 'new.db'))));
    await store.write((tx) => writeMeta(tx, 'paused', 'Paused by a test.'));
    await expectWhole(host, store);
  });

  test('so does its backup', async () => {
    const host = await emptyHost();
    await restore(host, stored('site.backup'), stored('secrets.key'));
    await expectWhole(host, await testStore(host.database));
  });
});
