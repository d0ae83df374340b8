import * as z from 'zod';
import { Problem } from '../../model/problem.ts';
import { sleep } from '../../platform/clock.ts';
import type { Store } from '../../store/engine.ts';
import { readMeta } from '../../store/meta.ts';
import type { Reply, Route } from '../route.ts';
import { publicRoute } from '../route.ts';

const PATIENCE_MS = 2000;

const checks = new WeakMap<Store, Promise<boolean>>();

/** Callers share a query that is under way, so strangers cannot use up the database's connections. */
export function databaseAnswers(store: Store): Promise<boolean> {
  const check =
    checks.get(store) ??
    readMeta(store.read, 'format')
      .then(Boolean, () => false)
      .finally(() => checks.delete(store));
  checks.set(store, check);
  return Promise.race([check, sleep(PATIENCE_MS, false, { ref: false })]);
}

const OK: Reply = { body: { status: 'ok' } };
const answer = (): z.ZodType => z.object({ status: z.literal('ok') });

export const HEALTH_ROUTES: readonly Route[] = [
  publicRoute({
    method: 'GET',
    path: '/healthz',
    summary: 'Say that the process is alive',
    answer,
    handle: async () => OK,
  }),
  publicRoute({
    method: 'GET',
    path: '/readyz',
    summary: 'Say whether the database answers',
    answer,
    async handle({ services }): Promise<Reply> {
      if (await databaseAnswers(services.store)) return OK;
      throw new Problem('unavailable', 'The database does not answer.');
    },
  }),
];
