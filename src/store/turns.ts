/** The queue of runs that a limit on concurrent work applies to. A run's place goes when the run does. */
import type { Reader, Tx } from './engine.ts';
import { takeTurn } from './meta.ts';
import { nodes } from './tables.ts';

export type Limited = 'deploy' | 'clean';

/** Puts a node's run at the end of the queue. */
export async function joinQueue(tx: Tx, nodeUuid: string, kind: Limited): Promise<void> {
  await tx.run(
    "insert into turns (run_uuid, node_uuid, kind, admitted) select uuid, node_uuid, ?, 0 from runs where node_uuid = ? and lane = 'provision'",
    [kind, nodeUuid],
  );
}

export async function isAdmitted(db: Reader, nodeUuid: string): Promise<boolean> {
  return (await db.first<[number]>('select admitted from turns where node_uuid = ?', [nodeUuid]))?.[0] === 1;
}

/** The nodes at the head of the queue that there is room for. */
export async function nextInQueue(db: Reader, kind: Limited, limit: number): Promise<string[]> {
  const [running = 0] =
    (await db.first<[number]>('select count(*) from turns where kind = ? and admitted = 1', [kind])) ?? [];
  const sql = 'select node_uuid from turns where kind = ? and admitted = 0 order by id limit ?';
  return (await db.all<[string]>(sql, [kind, Math.max(0, limit - running)])).map(([uuid]) => uuid);
}

/** Lets in as many as there is room for, and returns their nodes. */
export async function admit(tx: Tx, kind: Limited, limit: number): Promise<string[]> {
  await takeTurn(tx, `${kind} queue`);
  const next = await nextInQueue(tx, kind, limit);
  for (const uuid of next) {
    // The node's lock first, as in the unit that aborts its run.
    await nodes.get(tx, uuid);
    await tx.run('update turns set admitted = 1 where node_uuid = ? and kind = ?', [uuid, kind]);
  }
  return next;
}
