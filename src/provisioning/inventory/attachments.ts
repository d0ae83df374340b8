/** What is attached to a node for its instance: VIFs and volumes. */
import { carriesVifs } from '../../model/cabling.ts';
import { assertUnlocked } from '../../model/lifecycle.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { conflict, invalid } from '../../model/problem.ts';
import type { Carrier, Carriers, Placement } from '../../model/vifs.ts';
import { freeCarrierOn, infoWithVif, isPort, vifOf } from '../../model/vifs.ts';
import type { Reader, Tx } from '../../store/engine.ts';
import { carriersOf, portgroups, ports, volumeTargets } from '../../store/inventory.ts';
import { revise } from '../../store/tables.ts';

const all = (carriers: Carriers): Carrier[] => [...carriers.ports, ...carriers.portgroups];

function setVif(tx: Tx, carrier: Carrier, id: string | null): Promise<unknown> {
  const change = { internal_info: infoWithVif(carrier, id) };
  return isPort(carrier) ? revise(tx, ports, carrier, change) : revise(tx, portgroups, carrier, change);
}

export async function vifsOf(db: Reader, node: Node): Promise<string[]> {
  return carriesVifs(node) ? all(await carriersOf(db, node)).flatMap((carrier) => vifOf(carrier) ?? []) : [];
}

export async function attachVif(
  tx: Tx,
  node: Node,
  id: string,
  placement: Placement,
  physical: readonly string[] = [],
): Promise<void> {
  assertUnlocked(node);
  if (!carriesVifs(node)) return;
  const carriers = await carriersOf(tx, node);
  const holder = all(carriers).find((carrier) => vifOf(carrier) === id);
  if (holder) {
    throw conflict(`VIF ${id} is already attached to ${isPort(holder) ? 'port' : 'portgroup'} ${holder.uuid}.`);
  }
  const carrier = freeCarrierOn(physical, carriers, placement);
  if (!carrier) {
    const wanted = placement.port_uuid ?? placement.portgroup_uuid;
    const reason = wanted
      ? `${wanted} is neither a free port outside a portgroup nor a free portgroup with ports`
      : 'not enough free physical ports';
    throw invalid(
      `Unable to attach VIF ${id} to node ${labelOf(node)}: ${reason}${physical.length > 0 ? ` on ${physical.join(' or ')}` : ''}.`,
    );
  }
  await setVif(tx, carrier, id);
}

export async function detachVif(tx: Tx, node: Node, id: string): Promise<void> {
  assertUnlocked(node);
  const holder = all(await carriersOf(tx, node)).find((carrier) => vifOf(carrier) === id);
  if (holder) await setVif(tx, holder, null);
  else if (carriesVifs(node)) throw invalid(`VIF ${id} is not attached to node ${labelOf(node)}.`);
}

/** Ends what was attached to a node for its instance. Volume connectors are the machine's own, and stay. */
export async function releaseAttachments(tx: Tx, node: Node): Promise<void> {
  for (const carrier of all(await carriersOf(tx, node))) if (vifOf(carrier)) await setVif(tx, carrier, null);
  await volumeTargets.delete(tx, { node_uuid: node.uuid });
}
