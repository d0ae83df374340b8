/** The nodes of a site's document, with all that belongs to them. */
import { isDeepStrictEqual } from 'node:util';
import { amendNode, recordOf } from '../../hardware/declared.ts';
import type { Library } from '../../model/hardware/library.ts';
import { refuseAll } from '../../model/hardware/library.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { namesAnotherBmc } from '../../model/node-rules.ts';
import { change } from '../../model/plan.ts';
import { conflict, invalid } from '../../model/problem.ts';
import { maskSecrets } from '../../model/secrets.ts';
import type { Licence, SiteNode } from '../../model/site.ts';
import { labelOfEntry, portsIn } from '../../model/site.ts';
import { counted } from '../../model/spelling.ts';
import { createNode, deleteNode, findNode, updateNode } from '../../provisioning/nodes.ts';
import type { Services } from '../../provisioning/services.ts';
import type { Reader } from '../../store/engine.ts';
import { nodes } from '../../store/tables.ts';
import type { Managed } from './clashes.ts';
import { repeatedIn, sameNodeIn, sharedBmcs } from './clashes.ts';
import { planImage } from './images.ts';
import type { NodeEdit } from './node-edit.ts';
import { changedNames, editOf } from './node-edit.ts';
import type { Owner } from './ports.ts';
import { planPorts } from './ports.ts';
import type { Section } from './section.ts';
import { partOf } from './section.ts';
import type { Stock } from './stock.ts';

interface Planning {
  readonly db: Reader;
  readonly kit: Services;
  readonly section: Section;
  readonly stock: Stock;
  readonly licence: Licence;
  /** As it will be. */
  readonly library: Library;
  /** The UUIDs of those that there will be. */
  readonly chassis: ReadonlySet<string>;
}

/** By UUID, else by name. Ironic's files may give neither, and then a port tells. */
function nodeMeant({ byIdent, byMac }: Stock, entry: SiteNode): Node | undefined {
  const namesake = entry.name === undefined ? undefined : byIdent.get(entry.name);
  if (entry.uuid) {
    if (namesake && namesake.uuid !== entry.uuid) throw invalid(`The node of that name has the UUID ${namesake.uuid}.`);
    return byIdent.get(entry.uuid);
  }
  if (entry.name) return namesake;
  const macs = portsIn(entry).map(({ address }) => address);
  if (macs.length === 0) throw invalid('It needs a name, a uuid or a port, or each run would enrol it again.');
  return macs.map((mac) => byIdent.get(byMac.get(mac)?.node_uuid ?? '')).find(Boolean);
}

async function planEdit(
  { db, kit, section, licence, chassis }: Planning,
  entry: SiteNode,
  node: Node | undefined,
): Promise<NodeEdit | undefined> {
  const subject = labelOfEntry(entry);
  const parameters = node && entry.bmc_address ? (await recordOf(db, kit, node.uuid)).values : {};
  const edit = section.attempt(subject, () => {
    const { chassis_uuid: uuid } = entry;
    if (uuid && !chassis.has(uuid)) throw invalid(`There is no chassis ${uuid}.`);
    return editOf(kit, entry, node, licence.prune, parameters);
  });
  if (edit && edit.spared.length > 0) {
    const message = `A hardware pipeline has set ${edit.spared.join(', ')}. To overrule it, give the key in driver_info.`;
    section.warnings.push({ subject, kind: 'left as it is', message });
  }
  return edit;
}

function planRecord({ section }: Planning, entry: SiteNode, node: Node | undefined, edit: NodeEdit): Owner {
  const label = labelOfEntry(entry);
  const fields = Object.keys(edit.change);
  const about = { subject: label, kind: 'node', after: maskSecrets(edit.change as JsonObject) };
  let made: Node | undefined;
  const current: Owner['current'] = async (tx) => made ?? nodes.require(tx, node?.uuid ?? '');
  if (!node) {
    const macs = portsIn(entry).map(({ address }) => address);
    const summary = `enrol as ${edit.driver}${macs.length > 0 ? ` with ${counted(macs.length, 'port')}` : ''}`;
    section.add(
      label,
      [change({ ...about, action: 'create', summary, after: { ...about.after, ports: macs } })],
      async (unit) => {
        made = await createNode(unit, { ...edit.change, driver: edit.driver, uuid: entry.uuid });
      },
    );
  } else if (fields.length > 0) {
    const summary = `change ${changedNames(edit).join(', ')}`;
    section.add(
      label,
      [change({ ...about, action: 'update', summary, before: partOf(node, fields) })],
      async (unit) => {
        // On PostgreSQL the stock was read without a lock.
        const now = await current(unit.tx);
        if (!isDeepStrictEqual(partOf(now, [...fields, 'secrets']), partOf(node, [...fields, 'secrets'])))
          throw conflict('It has changed meanwhile.');
        await updateNode({ ...unit, node: now }, edit.change);
      },
    );
  }
  return { label, node, current };
}

async function planProfiles(
  { db, kit, section, licence, library }: Planning,
  { label, node, current }: Owner,
  wanted: readonly string[],
): Promise<void> {
  const attached = node ? (await recordOf(db, kit, node.uuid)).profiles : [];
  const attach = wanted.filter((name) => !attached.includes(name));
  const detach = licence.prune ? attached.filter((name) => !wanted.includes(name)) : [];
  section.attempt(label, () => refuseAll(attach.flatMap((name) => library.missing('profile', name))));
  const about = { subject: label, kind: 'attachment' };
  const changes = [
    ...attach.map((name) => change({ ...about, action: 'create', summary: `attach the profile ${name}` })),
    ...detach.map((name) => change({ ...about, action: 'delete', summary: `detach the profile ${name}` })),
  ];
  if (changes.length > 0)
    section.add(label, changes, async ({ tx }) =>
      amendNode(tx, kit, await current(tx), { params: {}, attach, detach }),
    );
}

function planParent(
  { section, stock }: Planning,
  { label, node, current }: Owner,
  ident: string,
  coming: ReadonlySet<string | undefined>,
): void {
  const parent = stock.byIdent.get(ident);
  if (!parent && !coming.has(ident)) throw invalid(`There is no node ${ident} to be its parent.`);
  if (parent && node?.parent_node === parent.uuid) return;
  section.add(
    label,
    [change({ subject: label, kind: 'parent', action: 'update', summary: `make it a child of ${ident}` })],
    async (unit) =>
      updateNode({ ...unit, node: await current(unit.tx) }, { parent_node: (await findNode(unit.tx, ident)).uuid }),
  );
}

function planRemoval({ section }: Planning, node: Node): void {
  const subject = labelOf(node);
  const assertUnused = ({ provision_state: state, instance_uuid }: Node): void => {
    if (instance_uuid || !['enroll', 'manageable', 'available'].includes(state))
      throw invalid(
        `It is not in the file, and ${instance_uuid ? 'has an instance' : `is in the state "${state}"`}. Add it, or undeploy it first.`,
      );
  };
  section.attempt(subject, () => assertUnused(node));
  section.add(
    subject,
    [change({ subject, kind: 'node', action: 'delete', summary: 'remove from the inventory' })],
    async (unit) => {
      const now = await nodes.require(unit.tx, node.uuid);
      assertUnused(now);
      await deleteNode({ ...unit, node: now });
    },
  );
}

export async function planNodes(planning: Planning, entries: readonly SiteNode[]): Promise<void> {
  const { section, stock, licence } = planning;
  section.report({ problems: repeatedIn(entries), warnings: [] });
  const matched = entries.flatMap(
    (entry) => section.attempt(labelOfEntry(entry), () => ({ entry, node: nodeMeant(stock, entry) })) ?? [],
  );
  section.report({ problems: sameNodeIn(matched), warnings: [] });
  const listed = new Set(matched.map(({ node }) => node));
  const others = stock.nodes.filter((node) => !listed.has(node));
  // Children go before their parents.
  if (licence.prune)
    for (const node of others.toSorted((a, b) => Number(!a.parent_node) - Number(!b.parent_node)))
      planRemoval(planning, node);

  const managed: Managed[] = (licence.prune ? [] : others).map((node) => ({
    ...node,
    label: labelOf(node),
    isEdited: false,
  }));
  const children: [Owner, string][] = [];
  for (const { entry, node } of matched) {
    const edit = await planEdit(planning, entry, node);
    if (!edit) continue;
    const owner = planRecord(planning, entry, node, edit);
    managed.push({
      ...edit,
      label: owner.label,
      isEdited: namesAnotherBmc(edit.before?.driver_info ?? {}, edit.driver_info),
    });
    planPorts(section, stock, owner, entry, licence.prune);
    if (entry.profiles) await planProfiles(planning, owner, entry.profiles);
    if (entry.parent_node) children.push([owner, entry.parent_node]);
    planImage(section, entry, node, licence);
  }
  const coming = new Set(children.length > 0 ? entries.flatMap(({ name, uuid }) => [name, uuid]) : []);
  for (const [owner, parent] of children)
    section.attempt(owner.label, () => planParent(planning, owner, parent, coming));
  section.report({ problems: sharedBmcs(managed), warnings: [] });
}
