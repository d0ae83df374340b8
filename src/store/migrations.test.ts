import { expect, test } from 'vitest';
import { emptyDatabase, testStore } from '../../test/support/database.ts';
import { aNode } from '../../test/support/records.ts';
import { tableNames } from './catalogue.ts';
import { readMeta } from './meta.ts';
import { FORMAT_VERSION, migrate, SCHEMA } from './migrations.ts';
import { openStore } from './open.ts';
import { nodes } from './tables.ts';

/** A stand-in for a later release, with one more migration for each statement. */
const laterRelease = (oldest, ...statements) => ({
  migrations: [...SCHEMA.migrations, ...statements.map((statement) => [() => [statement]])],
  oldest,
});

const ADD_COLUMN = 'alter table nodes add column rack text';

test('a release works on the database of a later one that only added to it, and leaves its format alone', async () => {
  const location = await emptyDatabase();
  const running = await testStore(location);
  await running.write((tx) => nodes.insert(tx, aNode()));
  await migrate(running, laterRelease(FORMAT_VERSION, ADD_COLUMN));
  await running.write((tx) => nodes.insert(tx, aNode()));
  await running.close();

  const restarted = await testStore(location);
  expect(await nodes.count(restarted.read)).toBe(2);
  expect(await readMeta(restarted.read, 'format')).toBe(String(FORMAT_VERSION + 1));
});

test.each([1, 2])('a database that needs a release %i formats later is refused', async (ahead) => {
  const location = await emptyDatabase();
  const store = await testStore(location);
  await migrate(store, laterRelease(FORMAT_VERSION, ADD_COLUMN));
  await migrate(store, laterRelease(FORMAT_VERSION + ahead, ADD_COLUMN, 'drop table chassis'));
  await store.close();
  await expect(openStore(location)).rejects.toThrow(`takes a release that knows format ${FORMAT_VERSION + ahead}`);
});

test('a migration that fails leaves nothing of the others', async () => {
  const store = await testStore();
  const broken = laterRelease(FORMAT_VERSION, 'create table racks (name text)', 'drop table absent');
  await expect(migrate(store, broken)).rejects.toThrow('absent');
  expect(await tableNames(store.read)).not.toContain('racks');
  expect(await readMeta(store.read, 'format')).toBe(String(FORMAT_VERSION));
});

test('the release before this one can share its database', () => {
  expect(SCHEMA.oldest).toBeLessThanOrEqual(Math.max(1, FORMAT_VERSION - 1));
});
