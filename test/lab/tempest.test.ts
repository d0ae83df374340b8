import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attempt, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { clusterOn, ownPostgres } from './support/cluster.ts';

async function passes(...processes) {
  const { stdout, stderr } = await attempt([join(import.meta.dirname, 'support/run-tempest'), processes[0].url]);
  const summary = stdout.trim().split('\n').at(-1);
  expect(summary, stdout.replace(/^(passed|skipped) .*\n/gm, '') + stderr).toMatch(/^232 passed, 0 failed/);
  for (const each of processes) expect(each.stderr).not.toContain('"level":"error"');
}

test("Ironic's own API tests pass, as many as pass on Ironic", async () => {
  await passes(await serve(['--no-auth', '--data', scratch(), '--listen', '127.0.0.1:0']));
});

test('they pass on PostgreSQL too, with an API process and two conductors', async () => {
  const database = await ownPostgres();
  await database.create();
  const start = clusterOn(database.url);
  const conductors = await Promise.all([start('a', 'conductor'), start('b', 'conductor')]);
  await passes(await start('api', 'api'), ...conductors);
});
