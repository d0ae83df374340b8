import type { Fault, Node, PowerState } from './node.ts';
import { labelOf } from './node.ts';
import { invalid, Problem } from './problem.ts';
import type { State, StateEvent } from './states.ts';
import { STATES } from './states.ts';
import { timestamp } from './time.ts';

/** Events within one piece of work, which therefore keep the target that it set out for. */
const KEEPS_TARGET: readonly StateEvent[] = ['wait', 'resume', 'hold', 'unhold', 'fail', 'abort'];

/** Whatever went wrong, the last tenant's data or half a firmware may be there: someone must look before it is used. */
const FAULT_OF: Partial<Record<State, Fault>> = {
  'clean failed': 'clean failure',
  'service failed': 'service failure',
};

/** The node after one event of the state machine. `heading` is its target, where that is not the state's usual one. */
export function transition(node: Node, event: StateEvent, now: number, heading?: State): Node {
  const state = STATES[node.provision_state].on[event];
  if (!state) throw invalid(`Node ${labelOf(node)} cannot "${event}" while it is in state "${node.provision_state}".`);
  const { target = null } = STATES[state];
  const kept = target && KEEPS_TARGET.includes(event) ? node.target_provision_state : null;
  const moved: Node = {
    ...node,
    provision_state: state,
    target_provision_state: heading ?? kept ?? target,
    provision_updated_at: timestamp(now),
  };
  const fault = event === 'fail' && FAULT_OF[state];
  return fault ? { ...moved, maintenance: true, fault, maintenance_reason: node.last_error } : moved;
}

/** The fields that change when we learn a machine's power state. An agent does not outlive its boot. */
export function powerChange(state: PowerState): Partial<Node> {
  return state === 'power off' ? { power_state: state, agent: null } : { power_state: state };
}

/** A lock usually lasts a moment, so this refusal is worth another try. */
export class NodeLocked extends Problem {}

export function assertNotPaused(node: Node): void {
  if (!node.paused_at) return;
  throw new Problem(
    'conflict',
    `Node ${labelOf(node)} is paused, since Ironic controls it. \`rackwake migrate resume\` takes it over.`,
  );
}

/** A pause is a lock that another system holds. */
export function assertUnlocked(node: Node): void {
  assertNotPaused(node);
  if (node.reservation === null) return;
  throw new NodeLocked(
    'conflict',
    `Node ${node.uuid} is locked by host ${node.reservation}, please retry after the current operation is completed.`,
  );
}
