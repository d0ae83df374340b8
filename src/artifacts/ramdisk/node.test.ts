import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';
import { addNode, findNode } from './node.ts';
import { makeRoot } from './tree.ts';

test('Node keeps its place beside its libraries, and is on the path', async () => {
  const root = await makeRoot(scratch());
  await addNode(root, process.execPath);
  const onPath = join(root, 'usr/bin/node');
  expect(realpathSync(onPath)).toBe(realpathSync(join(root, process.execPath)));
  expect(execFileSync(onPath, ['--version'], { encoding: 'utf8' }).trim()).toBe(process.version);
});

test("a given Node is found in a release's archive, and refused if it is another processor's or none", async () => {
  const [folder, work] = [scratch(), scratch()];
  const header = Buffer.alloc(64);
  header.write('\x7fELF\x02\x01', 'latin1');
  header.writeUInt16LE(183, 18);
  mkdirSync(join(folder, 'release/bin'), { recursive: true });
  writeFileSync(join(folder, 'release/bin/node'), header);
  execFileSync('tar', ['-czf', 'node.tar.gz', 'release'], { cwd: folder });

  expect(readFileSync(await findNode(join(folder, 'node.tar.gz'), 'arm64', work))).toEqual(header);
  await expect(findNode(join(folder, 'release'), 'x86_64', work)).rejects.toThrow('is for arm64. Give one for x86_64');
  await expect(findNode(folder, 'arm64', work)).rejects.toThrow('There is no Node at');
  await expect(findNode(import.meta.filename, 'arm64', work)).rejects.toThrow('not a Linux program');
});
