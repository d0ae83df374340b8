import type { JournalEntry, Note } from '../model/journal.ts';
import { printable } from '../model/json.ts';
import { maskUrls } from '../model/secrets.ts';
import type { Param, Reader, Store, Tx } from './engine.ts';

type Row = [number, string, number, JournalEntry['kind'], JournalEntry['severity'], string, string];

/** Adds to a node's timeline. The node must exist. */
export const record = (tx: Tx, nodeUuid: string, ...notes: readonly Note[]): Promise<void> =>
  recordEach(
    tx,
    notes.map((note) => [nodeUuid, note]),
  );

/** Likewise for several nodes, in one statement. */
export async function recordEach(tx: Tx, notes: readonly (readonly [nodeUuid: string, Note])[]): Promise<void> {
  if (notes.length === 0) return;
  const now = Date.now();
  const values = notes.map(() => '(?, ?, ?, ?, ?, ?)');
  const params: Param[] = [];
  for (const [nodeUuid, { kind, severity = 'info', message, detail = {} }] of notes)
    params.push(nodeUuid, now, kind, severity, printable(maskUrls(message)), JSON.stringify(detail));
  await tx.run(`insert into journal (node_uuid, at, kind, severity, message, detail) values ${values}`, params);
}

/** For a note that is no part of any change. One about a node that has gone meanwhile is dropped. */
export function recordAlone(store: Store, nodeUuid: string, ...notes: readonly Note[]): Promise<void> {
  return store.write(async (tx) => {
    if (await tx.first(`select id from nodes where uuid = ?${tx.lock}`, [nodeUuid]))
      await record(tx, nodeUuid, ...notes);
  });
}

/** Oldest first: the entries after the one given or, with none given, the latest. */
export async function readJournal(
  db: Reader,
  nodeUuid: string,
  limit: number,
  after?: number,
): Promise<JournalEntry[]> {
  const rows = await db.all<Row>(
    `select id, node_uuid, at, kind, severity, message, detail from journal where node_uuid = ? and id > ?
     order by id ${after === undefined ? 'desc' : ''} limit ?`,
    [nodeUuid, after ?? 0, limit],
  );
  return rows
    .map(([id, node_uuid, at, kind, severity, message, detail]) => {
      return { id, node_uuid, at, kind, severity, message, detail: JSON.parse(detail) };
    })
    .sort((a, b) => a.id - b.id);
}

const ENTRIES_PER_ROUND = 2000;

/**
 * Trims every timeline that has grown since entry `since`, and returns where to go on from next time.
 * The cost follows what was written, not the size of the fleet.
 */
export async function pruneJournal(store: Store, keep: number, since: number): Promise<number> {
  let cursor = since;
  for (;;) {
    const sql = 'select id, node_uuid from journal where id > ? order by id limit ?';
    const rows = await store.read.all<[number, string]>(sql, [cursor, ENTRIES_PER_ROUND]);
    if (rows.length === 0) return cursor;
    await store.write(async (tx) => {
      for (const node of new Set(rows.map(([, node]) => node))) {
        await tx.run(
          `delete from journal where node_uuid = ?
           and id <= (select id from journal where node_uuid = ? order by id desc limit 1 offset ?)`,
          [node, node, keep],
        );
      }
    });
    cursor = rows.at(-1)?.[0] ?? cursor;
    if (rows.length < ENTRIES_PER_ROUND) return cursor;
  }
}
