import type { Node, PowerState } from './node.ts';
import { labelOf } from './node.ts';
import { conflict, invalid } from './problem.ts';
import type { StateEvent } from './states.ts';
import { STATES } from './states.ts';
import { timestamp } from './time.ts';

/** Events within one piece of work, which therefore keep the target that it set out for. */
const KEEPS_TARGET: readonly StateEvent[] = ['wait', 'resume', 'hold', 'unhold', 'fail', 'abort'];

/** The node after one event of the state machine. */
export function transition(node: Node, event: StateEvent, now: number): Node {
  const state = STATES[node.provision_state].on[event];
  if (!state) throw invalid(`Node ${labelOf(node)} cannot "${event}" while it is in state "${node.provision_state}".`);
  const { target = null } = STATES[state];
  const kept = target && KEEPS_TARGET.includes(event) ? node.target_provision_state : null;
  const moved: Node = {
    ...node,
    provision_state: state,
    target_provision_state: kept ?? target,
    provision_updated_at: timestamp(now),
  };
  // Whatever went wrong, the last tenant's data may still be there: keep the node out of use until someone looks.
  if (state === 'clean failed') {
    return { ...moved, maintenance: true, fault: 'clean failure', maintenance_reason: node.last_error };
  }
  return moved;
}

/** The fields that change when we learn a machine's power state. An agent does not outlive its boot. */
export function powerChange(state: PowerState): Partial<Node> {
  return state === 'power off' ? { power_state: state, agent: null } : { power_state: state };
}

export function assertUnlocked(node: Node): void {
  if (node.reservation === null) return;
  throw conflict(
    `Node ${node.uuid} is locked by host ${node.reservation}, please retry after the current operation is completed.`,
  );
}
