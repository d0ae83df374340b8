import { cp, mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { agentBundlePath } from '../../platform/installation.ts';
import { runProgram } from '../../platform/process.ts';
import { AGENT_PROGRAM } from '../../protocols/agent/ramdisk-layout.ts';
import type { BootSources } from '../boot-files.ts';
import { FILES_FOR } from '../boot-files.ts';
import { applyAddition, readAddition } from './additions.ts';
import type { Archive } from './debian.ts';
import { assertBuildTools, DEBIAN_NAMES, unpack } from './debian.ts';
import { copyFirmware, copyModules, FIRMWARE_PACKAGES } from './modules.ts';
import { chooseNode } from './node.ts';
import { SCRIPTS } from './scripts.ts';
import { copyTools, holdsTools, TOOLS } from './tools.ts';
import { makeRoot } from './tree.ts';

export interface Recipe {
  /** Only the drivers of virtual machines, and no firmware. */
  readonly slim: boolean;
  /** Files and folders. */
  readonly add: readonly string[];
  /** More Debian packages, by name. */
  readonly packages: readonly string[];
  /** A Node to run the agent, in place of the one that is running this. */
  readonly node?: string | undefined;
}

export interface Reporter {
  step(doing: string): void;
  warn(message: string): void;
}

const BASE_PACKAGES = ['busybox', 'kmod', 'udev', 'libstdc++6'];

async function addTools(archive: Archive, work: string, root: string): Promise<void> {
  const unpacked = await makeRoot(join(work, 'tools'));
  const debs = await archive.fetchWithDependencies(Object.keys(TOOLS), join(work, 'tool-packages'));
  await unpack(debs.filter(holdsTools), unpacked);
  await copyTools(unpacked, root);
}

async function addFirmware(
  archive: Archive,
  work: string,
  root: string,
  modules: readonly string[],
  report: Reporter,
): Promise<void> {
  const absent = await archive.absent(FIRMWARE_PACKAGES);
  const available = FIRMWARE_PACKAGES.filter((name) => !absent.includes(name));
  const firmwareRoot = await makeRoot(join(work, 'firmware'));
  await unpack(await archive.fetch(available, join(work, 'firmware-packages')), firmwareRoot);
  const lacking = await copyFirmware(firmwareRoot, root, modules);
  if (absent.length === 0) return;
  report.warn(
    `The package sources have no ${absent.join(', ')}, so these drivers have no firmware and may not start their cards: ${lacking.join(', ')}. Add the non-free-firmware component to apt's sources, run \`apt-get update\`, and build again.`,
  );
}

async function pack(root: string, output: string): Promise<void> {
  const pipeline =
    'set -o pipefail; find . -print0 | sort -z | cpio --null --create --format=newc --quiet --owner=0:0 | zstd -q -3 -T0 -o "$0"';
  await runProgram('bash', ['-c', pipeline, output], { cwd: root });
}

/** Builds the agent's kernel and ramdisk inside the folder `work`. */
export async function buildAgent(
  archive: Archive,
  work: string,
  recipe: Recipe,
  report: Reporter,
): Promise<BootSources> {
  const { architecture } = archive;
  await assertBuildTools();
  const node = await chooseNode(archive, recipe.node, work);
  const additions = await Promise.all(recipe.add.map(readAddition));
  const packages = [...BASE_PACKAGES, ...node.packages, ...recipe.packages];
  // The cloud kernel would be smaller, but it lacks AHCI, most NICs and IPMI.
  const kernel = `linux-image-${DEBIAN_NAMES[architecture]}`;
  await archive.require([kernel, ...packages]);

  const kernelPackage = await archive.packageBehind(kernel);
  report.step(`Fetching ${kernelPackage} and ${packages.join(', ')}`);
  const kernelRoot = await makeRoot(join(work, 'kernel'));
  const root = await makeRoot(join(work, 'root'));
  await unpack(await archive.fetch([kernelPackage], join(work, 'kernel-package')), kernelRoot);
  await unpack(await archive.fetchWithDependencies(packages, join(work, 'packages')), root);
  await addTools(archive, work, root);

  report.step(`Choosing drivers for ${recipe.slim ? 'virtual machines' : 'servers'}`);
  const [version = ''] = await readdir(join(kernelRoot, 'lib/modules'));
  const modules = await copyModules(kernelRoot, root, version, recipe.slim);
  if (!recipe.slim) await addFirmware(archive, work, root, modules, report);

  report.step(`Packing ${modules.length} modules, ${node.name} and the agent`);
  await node.addTo?.(root);
  await cp(agentBundlePath(), join(root, AGENT_PROGRAM));
  for (const [path, text] of Object.entries(SCRIPTS)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), text, { mode: 0o755 });
  }
  for (const addition of additions) await applyAddition(addition, root);
  const names = FILES_FOR[architecture];
  const ramdisk = join(work, names.ramdisk);
  await pack(root, ramdisk);
  return { [names.kernel]: join(kernelRoot, `boot/vmlinuz-${version}`), [names.ramdisk]: ramdisk };
}
