import type { StepContext } from '../../conductor/step.ts';
import { plan } from '../../conductor/step.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject, own } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { StepKind } from '../../model/recipes.ts';
import type { Concealed } from '../../model/secrets.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { Agenda } from '../../model/task.ts';
import { nameOf, viewOf } from '../../model/task.ts';
import { timestamp } from '../../model/time.ts';
import type { AgentClient } from '../../protocols/agent/client.ts';
import { describeCommandError } from '../../protocols/agent/client.ts';
import type { AgentStep, CommandResult } from '../../protocols/agent/messages.ts';
import { sentencesIn, symptomOfType } from '../../protocols/agent/messages.ts';
import { Unreachable } from '../../protocols/http.ts';
import { ports } from '../../store/inventory.ts';
import { missingArguments, withCleaningPriorities } from '../agent/planning.ts';
import { reachAgent } from '../agent/reach.ts';
import { raidChange, rootChange } from '../agent/results.ts';
import type { DriverStep, Kit } from '../interfaces.ts';
import { planTask } from '../tasks.ts';
import { settleAgenda } from './agent-agenda.ts';
import { nodeForAgent, portsForAgent } from './agent-params.ts';
import { writeArchiveArgs, writeImageArgs } from './write-args.ts';

/** An agent sends a heartbeat when a command ends. Polling covers one that was sent while the server was down. */
const POLL_MS = 10_000;
const RETRY_MS = 3000;
/** A reboot may bring another release of the agent, but not again and again. */
const MAX_REPLANS = 3;

const WRITE_ARGS = { write_image: writeImageArgs, write_archive: writeArchiveArgs };

const NO_AGENT_YET = { kind: 'wait', reason: 'the agent to boot and call back' } as const;

/** Calls the agent. One that has not booted, or does not answer just now, makes the step wait rather than fail. */
export async function askAgent<Memory extends Json>(
  { node, signal }: StepContext<unknown, unknown>,
  kit: Kit,
  ask: (agent: AgentClient, session: string) => Promise<Outcome<Memory>>,
): Promise<Outcome<Memory>> {
  const agent = await reachAgent({ kit, node, signal });
  if (!agent || !node.agent) return NO_AGENT_YET;
  try {
    return await ask(agent, node.agent.id);
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    return { kind: 'wait', reason: `the agent: ${error.message}`, pollMs: RETRY_MS };
  }
}

async function describeNode(kit: Kit, node: Node): Promise<JsonObject> {
  return {
    node: nodeForAgent(node, kit.settings),
    ports: portsForAgent(await ports.list(kit.store.read, { node_uuid: node.uuid })),
  };
}

export const awaitAgent: DriverStep<NoArgs> = {
  name: 'agent.await',
  onCrash: 'repeat',
  run: async ({ node }) => (node.agent?.contact ? DONE : NO_AGENT_YET),
};

type PlanArgs = Agenda & { replans?: number };

export const planAgentSteps: DriverStep<PlanArgs> = {
  name: 'agent.plan',
  onCrash: 'repeat',
  run: (context, kit) =>
    askAgent(context, kit, async (agent) => {
      const agenda = context.args;
      const { kind, automatic, tasks } = agenda;
      // An older stock agent knows no service steps, and need not be asked for any.
      if (!automatic && !tasks.some(({ inBand }) => inBand)) return { kind: 'done', insert: tasks.map(planTask) };
      const { steps, version } = await agent.steps(kind, await describeNode(kit, context.node));
      const cleansByItself = kind === 'clean' && automatic;
      const settled = settleAgenda(agenda, cleansByItself ? withCleaningPriorities(steps, kit.settings) : steps);
      if (cleansByItself && !settled.some(({ step }) => step) && !steps.some(({ priority }) => priority > 0))
        return { kind: 'failed', error: 'The agent offers no clean steps that run by default. Use another ramdisk.' };
      const missing = settled.flatMap(({ task, step }) => (step ? missingArguments(step, task.args.masked) : []));
      if (missing.length > 0) return { kind: 'failed', error: missing.join(' ') };

      const insert = settled.map(({ task, step }, at) => {
        if (!step) return planTask(task);
        const restart = cleansByItself ? { agenda, skip: settled.length - at - 1 } : null;
        const args = { kind, step, args: task.args, version, restart };
        return plan(executeAgentStep, args, { title: nameOf(task), view: viewOf(task) });
      });
      return { kind: 'done', insert };
    }),
};

type ExecuteArgs = {
  kind: StepKind;
  step: AgentStep;
  args: Concealed<JsonObject>;
  /** Of the agent that it was planned with. */
  version: Json;
  /** For automated cleaning: what was planned, and how many of its steps follow this one. */
  restart?: { agenda: PlanArgs; skip: number } | null;
};

/** The agent lists every command of its boot, so ours is the first of its name after those that were there before. */
type Baseline = { session: string; commands: number; sent?: true; version?: Json };

type Executing = StepContext<ExecuteArgs, Baseline>;

export const executeAgentStep: DriverStep<ExecuteArgs, Baseline> = {
  name: 'agent.execute',
  onCrash: 'look',
  run: (context, kit) =>
    askAgent(context, kit, async (agent, session) => {
      const { node, args, memory } = context;
      const { kind, step } = args;
      const name = `execute_${kind}_step`;
      const commands = await agent.commands();
      if (memory?.session !== session || (!memory.sent && commands.length < memory.commands))
        return { kind: 'again', memory: { session, commands: commands.length } };

      let command = commands.slice(memory.commands).find(({ command_name }) => command_name === name);
      if (!command && memory.sent)
        return {
          kind: 'failed',
          error: 'The agent restarted in the middle of it. The machine may be short of memory.',
        };
      if (!command) {
        const image = await own(WRITE_ARGS, step.step)?.({ kit, node, signal: context.signal });
        const sent = { ...step, args: { ...kit.vault.unveil(args.args), ...image } };
        const version = 'version' in memory ? memory.version : args.version;
        const params = { ...(await describeNode(kit, node)), step: sent, [`${kind}_version`]: version ?? null };
        command = await agent.start(`${kind}.${name}`, params);
      }
      return command.command_status.endsWith('VERSION_MISMATCH')
        ? followNewVersion(context, kit, agent, memory)
        : outcomeOf(command, context, kit, memory);
    }),
};

/** As in Ironic: automated cleaning starts again with the new agent's steps, and other work repeats the present step. */
async function followNewVersion(
  context: Executing,
  kit: Kit,
  agent: AgentClient,
  memory: Baseline,
): Promise<Outcome<Baseline>> {
  const { kind, restart } = context.args;
  const replans = restart?.agenda.replans ?? 0;
  if (replans >= MAX_REPLANS || 'version' in memory)
    return { kind: 'failed', error: "The agent's version keeps changing. Give every server the same ramdisk." };
  const message = `The agent is not the version that was planned with, so ${restart ? 'the cleaning' : 'the step'} starts again`;
  if (restart) {
    context.note({ kind: 'agent', severity: 'warning', message });
    const again = plan(planAgentSteps, { ...restart.agenda, replans: replans + 1 }, { title: 'Ask the agent again' });
    return { kind: 'done', skip: restart.skip, insert: [again] };
  }
  const { version } = await agent.steps(kind, await describeNode(kit, context.node));
  const { length } = await agent.commands();
  context.note({ kind: 'agent', severity: 'warning', message });
  return { kind: 'again', memory: { session: memory.session, commands: length, version } };
}

function outcomeOf(
  command: CommandResult,
  { args, note, write }: Executing,
  kit: Kit,
  memory: Baseline,
): Outcome<Baseline> {
  const { kind, step } = args;
  if (command.command_status === 'RUNNING') {
    const reason = `the agent to finish ${step.step}`;
    return { kind: 'wait', reason, pollMs: POLL_MS, alive: true, memory: { ...memory, sent: true } };
  }
  if (command.command_status !== 'SUCCEEDED') {
    const { command_error: error } = command;
    const sent = { args: kit.vault.unveil(args.args), password: kit.settings.deploy.image_server_password ?? null };
    return {
      kind: 'failed',
      error: describeCommandError(error, sent),
      symptom: symptomOfType(isObject(error) && error.type),
    };
  }
  const result = isObject(command.command_result) ? command.command_result[`${kind}_result`] : undefined;
  for (const message of sentencesIn(result)) note({ kind: 'agent', message });
  write(async (_, node) => ({ ...raidChange(node, step, result, timestamp(Date.now())), ...rootChange(result) }));
  return step.reboot_requested ? { kind: 'reboot', resume: 'next' } : DONE;
}

export const flushAgent: DriverStep<NoArgs> = {
  name: 'agent.flush',
  onCrash: 'repeat',
  async run(context, kit): Promise<Outcome<never>> {
    // An operator's last step may have been `power_off`, and then no agent will ever answer.
    if (context.node.power_state === 'power off') return DONE;
    return askAgent<never>(context, kit, async (agent) => {
      await agent.call('standby.sync', {});
      return DONE;
    });
  },
};
