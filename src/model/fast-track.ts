/** When an agent may be kept running from one piece of work to the next. */
import type { AgentSession } from './agent-session.ts';
import type { Node } from './node.ts';
import { declaredBootMode } from './node.ts';
import { flag, parse } from './parse.ts';
import type { State } from './states.ts';
import { formatDuration } from './time.ts';

/** In no other state at rest is the machine ours alone. */
const WITHOUT_TENANT: readonly State[] = ['enroll', 'manageable', 'available'];

const BOOT_KEYS = /^(\w+_)?deploy_(kernel|ramdisk|iso)$|^kernel_append_params$/;

export const wantsFastTrack = ({ driver_info }: Node, byDefault: boolean): boolean =>
  parse(flag, driver_info.fast_track ?? byDefault, 'driver_info.fast_track');

/** Changes when the node would boot another agent than before, or in another mode. */
export function ramdiskOf(node: Node, mode: string | undefined = declaredBootMode(node)): string {
  const fields = [...Object.entries(node.driver_info), ...Object.entries(node.instance_info)];
  return JSON.stringify([mode, fields.filter(([key]) => BOOT_KEYS.test(key)).sort()]);
}

/** The session that outlasts work which has ended well, in this state. */
export const sessionToKeep = (agent: AgentSession | null, state: State): AgentSession | null =>
  agent?.standby && WITHOUT_TENANT.includes(state) ? agent : null;

/** Only its certificate tells the agent from whatever else may have started at its address since. */
export const isRecognisable = ({ contact }: AgentSession): boolean =>
  contact?.ca !== undefined && contact.url.startsWith('https:');

/** Why the record alone rules out going on with an agent that was kept running. */
export function reasonToReboot(node: Node, agent: AgentSession, now: number, timeoutMs: number): string | undefined {
  if (!agent.contact) return 'it never sent a heartbeat';
  if (!isRecognisable(agent)) return 'it has no certificate of its own to be recognised by';
  if (now - agent.contact.at > timeoutMs) return `its last heartbeat was ${formatDuration(now - agent.contact.at)} ago`;
  return agent.standby?.ramdisk === ramdiskOf(node)
    ? undefined
    : "the node's ramdisk, kernel parameters or boot mode have changed";
}
