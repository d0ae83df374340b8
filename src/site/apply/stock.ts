/** The inventory as a plan finds it, read once and indexed. */
import type { Chassis } from '../../model/chassis.ts';
import { groupBy } from '../../model/lists.ts';
import type { Mac } from '../../model/mac.ts';
import type { Node } from '../../model/node.ts';
import type { Port } from '../../model/port.ts';
import type { Portgroup } from '../../model/portgroup.ts';
import type { Reader } from '../../store/engine.ts';
import { chassis, portgroups, ports } from '../../store/inventory.ts';
import { nodes } from '../../store/tables.ts';

export interface Stock {
  readonly nodes: readonly Node[];
  readonly chassis: readonly Chassis[];
  /** By name and by UUID. */
  readonly byIdent: ReadonlyMap<string, Node>;
  readonly byMac: ReadonlyMap<Mac, Port>;
  /** These two are by their node's UUID. */
  readonly portsOf: ReadonlyMap<string, Port[]>;
  readonly groupsOf: ReadonlyMap<string, Portgroup[]>;
}

export async function takeStock(db: Reader): Promise<Stock> {
  const [allNodes, allPorts] = [await nodes.list(db), await ports.list(db)];
  return {
    nodes: allNodes,
    chassis: await chassis.list(db),
    byIdent: new Map(allNodes.flatMap((node) => [[node.uuid, node] as const, [node.name ?? node.uuid, node] as const])),
    byMac: new Map(allPorts.map((port) => [port.address, port])),
    portsOf: groupBy(allPorts, ({ node_uuid }) => node_uuid),
    groupsOf: groupBy(await portgroups.list(db), ({ node_uuid }) => node_uuid),
  };
}
