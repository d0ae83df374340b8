import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, readFile, realpath, rm, stat, symlink } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { architectureOf, neededLibraries } from '../../formats/elf.ts';
import type { Architecture } from '../../model/architecture.ts';
import { invalid } from '../../model/problem.ts';
import { ifExists } from '../../platform/files.ts';
import { runProgram } from '../../platform/process.ts';
import type { Archive } from './debian.ts';
import { HOST_ARCHITECTURE } from './debian.ts';

const ON_PATH = '/usr/bin/node';
const OLDEST = 20;
const GIVEN = '/opt/node';

async function putOnPath(root: string, program: string): Promise<void> {
  if (program === ON_PATH) return;
  // An added package may have brought a Node of its own, too old for the agent.
  await rm(join(root, ON_PATH), { force: true });
  await symlink(relative(dirname(ON_PATH), program), join(root, ON_PATH));
}

/**
 * Copies a Node of this host, and the libraries that the root lacks. Each keeps its path, because some builds
 * (conda's, for one) look for their libraries beside the program.
 */
export async function addNode(root: string, program: string): Promise<void> {
  const libraries = [...(await runProgram('ldd', [program])).matchAll(/=> (\/.+) \(0x/g)].map(([, path = '']) => path);
  for (const path of [program, ...libraries.filter((library) => !existsSync(join(root, library)))])
    await cp(path, join(root, path), { dereference: true });
  await putOnPath(root, program);
}

async function programIn(path: string, work: string): Promise<string> {
  if (!/\.(tar(\.\w+)?|tgz)$/i.test(path)) return existsSync(join(path, 'bin/node')) ? join(path, 'bin/node') : path;
  const folder = join(work, 'node');
  await mkdir(folder);
  await runProgram('tar', ['-xf', path, '--no-same-owner', '--strip-components=1', '-C', folder]);
  return join(folder, 'bin/node');
}

/** The program in what the operator gave: a release's archive, an installation's folder, or the program itself. */
export async function findNode(path: string, architecture: Architecture, work: string): Promise<string> {
  const program = await programIn(path, work);
  if (!(await ifExists(stat(program)))?.isFile())
    throw invalid(`There is no Node at ${path}. Give the program, a folder with bin/node, or a release's .tar.xz.`);
  const found = architectureOf(await readFile(program));
  if (found === architecture) return realpath(program);
  throw invalid(
    `The Node at ${path} is ${found ? `for ${found}` : 'not a Linux program'}. Give one for ${architecture}.`,
  );
}

/** Copies a Node that this host may be unable to run, with those libraries of its installation that it needs. */
async function addGivenNode(root: string, program: string): Promise<void> {
  const system = (await readdir(join(root, 'usr/lib'))).filter((name) => name.endsWith('-linux-gnu'));
  async function copy(from: string, to: string): Promise<void> {
    if (existsSync(join(root, to))) return;
    await cp(from, join(root, to), { dereference: true });
    for (const name of neededLibraries(await readFile(from))) {
      const own = join(dirname(program), '../lib', name);
      if (existsSync(own)) await copy(own, join(GIVEN, 'lib', name));
      else if (!system.some((folder) => existsSync(join(root, 'usr/lib', folder, name))))
        throw invalid(`${program} needs ${name}, which the ramdisk lacks. Add the package that has it with --package.`);
    }
  }
  await copy(program, join(GIVEN, 'bin/node'));
  await putOnPath(root, join(GIVEN, 'bin/node'));
}

/** The Node that is to run the agent. */
interface AgentNode {
  readonly name: string;
  readonly packages: readonly string[];
  addTo?(root: string): Promise<void>;
}

/** The operator's, or else the one that is running if it fits, or else Debian's if that is new enough. */
export async function chooseNode(archive: Archive, given: string | undefined, work: string): Promise<AgentNode> {
  const { architecture } = archive;
  if (given) {
    const program = await findNode(given, architecture, work);
    return { name: `the Node in ${given}`, packages: [], addTo: (root) => addGivenNode(root, program) };
  }
  if (architecture === HOST_ARCHITECTURE)
    return { name: `Node ${process.versions.node}`, packages: [], addTo: (root) => addNode(root, process.execPath) };
  const version = await archive.majorVersion('nodejs');
  if (version >= OLDEST) return { name: `Debian's Node ${version}`, packages: ['nodejs'] };
  throw invalid(
    `The agent needs Node ${OLDEST} or later for ${architecture}, and the package sources have none. Give --node a Linux release's .tar.xz, or give --sources a file that names Debian 13 or later.`,
  );
}
