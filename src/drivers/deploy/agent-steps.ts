import type { StepContext } from '../../conductor/step.ts';
import { plan } from '../../conductor/step.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { StepKind } from '../../model/recipes.ts';
import type { Concealed } from '../../model/secrets.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import type { Agenda } from '../../model/task.ts';
import { nameOf, viewOf } from '../../model/task.ts';
import { AgentClient, describeCommandError } from '../../protocols/agent/client.ts';
import type { AgentStep, CommandResult } from '../../protocols/agent/messages.ts';
import { Unreachable } from '../../protocols/http.ts';
import { ports } from '../../store/inventory.ts';
import type { DriverStep, Kit } from '../interfaces.ts';
import { planTask } from '../tasks.ts';
import { settleAgenda } from './agent-agenda.ts';
import { nodeForAgent, portsForAgent } from './agent-params.ts';
import { writeImageArgs } from './write-args.ts';

/** An agent sends a heartbeat when a command ends. Polling covers one that was sent while the server was down. */
const POLL_MS = 10_000;
const RETRY_MS = 3000;

const NO_AGENT_YET = { kind: 'wait', reason: 'the agent to boot and call back' } as const;

/** Calls the agent. One that has not booted, or does not answer just now, makes the step wait rather than fail. */
export async function askAgent<Memory extends Json>(
  { node, signal }: StepContext<unknown, unknown>,
  kit: Kit,
  ask: (agent: AgentClient, session: string) => Promise<Outcome<Memory>>,
): Promise<Outcome<Memory>> {
  if (!node.agent?.contact) return NO_AGENT_YET;
  try {
    return await ask(
      new AgentClient({ ...node.agent.contact, token: kit.vault.open(node.agent.token) }, signal),
      node.agent.id,
    );
  } catch (error) {
    if (!(error instanceof Unreachable)) throw error;
    return { kind: 'wait', reason: `the agent: ${error.message}`, pollMs: RETRY_MS };
  }
}

async function describeNode(kit: Kit, node: Node): Promise<JsonObject> {
  return { node: nodeForAgent(node), ports: portsForAgent(await ports.list(kit.store.read, { node_uuid: node.uuid })) };
}

export const awaitAgent: DriverStep<NoArgs> = {
  name: 'agent.await',
  onCrash: 'repeat',
  run: async ({ node }) => (node.agent?.contact ? DONE : NO_AGENT_YET),
};

export const planAgentSteps: DriverStep<Agenda> = {
  name: 'agent.plan',
  onCrash: 'repeat',
  run: (context, kit) =>
    askAgent(context, kit, async (agent) => {
      const { kind } = context.args;
      const { steps, version } = await agent.steps(kind, await describeNode(kit, context.node));
      if (steps.length === 0)
        return { kind: 'failed', error: `The agent offers no ${kind} steps. Use another ramdisk.` };
      const insert = settleAgenda(context.args, steps).map(({ task, step }) =>
        step
          ? plan(
              executeAgentStep,
              { kind, step, args: task.args, version },
              { title: nameOf(task), view: viewOf(task) },
            )
          : planTask(task),
      );
      if (insert.length === 0) return { kind: 'failed', error: `None of the agent's ${kind} steps is enabled.` };
      return { kind: 'done', insert };
    }),
};

type ExecuteArgs = { kind: StepKind; step: AgentStep; args: Concealed<JsonObject>; version: Json };

/** The agent lists every command of its boot, so ours is the first of its name after those that were there before. */
type Baseline = { session: string; commands: number };

export const executeAgentStep: DriverStep<ExecuteArgs, Baseline> = {
  name: 'agent.execute',
  onCrash: 'look',
  run: (context, kit) =>
    askAgent(context, kit, async (agent, session) => {
      const { node, args, memory } = context;
      const { kind, step, version } = args;
      const name = `execute_${kind}_step`;
      const commands = await agent.commands();
      if (memory?.session !== session) return { kind: 'again', memory: { session, commands: commands.length } };

      const started = commands.slice(memory.commands).find((command) => command.command_name === name);
      if (started) return outcomeOf(started, context);
      const image = step.step === 'write_image' && (await writeImageArgs({ kit, node, signal: context.signal }));
      const sent = { ...step, args: { ...kit.vault.unveil(args.args), ...image } };
      const params = { ...(await describeNode(kit, node)), step: sent, [`${kind}_version`]: version };
      return outcomeOf(await agent.start(`${kind}.${name}`, params), context);
    }),
};

function outcomeOf(command: CommandResult, { args, note }: StepContext<ExecuteArgs, Baseline>): Outcome<Baseline> {
  if (command.command_status === 'RUNNING') {
    return { kind: 'wait', reason: `the agent to finish ${args.step.step}`, pollMs: POLL_MS, alive: true };
  }
  if (command.command_status !== 'SUCCEEDED')
    return { kind: 'failed', error: describeCommandError(command.command_error) };
  const result = isObject(command.command_result) ? command.command_result[`${args.kind}_result`] : undefined;
  for (const message of isObject(result) ? [result.result].flat() : [])
    if (typeof message === 'string') note({ kind: 'agent', message });
  return args.step.reboot_requested ? { kind: 'reboot', resume: 'next' } : DONE;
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
