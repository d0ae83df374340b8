/** Fetches and unpacks Debian packages through the host's apt settings. Nothing is installed, so it needs no root. */
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { invalid } from '../../model/problem.ts';
import { runProgram } from '../../platform/process.ts';

const TOOL_PACKAGES = { cpio: 'cpio', zstd: 'zstd', depmod: 'kmod' };

const isInstalled = (program: string): Promise<boolean> =>
  runProgram('sh', ['-c', 'command -v "$0"', program]).then(
    () => true,
    () => false,
  );

export async function assertDebian(): Promise<void> {
  if (process.arch === 'x64' && (await isInstalled('apt-get'))) return;
  throw invalid(
    'Building boot files needs Debian on x86-64. Run `rackwake ramdisk build --bundle boot.tar` on such a host, then `rackwake setup --bundle boot.tar` here.',
  );
}

export async function assertBuildTools(): Promise<void> {
  const missing: string[] = [];
  for (const [program, name] of Object.entries(TOOL_PACKAGES)) if (!(await isInstalled(program))) missing.push(name);
  if (missing.length > 0)
    throw invalid(`Building the ramdisk needs more programs. Run: apt-get install ${missing.join(' ')}`);
}

/** Those of the packages that the host's sources have. */
export async function availablePackages(names: readonly string[]): Promise<string[]> {
  const policy = await runProgram('apt-cache', ['policy', ...names]);
  const found = [...policy.matchAll(/^(\S+):\n.*\n\s+Candidate: (?!\(none\))/gm)].map(([, name]) => name);
  return names.filter((name) => found.includes(name));
}

export async function assertAvailable(names: readonly string[]): Promise<void> {
  const available = await availablePackages(names);
  const missing = names.filter((name) => !available.includes(name));
  if (missing.length > 0)
    throw invalid(`The package sources have no ${missing.join(', ')}. Run \`apt-get update\`, and check the names.`);
}

/** The package that a metapackage stands for at present. */
export async function packageBehind(metapackage: string): Promise<string> {
  const name = /Depends: (linux-image-\S+)/.exec(await runProgram('apt-cache', ['depends', metapackage]))?.[1];
  if (!name) throw invalid(`${metapackage} names no kernel package. Run \`apt-get update\`.`);
  return name;
}

const debsIn = async (folder: string): Promise<string[]> =>
  (await readdir(folder)).filter((file) => file.endsWith('.deb')).map((file) => join(folder, file));

export async function fetchPackages(names: readonly string[], folder: string): Promise<string[]> {
  await mkdir(folder, { recursive: true });
  if (names.length > 0) await runProgram('apt-get', ['download', ...names], { cwd: folder });
  return debsIn(folder);
}

/** With everything that they depend on, as for a machine that has nothing installed. */
export async function fetchWithDependencies(names: readonly string[], folder: string): Promise<string[]> {
  await mkdir(join(folder, 'partial'), { recursive: true });
  const options = [
    'Dir::State::status=/dev/null',
    `Dir::State::extended_states=${folder}/states`,
    `Dir::Cache::archives=${folder}`,
    'Dir::Cache::pkgcache=',
    'Dir::Cache::srcpkgcache=',
    'Debug::NoLocking=1',
  ];
  await runProgram('apt-get', [
    'install',
    '--download-only',
    '--yes',
    '--no-install-recommends',
    ...options.flatMap((option) => ['-o', option]),
    ...names,
  ]);
  return debsIn(folder);
}

/** No maintainer script runs. */
export async function unpack(debs: readonly string[], root: string): Promise<void> {
  const skipped = ['doc', 'man', 'info', 'locale', 'lintian', 'bug'].map((folder) => `--exclude=./usr/share/${folder}`);
  const pipeline =
    'set -o pipefail; dpkg-deb --fsys-tarfile "$0" | tar -x --no-same-owner --keep-directory-symlink "$@"';
  for (const deb of debs) await runProgram('bash', ['-c', pipeline, deb, '-C', root, ...skipped]);
}
