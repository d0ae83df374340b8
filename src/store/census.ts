/** Counts for monitoring. */
import type { Reader } from './engine.ts';
import { idWindows } from './windows.ts';

interface NodeCount {
  readonly provision_state: string;
  readonly power_state: string | null;
  readonly maintenance: boolean;
  readonly fault: string | null;
  count: number;
}

const NODES_PER_READ = 1000;

export async function countNodes(db: Reader): Promise<NodeCount[]> {
  const sql = `select provision_state, doc ->> 'power_state', maintenance, fault, count(*) from nodes
    where id between ? and ? group by 1, 2, 3, 4`;
  const groups = new Map<string, NodeCount>();
  for await (const window of idWindows(db, 'nodes', NODES_PER_READ)) {
    const rows = await db.all<[string, string | null, number, string | null, number]>(sql, window);
    for (const [provision_state, power_state, maintenance, fault, count] of rows) {
      const key = [provision_state, power_state, maintenance, fault].join();
      const earlier = groups.get(key)?.count ?? 0;
      groups.set(key, { provision_state, power_state, maintenance: maintenance === 1, fault, count: earlier + count });
    }
  }
  return [...groups.values()];
}

interface RunCounts {
  readonly executing: number;
  /** Ready for a conductor to take. */
  readonly due: number;
  readonly waiting: number;
  /** How long the run that has been due for longest has been so. */
  readonly lagMs: number;
}

export async function countRuns(db: Reader, now: number): Promise<RunCounts> {
  const isDue = 'filter (where owner is null and wake_at <= ?)';
  const sql = `select count(*), count(owner), count(*) ${isDue}, min(wake_at) ${isDue} from runs`;
  const [all = 0, executing = 0, due = 0, since] =
    (await db.first<[number, number, number, number | null]>(sql, [now, now])) ?? [];
  return { executing, due, waiting: all - executing - due, lagMs: now - (since ?? now) };
}

export const countAllocations = (db: Reader): Promise<[string, number][]> =>
  db.all('select state, count(*) from allocations group by state');
