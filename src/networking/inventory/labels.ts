/** Roles, zones and NIC tags are ordinary fields of nodes and ports, which Ironic's clients can set too. */
import { assertUnlocked } from '../../model/lifecycle.ts';
import type { Operation } from '../../model/networks/backend.ts';
import { tagsIn } from '../../model/networks/links.ts';
import { isRoleTrait, traitOf } from '../../model/networks/roles.ts';
import type { Port } from '../../model/port.ts';
import type { Portgroup } from '../../model/portgroup.ts';
import { invalid } from '../../model/problem.ts';
import { MAX_TRAITS } from '../../model/traits.ts';
import type { Tx } from '../../store/engine.ts';
import { portgroups, ports } from '../../store/inventory.ts';
import { record } from '../../store/journal.ts';
import type { Table } from '../../store/table.ts';
import { nodes, revise } from '../../store/tables.ts';

export async function setRoles(tx: Tx, { server, roles, zone, change }: Operation<'set roles'>): Promise<void> {
  const node = await nodes.require(tx, server.id);
  assertUnlocked(node);
  const traits = [...node.traits.filter((trait) => !isRoleTrait(trait)), ...roles.map(traitOf)].sort();
  if (traits.length > MAX_TRAITS) throw invalid(`A node can have at most ${MAX_TRAITS} traits.`);
  await revise(tx, nodes, node, {
    traits,
    properties: { ...node.properties, ...(zone && { availability_zone: zone }) },
  });
  await record(tx, node.uuid, { kind: 'network', message: `Set ${change.summary}` });
}

export async function setTags(tx: Tx, { server, link, tags }: Operation<'set tags'>): Promise<void> {
  assertUnlocked(await nodes.require(tx, server.id));
  const dropped = link.tags.filter((tag) => !tags.includes(tag));
  async function retag<T extends Port | Portgroup>(table: Table<T>, part: T, added: readonly string[]): Promise<void> {
    if (dropped.includes(part.physical_network ?? ''))
      throw invalid(
        `The tag ${part.physical_network} is the physical_network of ${link.names[0]}. Change that instead.`,
      );
    const nic_tags = [...new Set([...tagsIn(part).filter((tag) => !dropped.includes(tag)), ...added])];
    if (`${nic_tags}` !== `${tagsIn(part)}`)
      await revise(tx, table, part, { extra: { ...part.extra, nic_tags } } as unknown as Partial<T>);
  }
  const added = tags.filter((tag) => !link.tags.includes(tag));
  if (link.aggregated) {
    await retag(portgroups, await portgroups.require(tx, link.id), added);
    for (const port of await ports.list(tx, { node_uuid: server.id, portgroup_uuid: link.id }))
      await retag(ports, port, []);
  } else await retag(ports, await ports.require(tx, link.id), added);
  await record(tx, server.id, {
    kind: 'network',
    message: `The tags of ${link.names[0]} are now: ${tags.join(', ') || 'none'}`,
  });
}
