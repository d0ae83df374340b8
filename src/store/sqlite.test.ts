import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { testStore } from '../../test/support/database.ts';
import { aNode } from '../../test/support/records.ts';
import { scratch } from '../../test/support/scratch.ts';
import { openStore } from './open.ts';
import { nodes } from './tables.ts';

test('units that arrive together share one commit', async () => {
  const path = join(scratch(), 'test.db');
  const store = await testStore(path);
  const insert = () => store.write((tx) => nodes.insert(tx, aNode()));
  /** Every commit appends each page that it touched to the write-ahead log. */
  const growthOf = async (work) => {
    const before = statSync(`${path}-wal`).size;
    await work();
    return statSync(`${path}-wal`).size - before;
  };
  const apart = await growthOf(async () => {
    for (let count = 0; count < 20; count++) await insert();
  });
  const together = await growthOf(() => Promise.all(Array.from({ length: 20 }, insert)));
  expect(together).toBeLessThan(apart / 4);
  expect(await nodes.count(store.read)).toBe(40);
});

test('every commit is synced', async () => {
  const store = await testStore();
  const FULL = 2;
  expect(await store.write((tx) => tx.first('pragma synchronous'))).toEqual([FULL]);
});

test('a unit that awaits anything but its transaction is rolled back, and can write no more', async () => {
  const store = await testStore();
  const write = store.write(async (tx) => {
    await nodes.insert(tx, aNode());
    await sleep(10);
    await nodes.insert(tx, aNode());
  });
  await expect(write).rejects.toThrow('may await nothing but its own transaction');
  await sleep(50);
  expect(await nodes.count(store.read)).toBe(0);
});

test('a file that is in use is refused, and so is one that is no database', async () => {
  const path = join(scratch(), 'test.db');
  await testStore(path);
  await expect(openStore(path)).rejects.toThrow('Another Rackwake process is using');
  writeFileSync(`${path}.txt`, 'x'.repeat(5000));
  await expect(openStore(`${path}.txt`)).rejects.toThrow(/Cannot open the database .*not a database/);
});
