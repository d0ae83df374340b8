/** The two calls that an agent makes: lookup, once it has booted, and heartbeats from then on. */

import type { AgentSession } from '../model/agent-session.ts';
import type { InstallerReport } from '../model/installer.ts';
import type { Mac } from '../model/mac.ts';
import type { Node } from '../model/node.ts';
import { invalid, notFound } from '../model/problem.ts';
import { expectsAgent } from '../model/states.ts';
import { newUuid } from '../model/uuid.ts';
import { newToken, sameSecret } from '../platform/vault.ts';
import type { Reader } from '../store/engine.ts';
import { ports } from '../store/inventory.ts';
import { record } from '../store/journal.ts';
import { nodes } from '../store/tables.ts';
import { hearInstaller } from './installers.ts';
import { findNode } from './nodes.ts';
import type { Services } from './services.ts';

/** An agent sends its first heartbeat within seconds. A token unused for longer never reached it: the answer was lost. */
const UNUSED_TOKEN_MS = 60_000;
/** Heartbeats come every few seconds around a command's end, and would push all else out of the journal. */
const JOURNAL_HEARTBEATS_MS = 600_000;

/** The same whether the node is unknown, in doubt or in the wrong state: a stranger learns nothing. */
export const noSuchNode = (): Error => notFound('Resource could not be found.');

/** Only the machine that has just enrolled itself knows to ask so soon. */
const mayClaim = ({ agent }: Node): boolean =>
  agent?.unclaimed === true && Date.now() - agent.issuedAt < UNUSED_TOKEN_MS;

const awaitsAgent = (node: Node | undefined): node is Node =>
  node !== undefined && (mayClaim(node) || (node.netboot === 'agent' && expectsAgent(node.provision_state)));

const needsSession = ({ agent, boot_disc }: Node, now: number): boolean =>
  !agent || agent.unclaimed === true || (!boot_disc && !agent.contact && now - agent.issuedAt > UNUSED_TOKEN_MS);

/** If the MACs belong to two nodes the inventory is wrong, and a guess could wipe the wrong machine. */
async function ownerOf(db: Reader, macs: readonly Mac[]): Promise<string | undefined> {
  const owners = new Set((await ports.list(db, { address: { oneOf: macs } })).map((port) => port.node_uuid));
  return owners.size === 1 ? [...owners][0] : undefined;
}

/** `token` is absent if it is on the node's CD, an earlier lookup has taken it, or the caller is too old to use one. */
export async function lookUp(
  { store, vault }: Services,
  query: { readonly macs: readonly Mac[]; readonly uuid: string | undefined; readonly wantsToken: boolean },
): Promise<{ node: Node; token?: string }> {
  const uuid = query.uuid ?? (await ownerOf(store.read, query.macs));
  const seen = uuid === undefined ? undefined : await nodes.get(store.read, uuid);
  if (!awaitsAgent(seen)) throw noSuchNode();
  // Anyone may call this, so a call that changes nothing must not cost a write.
  if (!query.wantsToken || !needsSession(seen, Date.now())) return { node: seen };

  const token = newToken();
  return store.write(async (tx) => {
    const node = await nodes.get(tx, seen.uuid);
    if (!awaitsAgent(node)) throw noSuchNode();
    if (!needsSession(node, Date.now())) return { node };
    const sealed = node.boot_disc?.token ?? vault.seal(token);
    const agent = { id: newUuid(), token: sealed, issuedAt: Date.now(), standby: node.agent?.standby };
    await nodes.update(tx, node, { ...node, agent });
    await record(tx, node.uuid, {
      kind: 'agent',
      message: 'The agent looked up its node',
      detail: { stage: 'lookup' },
    });
    return node.boot_disc ? { node: { ...node, agent } } : { node, token };
  });
}

interface Heartbeat {
  readonly token: string;
  readonly url: string | undefined;
  readonly version?: string | undefined;
  readonly ca?: string | undefined;
  /** How far an installer says that it has got. */
  readonly report?: InstallerReport | undefined;
}

function sessionFor({ vault, settings }: Services, { agent }: Node, { token, url, ca }: Heartbeat): AgentSession {
  if (!agent || !sameSecret(vault.open(agent.token), token)) throw invalid('Invalid or missing agent token received.');
  if (agent.contact && agent.contact.url !== url) throw invalid('Detected change in ramdisk provided "callback_url".');
  if (agent.contact && agent.contact.ca !== ca) throw invalid('Detected change in ramdisk provided "agent_verify_ca".');
  if (settings.agent.require_tls && url?.startsWith('http:')) throw invalid('TLS is required by configuration.');
  return agent;
}

/** Resolves once the heartbeat is in the run's inbox. It takes no lock, so it is never refused for one. */
export async function heartbeat(services: Services, ident: string, beat: Heartbeat): Promise<void> {
  const { store, conductor } = services;
  const { url, version, ca, report } = beat;
  const seen = await findNode(store.read, ident);
  if (seen.netboot === 'installer') return hearInstaller(services, ident, beat.token, report);
  sessionFor(services, seen, beat);
  if (!url) throw invalid('body.callback_url is required.');
  await store.write(async (tx) => {
    const node = await findNode(tx, ident);
    const session = sessionFor(services, node, beat);
    const at = Date.now();
    await nodes.update(tx, node, { ...node, agent: { ...session, silent: false, contact: { url, version, ca, at } } });
    const period = (time: number): number => Math.floor((time - session.issuedAt) / JOURNAL_HEARTBEATS_MS);
    // One that is kept running for weeks would leave nothing else in the journal.
    if (!session.contact || session.silent || (!session.standby && period(session.contact.at) !== period(at))) {
      await record(tx, node.uuid, {
        kind: 'agent',
        message: `Heartbeat from the agent at ${url}`,
        detail: { version: version ?? null, stage: 'heartbeat' },
      });
    }
    if (report) {
      const { status: word, message } = report;
      const severity = word === 'error' ? 'error' : 'info';
      await record(tx, node.uuid, {
        kind: 'agent',
        severity,
        message: `The agent reports "${word}"${message ? `: ${message}` : ''}`,
      });
    }
    await conductor.deliver(tx, node, { kind: 'heartbeat', session: session.id });
  });
}
