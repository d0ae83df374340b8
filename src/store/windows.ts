import { setImmediate } from 'node:timers/promises';
import type { Reader } from './engine.ts';

/**
 * Ranges of ids that cover a table, newest first. SQLite reads on the process's only thread, so a query that no index
 * serves goes a range at a time, and requests are answered in between.
 */
export async function* idWindows(
  db: Reader,
  table: string,
  size: number,
  before: number = Number.MAX_SAFE_INTEGER,
): AsyncGenerator<[number, number]> {
  for (let end = before; ; await setImmediate()) {
    const [top] =
      (await db.first<[number]>(`select id from ${table} where id < ? order by id desc limit 1`, [end])) ?? [];
    if (top === undefined) return;
    end = top - size + 1;
    yield [end, top];
  }
}
