import { join } from 'node:path';
import { expect, test } from 'vitest';
import { attempt, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';

test("Ironic's own API tests pass, as many as pass on Ironic", async () => {
  const server = await serve(['--no-auth', '--data', scratch(), '--listen', '127.0.0.1:0']);
  const { stdout, stderr } = await attempt([join(import.meta.dirname, 'support/run-tempest'), server.url]);
  const summary = stdout.trim().split('\n').at(-1);
  expect(summary, stdout.replace(/^(passed|skipped) .*\n/gm, '') + stderr).toMatch(/^232 passed, 0 failed/);
  expect(server.stderr).not.toContain('"level":"error"');
});
