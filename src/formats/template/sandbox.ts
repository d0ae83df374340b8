/** Runs the engine in a process of its own: only so can its memory be capped and a stuck template be ended. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { MiB } from '../../model/size.ts';
import { libraryPath } from '../../platform/installation.ts';
import type { Job, Result } from './engine.ts';
import { runJob } from './engine.ts';

export interface Limits {
  readonly timeMs: number;
  readonly memoryBytes: number;
}

const WASM_PAGE = 65_536;
/** A rack that deploys at once must not start a process for each machine. */
const AT_ONCE = 4;

const PROGRAM = `
const { Environment } = require(process.argv[1]);
const job = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
process.stdout.write(JSON.stringify((${runJob})(new Environment(), job)));`;

async function inProcess(job: Job, { timeMs, memoryBytes }: Limits): Promise<Result | { kind: 'too-slow' }> {
  const caps = [`--wasm-max-mem-pages=${memoryBytes / WASM_PAGE}`, `--max-old-space-size=${memoryBytes / MiB}`];
  const child = spawn(process.execPath, [...caps, '-e', PROGRAM, libraryPath('minijinja-js')], {
    env: {},
    stdio: ['pipe', 'pipe', 'ignore'],
    timeout: timeMs,
    killSignal: 'SIGKILL',
  });
  // One that dies before it has read the job is judged by its status.
  child.stdin.on('error', () => {}).end(JSON.stringify(job));
  const [output, [status, signal]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  if (status === 0) return JSON.parse(output);
  if (child.killed) return { kind: 'too-slow' };
  // V8 aborts when its heap is full.
  if (signal) return { kind: 'out-of-memory' };
  throw new Error(`The template renderer exited with status ${status}.`);
}

const lanes: Promise<unknown>[] = Array.from({ length: AT_ONCE }, () => Promise.resolve());

export function inSandbox(job: Job, limits: Limits): ReturnType<typeof inProcess> {
  const result = Promise.resolve(lanes.shift()).then(() => inProcess(job, limits));
  lanes.push(result.catch(() => {}));
  return result;
}
