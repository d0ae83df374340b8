/** Takes failed work up again. It is planned afresh, so that whatever was mended meanwhile counts. */
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import { invalid } from '../model/problem.ts';
import type { State } from '../model/states.ts';
import { nodes } from '../store/tables.ts';
import { setMaintenance } from './nodes.ts';
import type { Wishes } from './orders.ts';
import type { Action } from './provision.ts';
import { provision } from './provision.ts';
import type { Job } from './services.ts';

const AGAIN: Partial<Record<State, Action>> = {
  enroll: 'manage',
  error: 'delete',
  'adopt failed': 'adopt',
  'clean failed': 'provide',
  'deploy failed': 'deploy',
  'inspect failed': 'inspect',
  'rescue failed': 'rescue',
  'service failed': 'service',
  'unrescue failed': 'unrescue',
};

/** What a retry would ask for. */
export function actionToRetry({
  provision_state: state,
  target_provision_state: target,
  attempt,
  last_error,
}: Node): Action | undefined {
  if (state === 'enroll' && !last_error) return undefined;
  if (state === 'deploy failed' && attempt?.action === 'rebuild') return 'rebuild';
  const action =
    state === 'clean failed' && (attempt?.action === 'clean' || (!attempt && target === 'manageable'))
      ? 'clean'
      : AGAIN[state];
  // Without the record, nobody knows which steps were asked for.
  return (action === 'clean' || action === 'service') && !attempt?.listed ? undefined : action;
}

export const canRetry = (node: Node): boolean => actionToRetry(node) !== undefined;

export function wishesToRetry({ kit: { vault }, node }: Job): Wishes {
  const { listed, disableRamdisk } = node.attempt ?? {};
  const { rescue_password } = vault.reveal(node).instance_info;
  return {
    steps: listed ? vault.unveil(listed).steps : undefined,
    disableRamdisk,
    rescuePassword: typeof rescue_password === 'string' ? rescue_password : undefined,
  };
}

/** Whether the node is in maintenance only because this work failed. */
export const isFaulted = ({ fault }: Node): boolean => fault === 'clean failure' || fault === 'service failure';

export async function retry(first: Job, fromStart: boolean): Promise<void> {
  const { tx, kit, node } = first;
  const action = actionToRetry(node);
  if (!action)
    throw invalid(
      `Node ${labelOf(node)} is in state "${node.provision_state}", and has no failed work on record to retry.`,
    );
  if (action === 'provide' && !(node.automated_clean ?? kit.settings.conductor.automated_clean))
    throw invalid(
      `Automated cleaning is off for node ${labelOf(node)}, so a retry would make it available with its disks as they are. Turn that on, or manage and clean it.`,
    );
  const job = async (): Promise<Job> => ({ ...first, node: await nodes.require(tx, node.uuid) });
  if (isFaulted(node)) await setMaintenance(first, false);
  if (node.provision_state === 'clean failed') await provision(await job(), 'manage');
  await provision(await job(), action, wishesToRetry(first), fromStart ? null : node.attempt);
}
