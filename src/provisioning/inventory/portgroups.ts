import { assertMayRecable, assertNotStandalone, carriesVifs } from '../../model/cabling.ts';
import { newEntity } from '../../model/entity.ts';
import { assertUnlocked } from '../../model/lifecycle.ts';
import type { Node } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';
import type { Portgroup } from '../../model/portgroup.ts';
import { PORTGROUP_DEFAULTS } from '../../model/portgroup.ts';
import { invalid } from '../../model/problem.ts';
import type { Reader, Tx } from '../../store/engine.ts';
import { portgroups, ports } from '../../store/inventory.ts';
import { revise } from '../../store/tables.ts';

export const membersOf = (db: Reader, { uuid, node_uuid }: Portgroup): Promise<Port[]> =>
  ports.list(db, { node_uuid, portgroup_uuid: uuid });

function assertEmpty(group: Portgroup, members: readonly Port[], action: string): void {
  if (members.length === 0) return;
  const addresses = members.map(({ address }) => address).join(', ');
  throw invalid(`Cannot ${action} portgroup ${group.uuid}: it contains ports (${addresses}). Take them out first.`);
}

export async function createPortgroup(tx: Tx, node: Node, fields: Partial<Portgroup>): Promise<Portgroup> {
  const group: Portgroup = { ...PORTGROUP_DEFAULTS, ...fields, ...newEntity(fields), node_uuid: node.uuid };
  await portgroups.insert(tx, group);
  return group;
}

/** Members follow the group to another physical network: one by one, each would differ from the rest. */
export async function updatePortgroup(
  tx: Tx,
  node: Node,
  group: Portgroup,
  change: Partial<Portgroup>,
  destination: Node = node,
): Promise<Portgroup> {
  const after = { ...group, ...change };
  const members = await membersOf(tx, group);
  for (const each of [node, destination]) assertUnlocked(each);
  if (after.node_uuid !== group.node_uuid) {
    assertMayRecable(destination, "A portgroup's node_uuid");
    assertEmpty(group, members, 'move');
  }
  if (carriesVifs(node) && group.standalone_ports_supported) {
    for (const port of members) assertNotStandalone(port, after);
  }
  const { physical_network } = after;
  if (physical_network !== group.physical_network) {
    for (const port of members.filter((member) => member.physical_network !== physical_network)) {
      assertMayRecable(node, "The physical_network of a portgroup's ports");
      await revise(tx, ports, port, { physical_network });
    }
  }
  return revise(tx, portgroups, group, change);
}

export async function deletePortgroup(tx: Tx, node: Node, group: Portgroup): Promise<void> {
  assertUnlocked(node);
  assertEmpty(group, await membersOf(tx, group), 'delete');
  await portgroups.delete(tx, { uuid: group.uuid });
}
