import * as z from 'zod';
import type { Access, Rules, Target } from '../../auth/access.ts';
import { authorize, nodeTarget } from '../../auth/access.ts';
import { commaList, integer, jsonObject, parse } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import type { Store } from '../../store/engine.ts';
import type { EventFilter, StoredEvent } from '../../store/events.ts';
import { currentSpan, EVENT_TYPES } from '../../store/events.ts';
import type { Live, Reply, Route } from '../route.ts';
import { route } from '../route.ts';
import { AUDIT_RULE, uuidOfNode } from './audit.ts';
import { assertKept, batches, CursorGone, nextSpan } from './event-feed.ts';

const RULE = 'rackwake:events:get';
const EVENT_STREAM = 'text/event-stream';
/** How often a stream shows proxies that it is alive, and has its caller's credentials checked again. */
const BEAT_MS = 15_000;

type Audience = (access: Access, event: StoredEvent) => boolean;

/** Whoever may read a thing may hear of changes to it, so each kind has the rule of the route that shows one. */
function audienceAmong(routes: readonly Route[]): Audience {
  const rules = new Map<string, Rules>();
  for (const { method, path, rule } of routes) {
    const kind = method === 'GET' ? /^[^:]*\/:(\w+)$/.exec(path)?.[1] : undefined;
    if (kind && !rules.has(kind)) rules.set(kind, rule);
  }
  return (access, event) => {
    const holders = nodeTarget(event);
    if (event.type === 'journal') return access.allows('baremetal:node:history:get', holders);
    // Both the holders before and those after hear of a change of hands.
    const targets: (Target | undefined)[] = [event.detail.target, holders];
    const rule = rules.get(event.kind);
    if (!rule) return access.caller.project === null && access.allows(AUDIT_RULE);
    return [rule].flat().some((name) => targets.some((target) => access.allows(name, target)));
  };
}

function render(event: StoredEvent): object {
  const { id, at, type, kind, node_uuid } = event;
  const common = { id, at: timestamp(at), type, kind, node_uuid };
  if (type === 'journal') return { ...common, severity: event.severity, message: event.message, detail: event.detail };
  const { action, subject, route, summary, request_id } = event.detail;
  return { ...common, action, subject, route, summary, request_id };
}

function answer(): z.ZodType {
  const text = z.string();
  const common = { id: z.int(), at: text, kind: text, node_uuid: text.nullable() };
  const change = { action: text, subject: text, route: text, summary: jsonObject, request_id: text };
  const event = z.discriminatedUnion('type', [
    z.object({ ...common, type: z.literal('journal'), severity: text, message: text, detail: jsonObject }),
    z.object({ ...common, type: z.literal('change'), ...change }),
  ]);
  return z.object({ events: z.array(event), cursor: z.int(), more: z.boolean() });
}

interface Reading {
  readonly store: Store;
  readonly filter: EventFilter;
  readonly mayHear: Audience;
  readonly access: Access;
  readonly after: number;
  readonly latest: number;
}

async function page({ store, filter, mayHear, access, after, latest }: Reading, limit: number): Promise<object> {
  const events: StoredEvent[] = [];
  for await (const batch of batches(store, after, latest, filter)) {
    events.push(...batch.events.filter((event) => mayHear(access, event)));
    if (events.length >= limit) break;
  }
  const cursor = events[limit - 1]?.id ?? latest;
  return { events: events.slice(0, limit).map(render), cursor, more: cursor < latest };
}

async function* follow(reading: Reading, { signal, admitAgain }: Live): AsyncGenerator<string> {
  const { store, filter, mayHear } = reading;
  let { access, after, latest } = reading;
  let beatAt = Date.now() + BEAT_MS;
  // An id with no data moves a client's cursor, so that it can resume even if its filter has let nothing through.
  yield `retry: 1000\nid: ${after}\n\n`;
  try {
    for (; !signal.aborted; { latest } = await nextSpan(store)) {
      if (Date.now() >= beatAt) {
        access = await admitAgain();
        authorize(access, RULE);
        beatAt = Date.now() + BEAT_MS;
        yield `id: ${after}\n\n`;
      }
      for await (const { events, cursor } of batches(store, after, latest, filter)) {
        const heard = events.filter((event) => mayHear(access, event));
        if (heard.length > 0)
          yield heard.map((each) => `id: ${each.id}\ndata: ${JSON.stringify(render(each))}\n\n`).join('');
        after = cursor;
        if (signal.aborted || Date.now() >= beatAt) break;
      }
    }
  } catch (error) {
    if (!(error instanceof CursorGone)) throw error;
    yield `event: gone\ndata: ${JSON.stringify({ message: error.message })}\n\n`;
  }
}

const cursor = z.union([integer(0), z.enum(['oldest', 'latest'])], 'must be the id of an event, "oldest" or "latest"');

/** `routes` say who may see each kind of resource. */
export function eventsRoute(routes: readonly Route[]): Route {
  const mayHear = audienceAmong(routes);
  return route({
    method: 'GET',
    path: '/api/events',
    summary: 'Follow journal entries and changes to resources, or read a page of them',
    rule: RULE,
    query: z.strictObject({
      after: cursor.optional(),
      node: z.string().min(1).optional(),
      type: z.enum(EVENT_TYPES).optional(),
      kind: commaList.pipe(z.array(z.string()).max(50)).optional(),
      limit: integer(1, 1000).default(1000),
    }),
    answer,
    media: [EVENT_STREAM],
    async handle(request): Promise<Reply> {
      const { query, headers, access } = request;
      const { store } = request.services;
      const filter = { node: await uuidOfNode(request, query.node), type: query.type, kinds: query.kind };
      const streams = headers.accept?.includes(EVENT_STREAM);
      // A browser that reconnects repeats its first URL, so the header must win over the query.
      const resumed = headers['last-event-id'] ? parse(cursor, headers['last-event-id'], 'Last-Event-ID') : undefined;
      const start = resumed ?? query.after ?? (streams ? 'latest' : 'oldest');

      const span = await currentSpan(store);
      const after = typeof start === 'number' ? start : span[start];
      assertKept(after, span);
      const reading = { store, filter, mayHear, access, after, latest: span.latest };
      if (streams) return { type: EVENT_STREAM, stream: (live) => follow(reading, live) };
      return { body: await page(reading, query.limit) };
    },
  });
}
