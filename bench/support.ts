/** What benchmarks share. They run in the checkout's root. */
import { execFile, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import type { Server } from 'node:net';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export async function run(program: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)(program, args, { maxBuffer: 2 ** 28 })).stdout;
}

/** Compiles `bench/NAME.ts`, for a process of its own. */
export async function compiled(name: string): Promise<string> {
  const { build } = await import('esbuild');
  const outfile = `node_modules/.cache/rackwake-bench/${name}.mjs`;
  await build({
    entryPoints: [`bench/${name}.ts`],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  return outfile;
}

/** A folder that goes when the benchmark ends. */
export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'rackwake-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

const listens = (server: Server): Promise<boolean> =>
  once(server, 'listening').then(
    () => true,
    () => false,
  );

/** The claim is an abstract socket, which keeps other test processes off the port for as long as this one lives. */
async function claim(port: number): Promise<boolean> {
  if (!(await listens(createServer().unref().listen(`\0rackwake-port-${port}`)))) return false;
  const probe = createServer().listen(port, '127.0.0.1');
  return (await listens(probe)) && once(probe.close(), 'close').then(() => true);
}

/**
 * The first of `count` ports in a row that nothing listens on. They lie below those that the kernel hands out, so no
 * connection or other server is given one before the caller has bound it.
 */
export async function freePort(count = 1): Promise<number> {
  for (;;) {
    const first = randomInt(12_000, 32_000);
    if ((await Promise.all(Array.from({ length: count }, (_, at) => claim(first + at)))).every(Boolean)) return first;
  }
}

/** `VmRSS` is now, and `VmHWM` the most that it has been. */
export function memoryMiB(pid: number, measure: 'VmRSS' | 'VmHWM' = 'VmRSS'): number {
  return Number(new RegExp(`${measure}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

export interface Running {
  readonly url: string;
  readonly pid: number;
  /** From the start of the process until it is ready. */
  readonly startMs: number;
  log(): string;
  stop(signal?: NodeJS.Signals): Promise<unknown>;
}

/** `rackwake serve` on a free loopback port, asking for no credentials. Its log goes to a file in `data`. `prefix` runs it. */
export async function serve(
  data: string,
  args: readonly string[] = [],
  env: NodeJS.ProcessEnv = {},
  prefix: readonly string[] = [],
): Promise<Running> {
  const began = performance.now();
  const command = ['bin/rackwake.js', 'serve', '--no-auth', '--data', data, '--listen', '127.0.0.1:0', ...args];
  const log = join(data, `serve-${Math.round(began)}.log`);
  const [program = '', ...words] = [...prefix, process.execPath, ...command];
  const child = spawn(program, words, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', openSync(log, 'a')],
  });
  const ended = once(child, 'close');
  process.on('exit', () => child.kill('SIGKILL'));
  let printed = '';
  for await (const chunk of child.stdout?.iterator({ destroyOnReturn: false }) ?? []) {
    printed += chunk;
    const url = /is ready at (\S+)\n/.exec(printed)?.[1];
    if (!url) continue;
    const stop = (signal: NodeJS.Signals = 'SIGTERM'): Promise<unknown> => {
      child.stdout?.resume();
      child.kill(signal);
      return ended;
    };
    return { url, pid: child.pid ?? 0, startMs: performance.now() - began, stop, log: () => readFileSync(log, 'utf8') };
  }
  throw new Error(`The server did not start:\n${readFileSync(log, 'utf8')}`);
}

/** Debian's Ironic, with its state in `folder`. It also reads `folder/extra.conf`. */
export async function ironicPeer(folder: string): Promise<Running> {
  const peer = 'test/lab/support/ironic-peer';
  const ready = await run(peer, 'start', folder, String(await freePort()));
  const [, url = '', pid, startMs] = /at (\S+) \(pid (\d+), (\d+) ms/.exec(ready) ?? [];
  const log = (): string => readFileSync(join(folder, 'log'), 'utf8');
  return { url, pid: Number(pid), startMs: Number(startMs), log, stop: () => run(peer, 'stop', folder) };
}

export interface Target {
  readonly measured: number;
  readonly atLeast?: number;
  readonly atMost?: number;
}

const round = (_: string, value: unknown): unknown =>
  typeof value === 'number' ? Number(value.toPrecision(4)) : value;

/** Prints a table, then the line of JSON that every benchmark ends with. */
export function report(figures: object, targets: Readonly<Record<string, Target>>): void {
  const judged = Object.entries(targets).map(([name, target]) => {
    const { measured, atLeast = Number.NEGATIVE_INFINITY, atMost = Number.POSITIVE_INFINITY } = target;
    return [name, { ...target, met: measured >= atLeast && measured <= atMost }] as const;
  });
  const result = JSON.stringify(
    { figures, targets: Object.fromEntries(judged), met: judged.every(([, { met }]) => met) },
    round,
  );
  console.table(JSON.parse(result).targets);
  console.log(result);
}
