import * as z from 'zod';
import type { AuditEntry } from '../../model/audit.ts';
import { integer, jsonObject, textAs } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import { parseUuid } from '../../model/uuid.ts';
import { readAudit } from '../../store/audit.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { findRecord } from '../ironic/records.ts';
import type { Reply, Route, View } from '../route.ts';
import { METHODS, route } from '../route.ts';

export const AUDIT_RULE = 'rackwake:audit:get';

/** A UUID is taken as it is, since its node may have been deleted. */
export async function uuidOfNode(view: View, ident: string | undefined): Promise<string | undefined> {
  if (ident === undefined) return undefined;
  return parseUuid(ident) ?? (await findRecord(view.services.store.read, NODE, view, ident)).uuid;
}

const isoMoment = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

const moment = textAs((written) => {
  // An offset's `+` arrives as a space unless the client escaped it.
  const text = written.replace(/ (?=\d\d:\d\d$)/, '+');
  return isoMoment.safeParse(text).success ? Date.parse(text) : undefined;
}, 'a date, or a time with its zone such as 2026-03-01T12:00:00Z');

function render({ id, at, kind, node_uuid, write: { target: _, ...write } }: AuditEntry): object {
  return { id, at: timestamp(at), kind, node_uuid, ...write };
}

function answer(): z.ZodType {
  const [text, maybe] = [z.string(), z.string().nullable()];
  const entry = z.object({
    id: z.int(),
    at: text,
    user: text,
    project: maybe,
    request_id: text,
    client: maybe,
    method: text,
    route: text,
    path: maybe,
    action: text,
    kind: maybe,
    subject: maybe,
    node_uuid: maybe,
    summary: jsonObject,
  });
  return z.object({ entries: z.array(entry), next: text.optional() });
}

const PATH = '/api/audit';
const wanted = z.string().min(1).optional();

export const AUDIT_ROUTE: Route = route({
  method: 'GET',
  path: PATH,
  summary: 'List who made each write, newest first',
  rule: AUDIT_RULE,
  query: z.strictObject({
    node: wanted,
    kind: wanted,
    subject: wanted,
    user: wanted,
    project: wanted,
    request_id: wanted,
    method: z.enum(METHODS).optional(),
    since: moment.optional(),
    until: moment.optional(),
    before: integer(1).optional(),
    limit: integer(1, 1000).default(100),
  }),
  answer,
  async handle(request): Promise<Reply> {
    const { before, limit, ...asked } = request.query;
    // Where a policy opens the trail to a project, that is the trail of its own members' writes.
    const project = request.access.caller.project ?? asked.project;
    if (asked.project !== undefined && asked.project !== project) return { body: { entries: [] } };
    const filter = { ...asked, project, node: await uuidOfNode(request, asked.node) };
    const entries = await readAudit(request.services.store.read, filter, limit, before);

    const last = entries[limit - 1];
    const search = new URLSearchParams(request.search);
    search.set('before', String(last?.id));
    return { body: { entries: entries.map(render), next: last && `${request.base}${PATH}?${search}` } };
  },
});
