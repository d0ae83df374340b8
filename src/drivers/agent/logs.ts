/** The agent's logs are kept in the database, where every process of a cluster finds them. */
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import * as z from 'zod';
import type { Effect } from '../../conductor/step.ts';
import { plan } from '../../conductor/step.ts';
import { unpackLogs } from '../../formats/log-archive.ts';
import type { LogFile, StoredLogs } from '../../model/agent-logs.ts';
import { fitToKeep, hiddenStrings } from '../../model/agent-logs.ts';
import type { Node } from '../../model/node.ts';
import { labelOf } from '../../model/node.ts';
import { parse } from '../../model/parse.ts';
import { messageOf } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import type { NoArgs, Outcome, PlannedStep } from '../../model/step.ts';
import { DONE } from '../../model/step.ts';
import { timestamp } from '../../model/time.ts';
import { readFacts, writeFacts } from '../../store/facts.ts';
import { record } from '../../store/journal.ts';
import type { DriverStep, Kit } from '../interfaces.ts';
import { reachAgent } from './reach.ts';

const MAX_TEXT = 2 * MiB;
const MAX_STORED = MiB / 2;

const collected = z.object({ system_logs: z.string() });

function secretsOf({ vault }: Kit, node: Node): string[] {
  const { driver_info, instance_info } = node;
  const tokens = [node.agent?.token, node.boot_disc?.token].flatMap((token) => (token ? vault.open(token) : []));
  return [...tokens, ...hiddenStrings({ ...vault.reveal(node) }, { driver_info, instance_info })];
}

async function packToFit(files: readonly LogFile[], secrets: string[]): Promise<Pick<StoredLogs, 'files' | 'packed'>> {
  for (let room = MAX_TEXT; ; room /= 2) {
    const kept = fitToKeep(files, secrets, room);
    const packed = (await promisify(gzip)(JSON.stringify(kept))).toString('base64');
    if (packed.length <= MAX_STORED)
      return { packed, files: kept.map(({ name, text }) => ({ name, bytes: Buffer.byteLength(text) })) };
  }
}

export const filesIn = async ({ packed }: StoredLogs): Promise<LogFile[]> =>
  JSON.parse(String(await promisify(gunzip)(Buffer.from(packed, 'base64'))));

/** Does the slow part now, and returns the write. `archive` is as the agent sent it. */
export async function keepLogs(kit: Kit, node: Node, archive: string): Promise<Effect> {
  const contents = await packToFit(await unpackLogs(archive), secretsOf(kit, node));
  return async (tx, { uuid, provision_state }) => {
    const earlier = (await readFacts(tx, uuid, 'agent_logs')) ?? [];
    const id = (earlier.at(-1)?.id ?? 0) + 1;
    const logs: StoredLogs = { id, collected_at: timestamp(Date.now()), provision_state, ...contents };
    await writeFacts(tx, uuid, 'agent_logs', [...earlier, logs].slice(-kit.settings.agent.deploy_logs_keep));
    await record(tx, uuid, {
      kind: 'agent',
      message: `Kept the agent's logs. Read them with: rackwake node logs ${labelOf(node)} --id ${id}`,
      detail: { path: `/api/nodes/${uuid}/agent-logs/${id}` },
    });
    return undefined;
  };
}

/** It never fails the work. */
export const collectLogs: DriverStep<NoArgs> = {
  name: 'agent.logs',
  onCrash: 'repeat',
  async run({ node, signal, note, write }, kit): Promise<Outcome<never>> {
    try {
      const agent = await reachAgent({ kit, node, signal });
      if (!agent) return DONE;
      const { system_logs } = parse(collected, await agent.call('log.collect_system_logs', {}), "The agent's answer");
      write(await keepLogs(kit, node, system_logs));
    } catch (error) {
      signal.throwIfAborted();
      note({ kind: 'agent', severity: 'warning', message: `Could not fetch the agent's logs: ${messageOf(error)}` });
    }
    return DONE;
  },
};

/** For the end of work that has gone well, or badly. */
export function logSteps({ settings }: Kit, after: 'success' | 'failure'): PlannedStep[] {
  const when = settings.agent.deploy_logs_collect;
  const wanted = when === 'always' || (when === 'on_failure' && after === 'failure');
  return wanted ? [plan(collectLogs, {}, { title: "Fetch the agent's logs" })] : [];
}
