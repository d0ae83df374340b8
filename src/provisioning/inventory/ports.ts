import { assertUnlocked } from '../../model/lifecycle.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';
import { PORT_DEFAULTS } from '../../model/port.ts';
import { conflict } from '../../model/problem.ts';
import { timestamp } from '../../model/time.ts';
import { newUuid } from '../../model/uuid.ts';
import { dropReservations } from '../../networking/addresses.ts';
import type { Tx } from '../../store/engine.ts';
import { ports } from '../../store/inventory.ts';
import { revise } from '../../store/tables.ts';
import { referredNode } from '../nodes.ts';

export async function createPort(tx: Tx, node: Node, fields: Partial<Port> & Pick<Port, 'address'>): Promise<Port> {
  const port: Port = {
    ...PORT_DEFAULTS,
    ...fields,
    uuid: fields.uuid ?? newUuid(),
    node_uuid: node.uuid,
    created_at: timestamp(Date.now()),
  };
  await ports.insert(tx, port);
  return port;
}

const CABLING = ['portgroup_uuid', 'pxe_enabled', 'local_link_connection', 'physical_network', 'node_uuid'] as const;
const RECABLED_IN = ['enroll', 'manageable', 'inspecting', 'inspect wait'];

/** `node` is the port's present node. */
export async function updatePort(tx: Tx, node: Node, port: Port, change: Partial<Port>): Promise<Port> {
  assertUnlocked(node);
  if (change.node_uuid) assertUnlocked(await referredNode(tx, change.node_uuid));
  const cabling = CABLING.find(
    (field) => field in change && JSON.stringify(change[field]) !== JSON.stringify(port[field]),
  );
  if (cabling && !node.maintenance && !RECABLED_IN.includes(node.provision_state)) {
    throw conflict(
      `A port's ${cabling} cannot change while node ${labelOf(node)} is "${node.provision_state}". Put it in maintenance first.`,
    );
  }
  if (change.address && change.address !== port.address) await dropReservations(tx, port.address);
  return revise(tx, ports, port, change);
}

export async function deletePort(tx: Tx, node: Node, port: Port): Promise<void> {
  assertUnlocked(node);
  await dropReservations(tx, port.address);
  await ports.delete(tx, { uuid: port.uuid });
}
