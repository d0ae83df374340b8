/** Every node that the caller may see, in short: read once, and then kept up to date from the event stream. */
import type { ApiNode } from '../../client/api.ts';
import { pause } from '../../client/api.ts';
import { USE_FIELDS } from '../../client/journeys.ts';
import { messageOf } from '../../model/problem.ts';
import { SELECTED_FIELDS } from '../../model/selector.ts';
import { Cell } from './cell.ts';
import type { FleetEvent } from './events.ts';
import { openEvents } from './events.ts';
import { orNone } from './load.ts';
import { api } from './session.ts';

const FIELDS = [...new Set([...SELECTED_FIELDS, ...USE_FIELDS, 'last_error'] as const)];
export type Row = Pick<ApiNode, (typeof FIELDS)[number]>;

interface Fleet {
  readonly rows: readonly Row[];
  /** False until the last page has come for the first time. */
  readonly isWhole: boolean;
  /** Why what is shown may be out of date. */
  readonly outage: string | undefined;
}

type Happening = Extract<FleetEvent, { type: 'journal' }>;

const GATHER_MS = 250;
const RECONNECT_MS = 2000;
const HAPPENINGS = 14;
/** A page of a thousand costs about as much as this many single nodes. */
const SINGLES_PER_PAGE = 20;

export const fleet = new Cell<Fleet>({ rows: [], isWhole: false, outage: undefined });
export const happenings = new Cell<readonly Happening[]>([]);

/** A row is another object each time that it has been read, which tells a node's page to look again. */
let byUuid = new Map<string, Row>();
export const rowOf = (uuid: string | null): Row | undefined => byUuid.get(uuid ?? '');

const publish = (isWhole: boolean): void => fleet.set({ rows: [...byUuid.values()], isWhole, outage: undefined });

async function readAll(): Promise<void> {
  const fresh = new Map<string, Row>();
  const { isWhole } = fleet.value;
  for (let marker = '', shownAt = 0; ; ) {
    const { nodes, next } = await api.request<{ nodes: Row[]; next?: string }>(
      'GET',
      `/v1/nodes?include_children=true&fields=${FIELDS}${marker}`,
    );
    for (const row of nodes) fresh.set(row.uuid, row);
    if (!next) break;
    marker = `&marker=${nodes.at(-1)?.uuid}`;
    if (isWhole || performance.now() - shownAt < 4 * GATHER_MS) continue;
    byUuid = fresh;
    publish(false);
    shownAt = performance.now();
  }
  byUuid = fresh;
  publish(true);
}

async function readSome(uuids: readonly string[]): Promise<void> {
  const rows = await Promise.all(
    uuids.map((uuid) => orNone(api.request<Row>('GET', `/v1/nodes/${uuid}?fields=${FIELDS}`))),
  );
  for (const [at, uuid] of uuids.entries()) {
    const row = rows[at];
    if (row) byUuid.set(uuid, row);
    else byUuid.delete(uuid);
  }
  publish(true);
}

/** Until something fails. The stream is opened first, so that no change falls between it and the reading. */
async function follow(signal: AbortSignal): Promise<void> {
  const events = await openEvents(signal);
  const stale = new Set<string>();
  let wholeIsStale = true;
  async function listen(): Promise<never> {
    for await (const batch of events) {
      for (const { node_uuid } of batch) if (node_uuid) stale.add(node_uuid);
      wholeIsStale ||= batch.some(({ kind }) => kind === 'site');
      const told = batch.filter((event) => event.type === 'journal').slice(-HAPPENINGS);
      if (told.length > 0) happenings.set([...told.reverse(), ...happenings.value].slice(0, HAPPENINGS));
    }
    throw new Error('The server has closed the connection.');
  }
  async function refresh(): Promise<void> {
    for (; !signal.aborted; await pause(GATHER_MS)) {
      const uuids = [...stale];
      const readsAll = wholeIsStale || uuids.length > SINGLES_PER_PAGE * (1 + Math.min(20, byUuid.size / 1000));
      stale.clear();
      wholeIsStale = false;
      if (readsAll) await readAll();
      else if (uuids.length > 0) await readSome(uuids);
    }
  }
  await Promise.all([listen(), refresh()]);
}

export async function keepFleet(): Promise<never> {
  for (; ; await pause(RECONNECT_MS)) {
    const attempt = new AbortController();
    await follow(attempt.signal).catch((error: unknown) =>
      fleet.set({
        ...fleet.value,
        outage: error instanceof TypeError ? 'The server does not answer.' : messageOf(error),
      }),
    );
    attempt.abort();
    // A login that has run out is noticed here, since the stream only says no.
    await api.request('GET', '/api/caller').catch(() => {});
  }
}
