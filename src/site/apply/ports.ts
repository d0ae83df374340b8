/** The ports and portgroups of one entry. */
import { assertMayReaddress, assertMayRecable } from '../../model/cabling.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { change } from '../../model/plan.ts';
import type { Port } from '../../model/port.ts';
import type { Portgroup } from '../../model/portgroup.ts';
import { invalid } from '../../model/problem.ts';
import type { SiteNode, SitePort, SitePortgroup } from '../../model/site.ts';
import { portsIn } from '../../model/site.ts';
import { newUuid } from '../../model/uuid.ts';
import { createPortgroup, updatePortgroup } from '../../provisioning/inventory/portgroups.ts';
import { createPort, deletePort, updatePort } from '../../provisioning/inventory/ports.ts';
import type { Tx } from '../../store/engine.ts';
import { portgroups, ports } from '../../store/inventory.ts';
import type { Section } from './section.ts';
import { differing, partOf } from './section.ts';
import type { Stock } from './stock.ts';

export interface Owner {
  readonly label: string;
  readonly node: Node | undefined;
  /** The node as it is in the transaction, once that has made or locked it. */
  current(tx: Tx): Promise<Node>;
}

const CABLING = ['portgroup_uuid', 'pxe_enabled', 'local_link_connection', 'physical_network'];

function planPort(
  section: Section,
  stock: Stock,
  { label, node, current }: Owner,
  { uuid, ...given }: SitePort,
  portgroup_uuid?: string,
): void {
  const stored = stock.byMac.get(given.address);
  const fields = { ...given, ...(portgroup_uuid && { portgroup_uuid }) } as Partial<Port> & Pick<Port, 'address'>;
  const about = { subject: label, kind: 'port' };
  if (!stored) {
    // The enrolment's own line counts the ports of a new node, so that a thousand alike read as one.
    const shown = node
      ? [change({ ...about, action: 'create', summary: `add the port ${given.address}`, after: given as JsonObject })]
      : [];
    section.add(label, shown, async ({ tx }) => createPort(tx, await current(tx), { ...fields, uuid }));
    return;
  }
  const holder = stock.byIdent.get(stored.node_uuid);
  if (!node || holder !== node)
    throw invalid(`The MAC ${given.address} belongs to the node ${holder && labelOf(holder)}.`);
  const changed = differing(stored, fields);
  const names = Object.keys(changed);
  if (names.length === 0) return;
  const recabled = names.find((name) => CABLING.includes(name));
  if (recabled) assertMayRecable(node, `A port's ${recabled}`);
  const keys = names.filter((name) => name !== 'portgroup_uuid');
  const summary = `change ${names.join(', ')} of the port ${given.address}`;
  section.add(
    label,
    [change({ ...about, action: 'update', summary, before: partOf(stored, keys), after: partOf(changed, keys) })],
    async ({ tx }) => updatePort(tx, await current(tx), await ports.require(tx, stored.uuid), changed),
  );
}

/** Returns the UUID that it has or will have. */
function planGroup(
  section: Section,
  stock: Stock,
  { label, node, current }: Owner,
  { ports: members = [], uuid, ...given }: SitePortgroup,
): string {
  const own = (node && stock.groupsOf.get(node.uuid)) ?? [];
  const stored =
    own.find((group) => group.uuid === uuid || group.name === given.name || group.address === given.address) ??
    own.find((group) => members.some(({ address }) => stock.byMac.get(address)?.portgroup_uuid === group.uuid));
  const title = `the portgroup ${given.name ?? given.address ?? uuid ?? `of ${members[0]?.address}`}`;
  const about = { subject: label, kind: 'portgroup' };
  if (!stored) {
    const fields = { ...given, uuid: uuid ?? newUuid() };
    section.add(
      label,
      [change({ ...about, action: 'create', summary: `add ${title}`, after: given as JsonObject })],
      async ({ tx, kit }) =>
        createPortgroup(tx, await current(tx), { mode: kit.settings.DEFAULT.default_portgroup_mode, ...fields }),
    );
    return fields.uuid;
  }
  const changed: Partial<Portgroup> = differing(stored, given);
  const names = Object.keys(changed);
  if (names.length > 0) {
    const summary = `change ${names.join(', ')} of ${title}`;
    section.add(
      label,
      [change({ ...about, action: 'update', summary, before: partOf(stored, names), after: partOf(changed, names) })],
      async ({ tx }) => updatePortgroup(tx, await current(tx), await portgroups.require(tx, stored.uuid), changed),
    );
  }
  return stored.uuid;
}

export function planPorts(section: Section, stock: Stock, owner: Owner, entry: SiteNode, prune: boolean): void {
  const { label, node, current } = owner;
  for (const port of entry.ports ?? []) section.attempt(label, () => planPort(section, stock, owner, port));
  for (const group of entry.portgroups ?? []) {
    const uuid = planGroup(section, stock, owner, group);
    for (const port of group.ports ?? []) section.attempt(label, () => planPort(section, stock, owner, port, uuid));
  }
  if (!prune || !node || !entry.ports) return;
  const listed = new Set(portsIn(entry).map(({ address }) => address));
  for (const { uuid, address } of stock.portsOf.get(node.uuid)?.filter((port) => !listed.has(port.address)) ?? []) {
    section.attempt(label, () => assertMayReaddress(node, `The port ${address} is not in the file, but its ports`));
    section.add(
      label,
      [change({ subject: label, kind: 'port', action: 'delete', summary: `remove the port ${address}` })],
      async ({ tx }) => deletePort(tx, await current(tx), await ports.require(tx, uuid)),
    );
  }
}
