/**
 * One log of all journal entries and audited writes, which triggers fill. Its ids have no gaps and become visible in
 * order, so the last id that a reader saw is all that it needs to resume.
 *
 * SQLite has one writer, so that comes free. On PostgreSQL a transaction may commit after one that took a later id, so
 * events wait in an outbox and are numbered once they have committed. Writers never wait for that, or for each other.
 */
import type { Write } from '../model/audit.ts';
import type { Note } from '../model/journal.ts';
import type { JsonObject } from '../model/json.ts';
import type { Param, Reader, Store } from './engine.ts';
import { takeTurn } from './meta.ts';

export const EVENT_TYPES = ['journal', 'change'] as const;

export type StoredEvent = {
  readonly id: number;
  readonly at: number;
  readonly kind: string;
  readonly node_uuid: string | null;
  /** Who held the node just after the event. */
  readonly owner: string | null;
  readonly lessee: string | null;
} & (
  | ({ readonly type: 'journal'; readonly detail: JsonObject } & Required<Pick<Note, 'severity' | 'message'>>)
  | { readonly type: 'change'; readonly detail: Write }
);

export interface EventFilter {
  readonly node?: string | undefined;
  readonly type?: StoredEvent['type'] | undefined;
  readonly kinds?: readonly string[] | undefined;
}

/** The cursors that can be read from: the one before the oldest event kept, up to that of the newest. */
export interface Span {
  readonly oldest: number;
  readonly latest: number;
}

const COLUMNS = 'at, type, kind, node_uuid, owner, lessee, severity, message, detail';
const ROWS_PER_WRITE = 2000;

const NUMBER_OUTBOX = `with moved as (
    delete from event_outbox where id in (select id from event_outbox order by id limit ?) returning *)
  insert into events (id, ${COLUMNS})
  select (select coalesce(max(id), 0) from events) + row_number() over (order by id), ${COLUMNS} from moved`;

async function numberOutbox(store: Store): Promise<void> {
  if (store.read.dialect !== 'postgres' || !(await store.read.first('select id from event_outbox limit 1'))) return;
  for (let moved = ROWS_PER_WRITE; moved === ROWS_PER_WRITE; ) {
    moved = await store.write(async (tx) => {
      await takeTurn(tx, 'events');
      return tx.run(NUMBER_OUTBOX, [ROWS_PER_WRITE]);
    });
  }
}

export async function keptSpan(db: Reader): Promise<Span> {
  const sql = 'select (select min(id) from events), (select max(id) from events)';
  const [first, last] = (await db.first<[number | null, number | null]>(sql)) ?? [];
  return { oldest: (first ?? 1) - 1, latest: last ?? 0 };
}

/** The span once it holds everything that had committed before this call. */
export async function currentSpan(store: Store): Promise<Span> {
  await numberOutbox(store);
  return keptSpan(store.read);
}

/** The events that match among those after one cursor, up to and with another. */
export async function readEvents(
  db: Reader,
  after: number,
  upTo: number,
  { node, type, kinds = [] }: EventFilter,
): Promise<StoredEvent[]> {
  const tests = [node && 'node_uuid = ?', type && 'type = ?', kinds.length > 0 && `kind in (${kinds.map(() => '?')})`];
  const rows = await db.all<Param[]>(
    `select id, ${COLUMNS} from events where ${['id > ? and id <= ?', ...tests.filter(Boolean)].join(' and ')} order by id`,
    [after, upTo, ...[node, type].flatMap((value) => value || []), ...kinds],
  );
  return rows.map(
    ([id, at, type, kind, node_uuid, owner, lessee, severity, message, detail]) =>
      ({
        id,
        at,
        type,
        kind,
        node_uuid,
        owner,
        lessee,
        severity,
        message,
        detail: JSON.parse(`${detail}`),
      }) as StoredEvent,
  );
}

/** Drops all but the newest events. `keep` is at least 1, because the next id follows from the last. */
export async function trimEvents(store: Store, keep: number, signal?: AbortSignal): Promise<void> {
  const { oldest, latest } = await currentSpan(store);
  for (let done = oldest; done < latest - keep && !signal?.aborted; done += ROWS_PER_WRITE) {
    const upTo = Math.min(done + ROWS_PER_WRITE, latest - keep);
    await store.write((tx) => tx.run('delete from events where id <= ?', [upTo]));
  }
}
