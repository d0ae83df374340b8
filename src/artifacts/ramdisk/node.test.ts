import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';
import { addNode } from './node.ts';
import { makeRoot } from './tree.ts';

test('Node keeps its place beside its libraries, and is on the path', async () => {
  const root = await makeRoot(scratch());
  await addNode(root, process.execPath);
  const onPath = join(root, 'usr/bin/node');
  expect(realpathSync(onPath)).toBe(realpathSync(join(root, process.execPath)));
  expect(execFileSync(onPath, ['--version'], { encoding: 'utf8' }).trim()).toBe(process.version);
});
