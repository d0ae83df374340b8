import { cp, mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { agentBundlePath } from '../../platform/installation.ts';
import { runProgram } from '../../platform/process.ts';
import { AGENT_PROGRAM } from '../../protocols/agent/ramdisk-layout.ts';
import type { BootSources } from '../boot-files.ts';
import { BOOT_FILES } from '../boot-files.ts';
import { applyAddition, readAddition } from './additions.ts';
import {
  assertAvailable,
  assertBuildTools,
  assertDebian,
  availablePackages,
  fetchPackages,
  fetchWithDependencies,
  packageBehind,
  unpack,
} from './debian.ts';
import { copyFirmware, copyModules, FIRMWARE_PACKAGES } from './modules.ts';
import { addNode } from './node.ts';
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
}

export interface Reporter {
  step(doing: string): void;
  warn(message: string): void;
}

/** The cloud kernel would be smaller, but it lacks AHCI, most NICs and IPMI. */
const KERNEL = 'linux-image-amd64';
const BASE_PACKAGES = ['busybox', 'kmod', 'udev', 'libstdc++6'];

async function addTools(work: string, root: string): Promise<void> {
  const unpacked = await makeRoot(join(work, 'tools'));
  const debs = await fetchWithDependencies(Object.keys(TOOLS), join(work, 'tool-packages'));
  await unpack(debs.filter(holdsTools), unpacked);
  await copyTools(unpacked, root);
}

async function addFirmware(work: string, root: string, modules: readonly string[], report: Reporter): Promise<void> {
  const available = await availablePackages(FIRMWARE_PACKAGES);
  const firmwareRoot = await makeRoot(join(work, 'firmware'));
  await unpack(await fetchPackages(available, join(work, 'firmware-packages')), firmwareRoot);
  const lacking = await copyFirmware(firmwareRoot, root, modules);
  const absent = FIRMWARE_PACKAGES.filter((name) => !available.includes(name));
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
export async function buildAgent(work: string, recipe: Recipe, report: Reporter): Promise<BootSources> {
  await assertDebian();
  await assertBuildTools();
  const additions = await Promise.all(recipe.add.map(readAddition));
  const packages = [...BASE_PACKAGES, ...recipe.packages];
  await assertAvailable([KERNEL, ...packages]);

  const kernelPackage = await packageBehind(KERNEL);
  report.step(`Fetching ${kernelPackage} and ${packages.join(', ')}`);
  const kernelRoot = await makeRoot(join(work, 'kernel'));
  const root = await makeRoot(join(work, 'root'));
  await unpack(await fetchPackages([kernelPackage], join(work, 'kernel-package')), kernelRoot);
  await unpack(await fetchWithDependencies(packages, join(work, 'packages')), root);
  await addTools(work, root);

  report.step(`Choosing drivers for ${recipe.slim ? 'virtual machines' : 'servers'}`);
  const [version = ''] = await readdir(join(kernelRoot, 'lib/modules'));
  const modules = await copyModules(kernelRoot, root, version, recipe.slim);
  if (!recipe.slim) await addFirmware(work, root, modules, report);

  report.step(`Packing ${modules.length} modules, Node ${process.versions.node} and the agent`);
  await addNode(root, process.execPath);
  await cp(agentBundlePath(), join(root, AGENT_PROGRAM));
  for (const [path, text] of Object.entries(SCRIPTS)) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), text, { mode: 0o755 });
  }
  for (const addition of additions) await applyAddition(addition, root);
  const ramdisk = join(work, BOOT_FILES.ramdisk);
  await pack(root, ramdisk);
  return { [BOOT_FILES.kernel]: join(kernelRoot, `boot/vmlinuz-${version}`), [BOOT_FILES.ramdisk]: ramdisk };
}

/** Takes the two builds of iPXE out of Debian's package. */
export async function fetchLoaders(work: string, report: Reporter): Promise<BootSources> {
  await assertDebian();
  await assertAvailable(['ipxe']);
  report.step('Fetching the iPXE boot loaders');
  const root = await makeRoot(join(work, 'ipxe'));
  await unpack(await fetchPackages(['ipxe'], join(work, 'ipxe-package')), root);
  return Object.fromEntries(
    [BOOT_FILES.biosLoader, BOOT_FILES.uefiLoader].map((name) => [name, join(root, 'usr/lib/ipxe', name)]),
  );
}
