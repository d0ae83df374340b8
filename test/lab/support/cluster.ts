import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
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

/** A stand-in for the network in front of a database, on loopback. */
export async function networkTo({ port }) {
  const sockets = new Set();
  const network = {
    /** Where new connections lead. With `null` they are accepted and never answered. */
    leadsTo: port,
    /** Those that are open pass nothing more, and neither end is told. */
    swallow() {
      for (const socket of sockets) socket.unpipe().pause();
    },
  };
  const keep = (socket) => sockets.add(socket) && socket.on('error', () => {});
  const server = createServer({ allowHalfOpen: true }, (near) => {
    keep(near);
    if (network.leadsTo) near.pipe(keep(connect(network.leadsTo, '127.0.0.1'))).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return Object.assign(network, { host: `127.0.0.1:${server.address().port}` });
}

/** Starts processes that share a database and a secrets key, and nothing else. */
export function clusterOn(database, settings = {}) {
  const key = join(scratch(), 'secrets.key');
  writeFileSync(key, randomBytes(32).toString('base64'));
  return async (
    name,
    role,
    { args = ['--no-auth'], env = {}, listen = '127.0.0.1:0', prefix = [], data = scratch() } = {},
  ) => {
    const process = await serve(['--data', data, '--database', database, '--role', role, '--listen', listen, ...args], {
      prefix,
      env: { RACKWAKE_DEFAULT__HOST: name, RACKWAKE_DATABASE__SECRETS_KEY_FILE: key, ...settings, ...env },
    });
    return Object.assign(process, apiAt(process.url), { name, data });
  };
}
