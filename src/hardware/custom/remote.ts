/** Custom tasks that do not run on their machine: a script in a container, or a call to a URL. */
import type { CustomTask } from '../../model/hardware/content.ts';
import type { ScriptResult } from '../../model/hardware/scripts.ts';
import { MAX_LOG } from '../../model/hardware/scripts.ts';
import { invalid, messageOf } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { runProgram } from '../../platform/process.ts';
import { runScript } from '../../platform/script.ts';
import { readBody, send } from '../../protocols/http.ts';
import type { Subject, Turn } from '../subject.ts';
import { inputsOf, jobFor } from './job.ts';

export function runtimeOf({ kit }: Subject, { name }: CustomTask): string {
  const runtime = kit.settings.hardware.container_runtime;
  if (!runtime) throw invalid(`The task ${name} runs in a container, and [hardware] container_runtime is not set.`);
  return runtime;
}

/** A container outlives the program that started it. */
export const removeContainer = (subject: Subject, task: CustomTask): Promise<unknown> =>
  runProgram(runtimeOf(subject, task), ['rm', '--force', `rackwake-${subject.node.uuid}`]).catch(() => {});

export async function inContainer(turn: Turn<unknown>, task: CustomTask, image: string): Promise<ScriptResult> {
  const job = jobFor(turn, task);
  const wrap = (folder: string): string[] => [
    ...[runtimeOf(turn, task), 'run', '--rm', '--name', `rackwake-${turn.node.uuid}`],
    // By name alone, so that no value is on a command line.
    ...Object.keys(job.env).flatMap((name) => ['--env', name]),
    ...['--volume', `${folder}:/task:Z`, '--workdir', '/task', '--entrypoint', '/task/script', image],
  ];
  try {
    return await runScript(job, { signal: turn.signal, wrap });
  } finally {
    await removeContainer(turn, task);
  }
}

const NOT_YET = [202, 409, 423, 429, 502, 503, 504];
const INCOMPLETE = 128;
const SILENCE_S = 60;

/** Its answer stands for an exit code. With none, or with one that says "not yet", it is called again. */
export async function callUrl(turn: Turn<unknown>, task: CustomTask, url: string): Promise<ScriptResult> {
  const { uuid, name, provision_state, instance_uuid } = turn.node;
  const json = { task: task.name, node: { uuid, name, provision_state, instance_uuid }, params: inputsOf(turn, task) };
  const result = (status: ScriptResult['status'], log: string): ScriptResult => ({
    task: task.name,
    status,
    log,
    outputs: {},
  });
  try {
    const timeoutMs = 1000 * Math.min(task.timeout, SILENCE_S);
    const response = await send(url, { method: 'POST', json, timeoutMs, signal: turn.signal });
    const { statusCode: code = 0 } = response;
    const log = String(await readBody(response, MiB).catch(() => '')).slice(0, MAX_LOG);
    return result(NOT_YET.includes(code) ? INCOMPLETE : code < 300 ? 0 : `was answered with HTTP ${code}`, log);
  } catch (error) {
    turn.signal.throwIfAborted();
    return result(INCOMPLETE, `No answer: ${messageOf(error)}`);
  }
}
