/** Fetches and unpacks Debian packages through the host's apt settings. Nothing is installed, so it needs no root. */
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Architecture } from '../../model/architecture.ts';
import { parseArchitecture } from '../../model/architecture.ts';
import { invalid } from '../../model/problem.ts';
import { runProgram } from '../../platform/process.ts';
import { readTextFile } from '../../platform/reading.ts';

const TOOL_PACKAGES = { cpio: 'cpio', zstd: 'zstd', depmod: 'kmod' };

export const HOST_ARCHITECTURE: Architecture | undefined = parseArchitecture(process.arch);

export const DEBIAN_NAMES: Readonly<Record<Architecture, string>> = { x86_64: 'amd64', arm64: 'arm64' };

const isInstalled = (program: string): Promise<boolean> =>
  runProgram('sh', ['-c', 'command -v "$0"', program]).then(
    () => true,
    () => false,
  );

export async function assertBuildTools(): Promise<void> {
  const missing: string[] = [];
  for (const [program, name] of Object.entries(TOOL_PACKAGES)) if (!(await isInstalled(program))) missing.push(name);
  if (missing.length > 0)
    throw invalid(`Building the ramdisk needs more programs. Run: apt-get install ${missing.join(' ')}`);
}

const debsIn = async (folder: string): Promise<string[]> =>
  (await readdir(folder)).filter((file) => file.endsWith('.deb')).map((file) => join(folder, file));

const asFlags = (options: readonly string[]): string[] => options.flatMap((option) => ['-o', option]);

/** As for a machine that has nothing installed, with apt's own files kept in a folder of ours. */
const blankSystem = (folder: string): string[] => [
  'Dir::State::status=/dev/null',
  `Dir::State::extended_states=${folder}/states`,
  'Debug::NoLocking=1',
];

/** apt tells its two formats by a file's name, and we by its content. */
async function onlySources(path: string, folder: string): Promise<string[]> {
  const text = (await readTextFile(path)).replace(/\r\n?/g, '\n');
  await mkdir(join(folder, 'sources'));
  await writeFile(join(folder, 'sources', /^Types:/im.test(text) ? 'given.sources' : 'given.list'), text);
  return ['Dir::Etc::sourcelist=/dev/null', `Dir::Etc::sourceparts=${folder}/sources`];
}

/** What the package sources have for one architecture. */
export class Archive {
  readonly architecture: Architecture;
  readonly #flags: readonly string[];

  private constructor(architecture: Architecture, options: readonly string[]) {
    this.architecture = architecture;
    this.#flags = asFlags(options);
  }

  /** The lists of another architecture, or of a file of other `sources`, go into `work`: the host's apt never hears of them. */
  static async open(architecture: Architecture | undefined, work: string, sources?: string): Promise<Archive> {
    if (!architecture || !HOST_ARCHITECTURE || !(await isInstalled('apt-get'))) {
      throw invalid(
        'Building boot files needs Debian on x86-64 or arm64. Run `rackwake ramdisk build --bundle boot.tar` on such a host, then `rackwake setup --bundle boot.tar` here.',
      );
    }
    if (architecture === HOST_ARCHITECTURE && !sources) return new Archive(architecture, []);
    const name = DEBIAN_NAMES[architecture];
    const folder = join(work, `apt-${name}`);
    await mkdir(join(folder, 'lists/partial'), { recursive: true });
    const archive = new Archive(architecture, [
      ...blankSystem(folder),
      ...[`APT::Architecture=${name}`, `APT::Architectures=${name}`],
      ...[`Dir::State::lists=${folder}/lists`, `Dir::Cache=${folder}`],
      ...(sources ? await onlySources(sources, folder) : []),
    ]);
    await archive.#run('apt-get', ['update']);
    return archive;
  }

  #run(program: string, args: readonly string[], cwd?: string): Promise<string> {
    return runProgram(program, [...this.#flags, ...args], cwd ? { cwd } : {});
  }

  /** Those of the packages that it lacks. */
  async absent(names: readonly string[]): Promise<string[]> {
    const policy = await this.#run('apt-cache', ['policy', ...names]);
    const found = [...policy.matchAll(/^(\S+):\n.*\n\s+Candidate: (?!\(none\))/gm)].map(([, name]) => name);
    return names.filter((name) => !found.includes(name));
  }

  async require(names: readonly string[]): Promise<void> {
    const missing = await this.absent(names);
    if (missing.length === 0) return;
    throw invalid(
      `The package sources have no ${missing.join(', ')} for ${this.architecture}. Run \`apt-get update\`, and check the names.`,
    );
  }

  /** The first number of a package's version, or 0 if there is no such package. */
  async majorVersion(name: string): Promise<number> {
    return Number(/Candidate: (?:\d+:)?(\d+)/.exec(await this.#run('apt-cache', ['policy', name]))?.[1] ?? 0);
  }

  /** The package that a kernel's metapackage stands for at present. */
  async packageBehind(metapackage: string): Promise<string> {
    const name = /Depends: (linux-image-\S+)/.exec(await this.#run('apt-cache', ['depends', metapackage]))?.[1];
    if (!name) throw invalid(`${metapackage} names no kernel package. Run \`apt-get update\`.`);
    return name;
  }

  async fetch(names: readonly string[], folder: string): Promise<string[]> {
    await mkdir(folder, { recursive: true });
    if (names.length > 0) await this.#run('apt-get', ['download', ...names], folder);
    return debsIn(folder);
  }

  async fetchWithDependencies(names: readonly string[], folder: string): Promise<string[]> {
    await mkdir(join(folder, 'partial'), { recursive: true });
    const caches = [`Dir::Cache::archives=${folder}`, 'Dir::Cache::pkgcache=', 'Dir::Cache::srcpkgcache='];
    await this.#run('apt-get', [
      ...['install', '--download-only', '--yes', '--no-install-recommends'],
      ...asFlags([...blankSystem(folder), ...caches]),
      ...names,
    ]);
    return debsIn(folder);
  }
}

/** No maintainer script runs. */
export async function unpack(debs: readonly string[], root: string): Promise<void> {
  const skipped = ['doc', 'man', 'info', 'locale', 'lintian', 'bug'].map((folder) => `--exclude=./usr/share/${folder}`);
  const pipeline =
    'set -o pipefail; dpkg-deb --fsys-tarfile "$0" | tar -x --no-same-owner --keep-directory-symlink "$@"';
  for (const deb of debs) await runProgram('bash', ['-c', pipeline, deb, '-C', root, ...skipped]);
}
