/** One node of Ironic's, with all that belongs to it: what differs from its copy, and how to make that the same. */
import { isDeepStrictEqual } from 'node:util';
import { isSetUp } from '../../integrations/openstack/login.ts';
import type { Actor } from '../../model/caller.ts';
import type { Entity } from '../../model/entity.ts';
import type { Facts } from '../../model/facts.ts';
import type { Note } from '../../model/journal.ts';
import type { Machine } from '../../model/migration.ts';
import { labelOfMachine } from '../../model/migration.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { parse } from '../../model/parse.ts';
import type { Change, Finding } from '../../model/plan.ts';
import { change } from '../../model/plan.ts';
import { invalid } from '../../model/problem.ts';
import { counted } from '../../model/spelling.ts';
import { timestamp } from '../../model/time.ts';
import { vifOf } from '../../model/vifs.ts';
import type { Services } from '../../provisioning/services.ts';
import type { Reader, Tx } from '../../store/engine.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';
import { portgroups, ports, volumeConnectors, volumeTargets } from '../../store/inventory.ts';
import { readJournal, record } from '../../store/journal.ts';
import type { Table, Where } from '../../store/table.ts';
import { allocations, nodes } from '../../store/tables.ts';
import { fitted } from './fitness.ts';
import type { Details, OnDropped } from './records.ts';
import {
  detailsShape,
  readAllocation,
  readConnector,
  readNode,
  readPort,
  readPortgroup,
  readTarget,
} from './records.ts';

export interface Copy {
  readonly changes: readonly Change[];
  readonly warnings: readonly Finding[];
  write(tx: Tx, actor: Actor | null): Promise<void>;
}

/** Something about a node that may have to be written. */
interface Part {
  /** Nothing if it is the same already. */
  readonly differences: readonly string[];
  write(tx: Tx): Promise<void>;
}

/** Ironic moves `updated_at` whenever it locks a node, and the same secrets are sealed differently each time. */
const NOT_COMPARED = ['updated_at', 'secrets', 'paused_at'];
const JOURNAL = 1000;

export const differingFields = (stored: object, wanted: object): string[] =>
  Object.entries(wanted)
    .filter(([field, value]) => !NOT_COMPARED.includes(field) && !isDeepStrictEqual(Reflect.get(stored, field), value))
    .map(([field]) => field);

/** `inClear` gives a record as it is compared. */
async function recordsPart<T extends Entity & { readonly node_uuid: string | null }>(
  db: Reader,
  table: Table<T>,
  node_uuid: string,
  wanted: readonly T[],
  inClear: (record: T) => object = (record) => record,
): Promise<Part> {
  const noun = table.noun.toLowerCase();
  if (wanted.some((each) => each.node_uuid !== node_uuid)) throw invalid(`A ${noun} of it names another node.`);
  const own = { node_uuid } as Where<T>;
  const stored = new Map((await table.list(db, own)).map((each) => [each.uuid, inClear(each)]));
  const isSame =
    stored.size === wanted.length &&
    wanted.every((each) => differingFields(stored.get(each.uuid) ?? {}, inClear(each)).length === 0);
  return {
    differences: isSame ? [] : [counted(wanted.length, noun)],
    async write(tx): Promise<void> {
      await table.delete(tx, own);
      for (const each of wanted) await table.insert(tx, each);
    },
  };
}

async function detailParts(db: Reader, uuid: string, { history, ...facts }: Details): Promise<Part[]> {
  const parts: Part[] = [];
  const titles = { bios: 'BIOS settings', firmware: 'firmware versions', inventory: 'inventory' } as const;
  for (const kind of ['bios', 'firmware', 'inventory'] as const) {
    const wanted = facts[kind] as Facts[typeof kind] | undefined;
    if (wanted && !isDeepStrictEqual((await readFacts(db, uuid, kind)) ?? [], wanted))
      parts.push({ differences: [titles[kind]], write: (tx) => writeFacts(tx, uuid, kind, wanted) });
  }
  const journal = history.length > 0 ? await readJournal(db, uuid, JOURNAL) : [];
  const notes = history
    .filter((event) => !journal.some(({ detail }) => detail.ironic_event === event.uuid))
    .map(
      ({ uuid: ironic_event, created_at, event }): Note => ({
        kind: 'monitoring',
        message: `In Ironic at ${created_at}: ${event ?? ''}`,
        detail: { ironic_event },
      }),
    );
  return [...parts, { differences: notes.length > 0 ? ['history'] : [], write: (tx) => record(tx, uuid, ...notes) }];
}

/** Anything else that must be unique is refused by the database, when the node is written. */
async function assertNoRival(db: Reader, node: Node, macs: readonly string[]): Promise<void> {
  const [namesake] = node.name === null ? [] : await nodes.list(db, { name: node.name });
  if (namesake && namesake.uuid !== node.uuid) throw invalid(`The node ${namesake.uuid} here has its name.`);
  const taken = (await ports.list(db, { address: { oneOf: macs } })).find((port) => port.node_uuid !== node.uuid);
  const [holder] = taken ? await nodes.list(db, { uuid: taken.node_uuid }) : [];
  if (holder) throw invalid(`The node ${labelOf(holder)} here has its MAC ${taken?.address}.`);
}

/** `undefined` once Rackwake controls the node, since Ironic's record is then the stale one. Throws if it cannot be copied. */
export async function planMachine(db: Reader, kit: Services, machine: Machine): Promise<Copy | undefined> {
  const { vault } = kit;
  const { uuid } = machine.node;
  const stored = await nodes.get(db, uuid);
  if (stored && !stored.paused_at) return undefined;

  const subject = labelOfMachine(machine);
  const warnings: Finding[] = [];
  const warn = (kind: string, message: string): void => void warnings.push({ subject, kind, message });
  const dropped: OnDropped = (field) => warn('not carried', `Rackwake has no place for ${field}.`);
  const all = <T>(given: readonly object[], read: (given: object, dropped: OnDropped) => T): T[] =>
    given.map((each) => read(each, dropped));

  const node = fitted(kit, readNode(machine.node, dropped), warn);
  const nics = all(machine.ports, readPort);
  const bonds = all(machine.portgroups, readPortgroup);
  if (node.network_interface === 'flat' && !isSetUp(kit.settings.neutron) && [...nics, ...bonds].some(vifOf))
    warn('needs mending', 'It has a VIF, which an undeploy leaves bound unless [neutron] is set up here.');
  const macs = nics.map(({ address }) => address);
  await assertNoRival(db, node, macs);
  const targets = all(machine.targets, readTarget).map((target) => {
    const { masked, sealed } = vault.veil(target.properties);
    return { ...target, properties: masked, secrets: sealed };
  });
  const held = all(machine.allocations, readAllocation);
  // They are read one after the other, and a node that lacked its allocation could be given out twice.
  if ((held[0]?.uuid ?? null) !== node.allocation_uuid) throw invalid('Its allocation has changed just now.');
  const parts = [
    await recordsPart(db, portgroups, uuid, bonds),
    await recordsPart(db, ports, uuid, nics),
    await recordsPart(db, volumeConnectors, uuid, all(machine.connectors, readConnector)),
    await recordsPart(db, volumeTargets, uuid, targets, (target) => ({
      ...target,
      properties: vault.unveil({ masked: target.properties, sealed: target.secrets }),
    })),
    await recordsPart(db, allocations, uuid, held),
    ...(machine.details ? await detailParts(db, uuid, parse(detailsShape, machine.details, 'Its details')) : []),
  ].filter(({ differences }) => differences.length > 0);

  const fields = stored ? differingFields({ ...stored, ...vault.reveal(stored) }, node) : [];
  const differences = [...fields, ...parts.flatMap((part) => part.differences)].join(', ');
  const state = node.provision_state;
  const summary = stored
    ? `copy again: ${differences.replace('provision_state', `state ("${stored.provision_state}" to "${state}")`)}`
    : `copy as "${state}"${differences && `, with ${differences}`}`;
  return {
    changes:
      stored && !differences ? [] : [change({ subject, kind: 'node', action: stored ? 'update' : 'create', summary })],
    warnings,
    async write(tx, actor): Promise<void> {
      if (stored && !differences) return;
      const copy = { ...node, ...vault.conceal(node), paused_at: stored?.paused_at ?? timestamp(Date.now()) };
      await (stored ? nodes.update(tx, stored, copy) : nodes.insert(tx, copy));
      for (const part of parts) await part.write(tx);
      await record(tx, uuid, {
        kind: 'state',
        message: 'Copied from Ironic, and paused',
        detail: { to: state, ...actor },
      });
    },
  };
}
