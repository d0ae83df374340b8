import { chmodSync, lstatSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readKeyFile } from '../src/platform/key-file.ts';
import { openVault } from '../src/server/secrets-key.ts';
import { backUp, restore } from '../src/site/backup.ts';
import { rotateKey } from '../src/site/key-rotation.ts';
import { nodes } from '../src/store/tables.ts';
import { emptyHost, furnishedSite, PASSWORD, sealedValues, secretsIn } from './support/backups.ts';
import { testStore } from './support/database.ts';
import { attempt, RACKWAKE, run } from './support/programs.ts';
import { aNode } from './support/records.ts';
import { scratch } from './support/scratch.ts';
import { testServer } from './support/server.ts';

const keyIdsIn = async (database) => [
  ...new Set(Object.values(await sealedValues(database)).flatMap((all) => all.map((value) => value.slice(0, 12)))),
];

test('after a rotation every secret is as it was, and the file has no trace of the old key', async () => {
  const host = await emptyHost(false);
  const server = await furnishedSite(host);
  const { vault } = server.services;
  const secrets = await secretsIn(host.database, vault);
  expect(Object.keys(secrets)).toEqual(expect.arrayContaining(['nodes', 'runs', 'runbooks', 'inspection_rules']));
  expect(secrets.runs.join()).toContain(PASSWORD);
  const earlier = join(scratch(), 'earlier.backup');
  await backUp(host, earlier, false);
  const command = [...RACKWAKE, 'rotate-key', '--json', ...host.flags];
  expect(await attempt(command)).toMatchObject({ status: 1, stderr: expect.stringContaining('Stop the server') });
  await server.close();

  const { key_id, old_key_id, retired_file } = JSON.parse(await run(command));
  expect(old_key_id).toBe(vault.keyId);
  expect([await keyIdsIn(host.database), [...(await readKeyFile(host.keyFile)).keys()]]).toEqual([[key_id], [key_id]]);
  for (const name of readdirSync(host.folder.root).filter((each) => each.startsWith('rackwake.db')))
    expect(readFileSync(join(host.folder.root, name), 'latin1')).not.toContain(`${old_key_id}:`);
  const { services } = await testServer(host.settings, host.folder);
  expect(await secretsIn(host.database, services.vault)).toEqual(secrets);
  await expect(openVault(services.store, retired_file)).rejects.toThrow('is not the key');
  await restore(await emptyHost(false), earlier, retired_file);
});

test('a crash before or after any write loses no secret, and the next attempt finishes', async () => {
  const { database, keyFile } = { ...(await emptyHost()), keyFile: join(scratch(), 'secrets.key') };
  const location = database.includes('://') ? database : join(scratch(), 'test.db');
  const store = await testStore(location);
  const first = await openVault(store, keyFile);
  const lookalike = `${first.keyId}:this+is+a+note`;
  await store.write(async (tx) => {
    for (let count = 0; count < 120; count++) {
      const info = first.conceal({ driver_info: { password: `p${count}` }, instance_info: {} });
      await nodes.insert(tx, aNode({ ...info, extra: { lookalike } }));
    }
  });
  const secrets = await secretsIn(location, first);
  const rotate = (through) => rotateKey({ store: through, keyFile, pollMs: 1, report() {} });

  // Each change of the key file lies between two writes, so this stops on both sides of those too.
  let crashes = 0;
  for (let finished = false; !finished; crashes++) {
    let moments = crashes;
    const pass = () => {
      if (moments-- === 0) throw new Error('Crash');
    };
    const write = async (unit) => {
      pass();
      const result = await store.write(unit);
      pass();
      return result;
    };
    finished = await rotate({ read: store.read, write }).catch((error) => void expect(error.message).toBe('Crash'));
    expect(await secretsIn(location, await openVault(store, keyFile))).toEqual(secrets);
    const { key_id } = await rotate(store);
    expect([await keyIdsIn(location), [...(await readKeyFile(keyFile)).keys()]]).toEqual([[key_id], [key_id]]);
  }
  expect(crashes).toBe(11);
  expect((await nodes.find(store.read, {})).extra).toEqual({ lookalike });
});

test('a key file that is a link, or that a group may read, stays so', async () => {
  const [keyFile, real] = [join(scratch(), 'secrets.key'), join(scratch(), 'real.key')];
  const store = await testStore();
  await openVault(store, keyFile);
  renameSync(keyFile, real);
  symlinkSync(real, keyFile);
  chmodSync(real, 0o640);
  const { key_id } = await rotateKey({ store, keyFile, pollMs: 1, report() {} });
  expect([lstatSync(keyFile).isSymbolicLink(), statSync(real).mode & 0o777]).toEqual([true, 0o640]);
  expect((await openVault(store, real)).keyId).toBe(key_id);
});
