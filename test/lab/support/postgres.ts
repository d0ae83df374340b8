import { execFile } from 'node:child_process';
import { appendFileSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../../../bench/support.ts';

/** Debian's PostgreSQL on loopback, in a temporary folder. It has no data until `create` or `follow`. */
export async function postgres(parent = tmpdir()) {
  const version = Math.max(...readdirSync('/usr/lib/postgresql').map(Number));
  const folder = mkdtempSync(join(parent, 'rackwake-postgres-'));
  const data = join(folder, 'data');
  const port = await freePort();
  const exec = promisify(execFile);
  await exec('chown', ['postgres', folder]);
  // It refuses to run as root.
  const run = (program, ...args) =>
    exec('runuser', ['-u', 'postgres', '--', `/usr/lib/postgresql/${version}/bin/${program}`, '-D', data, ...args], {
      cwd: folder,
    });
  const start = () =>
    run('pg_ctl', 'start', '--wait', '--log', join(folder, 'log'), '-o', `-p ${port} -h 127.0.0.1 -k ${folder}`);
  /** As a crash would: no checkpoint, and no goodbye to clients. */
  const kill = () => run('pg_ctl', 'stop', '--mode=immediate');

  return {
    port,
    folder,
    url: `postgres://postgres@127.0.0.1:${port}`,
    start,
    kill,
    promote: () => run('pg_ctl', 'promote', '--wait'),
    async create(settings = '') {
      await run('initdb', '--auth=trust', '--encoding=UTF8', '--no-locale', '--no-sync');
      appendFileSync(join(data, 'postgresql.conf'), settings);
      await start();
    },
    /** Starts afresh as a standby of another. */
    async follow(primary) {
      rmSync(data, { recursive: true, force: true });
      await run(
        'pg_basebackup',
        '-h',
        '127.0.0.1',
        '-p',
        String(primary.port),
        '--write-recovery-conf',
        '--checkpoint=fast',
        '--no-sync',
      );
      await start();
    },
    async remove() {
      await kill().catch(() => {});
      rmSync(folder, { recursive: true });
    },
  };
}

/** Gives a project's tests a server. */
export default async function setup(project) {
  const server = await postgres();
  await server.create();
  project.provide('postgres', server.url);
  return server.remove;
}
