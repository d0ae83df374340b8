/** Reading the event log from a cursor: what there is, and then what comes. */
import { setImmediate } from 'node:timers/promises';
import { sleep } from '../../platform/clock.ts';
import type { Store } from '../../store/engine.ts';
import type { EventFilter, Span, StoredEvent } from '../../store/events.ts';
import { currentSpan, keptSpan, readEvents } from '../../store/events.ts';

const POLL_MS = 100;
const EVENTS_PER_READ = 250;

/** The events after a cursor are not all there. */
export class CursorGone extends Error {
  readonly statusCode = 410;
}

export function assertKept(cursor: number, { oldest, latest }: Span): void {
  if (cursor >= oldest && cursor <= latest) return;
  const cause =
    cursor < oldest
      ? `The events after ${cursor} are no longer all kept: the oldest is ${oldest + 1}`
      : `This database has no event ${cursor}: its latest is ${latest}`;
  throw new CursorGone(`${cause}. Follow from after=latest, and read the present state again.`);
}

interface Batch {
  readonly events: readonly StoredEvent[];
  /** How far the log has been read, which a filter may put beyond the last of `events`. */
  readonly cursor: number;
}

export async function* batches(store: Store, after: number, upTo: number, filter: EventFilter): AsyncGenerator<Batch> {
  for (let from = after; from < upTo; from += EVENTS_PER_READ) {
    const cursor = Math.min(from + EVENTS_PER_READ, upTo);
    const events = await readEvents(store.read, from, cursor, filter);
    // After the read, so that trimming cannot slip in between the two.
    if (events.length < cursor - from) assertKept(from, await keptSpan(store.read));
    yield { events, cursor };
    await setImmediate();
  }
}

const polls = new WeakMap<Store, Promise<Span>>();

/**
 * The span a moment from now. All of a server's streams share one poll, and with no stream there is none.
 * Polling sees other processes' writes as well as our own, and costs the writers nothing.
 */
export function nextSpan(store: Store): Promise<Span> {
  const poll =
    polls.get(store) ??
    sleep(POLL_MS)
      .then(() => currentSpan(store))
      .finally(() => polls.delete(store));
  polls.set(store, poll);
  return poll;
}
