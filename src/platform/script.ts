/** Running a task's script in a folder of its own, with its parameters beside it as files. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmod, constants, mkdir, mkdtemp, open, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ScriptJob, ScriptResult } from '../model/hardware/scripts.ts';
import { MAX_LOG } from '../model/hardware/scripts.ts';
import { messageOf } from '../model/problem.ts';
import { formatSize, MiB } from '../model/size.ts';
import { formatDuration } from '../model/time.ts';
import { sleep } from './clock.ts';

interface ScriptOptions {
  readonly signal: AbortSignal;
  /** The command that runs `script` in that folder, if not the script itself. */
  wrap?(folder: string): readonly string[];
}

const MAX_OUTPUT = MiB;
/** A daemon that the script started may keep its output open for ever. */
const LAST_WORDS_MS = 200;

async function furnish(folder: string, { script, inputs }: ScriptJob): Promise<void> {
  for (const name of ['params', 'outputs']) await mkdir(join(folder, name), { recursive: true });
  await writeFile(join(folder, 'script'), script, { mode: 0o755 });
  for (const [name, text] of Object.entries(inputs)) await writeFile(join(folder, 'params', name), text);
  // A container may run as any user. The folder above keeps this host's users out.
  for (const path of [folder, join(folder, 'outputs')]) await chmod(path, 0o777);
}

/** A link could lead from a container's folder to any file of this host. */
async function readOutputs(folder: string, names: readonly string[]): Promise<Record<string, string>> {
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = constants;
  const outputs: Record<string, string> = {};
  await (await open(join(folder, 'outputs'), O_RDONLY | O_NOFOLLOW | O_DIRECTORY)).close();
  for (const name of names) {
    const file = await open(join(folder, 'outputs', name), O_RDONLY | O_NOFOLLOW | O_NONBLOCK).catch(() => undefined);
    try {
      const stat = await file?.stat();
      if (stat && stat.size > MAX_OUTPUT)
        throw new Error(`its output ${name} is larger than ${formatSize(MAX_OUTPUT)}`);
      if (file && stat?.isFile()) outputs[name] = await file.readFile('utf8');
    } finally {
      await file?.close();
    }
  }
  return outputs;
}

/** Ends with a result whatever the script does, unless the signal ends it. */
export async function runScript(job: ScriptJob, { signal, wrap }: ScriptOptions): Promise<ScriptResult> {
  signal.throwIfAborted();
  const parent = await mkdtemp(join(tmpdir(), 'rackwake-task-'));
  const folder = join(parent, 'task');
  let log = '';
  let timedOut = false;
  try {
    await furnish(folder, job);
    const [program = '', ...args] = wrap?.(folder) ?? [join(folder, 'script')];
    const env = { ...process.env, ...job.env };
    const child = spawn(program, args, { cwd: folder, env, stdio: ['ignore', 'pipe', 'pipe'], detached: true });
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        log = (log + text).slice(-MAX_LOG);
      });
    }
    const closed = new Promise((resolve) => child.on('close', resolve));
    // With all that it has started.
    const kill = (): unknown =>
      child.pid && child.exitCode === null && !child.signalCode && process.kill(-child.pid, 'SIGKILL');
    const timer = setTimeout(() => {
      timedOut = true;
      kill();
    }, 1000 * job.seconds);
    signal.addEventListener('abort', kill);
    const [code, killedBy] = await once(child, 'exit').finally(() => {
      clearTimeout(timer);
      signal.removeEventListener('abort', kill);
    });
    await Promise.race([closed, sleep(LAST_WORDS_MS, undefined, { ref: false })]);
    signal.throwIfAborted();
    const status = timedOut
      ? `timed out after ${formatDuration(1000 * job.seconds)}`
      : (code ?? `was killed by ${killedBy}`);
    return { task: job.task, status, log, outputs: await readOutputs(folder, job.outputs) };
  } catch (error) {
    signal.throwIfAborted();
    return { task: job.task, status: `could not be run: ${messageOf(error)}`, log, outputs: {} };
  } finally {
    await rm(parent, { recursive: true, force: true }).catch(() => {});
  }
}
