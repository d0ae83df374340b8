import * as z from 'zod';
import { integer } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import { readJournal } from '../../store/journal.ts';
import { NODE } from '../ironic/nodes/resource.ts';
import { readRoute } from '../ironic/records.ts';
import type { Route } from '../route.ts';

const journal = readRoute(NODE, {
  method: 'GET',
  path: '',
  summary: "Read a node's timeline",
  rule: 'baremetal:node:history:get',
  query: z.strictObject({ after: integer(0).optional(), limit: integer(1, 1000).default(1000) }),
  async handle({ uuid }, { services, query }) {
    const entries = await readJournal(services.store.read, uuid, query.limit, query.after);
    return { body: { entries: entries.map((entry) => ({ ...entry, at: timestamp(entry.at) })) } };
  },
});

export const JOURNAL_ROUTES: readonly Route[] = [{ ...journal, path: '/api/nodes/:node/journal' }];
