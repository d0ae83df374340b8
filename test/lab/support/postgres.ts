import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/** Starts Debian's PostgreSQL on loopback, in a temporary folder. */
export default async function setup(project) {
  const version = Math.max(...readdirSync('/usr/lib/postgresql').map(Number));
  const folder = mkdtempSync(join(tmpdir(), 'rackwake-postgres-'));
  const data = join(folder, 'data');
  // It refuses to run as root.
  const run = (program, ...args) =>
    execFileSync(
      'runuser',
      ['-u', 'postgres', '--', `/usr/lib/postgresql/${version}/bin/${program}`, '-D', data, ...args],
      { cwd: folder },
    );

  const port = await freePort();
  execFileSync('chown', ['postgres', folder]);
  run('initdb', '--auth=trust', '--encoding=UTF8', '--no-locale', '--no-sync');
  run('pg_ctl', 'start', '--wait', '--log', join(folder, 'log'), '-o', `-p ${port} -h 127.0.0.1 -k ${folder}`);
  project.provide('postgres', `postgres://postgres@127.0.0.1:${port}`);
  return () => {
    run('pg_ctl', 'stop', '--mode=immediate');
    rmSync(folder, { recursive: true });
  };
}
