import { existsSync } from 'node:fs';
import { cp, rm, symlink } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { runProgram } from '../../platform/process.ts';

const ON_PATH = '/usr/bin/node';

/**
 * Copies a Node, and the libraries that the root lacks. Each keeps its path, because some builds (conda's, for one)
 * look for their libraries beside the program.
 */
export async function addNode(root: string, program: string): Promise<void> {
  const libraries = [...(await runProgram('ldd', [program])).matchAll(/=> (\/.+) \(0x/g)].map(([, path = '']) => path);
  for (const path of [program, ...libraries.filter((library) => !existsSync(join(root, library)))])
    await cp(path, join(root, path), { dereference: true });
  if (program === ON_PATH) return;
  // An added package may have brought a Node of its own, too old for the agent.
  await rm(join(root, ON_PATH), { force: true });
  await symlink(relative(dirname(ON_PATH), program), join(root, ON_PATH));
}
