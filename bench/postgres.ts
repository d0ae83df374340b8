import { execFile } from 'node:child_process';
import { appendFileSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './support.ts';

export interface Postgres {
  readonly port: number;
  /** It holds the server's socket file. */
  readonly folder: string;
  readonly url: string;
  create(settings?: string): Promise<void>;
  /** Starts afresh as a standby of another. */
  follow(primary: Postgres): Promise<void>;
  start(): Promise<unknown>;
  /** As a crash would: no checkpoint, and no goodbye to clients. */
  kill(): Promise<unknown>;
  promote(): Promise<unknown>;
  remove(): Promise<void>;
}

/** Debian's PostgreSQL on loopback, in a temporary folder. It has no data until `create` or `follow`. */
export async function postgres(): Promise<Postgres> {
  const version = Math.max(...readdirSync('/usr/lib/postgresql').map(Number));
  const folder = mkdtempSync(join(tmpdir(), 'rackwake-postgres-'));
  const data = join(folder, 'data');
  const port = await freePort();
  const exec = promisify(execFile);
  await exec('chown', ['postgres', folder]);
  // It refuses to run as root.
  const run = (program: string, ...args: string[]): Promise<unknown> =>
    exec('runuser', ['-u', 'postgres', '--', `/usr/lib/postgresql/${version}/bin/${program}`, '-D', data, ...args], {
      cwd: folder,
    });
  const start = (): Promise<unknown> =>
    run('pg_ctl', 'start', '--wait', '--log', join(folder, 'log'), '-o', `-p ${port} -h 127.0.0.1 -k ${folder}`);
  const kill = (): Promise<unknown> => run('pg_ctl', 'stop', '--mode=immediate');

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
