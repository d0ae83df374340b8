import { assertUnlocked } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import type { PlannedStep } from '../model/step.ts';
import type { Job } from './services.ts';

/** Starts work that leaves the provision state alone. The node is locked until it ends, and a failure goes to `last_error`. */
export function act(
  { tx, kit, node, actor }: Job,
  steps: readonly PlannedStep[],
  change?: Partial<Node>,
): Promise<void> {
  assertUnlocked(node);
  return kit.conductor.order(
    tx,
    node,
    { change: { last_error: null, ...change }, workflow: { steps, finish: null } },
    actor,
  );
}
