/** The call in which an agent hands over its inventory. Anyone on the provisioning network can make it. */
import type { Effect } from '../../conductor/step.ts';
import { keepLogs, logSteps } from '../../drivers/agent/logs.ts';
import type { Expectation } from '../../drivers/inspect/steps.ts';
import { awaitInventory } from '../../drivers/inspect/steps.ts';
import { identify, shareAddress } from '../../model/inspection/identity.ts';
import type { Report } from '../../model/inspection/inventory.ts';
import { bmcAddressesOf, nicsOf } from '../../model/inspection/inventory.ts';
import type { Node } from '../../model/node.ts';
import { conflict, invalid } from '../../model/problem.ts';
import type { Run } from '../../model/run.ts';
import type { Reader } from '../../store/engine.ts';
import { writeFacts } from '../../store/facts.ts';
import { ports } from '../../store/inventory.ts';
import { record } from '../../store/journal.ts';
import { nodes, ofNodes, runs } from '../../store/tables.ts';
import { noSuchNode } from '../agents.ts';
import type { Services } from '../services.ts';
import { enrolMachine } from './enrolment.ts';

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

/** The UUID of the node that waits for this inventory, or `undefined` if no node fits it. It costs no write. */
async function senderOf(
  { store, log }: Services,
  report: Report,
  named: string | undefined,
): Promise<string | undefined> {
  const macs = nicsOf(report).map(({ mac }) => mac);
  const bmc = bmcAddressesOf(report.inventory);
  if (!named && macs.length === 0 && bmc.length === 0)
    throw invalid('The inventory has no MAC or BMC address to find its node by.');
  const byMac = (await ports.list(store.read, { address: { oneOf: macs } })).map((port) => port.node_uuid);
  const identity = identify({ named, byMac, byBmc: await nodesWithBmc(store.read, bmc) });
  if (identity.kind === 'unknown') return undefined;
  if (identity.kind === 'known') return (await waitingNode(store.read, identity.uuid)).uuid;
  log.warn({ nodes: identity.nodes }, 'An inventory fits several nodes. Check their ports and BMC addresses');
  throw noSuchNode();
}

/** What an agent posts. `logs` is an archive in base64. */
export interface Posted {
  readonly report: Report;
  readonly logs: string | undefined;
}

/** Logs that cannot be read are no reason to turn an inventory away. */
async function logsToKeep(kit: Services, uuid: string, { report, logs }: Posted): Promise<Effect | undefined> {
  if (!logs || logSteps(kit, report.plugin_data.error ? 'failure' : 'success').length === 0) return undefined;
  return keepLogs(kit, await waitingNode(kit.store.read, uuid), logs).catch(() => undefined);
}

/** Resolves with what `answer` makes of the node's UUID, once the inventory is durable and the run has been told. */
export async function takeInventory<T>(
  kit: Services,
  posted: Posted,
  named: string | undefined,
  answer: (uuid: string) => Promise<T>,
): Promise<T> {
  const { store, conductor, settings } = kit;
  const { report } = posted;
  const uuid = await senderOf(kit, report, named);
  if (!uuid) {
    const enrolled = settings.auto_discovery.enabled && (await enrolMachine(kit, report));
    if (enrolled) return answer(enrolled);
    throw noSuchNode();
  }
  const storeLogs = await logsToKeep(kit, uuid, posted);
  // First, because with the inventory in hand the run soon stops expecting an agent.
  const answered = await answer(uuid);
  await store.write(async (tx) => {
    const node = await waitingNode(tx, uuid);
    await writeFacts(tx, uuid, 'inventory', report);
    await record(tx, uuid, { kind: 'agent', message: 'The agent sent its inventory' });
    await storeLogs?.(tx, node);
    await conductor.deliver(tx, node, { kind: 'inventory', session: null });
  });
  return answered;
}
