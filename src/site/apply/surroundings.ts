/** The parts of a site that have planners of their own: switches, networks, profiles, chassis and cables. */
import { defineSwitches, deleteSwitch, planSwitches } from '../../discovery/definitions.ts';
import { defineSlots, planSlots } from '../../discovery/slots.ts';
import { libraryOf, reviseLibrary } from '../../hardware/content.ts';
import type { Chassis } from '../../model/chassis.ts';
import { CHASSIS_DEFAULTS } from '../../model/chassis.ts';
import { newEntity } from '../../model/entity.ts';
import { keyOf } from '../../model/hardware/content.ts';
import { Library } from '../../model/hardware/library.ts';
import { withItems } from '../../model/hardware/revision.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import type { ExpectedMachine } from '../../model/machine-sheet.ts';
import type { Plan } from '../../model/plan.ts';
import { change, requireApplicable } from '../../model/plan.ts';
import { invalid, Problem } from '../../model/problem.ts';
import type { Site, SiteNode } from '../../model/site.ts';
import { labelOfEntry } from '../../model/site.ts';
import type { Switch, SwitchDefinition } from '../../model/switch.ts';
import { Findings } from '../../networking/findings.ts';
import { assertDescribedAs } from '../../networking/inventory/vnics.ts';
import { planDescription } from '../../networking/plans/describe.ts';
import { openBackend } from '../../networking/tasks.ts';
import { readTopology } from '../../networking/topology-input.ts';
import { sha256 } from '../../platform/hash.ts';
import type { Services } from '../../provisioning/services.ts';
import type { Reader } from '../../store/engine.ts';
import { chassis } from '../../store/inventory.ts';
import { storeTopology } from '../../store/networking.ts';
import { switches } from '../../store/switches.ts';
import { revise } from '../../store/tables.ts';
import { differing, partOf, Section } from './section.ts';
import type { Stock } from './stock.ts';

/** The whole site's digest has been checked by then. */
const ifSound = (plan: Plan): void => requireApplicable(plan, plan.digest);

/** It reads the fleet by itself, so it is planned before the transaction, which then checks its premise. */
export async function planNetworks(kit: Services, description: JsonObject | undefined): Promise<Section> {
  const section = new Section();
  if (!description) return section;
  if (kit.settings.networking.backend === 'triton')
    throw invalid('On Triton, describe the networks with `rackwake networking set`.');
  const found = new Findings();
  const topology = readTopology(description, found);
  const { fleet } = await openBackend(kit);
  planDescription(fleet, topology, found);
  section.report(found);
  const changes = found.operations.map((operation) => operation.change);
  if (changes.length > 0)
    section.add('The networks', changes, async ({ tx }) => {
      await assertDescribedAs(tx, fleet.topology);
      await storeTopology(tx, topology);
    });
  return section;
}

export async function planSiteSwitches(
  db: Reader,
  kit: Services,
  section: Section,
  wanted: readonly SwitchDefinition[],
  prune: boolean,
): Promise<void> {
  try {
    const { plan } = await planSwitches(db, kit, wanted);
    section.report(plan);
    if (plan.changes.length > 0)
      section.add('The switches', plan.changes, ({ tx }) => defineSwitches(tx, kit, wanted, ifSound));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    section.problems.push({ subject: 'The switches', kind: 'bad definition', message: error.message });
  }
  const names = new Set(wanted.map(({ name }) => name));
  let others: Switch[] = prune ? (await switches.list(db)).filter(({ name }) => !names.has(name)) : [];
  // Children go before their parents. Those of a loop go last, and the first of them is refused.
  while (others.length > 0) {
    const parents = new Set(others.map(({ parent }) => parent));
    const leaves = others.filter(({ name }) => !parents.has(name));
    for (const { name } of leaves.length > 0 ? leaves : others)
      section.add(name, [change({ subject: name, kind: 'switch', action: 'delete', summary: 'remove' })], ({ tx }) =>
        deleteSwitch(tx, kit, name),
      );
    others = leaves.length > 0 ? others.filter(({ name }) => parents.has(name)) : [];
  }
}

/** Returns the library as it will be. */
export async function planLibrary(
  db: Reader,
  kit: Services,
  section: Section,
  given: readonly Json[],
): Promise<Library> {
  const library = await libraryOf(db, kit);
  const items = given.map((item) =>
    isObject(item) && !Object.keys(item).some((key) => /^kind$/i.test(key)) ? { kind: 'profile', ...item } : item,
  );
  const entries = items.length > 0 && section.attempt('The profiles', () => withItems(library, items, null));
  if (!entries) return library;
  const next = new Library(entries);
  const stored = new Map(library.entries.map(({ item }) => [keyOf(item), item]));
  const changes = entries.flatMap(({ item }) => {
    const was = stored.get(keyOf(item));
    if (JSON.stringify(was) === JSON.stringify(item)) return [];
    const shown = {
      subject: item.name,
      kind: item.kind,
      before: was ? library.shown(was) : null,
      after: next.shown(item),
    };
    return [
      change({ ...shown, action: was ? 'update' : 'create', summary: `${was ? 'change' : 'add'} the ${item.kind}` }),
    ];
  });
  if (changes.length > 0)
    section.add('The profiles', changes, ({ tx }) => reviseLibrary(tx, kit, (now) => withItems(now, items, null)));
  return next;
}

/** Not random, since its nodes name it and the plan must be the same when it is made again. */
const uuidFor = (description: string): string =>
  sha256(`chassis ${description}`).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');

/** Returns the entries of the nodes in them, and every chassis' UUID. */
export function planChassis(
  section: Section,
  stock: Stock,
  wanted: NonNullable<Site['chassis']>,
): { members: SiteNode[]; uuids: Set<string> } {
  const uuids = new Set(stock.chassis.map(({ uuid }) => uuid));
  const members = wanted.flatMap(({ nodes = [], uuid: named, ...given }) => {
    const stored = stock.chassis.find((each) => (named ? each.uuid === named : each.description === given.description));
    const uuid = stored?.uuid ?? named ?? uuidFor(given.description ?? '');
    const changed: Partial<Chassis> = differing(stored ?? {}, given);
    const fields = Object.keys(changed);
    const about = { subject: given.description ?? uuid, kind: 'enclosure', after: partOf(changed, fields) };
    if (!uuids.has(uuid))
      section.add(about.subject, [change({ ...about, action: 'create', summary: 'add the chassis' })], ({ tx }) =>
        chassis.insert(tx, { ...CHASSIS_DEFAULTS, ...changed, ...newEntity({ uuid }) }),
      );
    else if (stored && fields.length > 0)
      section.add(
        about.subject,
        [
          change({
            ...about,
            action: 'update',
            summary: `change ${fields.join(', ')}`,
            before: partOf(stored, fields),
          }),
        ],
        async ({ tx }) => revise(tx, chassis, await chassis.require(tx, uuid), changed),
      );
    uuids.add(uuid);
    return nodes.map((node) => ({ ...node, chassis_uuid: uuid }));
  });
  return { members, uuids };
}

/** What discovery is to know of an entry. A factory login goes with it, since it counts only until the BMC is found. */
function expectationOf(entry: SiteNode): Omit<ExpectedMachine, 'name'> | undefined {
  const { serial, bmc_mac, bmc_switch, bmc_port, bmc_username, bmc_password } = entry;
  const login = entry.bmc_address === undefined && { bmc_username, bmc_password };
  const row = {
    serial,
    bmc_mac,
    bmc_switch,
    bmc_port,
    switch: entry.switch,
    port: entry.switch_port,
    address: entry.ip_address,
    ...login,
  };
  return Object.values(row).some((value) => value !== undefined) ? row : undefined;
}

export async function planCables(
  db: Reader,
  kit: Services,
  section: Section,
  entries: readonly SiteNode[],
  coming: readonly SwitchDefinition[],
): Promise<void> {
  const rows = entries.flatMap((entry): ExpectedMachine[] => {
    const row = expectationOf(entry);
    if (row && !entry.name)
      section.problems.push({
        subject: labelOfEntry(entry),
        kind: 'bad definition',
        message: 'A node that is to be discovered needs a name.',
      });
    return row && entry.name ? [{ ...row, name: entry.name }] : [];
  });
  if (rows.length === 0) return;
  const { plan } = await planSlots(
    db,
    kit,
    rows,
    coming.map(({ name }) => name),
  );
  section.report(plan);
  const changes = plan.changes.map((each) =>
    each.action === 'create' ? { ...each, summary: 'note what discovery knows it by' } : each,
  );
  if (changes.length > 0)
    section.add(
      'The cabling',
      changes.map((each) => ({ ...each, kind: 'slot' })),
      (unit) => defineSlots(unit, rows, ifSound),
    );
}
