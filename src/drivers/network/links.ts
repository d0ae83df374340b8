/** Where a node's cables lead, by the inventory. */
import type { Node } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { portsMeant } from '../../model/switch-ports.ts';
import type { Link } from '../../model/vlans.ts';
import { labelOfLink, linksOf, switchOf } from '../../model/vlans.ts';
import type { Reader } from '../../store/engine.ts';
import { carriersOf, leadingTo, ports } from '../../store/inventory.ts';
import { switches } from '../../store/switches.ts';
import { allOf } from '../../store/table.ts';
import { dialectOf } from './switch-ports.ts';

export async function readLinks(db: Reader, node: Node): Promise<Link[]> {
  const carriers = await carriersOf(db, node);
  const given = (key: string): { oneOf: string[] } => ({
    oneOf: carriers.ports.map(({ local_link_connection: link }) => String(link[key] ?? '')),
  });
  const links = linksOf(
    carriers,
    await switches.list(db, { anyOf: [{ name: given('switch_info') }, { mac: given('switch_id') }] }),
  );
  for (const link of links) dialectOf(link.switch);
  return links;
}

/** A slip in one port's record must not cut off a switch, or another node. */
export async function assertOwnLinks(db: Reader, node: Node, links: readonly Link[]): Promise<void> {
  for (const link of links) {
    const children = await switches.list(db, { parent: link.switch.name });
    const kept = [...link.switch.uplinks, ...children.flatMap(({ parent_port }) => parent_port ?? [])];
    if (kept.some((port) => portsMeant(port, [link.port]).length > 0))
      throw invalid(
        `${labelOfLink(link)} leads to another switch, so it is left alone. Correct the port's local_link_connection.`,
      );
    const rival = (await ports.list(db, allOf(leadingTo(link.port)))).find(
      (port) => port.node_uuid !== node.uuid && switchOf(port, [link.switch]),
    );
    if (rival)
      throw invalid(
        `The port ${rival.address} of another node leads to ${labelOfLink(link)} too. Correct one of the two.`,
      );
  }
}
