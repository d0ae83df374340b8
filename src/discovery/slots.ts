/** Nodes that are defined before their machines have shown up. */
import { isDeepStrictEqual } from 'node:util';
import { resolveInterfaces } from '../drivers/hardware-types.ts';
import { formatIpv4 } from '../model/ipv4.ts';
import type { JsonObject } from '../model/json.ts';
import { groupBy } from '../model/lists.ts';
import type { ExpectedMachine } from '../model/machine-sheet.ts';
import type { Node } from '../model/node.ts';
import { labelOf } from '../model/node.ts';
import type { Change, Finding, Plan } from '../model/plan.ts';
import { change } from '../model/plan.ts';
import { invalid, Problem } from '../model/problem.ts';
import type { Cable, Slot } from '../model/sighting.ts';
import { labelOfCable } from '../model/sighting.ts';
import { sealPlan } from '../platform/seal-plan.ts';
import { createNode, updateNode } from '../provisioning/nodes.ts';
import type { Job, Services } from '../provisioning/services.ts';
import { IN_SLOTS, slots } from '../store/discovery.ts';
import type { Reader } from '../store/engine.ts';
import { switches } from '../store/switches.ts';
import { nodes } from '../store/tables.ts';
import { hasBmcAddress, protocolOf } from './bmc-details.ts';
import { addressFault, clashes, publish } from './definitions.ts';
import { lookAgain, takeDiscoveryTurn } from './sightings.ts';

const DEFAULT_DRIVER = 'redfish';
const EMPTY: Omit<Slot, 'node_uuid'> = {
  cable: null,
  address: null,
  mac: null,
  serial: null,
  bmc_cable: null,
  bmc_mac: null,
};

export interface Occupied {
  readonly slot: Slot;
  readonly node: Node;
  readonly label: string;
}

export async function slotsWithNodes(db: Reader): Promise<Occupied[]> {
  const byNode = new Map((await slots.list(db)).map((slot) => [slot.node_uuid, slot]));
  const found: Occupied[] = [];
  for await (const page of nodes.scan(db, { and: [IN_SLOTS] }, 500)) {
    for (const node of page) {
      const slot = byNode.get(node.uuid);
      if (slot) found.push({ slot, node, label: labelOf(node) });
    }
  }
  return found;
}

interface Edit {
  readonly name: string;
  readonly driver: string;
  readonly node: Node | undefined;
  readonly before: Slot | undefined;
  readonly after: Omit<Slot, 'node_uuid'>;
  /** The keys of `driver_info` to set. */
  readonly login: JsonObject;
}

function cableOf(name: string | undefined, port: string | undefined, what: string): Cable | undefined {
  if (name && port) return { switch: name, port };
  if (name ?? port) throw invalid(`${what} switch and its port go together.`);
  return undefined;
}

async function edit(db: Reader, kit: Services, row: ExpectedMachine): Promise<Edit> {
  const { name, bmc_username: username, bmc_password: password } = row;
  const node = await nodes.find(db, { name });
  const before = node && (await slots.get(db, node.uuid));
  const driver = node?.driver ?? row.driver ?? DEFAULT_DRIVER;
  if (row.driver && row.driver !== driver) throw invalid(`The node has the hardware type ${driver} already.`);
  const was = before ?? EMPTY;
  // A BMC that has been found is the node's own affair. Its factory password may have been changed since.
  const isOpen = !node || !hasBmcAddress(node);
  const after = {
    ...was,
    cable: cableOf(row.switch, row.port, 'A') ?? was.cable,
    address: row.address ?? was.address,
    bmc_cable: cableOf(row.bmc_switch ?? (row.bmc_port && row.switch), row.bmc_port, "A BMC's") ?? was.bmc_cable,
    ...(isOpen && { serial: row.serial ?? was.serial, bmc_mac: row.bmc_mac ?? was.bmc_mac }),
  };
  const fault = after.address !== was.address && (await addressFault(db, kit, after));
  if (fault) throw invalid(fault);

  const protocol = protocolOf(node ?? resolveInterfaces(kit.hardwareTypes, driver, {}));
  const stored = node ? kit.vault.reveal(node).driver_info : {};
  const given = Object.entries(isOpen ? { username, password } : {}).filter(([, value]) => value !== undefined);
  if (given.length > 0 && !protocol) throw invalid(`The hardware type ${driver} has neither Redfish nor IPMI.`);
  if (isOpen && password && !username && !stored[`${protocol}_username`])
    throw invalid("The BMC's password needs a user name. Add a column for it, or give --username.");
  const keys = given.map(([key, value]) => [`${protocol}_${key}`, value] as const);
  const login = Object.fromEntries(keys.filter(([key, value]) => stored[key] !== value)) as JsonObject;
  return { name, driver, node, before, after, login };
}

function show({ cable, address, serial, bmc_cable, bmc_mac }: Omit<Slot, 'node_uuid'>): JsonObject {
  return { cable, address: address === null ? null : formatIpv4(address), serial, bmc_cable, bmc_mac };
}

function changeOf({ name, driver, node, before, after, login }: Edit): Change {
  const [was, now] = [show(before ?? EMPTY), show(after)];
  const fields = [...Object.keys(now).filter((key) => !isDeepStrictEqual(was[key], now[key])), ...Object.keys(login)];
  const clues = [after.cable && `on ${labelOfCable(after.cable)}`, after.serial && `with serial ${after.serial}`];
  return change({
    subject: name,
    kind: 'node',
    action: node ? 'update' : 'create',
    summary: node ? `change ${fields.join(', ')}` : ['enrol as', driver, ...clues].filter(Boolean).join(' '),
    before: node ? was : null,
    after: now,
  });
}

type Named = Omit<Slot, 'node_uuid'> & { readonly name: string };

const UNIQUE: Readonly<Record<string, (each: Named) => string | null>> = {
  port: ({ cable }) => cable && labelOfCable(cable),
  'BMC port': ({ bmc_cable }) => bmc_cable && labelOfCable(bmc_cable),
  address: ({ address }) => (address === null ? null : formatIpv4(address)),
  serial: ({ serial }) => serial?.toUpperCase() ?? null,
  'BMC MAC': ({ bmc_mac }) => bmc_mac,
};

export async function planSlots(
  db: Reader,
  kit: Services,
  rows: readonly ExpectedMachine[],
  comingSwitches: readonly string[] = [],
): Promise<{ plan: Plan; edits: Edit[] }> {
  const problems: Finding[] = [];
  const edits: Edit[] = [];
  for (const [subject, [row, twin]] of groupBy(rows, ({ name }) => name)) {
    try {
      if (twin || !row) throw invalid('It is defined twice.');
      const each = await edit(db, kit, row);
      const differs = !isDeepStrictEqual(show(each.before ?? EMPTY), show(each.after));
      if (!each.node || differs || Object.keys(each.login).length > 0) edits.push(each);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      problems.push({ subject, kind: 'bad definition', message: error.message });
    }
  }
  const all = new Map<string, Named>(
    (await slotsWithNodes(db)).map(({ slot, label }) => [label, { ...slot, name: label }]),
  );
  for (const { name, after } of edits) all.set(name, { ...after, name });
  problems.push(...clashes('Node', [...all.values()], UNIQUE, edits));

  const defined = new Set([...(await switches.list(db)).map(({ name }) => name), ...comingSwitches]);
  const warnings = edits.flatMap(({ name, after: { cable, bmc_cable } }) =>
    [...new Set([cable?.switch, bmc_cable?.switch])]
      .filter((each) => each && !defined.has(each))
      .map((each) => ({ subject: name, kind: 'unknown switch', message: `Switch ${each} is not defined yet.` })),
  );
  return { plan: sealPlan({ changes: edits.map(changeOf), problems, warnings }), edits };
}

/** `agree` sees the plan as it is in this transaction, and throws if it is not to be applied. */
export async function defineSlots(
  job: Omit<Job, 'node'>,
  rows: readonly ExpectedMachine[],
  agree: (plan: Plan) => void,
): Promise<number> {
  const { tx, kit } = job;
  await takeDiscoveryTurn(tx);
  const { plan, edits } = await planSlots(tx, kit, rows);
  agree(plan);
  for (const { name, driver, node, before, after, login } of edits) {
    if (node && Object.keys(login).length > 0)
      await updateNode({ ...job, node }, { driver_info: { ...node.driver_info, ...login } });
    const { uuid } = node ?? (await createNode(job, { name, driver, driver_info: login }));
    const slot = { ...after, node_uuid: uuid };
    await publish(tx, kit, before, slot);
    await (before ? slots.update(tx, before, slot) : slots.insert(tx, slot));
  }
  if (edits.length > 0) await lookAgain(tx, 'nodes');
  return edits.length;
}
