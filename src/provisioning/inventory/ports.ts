import {
  assertMayReaddress,
  assertMayRecable,
  assertNotStandalone,
  assertSameNetwork,
  carriesVifs,
  firstChanged,
} from '../../model/cabling.ts';
import { newEntity } from '../../model/entity.ts';
import { merged } from '../../model/json.ts';
import { assertUnlocked } from '../../model/lifecycle.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';
import { PORT_DEFAULTS } from '../../model/port.ts';
import type { Portgroup } from '../../model/portgroup.ts';
import { conflict, invalid } from '../../model/problem.ts';
import { vifOf } from '../../model/vifs.ts';
import { dropReservations } from '../../networking/addresses.ts';
import type { Tx } from '../../store/engine.ts';
import { portgroups, ports } from '../../store/inventory.ts';
import { revise } from '../../store/tables.ts';
import { membersOf } from './portgroups.ts';

/** The portgroup that a port names, if it can be a member. */
async function groupFor(tx: Tx, port: Port): Promise<Portgroup | undefined> {
  const { portgroup_uuid: uuid, node_uuid } = port;
  if (!uuid) return undefined;
  const group = await portgroups.find(tx, { uuid, node_uuid });
  if (!group) throw invalid(`Node ${node_uuid} has no portgroup ${uuid}. A port and its portgroup belong to one node.`);
  const others = (await membersOf(tx, group)).filter((member) => member.uuid !== port.uuid);
  assertSameNetwork(port, group, others);
  return group;
}

function assertNoVif(node: Node, port: Port, action: string): void {
  const vif = vifOf(port);
  if (!vif || node.maintenance) return;
  throw conflict(
    `Cannot ${action} port ${port.uuid}: it carries VIF ${vif}. Detach that, or put node ${labelOf(node)} in maintenance.`,
  );
}

/** Steps call this too, so it does not mind the node being locked. */
export async function createPort(tx: Tx, node: Node, fields: Partial<Port> & Pick<Port, 'address'>): Promise<Port> {
  const port: Port = merged(PORT_DEFAULTS, fields, newEntity(fields), { node_uuid: node.uuid });
  const group = await groupFor(tx, port);
  // As in Ironic, a client that says nothing of pxe_enabled is not refused for its default.
  if (group && fields.pxe_enabled) assertNotStandalone(port, group);
  await ports.insert(tx, port);
  return port;
}

/** `node` is the port's present node, and `destination` the one that `change` gives it. */
export async function updatePort(
  tx: Tx,
  node: Node,
  port: Port,
  change: Partial<Port>,
  destination: Node = node,
): Promise<Port> {
  const after = { ...port, ...change };
  const identity = firstChanged(port, after, 'address', 'node_uuid');
  const cabling = firstChanged(
    port,
    after,
    'portgroup_uuid',
    'pxe_enabled',
    'local_link_connection',
    'physical_network',
  );
  for (const each of [node, destination]) {
    assertUnlocked(each);
    if (identity) assertMayReaddress(each, `A port's ${identity}`);
    if (cabling) assertMayRecable(each, `A port's ${cabling}`);
  }
  if (after.node_uuid !== port.node_uuid) assertNoVif(node, port, 'move');
  const group = identity || cabling ? await groupFor(tx, after) : undefined;
  if (group && carriesVifs(destination) && firstChanged(port, after, 'portgroup_uuid', 'pxe_enabled')) {
    assertNotStandalone(after, group);
  }
  if (after.address !== port.address) await dropReservations(tx, port.address);
  return revise(tx, ports, port, change);
}

export async function deletePort(tx: Tx, node: Node, port: Port): Promise<void> {
  assertUnlocked(node);
  assertNoVif(node, port, 'delete');
  await dropReservations(tx, port.address);
  await ports.delete(tx, { uuid: port.uuid });
}
