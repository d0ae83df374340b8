/** From a stored inventory to changes on its node, whichever interface collected it. */
import { PROCESS_INVENTORY } from '../../drivers/inspect/steps.ts';
import { firmwareSerial, firstSerial } from '../../drivers/management/serials.ts';
import type { Draft } from '../../model/inspection/actions.ts';
import { findingsOf } from '../../model/inspection/findings.ts';
import type { Report } from '../../model/inspection/inventory.ts';
import { changesBetween } from '../../model/inspection/paths.ts';
import { nodeForRules } from '../../model/inspection/writable.ts';
import type { Note } from '../../model/journal.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import type { NodeChange } from '../../model/node-rules.ts';
import type { Port } from '../../model/port.ts';
import { PORT_DEFAULTS } from '../../model/port.ts';
import { invalid } from '../../model/problem.ts';
import type { NoArgs, Outcome } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { newUuid } from '../../model/uuid.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';
import { ports } from '../../store/inventory.ts';
import { record } from '../../store/journal.ts';
import { nodes } from '../../store/tables.ts';
import { createPort, deletePort, updatePort } from '../inventory/ports.ts';
import { setTraits, updateNode } from '../nodes.ts';
import type { Job, ServerStep, Services } from '../services.ts';
import { applyRules } from './apply-rules.ts';

/** A rule's loop must not push all else out of the journal. */
const MAX_NOTES = 200;

const asJson = (port: Partial<Port>): JsonObject => port as JsonObject;

async function firstDraft({ store, vault, settings }: Services, node: Node, report: Report): Promise<Draft> {
  const own = await ports.list(store.read, { node_uuid: node.uuid });
  const { properties, kept, added, plugin_data } = findingsOf(report, node.properties, own, settings.inspector);
  const taken = await ports.list(store.read, { address: { oneOf: added.map(({ address }) => address) } });
  const fresh = added
    .filter(({ address }) => !taken.some((port) => port.address === address))
    .map((cabling) => ({ ...PORT_DEFAULTS, ...cabling, uuid: newUuid() }));
  const notes = taken.map(({ address, node_uuid }): Note => {
    return { kind: 'step', severity: 'warning', message: `Added no port for ${address}: node ${node_uuid} has it` };
  });
  const drafted = nodeForRules({ ...node, ...vault.reveal(node), properties });
  return { node: drafted, ports: [...kept, ...fresh].map(asJson), plugin_data, notes, calls: [] };
}

async function savePorts({ tx, node }: Job, drafted: readonly JsonObject[]): Promise<void> {
  const before = await ports.list(tx, { node_uuid: node.uuid });
  for (const port of before) {
    const after = drafted.find(({ uuid }) => uuid === port.uuid);
    const change = after && changesBetween(asJson(port), after);
    if (!change) {
      await deletePort(tx, node, port);
      await record(tx, node.uuid, { kind: 'step', message: `Removed the port ${port.address}, as keep_ports says` });
    } else if (Object.keys(change).length > 0) await updatePort(tx, node, port, change);
  }
  for (const fields of drafted.filter(({ uuid }) => !before.some((port) => port.uuid === uuid))) {
    const { address } = await createPort(tx, node, fields as Partial<Port> as Port);
    await record(tx, node.uuid, { kind: 'step', message: `Added the port ${address}` });
  }
}

/** Through the operations that requests use, and so through their checks. */
async function saveNode(job: Job, drafted: JsonObject): Promise<Node> {
  const { tx, kit, node } = job;
  const { traits, ...change }: NodeChange = changesBetween(
    nodeForRules({ ...node, ...kit.vault.reveal(node) }),
    drafted,
  );
  const updated = await updateNode(job, change);
  if (traits) await setTraits(tx, updated, traits);
  return nodes.require(tx, node.uuid);
}

export const processInventory: ServerStep<NoArgs> = {
  name: PROCESS_INVENTORY.name,
  onCrash: 'repeat',
  async run({ node, signal, note, write }, kit): Promise<Outcome<never>> {
    const report = await readFacts(kit.store.read, node.uuid, 'inventory');
    if (!report) throw invalid('No inventory was stored.');
    const { inventory } = report;
    const draft = await applyRules(kit, await firstDraft(kit, node, report), inventory, signal);
    write(async (tx, held) => {
      // The lock on the node is this run's own.
      const job: Job = { tx, kit, node: { ...held, reservation: null }, actor: null };
      await record(tx, node.uuid, ...draft.notes.slice(0, MAX_NOTES));
      await savePorts(job, draft.ports);
      await writeFacts(tx, node.uuid, 'inventory', { inventory, plugin_data: draft.plugin_data });
      const serial = firstSerial(held, 'firmware', firmwareSerial(inventory));
      return { ...(await saveNode(job, draft.node)), ...serial, reservation: held.reservation };
    });
    if (draft.notes.length > MAX_NOTES)
      note({ kind: 'step', severity: 'warning', message: `Left out ${draft.notes.length - MAX_NOTES} more messages` });
    return DONE;
  },
};
