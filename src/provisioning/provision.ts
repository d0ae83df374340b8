/** What each request to change a node's provision state sets in motion. */
import type { Order } from '../conductor/conductor.ts';
import type { Call, Work } from '../drivers/interfaces.ts';
import { diskPolicyOf } from '../model/disk-choice.ts';
import { assertUnlocked } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { invalid, problemsOf } from '../model/problem.ts';
import { accepts, STATES } from '../model/states.ts';
import { plan } from '../model/step.ts';
import type { Tx } from '../store/engine.ts';
import { assertUnprotected } from './nodes.ts';
import type { Services } from './services.ts';
import { forgetInstance, verifyAccess } from './steps.ts';
import { assertValid } from './validation.ts';

function automatedCleaning(call: Call): Work {
  const { kit, node } = call;
  if (!(node.automated_clean ?? kit.settings.conductor.automated_clean)) return { steps: [] };
  const { deploy } = kit.interfacesOf(node);
  if (deploy.usesAgent) {
    assertValid(
      kit,
      node,
      'clean',
      ['power', 'management', 'boot'],
      problemsOf(() => diskPolicyOf({ ...node, instance_info: {} })),
    );
  }
  return deploy.clean(call);
}

function assertNotInMaintenance(node: Node, action: string): void {
  if (!node.maintenance) return;
  const reason = node.maintenance_reason ? ` (${node.maintenance_reason})` : '';
  throw invalid(
    `Cannot ${action} node ${labelOf(node)}: it is in maintenance mode${reason}. Take it out of maintenance first.`,
  );
}

function deploy(call: Call): Order {
  const { kit, node } = call;
  assertNotInMaintenance(node, 'deploy');
  assertValid(kit, node, 'deploy', ['power', 'management', 'boot', 'deploy']);
  return { workflow: { ...kit.interfacesOf(node).deploy.deploy(call), finish: 'done' } };
}

const ACTIONS = {
  manage({ node }): Order {
    if (node.provision_state !== 'enroll') return {};
    return { workflow: { steps: [plan(verifyAccess, {}, { title: 'Verify access to the BMC' })], finish: 'done' } };
  },

  provide: (call): Order => ({ workflow: { ...automatedCleaning(call), finish: 'done' } }),

  deploy,

  rebuild(call): Order {
    assertUnprotected(call.node);
    return deploy(call);
  },

  delete(call): Order {
    const { kit, node } = call;
    assertUnprotected(node);
    assertValid(kit, node, 'undeploy', ['power']);
    const cleaning = automatedCleaning(call);
    const steps = [
      ...kit.interfacesOf(node).deploy.tearDown(call),
      plan(forgetInstance, {}, { title: 'Forget the instance', enter: 'clean' }),
      ...cleaning.steps,
    ];
    return { workflow: { ...cleaning, steps, finish: 'done' } };
  },
} satisfies Record<string, (call: Call) => Order>;

export type Action = keyof typeof ACTIONS;

/** `verb` is the word that the caller used for the action. */
export function provision(
  tx: Tx,
  services: Services,
  node: Node,
  action: Action,
  verb: string = action,
): Promise<void> {
  assertUnlocked(node);
  if (!accepts(node.provision_state, action)) {
    const possible = Object.keys(ACTIONS).filter((other) => other in STATES[node.provision_state].on);
    throw invalid(
      `The requested action "${verb}" can not be performed on node "${node.uuid}" while it is in state "${node.provision_state}". Possible now: ${possible.join(', ').replace('delete', 'undeploy') || 'none'}.`,
    );
  }
  const order: Order = ACTIONS[action]({ kit: services, node });
  return services.conductor.order(tx, node, { ...order, event: action, change: { last_error: null, ...order.change } });
}
