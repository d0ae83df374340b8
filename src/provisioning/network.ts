/** Where operations on a node meet its network interface. */
import { labelOf } from '../model/node.ts';
import { invalid, Problem } from '../model/problem.ts';
import type { Workflow } from '../model/run.ts';
import type { PlannedStep } from '../model/step.ts';
import type { Job } from './services.ts';
import { assertValid } from './validation.ts';

async function assertWired(job: Job, action: string, refused: string): Promise<void> {
  const { tx, kit, node } = job;
  assertValid(kit, node, refused, ['network']);
  await kit
    .interfacesOf(node)
    .network.check?.(job, tx, action)
    .catch((error: unknown) => {
      throw error instanceof Problem ? invalid(`Cannot ${refused} node ${labelOf(node)}: ${error.message}`) : error;
    });
}

/** Work that moves the machine between networks is refused now if that cannot be done, and does not leave it on ours if it fails. */
export async function withNetwork(job: Job, verb: string, workflow: Workflow): Promise<Workflow> {
  const { toService, toTenant, leave, afterFailure, afterService = [] } = job.kit.interfacesOf(job.node).network;
  const { steps, reboot = [], cleanup = [] } = workflow;
  const has = (move: readonly PlannedStep[]): boolean =>
    move.some((step) => steps.includes(step) || reboot.includes(step));
  if ([toService, toTenant, leave].some(has)) await assertWired(job, verb, verb.replace('delete', 'undeploy'));
  if (!has(toService)) return workflow;
  const last = has(toTenant) || verb === 'rescue' ? [] : afterService;
  return { ...workflow, steps: [...steps, ...last], cleanup: [...cleanup, ...afterFailure] };
}

/** For a unit that has attached or detached a VIF. A running instance gets the change at once, and any other at its start. */
export async function followVifs(job: Job, change: 'attach' | 'detach'): Promise<void> {
  const { tx, kit, node, actor } = job;
  const { toTenant } = kit.interfacesOf(node).network;
  if (toTenant.length === 0) return;
  if (change === 'attach') await assertWired(job, change, 'attach a VIF to');
  if (node.provision_state !== 'active') return;
  await kit.conductor.order(
    tx,
    node,
    { change: { last_error: null }, workflow: { steps: toTenant, finish: null } },
    actor,
  );
}
