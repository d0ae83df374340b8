import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import pg from 'pg';
import { inject, onTestFinished } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { scratch } from './scratch.ts';

/** The lab runs the same suites again with a PostgreSQL server provided. */
export const postgresServer = () => inject('postgres');

/** Where an empty database is: an SQLite file, or a new database on the lab's PostgreSQL. */
export async function emptyDatabase() {
  if (!postgresServer()) return join(scratch(), 'test.db');
  const name = `test_${randomBytes(6).toString('hex')}`;
  const admin = new pg.Client(`${postgresServer()}/postgres`);
  await admin.connect();
  await admin.query(`create database ${name}`);
  await admin.end();
  return `${postgresServer()}/${name}`;
}

export async function testStore(location?) {
  const store = await openStore(location ?? (await emptyDatabase()));
  onTestFinished(() => store.close());
  return store;
}
