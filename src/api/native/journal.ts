import * as z from 'zod';
import { integer } from '../../model/parse.ts';
import { timestamp } from '../../model/time.ts';
import { readJournal } from '../../store/journal.ts';
import { nodeOf } from '../ironic/node-resource.ts';
import type { Reply, Route } from '../route.ts';
import { route } from '../route.ts';

export const JOURNAL_ROUTES: readonly Route[] = [
  route({
    method: 'GET',
    path: '/api/nodes/:node/journal',
    summary: "Read a node's timeline",
    query: z.strictObject({ after: integer(0).optional(), limit: integer(1, 1000).default(1000) }),
    async handle(request): Promise<Reply> {
      const { read } = request.services.store;
      const entries = await readJournal(
        read,
        (await nodeOf(read, request)).uuid,
        request.query.limit,
        request.query.after,
      );
      return { body: { entries: entries.map((entry) => ({ ...entry, at: timestamp(entry.at) })) } };
    },
  }),
];
