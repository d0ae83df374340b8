import type { Node } from '../../../model/node.ts';
import { labelOf } from '../../../model/node.ts';
import { invalid } from '../../../model/problem.ts';
import { stepsOf } from '../../../provisioning/agenda.ts';
import type { Wishes } from '../../../provisioning/orders.ts';
import type { Tx } from '../../../store/engine.ts';
import type { View } from '../../route.ts';
import { findRecord } from '../records.ts';
import { RUNBOOK, TRAITS_SINCE } from './runbooks.ts';

/** What a request to clean or service a node asks for by naming a runbook. */
export async function wishesOfRunbook(tx: Tx, node: Node, view: View, ident: string): Promise<Wishes> {
  const runbook = await findRecord(tx, RUNBOOK, view, ident, 'baremetal:runbook:use');
  // Clients ask for the newest version by themselves, so a runbook that was written before traits must go on fitting.
  const approving = view.version >= TRAITS_SINCE && runbook.traits.length > 0 ? runbook.traits : [runbook.name];
  if (!approving.some((trait) => node.traits.includes(trait))) {
    throw invalid(
      `Runbook ${runbook.name} has not been approved for node ${labelOf(node)}: the node has none of the traits ${approving.join(', ')}. An administrator can give the two a trait in common.`,
    );
  }
  const steps = stepsOf(view.services.vault, runbook).toSorted((a, b) => a.order - b.order);
  return { steps, disableRamdisk: runbook.disable_ramdisk };
}
