/** Keeping an agent running after one piece of work, and going on with it in the next. */
import { plan } from '../../conductor/step.ts';
import type { AgentSession } from '../../model/agent-session.ts';
import { isRecognisable, ramdiskOf, reasonToReboot, wantsFastTrack } from '../../model/fast-track.ts';
import { messageOf } from '../../model/problem.ts';
import type { Outcome, PlannedStep } from '../../model/step.ts';
import type { Call, DriverStep } from '../interfaces.ts';
import { reachAgent } from './reach.ts';

/** An agent looks up its node straight after it has sent its inventory, if it ever does. */
const FIRST_HEARTBEAT_MS = 60_000;
const PROBE_MS = 10_000;

/** What to do instead, if there is no agent to be had. */
type Fallback = { otherwise: PlannedStep[] };

export const keepAgent: DriverStep<Fallback, { until: number }> = {
  name: 'agent.keep',
  onCrash: 'repeat',
  async run({ node, args, memory, note, write }): Promise<Outcome<{ until: number }>> {
    const { agent } = node;
    if (agent && isRecognisable(agent)) {
      // A heartbeat may have changed the session since it was read.
      write(async (_, now) => ({ agent: now.agent && { ...now.agent, standby: { ramdisk: ramdiskOf(now) } } }));
      return { kind: 'done' };
    }
    const { until } = memory ?? { until: Date.now() + FIRST_HEARTBEAT_MS };
    if (!agent?.contact && node.power_state === 'power on' && Date.now() < until)
      return { kind: 'wait', reason: "the agent's first heartbeat", pollMs: until - Date.now(), memory: { until } };
    const reason = agent?.contact ? 'has no certificate of its own to be recognised by' : 'sends no heartbeats';
    note({ kind: 'agent', severity: 'warning', message: `No fast track: the agent ${reason}` });
    return { kind: 'done', insert: args.otherwise };
  },
};

/** The BMC and the agent itself have the last word. */
async function objectionTo(call: Call, agent: AgentSession): Promise<string | undefined> {
  const { kit, node, signal } = call;
  const onRecord = reasonToReboot(node, agent, Date.now(), 1000 * kit.settings.deploy.fast_track_timeout);
  if (onRecord) return onRecord;
  if ((await kit.interfacesOf(node).power.get(call)) !== 'power on') return 'the machine is not powered on';
  try {
    const commands = await (await reachAgent(call, PROBE_MS))?.commands();
    return commands?.at(-1)?.command_status === 'RUNNING' ? 'it is busy' : undefined;
  } catch (error) {
    signal?.throwIfAborted();
    return messageOf(error);
  }
}

export const reuseAgent: DriverStep<Fallback> = {
  name: 'agent.reuse',
  onCrash: 'repeat',
  async run({ node, args, signal, note, write }, kit): Promise<Outcome<never>> {
    const objection = node.agent ? await objectionTo({ kit, node, signal }, node.agent) : 'its boot has ended';
    if (objection) {
      note({ kind: 'agent', severity: 'warning', message: `Booting the agent afresh: ${objection}` });
      return { kind: 'done', change: { agent: null }, insert: args.otherwise };
    }
    note({ kind: 'agent', message: 'Going on with the agent that is running' });
    write(async (_, { agent }) => ({ netboot: 'agent', agent: agent && { ...agent, standby: undefined } }));
    return { kind: 'done' };
  },
};

export const isFastTracked = ({ kit, node }: Call): boolean =>
  wantsFastTrack(node, kit.settings.deploy.fast_track) && !kit.interfacesOf(node).network.afterService;

/** `boot`, unless the machine turns out to be running its agent still. */
export const reuseOr = (call: Call, boot: readonly PlannedStep[]): readonly PlannedStep[] =>
  isFastTracked(call) && call.node.agent?.standby
    ? [plan(reuseAgent, { otherwise: [...boot] }, { title: 'Look for the running agent' })]
    : boot;

/** `powerOff`, unless the agent is to be kept running. */
export const keepOr = (call: Call, powerOff: readonly PlannedStep[]): readonly PlannedStep[] =>
  isFastTracked(call) ? [plan(keepAgent, { otherwise: [...powerOff] }, { title: 'Keep the agent running' })] : powerOff;
