/** Running a custom task: its prerequisites, then its script, then what its exit code asks for. */
import { POWER_OFF, powerSteps } from '../../drivers/power/steps.ts';
import type { CustomTask } from '../../model/hardware/content.ts';
import { runsOnAgent } from '../../model/hardware/content.ts';
import type { Request, ScriptResult } from '../../model/hardware/scripts.ts';
import { requestIn, scriptResult } from '../../model/hardware/scripts.ts';
import { printable } from '../../model/json.ts';
import { parse } from '../../model/parse.ts';
import { messageOf, Problem } from '../../model/problem.ts';
import type { Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { formatDuration, timestamp } from '../../model/time.ts';
import type { AgentClient } from '../../protocols/agent/client.ts';
import { describeCommandError } from '../../protocols/agent/client.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';
import { planPipelineTask } from '../planned.ts';
import type { Turn } from '../subject.ts';
import { hasAgent, setOutputs, withAgent } from '../subject.ts';
import { cleanLog, jobFor, outputsOf } from './job.ts';
import { callUrl, inContainer, removeContainer } from './remote.ts';

const LOGS_KEPT = 20;
/** Of reboots, stops and runs of its prerequisites, so that a script that always asks for more ends. */
const MAX_ROUNDS = 40;
const AGENT_POLL_MS = 10_000;
const PAUSE_MS = { least: 200, most: 10_000 };
const NO_AGENT = 'none';

type Phase =
  | { readonly name: 'ready' }
  /** The script may have been started. An agent lists it after as many `commands` as it had before. */
  | { readonly name: 'running'; readonly commands: number; readonly seen: boolean }
  | { readonly name: 'ended'; readonly status: ScriptResult['status']; readonly lastWords: string }
  | { readonly name: 'stop'; readonly incomplete: boolean }
  | { readonly name: 'over' };

export type Memory = {
  readonly phase: Phase;
  readonly rounds: number;
  /** When this round began. */
  readonly since: number;
  /** The boot of the agent in which the prerequisites have run. */
  readonly session: string | null;
};

interface Scene {
  readonly turn: Turn<Memory>;
  readonly task: CustomTask;
  readonly memory: Memory;
}

type Next = Outcome<Memory>;

const enter = ({ memory }: Scene, phase: Phase): Next => ({ kind: 'again', memory: { ...memory, phase } });

/** Other steps, and then this one again. */
const via = ({ turn }: Scene, steps: readonly PlannedStep[], memory: Memory): Next => ({
  kind: 'done',
  insert: [...steps, { ...planPipelineTask(turn.args), memory }],
});

const inDoubt = ({ name }: CustomTask, cause: string): Next => ({
  kind: 'failed',
  error: `${cause} in the middle of it, and ${name} is not marked repeatable. Check the machine, then start again.`,
});

/** The log is committed by itself, since a step that fails stores nothing. */
function record(scene: Scene, result: ScriptResult): Next {
  const { turn, task } = scene;
  const log = cleanLog(turn, task, result);
  let status = typeof result.status === 'string' ? printable(result.status, 500) : result.status;
  try {
    if (requestIn(status)) setOutputs(turn, outputsOf(turn, task, result));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    status = `ended well. ${messageOf(error).replace(/\.$/, '')}`;
  }
  turn.write(async (tx, { uuid }) => {
    const kept = (await readFacts(tx, uuid, 'task_logs')) ?? [];
    const entry = { task: task.name, status, log, at: timestamp(Date.now()) };
    // One that is asked again and again must not push the others out.
    const isRepeat = kept.at(-1)?.task === task.name && kept.at(-1)?.status === status && status === 128;
    await writeFacts(tx, uuid, 'task_logs', [...kept.slice(0, isRepeat ? -1 : undefined), entry].slice(-LOGS_KEPT));
    return undefined;
  });
  return enter(scene, {
    name: 'ended',
    status,
    lastWords: printable(log.trim().split('\n').slice(-3).join(' ').slice(-500)),
  });
}

function prerequisitesIn(scene: Scene, session: string): Next | undefined {
  const { turn, task, memory } = scene;
  if (memory.session === session) return undefined;
  const prepared: Memory = { ...memory, session, since: Date.now(), phase: { name: 'ready' } };
  const steps = task.prerequisites.map((name) => planPipelineTask({ ...turn.args, task: name, once: true }));
  if (steps.length === 0) return { kind: 'again', memory: prepared };
  return via(scene, steps, { ...prepared, rounds: memory.rounds + 1 });
}

async function onAgent(scene: Scene, agent: AgentClient, session: string): Promise<Next> {
  const { turn, task, memory } = scene;
  const { phase } = memory;
  const commands = await agent.commands();
  if (phase.name !== 'running') {
    const succeeded = commands.some(({ command_result }) => {
      const { data } = scriptResult.safeParse(command_result);
      return data?.task === task.name && data.status === 0;
    });
    if (turn.args.once && succeeded) return DONE;
    return prerequisitesIn(scene, session) ?? enter(scene, { name: 'running', commands: commands.length, seen: false });
  }
  let command = commands.slice(phase.commands).find(({ command_name }) => command_name === 'run_script');
  if (memory.session !== session || commands.length < phase.commands || (phase.seen && !command))
    return task.repeatable ? enter(scene, { name: 'ready' }) : inDoubt(task, 'The agent restarted');
  command ??= await agent.start('tasks.run_script', jobFor(turn, task));
  if (command.command_status === 'RUNNING') {
    const waiting: Memory = { ...memory, phase: { ...phase, seen: true } };
    return {
      kind: 'wait',
      reason: `the agent to finish ${task.name}`,
      pollMs: AGENT_POLL_MS,
      alive: true,
      memory: waiting,
    };
  }
  if (command.command_status !== 'SUCCEEDED')
    return { kind: 'failed', error: describeCommandError(command.command_error) };
  return record(scene, parse(scriptResult, command.command_result, "The agent's answer"));
}

async function elsewhere(scene: Scene): Promise<Next> {
  const { turn, task, memory } = scene;
  if (memory.phase.name !== 'running')
    return prerequisitesIn(scene, NO_AGENT) ?? enter(scene, { name: 'running', commands: 0, seen: false });
  if (!task.image) return record(scene, await callUrl(turn, task, task.url ?? ''));
  if (turn.interrupted) {
    await removeContainer(turn, task);
    if (!task.repeatable) return inDoubt(task, 'The conductor stopped');
  }
  return record(scene, await inContainer(turn, task, task.image));
}

function obey(scene: Scene, { action, incomplete }: Request, lastWords: string): Next {
  const { turn, task, memory } = scene;
  if (action === 'none') {
    if (!incomplete) return DONE;
    const spent = Date.now() - memory.since;
    if (spent >= 1000 * task.timeout)
      return { kind: 'failed', error: `It is still incomplete after ${formatDuration(spent)}. ${lastWords}`.trim() };
    const pollMs = Math.min(PAUSE_MS.most, Math.max(PAUSE_MS.least, Math.ceil(spent / 4)));
    return {
      kind: 'wait',
      reason: `${task.name} to complete`,
      pollMs,
      alive: true,
      memory: { ...memory, phase: { name: 'ready' } },
    };
  }
  if (action !== 'stop' && !turn.permit.reboot)
    return { kind: 'failed', error: `It asked to ${action} the machine, which this run may not do.` };
  turn.note({ kind: 'step', message: `${task.name} asked to ${action}${incomplete ? ', and to run again' : ''}` });
  const next = { ...memory, rounds: memory.rounds + 1, since: Date.now() };
  if (action !== 'reboot') {
    const stopping: Memory = { ...next, phase: { name: 'stop', incomplete } };
    return action === 'stop' ? { kind: 'again', memory: stopping } : via(scene, [POWER_OFF], stopping);
  }
  const afterwards: Memory = { ...next, phase: { name: incomplete ? 'ready' : 'over' } };
  if (hasAgent(turn.node)) return { kind: 'reboot', resume: incomplete ? 'again' : 'next', memory: afterwards };
  return via(scene, powerSteps(turn.node, 'rebooting'), afterwards);
}

export async function runCustom(turn: Turn<Memory>, task: CustomTask): Promise<Next> {
  const { memory = { phase: { name: 'ready' }, rounds: 0, since: Date.now(), session: null } } = turn;
  const scene = { turn, task, memory };
  const { phase } = memory;
  if (memory.rounds > MAX_ROUNDS)
    return { kind: 'failed', error: 'It, or a task that it needs, goes on asking to run again.' };
  if (phase.name === 'over') return DONE;
  if (phase.name === 'stop')
    return { kind: 'hold', memory: { ...memory, phase: { name: phase.incomplete ? 'ready' : 'over' } } };
  if (phase.name !== 'ended')
    return runsOnAgent(task) ? withAgent(turn, (agent, session) => onAgent(scene, agent, session)) : elsewhere(scene);

  const { status, lastWords } = phase;
  const request = requestIn(status);
  if (request) return obey(scene, request, lastWords);
  const ending = typeof status === 'number' ? `ended with status ${status}` : status;
  return { kind: 'failed', error: `It ${ending}.${lastWords && ` Its last words: ${lastWords}`}` };
}
