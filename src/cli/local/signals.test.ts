import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';

test('a demo whose terminal closes takes its folder with it', async () => {
  const TMPDIR = scratch();
  const program = join(import.meta.dirname, '../../../bin/rackwake.js');
  const demo = spawn(process.execPath, [program, 'demo', '--nodes', '1'], { env: { ...process.env, TMPDIR } });
  onTestFinished(() => demo.kill('SIGKILL'));
  let output = '';
  while (!output.includes('stays up')) output += await once(demo.stdout, 'data');
  demo.kill('SIGHUP');
  expect(await once(demo, 'exit')).toEqual([129, null]);
  expect(readdirSync(TMPDIR)).toEqual([]);
});
