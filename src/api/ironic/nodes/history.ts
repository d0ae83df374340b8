/** Ironic's node history, as a view of the journal. */
import * as z from 'zod';
import type { JournalEntry } from '../../../model/journal.ts';
import { flag, integer, jsonObject, parse } from '../../../model/parse.ts';
import { notFound } from '../../../model/problem.ts';
import { timestamp } from '../../../model/time.ts';
import { uuidText } from '../../../model/uuid.ts';
import { readJournal } from '../../../store/journal.ts';
import type { Reply, Request, Route, View } from '../../route.ts';
import { nextLink, pageSize } from '../collection.ts';
import { readRoute } from '../records.ts';
import { NODE } from './resource.ts';

const HISTORY_SINCE = 78;
const SUMMARY_LENGTH = 255;
const ID_DIGITS = 12;

/** An entry's UUID is its node's, with the last group replaced by the entry's number. */
const uuidOf = ({ node_uuid, id }: JournalEntry): string =>
  node_uuid.slice(0, -ID_DIGITS) + id.toString(16).padStart(ID_DIGITS, '0');

const missing = (uuid: string): Error => notFound(`Node history record ${uuid} could not be found.`);

function idOf(uuid: string, nodeUuid: string): number {
  if (!uuid.startsWith(nodeUuid.slice(0, -ID_DIGITS))) throw missing(uuid);
  return Number.parseInt(uuid.slice(-ID_DIGITS), 16);
}

function render({ base, version }: View, entry: JournalEntry, inDetail: boolean): object {
  const { message, detail } = entry;
  const uuid = uuidOf(entry);
  const summary = {
    uuid,
    created_at: timestamp(entry.at),
    severity: entry.severity.toUpperCase(),
    event: inDetail || message.length <= SUMMARY_LENGTH ? message : `${message.slice(0, SUMMARY_LENGTH - 4)}...`,
    links: [{ href: `${base}/v1/nodes/${entry.node_uuid}/history/${uuid}`, rel: 'self' }],
  };
  if (!inDetail) return summary;
  return {
    ...summary,
    event_type: entry.kind,
    conductor: detail.conductor ?? null,
    user: detail.user ?? null,
    ...(version >= 113 && { project: detail.project ?? null }),
    ...(version >= 115 && {
      state: detail.to ?? detail.state ?? null,
      target_provision_state: detail.target ?? null,
      duration_seconds: typeof detail.ms === 'number' ? detail.ms / 1000 : null,
    }),
  };
}

const paging = z.strictObject({ marker: uuidText.optional(), limit: integer(1).optional() });

async function page(request: Request<z.output<typeof paging>>, uuid: string, inDetail: boolean): Promise<Reply> {
  const { marker } = request.query;
  const limit = pageSize(request, request.query.limit);
  const entries = await readJournal(request.services.store.read, uuid, limit, marker ? idOf(marker, uuid) : 0);
  const last = entries.length === limit ? entries.at(-1) : undefined;
  const path = `/v1/nodes/:node/history${request.param('event') && '/detail'}`;
  const next = last && nextLink(request, path, limit, uuidOf(last));
  return { body: { history: entries.map((entry) => render(request, entry, inDetail)), next } };
}

export const NODE_HISTORY_ROUTES: readonly Route[] = [
  readRoute(NODE, {
    method: 'GET',
    path: '/history',
    summary: 'List what has happened to a node',
    since: HISTORY_SINCE,
    rule: 'baremetal:node:history:get',
    query: paging.extend({ detail: flag.optional() }),
    answer: () => z.object({ history: z.array(jsonObject), next: z.string().optional() }),
    handle: ({ uuid }, request) => page(request, uuid, request.query.detail ?? false),
  }),

  readRoute(NODE, {
    method: 'GET',
    path: '/history/:event',
    summary: "Show one event of a node's history",
    since: HISTORY_SINCE,
    rule: 'baremetal:node:history:get',
    query: paging,
    answer: () => jsonObject,
    async handle({ uuid }, request) {
      // It is in no reference, but it is what `baremetal node history list --long` asks for.
      if (request.param('event') === 'detail') return page(request, uuid, true);
      const wanted = parse(uuidText, request.param('event'), 'The event');
      const id = idOf(wanted, uuid);
      const [entry] = await readJournal(request.services.store.read, uuid, 1, id - 1);
      if (entry?.id !== id) throw missing(wanted);
      return { body: render(request, entry, true) };
    },
  }),
];
