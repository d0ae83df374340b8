import type { AgentSession } from '../../model/agent-session.ts';
import { parseBoolean } from '../../model/parse.ts';
import { readAuthorities } from '../../platform/authorities.ts';
import type { AgentTrust } from '../../protocols/agent/client.ts';
import { AgentClient } from '../../protocols/agent/client.ts';
import type { Call, Kit } from '../interfaces.ts';

async function trustIn({ settings }: Kit, { url, ca }: NonNullable<AgentSession['contact']>): Promise<AgentTrust> {
  if (ca) return { certificate: ca };
  const { verify_ca } = settings.agent;
  return !url.startsWith('https:') || (parseBoolean(verify_ca) ?? { authorities: await readAuthorities(verify_ca) });
}

/** `undefined` until the agent of this boot has sent a heartbeat. */
export async function reachAgent({ kit, node, signal }: Call, timeoutMs?: number): Promise<AgentClient | undefined> {
  const { agent } = node;
  if (!agent?.contact) return undefined;
  const trust = await trustIn(kit, agent.contact);
  return new AgentClient({ url: agent.contact.url, token: kit.vault.open(agent.token), trust }, signal, timeoutMs);
}
