/** How nodes and their journals look in a terminal. */

import type { ApiJournalEntry, ApiNode } from '../client/client.ts';
import { bmcOf } from '../client/enrolment.ts';
import type { Json } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { labelOf } from '../model/node.ts';
import type { Port } from '../model/port.ts';
import { formatTable, paint } from './terminal.ts';

const text = (value: Json | undefined): string =>
  typeof value === 'object' ? (value ? JSON.stringify(value) : '') : String(value ?? '');

const powerOf = (node: ApiNode): string => node.power_state?.replace('power ', '') ?? 'unknown';

export function nodeList(nodes: readonly ApiNode[]): string {
  if (nodes.length === 0) return 'There are no nodes. Add one with `rackwake node add`.';
  const remark = (node: ApiNode): string =>
    [node.maintenance && 'in maintenance', node.last_error && printable(node.last_error, 60)]
      .filter(Boolean)
      .join('; ');
  return formatTable([
    ['NAME', 'STATE', 'POWER', 'DRIVER', 'BMC', 'REMARK'],
    ...nodes.map((node) => [
      labelOf(node),
      node.provision_state,
      powerOf(node),
      node.driver,
      bmcOf(node) || '-',
      remark(node),
    ]),
  ]);
}

export function journalLine({ at, kind, severity, message }: ApiJournalEntry, stream: NodeJS.WriteStream): string {
  const style = severity === 'error' ? 'red' : severity === 'warning' ? 'yellow' : kind === 'state' ? 'bold' : 'reset';
  return `${paint('dim', `${new Date(at).toTimeString().slice(0, 8)}  ${kind.padEnd(5)}`, stream)}  ${paint(style, printable(message), stream)}`;
}

export function nodeDetails(
  node: ApiNode,
  ports: readonly Port[],
  journal: readonly ApiJournalEntry[],
  advice: readonly string[],
): string {
  const facts = {
    Name: node.name,
    UUID: node.uuid,
    State:
      node.provision_state + (node.target_provision_state ? ` (on the way to ${node.target_provision_state})` : ''),
    Power: powerOf(node),
    Driver: node.driver,
    BMC: bmcOf(node),
    Ports: ports.map(({ address }) => address).join(', '),
    Image: text(node.instance_info.image_source),
    'Root disk': text(node.instance_info.root_device ?? node.properties.root_device),
    Maintenance: node.maintenance && (node.maintenance_reason ?? 'yes'),
    'Last error': node.last_error,
    Check: advice.join(' '),
  };
  const rows = Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return [formatTable(rows), '', ...journal.map((entry) => journalLine(entry, process.stdout))].join('\n');
}
