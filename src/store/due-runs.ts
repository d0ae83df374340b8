import type { Placement } from '../model/ring.ts';
import type { Reader } from './engine.ts';

export interface DueRun {
  readonly uuid: string;
  readonly node: Placement;
}

/**
 * Longest overdue first, with just enough of each node to tell whose it is. None while the database is paused: a
 * process that was running through a restore has not heard of that yet.
 */
export async function dueRuns(db: Reader, now: number): Promise<DueRun[]> {
  const rows = await db.all<[string, string, string, string]>(
    `select runs.uuid, nodes.uuid, driver, conductor_group from runs join nodes on nodes.uuid = runs.node_uuid
     where wake_at <= ? and not exists (select 1 from meta where name = 'paused') order by wake_at`,
    [now],
  );
  return rows.map(([uuid, node, driver, conductor_group]) => ({ uuid, node: { uuid: node, driver, conductor_group } }));
}

/** Only their UUIDs: this is asked every second, and a run's document can be long. */
export const runsOwnedBy = async (db: Reader, lease: string): Promise<string[]> =>
  (await db.all<[string]>('select uuid from runs where owner = ?', [lease])).flat();
