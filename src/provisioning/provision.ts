import type { Order } from '../conductor/conductor.ts';
import { POWER_OFF } from '../drivers/power/steps.ts';
import type { Attempt } from '../model/attempt.ts';
import { identityOf, skippable } from '../model/attempt.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { Workflow } from '../model/run.ts';
import { accepts, hasRun, STATES } from '../model/states.ts';
import type { PlannedStep } from '../model/step.ts';
import { noteNewOs } from '../store/networking.ts';
import type { Wishes } from './orders.ts';
import { ORDERS } from './orders.ts';
import type { Job } from './services.ts';

export type Action = keyof typeof ORDERS | 'abort' | 'unhold';

const ACTIONS = [...Object.keys(ORDERS), 'abort', 'unhold'] as Action[];

/** The state machine uses some of these names for its own moves too, such as `clean` on the way out of `deleting`. */
const isPossible = ({ provision_state: state }: Node, action: Action): boolean =>
  accepts(state, action) && !['deleting', 'cleaning'].includes(state);

/** `verb` is the word that the caller used for the action. */
export function assertPossible(node: Node, action: Action, verb: string = action): void {
  assertUnlocked(node);
  if (isPossible(node, action)) return;
  const possible = ACTIONS.filter((other) => isPossible(node, other))
    .join(', ')
    .replace('delete', 'undeploy');
  throw invalid(
    `The requested action "${verb}" can not be performed on node "${node.uuid}" while it is in state "${node.provision_state}". Possible now: ${possible || 'none'}.`,
  );
}

/** An agent would go on erasing. Its protocol has no way to call a step off, so the machine loses its power. */
const haltOf = (node: Node): PlannedStep[] =>
  STATES[node.provision_state].activity === 'clean' && node.agent?.contact ? [POWER_OFF] : [];

/** The deploy interfaces that give the OS no config drive. */
const DRIVELESS = ['ramdisk', 'custom-agent'];

/** Leaves out what the last attempt has finished. If that failed in starting the instance, the disk is as it should be. */
function resumed(
  { kit, node }: Job,
  workflow: Workflow,
  last: Attempt,
): Pick<Attempt, 'done'> & { workflow: Workflow } {
  const [toDisk] = node.provision_state === 'deploy failed' ? kit.interfacesOf(node).boot.toDisk : [];
  const at = toDisk ? workflow.steps.findLastIndex((step) => identityOf(step) === identityOf(toDisk)) : -1;
  const start = at < 0 ? [] : workflow.steps.slice(at);
  const { failed } = last;
  return failed && failed.left <= start.length && start.some((step) => identityOf(step) === failed.step)
    ? { workflow: { ...workflow, steps: start }, done: last.done }
    : { workflow: { ...workflow, skip: skippable(last) }, done: [] };
}

/** With `last`, it is a retry of that attempt. */
export async function provision(
  job: Job,
  action: Action,
  wishes: Wishes = {},
  last: Attempt | null = null,
): Promise<void> {
  const { tx, kit, node, actor } = job;
  assertPossible(node, action);
  if (action === 'unhold') return kit.conductor.unhold(tx, node, actor);
  if (action === 'abort' && hasRun(node.provision_state)) return kit.conductor.abort(tx, node, actor, haltOf(node));
  const order: Order = action === 'abort' ? {} : await ORDERS[action](job, wishes);
  if (['deploy', 'rebuild', 'delete'].includes(action))
    await noteNewOs(tx, node, action !== 'delete' && !DRIVELESS.includes(node.deploy_interface));
  const { workflow, done } = last && order.workflow ? resumed(job, order.workflow, last) : { ...order, done: [] };
  const listed = wishes.steps ? kit.vault.veil({ steps: [...wishes.steps] }) : null;
  const attempt = workflow
    ? { action, listed, disableRamdisk: wishes.disableRamdisk ?? false, done, failed: null }
    : null;
  const change = { last_error: null, attempt, ...order.change };
  return kit.conductor.order(tx, node, { event: action, ...order, workflow, change }, actor);
}
