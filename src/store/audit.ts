import type { AuditEntry } from '../model/audit.ts';
import { documentOf } from './document.ts';
import type { Param, Reader, Store, Tx } from './engine.ts';
import { idWindows } from './windows.ts';

export async function recordWrite(tx: Tx, { at, kind, node_uuid, write }: Omit<AuditEntry, 'id'>): Promise<void> {
  const sql = 'insert into audit (at, kind, node_uuid, doc) values (?, ?, ?, ?)';
  await tx.run(sql, [at, kind, node_uuid, documentOf(write)]);
}

const TESTS = {
  node: 'node_uuid = ?',
  kind: 'kind = ?',
  since: 'at >= ?',
  until: 'at < ?',
  user: "doc ->> 'user' = ?",
  project: "doc ->> 'project' = ?",
  subject: "doc ->> 'subject' = ?",
  method: "doc ->> 'method' = ?",
  request_id: "doc ->> 'request_id' = ?",
} as const;

type AuditFilter = { readonly [Name in keyof typeof TESTS]?: Param | undefined };

type Row = [number, number, string | null, string | null, string];

const ROWS_PER_READ = 5000;
const ROWS_PER_DELETE = 1000;

/** Newest first. Only `node` has an index, since each one would slow every write. */
export async function readAudit(
  db: Reader,
  filter: AuditFilter,
  limit: number,
  before?: number,
): Promise<AuditEntry[]> {
  const used = (Object.keys(TESTS) as (keyof AuditFilter)[]).filter((name) => filter[name] !== undefined);
  const sql = `select id, at, kind, node_uuid, doc from audit
    where ${[...used.map((name) => TESTS[name]), 'id between ? and ?'].join(' and ')} order by id desc limit ?`;
  const values = used.map((name) => filter[name] ?? null);
  const rows: Row[] = [];
  for await (const window of idWindows(db, 'audit', filter.node ? Number.MAX_SAFE_INTEGER : ROWS_PER_READ, before)) {
    rows.push(...(await db.all<Row>(sql, [...values, ...window, limit - rows.length])));
    if (rows.length === limit) break;
  }
  return rows.map(([id, at, kind, node_uuid, doc]) => ({ id, at, kind, node_uuid, write: JSON.parse(doc) }));
}

/** Drops the entries from before a moment. They are the first by id, so it needs no index on time. */
export async function trimAudit(store: Store, before: number, signal?: AbortSignal): Promise<void> {
  const sql = 'delete from audit where id in (select id from audit order by id limit ?) and at < ?';
  while (!signal?.aborted && (await store.write((tx) => tx.run(sql, [ROWS_PER_DELETE, before]))) > 0);
}
