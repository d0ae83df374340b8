import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { postgres } from '../../../bench/postgres.ts';
import { serve } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { apiAt } from '../../support/server.ts';

export async function ownPostgres() {
  const server = await postgres();
  onTestFinished(server.remove);
  return server;
}

export async function sql(url, text, values?) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Starts processes that share a database and a secrets key, and nothing else. */
export function clusterOn(database, settings = {}) {
  const key = join(scratch(), 'secrets.key');
  writeFileSync(key, randomBytes(32).toString('base64'));
  return async (name, role, { args = ['--no-auth'], env = {}, listen = '127.0.0.1:0', prefix = [] } = {}) => {
    const data = scratch();
    const process = await serve(['--data', data, '--database', database, '--role', role, '--listen', listen, ...args], {
      prefix,
      env: { RACKWAKE_DEFAULT__HOST: name, RACKWAKE_DATABASE__SECRETS_KEY_FILE: key, ...settings, ...env },
    });
    return Object.assign(process, apiAt(process.url), { name, data });
  };
}
