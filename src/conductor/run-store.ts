/** The conductor's units of writing. Each reads the node before the run, which is the order of their locks. */
import type { Actor } from '../model/caller.ts';
import { merged } from '../model/json.ts';
import type { Node } from '../model/node.ts';
import type { Run } from '../model/run.ts';
import { STATES } from '../model/states.ts';
import type { Callback } from '../model/step.ts';
import type { Tx } from '../store/engine.ts';
import { record } from '../store/journal.ts';
import { nodes, replace, runs } from '../store/tables.ts';
import type { Owner, Progress } from './progress.ts';
import { claim } from './progress.ts';

export interface Stored {
  readonly node: Node;
  readonly run: Run | null;
}

/** How soon provisioning looks again when an action has cut in. */
const BEHIND_ACTION_MS = 500;

/** Who is doing a piece of work, and for whom. */
interface Signature {
  readonly conductor: string | null;
  readonly actor: Actor | null;
}

export async function save(tx: Tx, before: Stored, { node, run, notes }: Progress, by: Signature): Promise<Stored> {
  const saved = node === before.node ? node : await replace(tx, nodes, before.node, node);
  if (before.run && run) await runs.update(tx, before.run, run);
  else if (before.run) await runs.delete(tx, { uuid: before.run.uuid });
  else if (run) await runs.insert(tx, run);
  const { provision_state: state, target_provision_state: target } = before.node;
  const context = { state, target, conductor: by.conductor, ...by.actor };
  await record(
    tx,
    node.uuid,
    ...notes.map(({ detail, ...note }) => ({ detail: merged(context, detail ?? {}), ...note })),
  );
  return { node: saved, run };
}

/** The run as it is now, unless it has ended or been claimed since `known` was read. */
export async function reload(tx: Tx, known: Run): Promise<{ node: Node; run: Run } | undefined> {
  const node = await nodes.get(tx, known.node_uuid);
  const run = node && (await runs.get(tx, known.uuid));
  return run && run.fence === known.fence && run.owner === known.owner ? { node, run } : undefined;
}

export async function claimRun(tx: Tx, nodeUuid: string, runUuid: string, owner: Owner): Promise<Stored | undefined> {
  const node = await nodes.get(tx, nodeUuid);
  const run = node && (await runs.find(tx, { uuid: runUuid, owner: null, wake_at: { between: [0, Date.now()] } }));
  if (!run) return undefined;
  if (run.lane === 'provision' && (await runs.find(tx, { node_uuid: node.uuid, lane: 'action' }))) {
    await runs.update(tx, run, { ...run, wake_at: Date.now() + BEHIND_ACTION_MS });
    return undefined;
  }
  return save(tx, { node, run }, claim(node, run, owner, Date.now()), { conductor: owner.hostname, actor: run.actor });
}

/** Takes a run from an owner that is not executing it. `interrupted`: its present step may have been under way. */
export async function release(tx: Tx, known: Run, interrupted: boolean): Promise<void> {
  const { run } = (await reload(tx, known)) ?? {};
  if (run)
    await runs.update(tx, run, {
      ...run,
      owner: null,
      interrupted: interrupted || run.interrupted,
      wake_at: Date.now(),
    });
}

/** Only the latest call-back of each kind is kept, which bounds the inbox. */
export async function enqueue(tx: Tx, node: Node, callback: Callback): Promise<void> {
  const run = await runs.find(tx, { node_uuid: node.uuid, lane: 'provision' });
  if (!run) return;
  const received = run.received + 1;
  const inbox = [...run.inbox.filter(({ kind }) => kind !== callback.kind), { ...callback, serial: received }];
  const wakes = !run.owner && STATES[node.provision_state].phase !== 'held';
  await runs.update(tx, run, { ...run, inbox, received, wake_at: wakes ? Date.now() : null });
}
