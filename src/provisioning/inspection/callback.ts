/** The call in which an agent hands over its inventory. Anyone on the provisioning network can make it. */
import type { Expectation } from '../../drivers/inspect/steps.ts';
import { awaitInventory } from '../../drivers/inspect/steps.ts';
import { identify, shareAddress } from '../../model/inspection/identity.ts';
import type { Report } from '../../model/inspection/inventory.ts';
import { bmcAddressesOf, nicsOf } from '../../model/inspection/inventory.ts';
import type { Node } from '../../model/node.ts';
import { conflict, invalid, notFound } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import type { Reader } from '../../store/engine.ts';
import { writeFacts } from '../../store/facts.ts';
import { ports } from '../../store/inventory.ts';
import { record } from '../../store/journal.ts';
import { nodes, ofNodes, runs } from '../../store/tables.ts';
import type { Services } from '../services.ts';

/** The same whether the node is unknown, in doubt or in the wrong state: a stranger learns nothing. */
const noSuchNode = (): Error => notFound('Resource could not be found.');

/** The run decides, not the node's state: each heartbeat takes the node out of `inspect wait` for a moment. */
const expectationOf = ({ steps: [step] }: Run): Expectation | undefined =>
  step?.name === awaitInventory.name ? (step.memory as Expectation | undefined) : undefined;

async function nodesWithBmc(db: Reader, addresses: readonly string[]): Promise<string[]> {
  if (addresses.length === 0) return [];
  const inspected = ofNodes({ provision_state: { oneOf: ['inspecting', 'inspect wait'] } });
  return (await runs.list(db, { lane: 'provision', and: [inspected] }))
    .filter((run) => shareAddress(expectationOf(run)?.bmc ?? [], addresses))
    .map((run) => run.node_uuid);
}

/** The first inventory of an inspection is the only one. */
async function waitingNode(db: Reader, uuid: string): Promise<Node> {
  const node = await nodes.get(db, uuid);
  const run = await runs.find(db, { node_uuid: uuid, lane: 'provision' });
  if (node?.netboot !== 'agent' || !run?.steps.some(({ name }) => name === awaitInventory.name)) throw noSuchNode();
  if (run.inbox.some(({ kind }) => kind === 'inventory')) throw noSuchNode();
  // The machine outran the step that powered it on. Agents try again after a 409, and give up after a 404.
  if (!expectationOf(run)) throw conflict('The node is not ready for its inventory yet. Please retry.');
  return node;
}

/** The UUID of the node that waits for this inventory. It costs no write. */
export async function senderOf({ store, log }: Services, report: Report, named: string | undefined): Promise<string> {
  const macs = nicsOf(report).map(({ mac }) => mac);
  const bmc = bmcAddressesOf(report.inventory);
  if (!named && macs.length === 0 && bmc.length === 0)
    throw invalid('The inventory has no MAC or BMC address to find its node by.');
  const byMac = (await ports.list(store.read, { address: { oneOf: macs } })).map((port) => port.node_uuid);
  const identity = identify({ named, byMac, byBmc: await nodesWithBmc(store.read, bmc) });
  if (identity.kind === 'ambiguous')
    log.warn({ nodes: identity.nodes }, 'An inventory fits several nodes. Check their ports and BMC addresses');
  if (identity.kind !== 'known') throw noSuchNode();
  return (await waitingNode(store.read, identity.uuid)).uuid;
}

/** Resolves once the inventory is durable and the run has been told. */
export function acceptInventory({ store, conductor }: Services, uuid: string, report: Report): Promise<void> {
  return store.write(async (tx) => {
    const node = await waitingNode(tx, uuid);
    await writeFacts(tx, uuid, 'inventory', report);
    await record(tx, uuid, { kind: 'agent', message: 'The agent sent its inventory' });
    await conductor.deliver(tx, node, { kind: 'inventory', session: null });
  });
}
