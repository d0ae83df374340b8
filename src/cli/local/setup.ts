import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readBundle, writeBundle } from '../../artifacts/boot-bundle.ts';
import type { BootFile, BootSources } from '../../artifacts/boot-files.ts';
import {
  agentFiles,
  BASIC_LOADERS,
  BOOT_FILES,
  FILES_FOR,
  hasBootFile,
  installBootFiles,
  mainArchitecture,
} from '../../artifacts/boot-files.ts';
import { fetchLoaders } from '../../artifacts/loaders.ts';
import type { Recipe, Reporter } from '../../artifacts/ramdisk/build.ts';
import { buildAgent } from '../../artifacts/ramdisk/build.ts';
import { Archive, HOST_ARCHITECTURE } from '../../artifacts/ramdisk/debian.ts';
import type { Architecture } from '../../model/architecture.ts';
import { architectureText } from '../../model/architecture.ts';
import { parse } from '../../model/parse.ts';
import { invalid } from '../../model/problem.ts';
import { formatSize } from '../../model/size.ts';
import { dataFolder } from '../../platform/data-folder.ts';
import { makePrivateFolder } from '../../platform/files.ts';
import { formatTable, paint } from '../terminal.ts';
import { scratchFolder } from './scratch.ts';
import { exitOnSignal } from './signals.ts';

interface RecipeOptions {
  readonly add?: readonly string[];
  readonly package?: readonly string[];
  readonly slim?: boolean;
  readonly bundle?: string;
  readonly arch?: string;
  readonly node?: string;
  readonly sources?: string;
}

const recipeOf = (options: RecipeOptions): Recipe => ({
  slim: options.slim ?? false,
  add: (options.add ?? []).map((path) => resolve(path)),
  packages: options.package ?? [],
  node: options.node && resolve(options.node),
});

const DEFAULT_ARCHITECTURE = HOST_ARCHITECTURE ?? 'x86_64';

const chosenArchitecture = ({ arch }: RecipeOptions): Architecture | undefined =>
  arch === undefined ? undefined : parse(architectureText, arch, '--arch');

const report: Reporter = {
  step: (doing) => console.error(`${doing}…`),
  warn: (message) => console.error(paint('yellow', `Warning: ${message}`, process.stderr)),
};

const listing = (paths: readonly string[]): string =>
  formatTable(paths.map((path) => [path, formatSize(statSync(path).size)]));

async function install(sources: BootSources, folder: string): Promise<void> {
  await installBootFiles(sources, folder);
  console.log(listing(Object.keys(sources).map((name) => join(folder, name))));
}

export async function buildRamdisk(options: RecipeOptions & { readonly output?: string }): Promise<void> {
  const { bundle, output = bundle ? undefined : '.' } = options;
  exitOnSignal();
  const work = await scratchFolder('ramdisk');
  const archive = await Archive.open(chosenArchitecture(options) ?? DEFAULT_ARCHITECTURE, work, options.sources);
  const agent = await buildAgent(archive, work, recipeOf(options), report);
  if (output) await install(agent, resolve(output));
  if (bundle) {
    await writeBundle({ ...(await fetchLoaders(archive, work, report)), ...agent }, bundle);
    console.log(listing([bundle]));
  }
}

type SetupOptions = RecipeOptions & { readonly data?: string } & Partial<Record<keyof typeof BOOT_FILES, string>>;

/** The operator's own files, under the names that they get. */
function ownFiles({ biosLoader, uefiLoader, kernel, ramdisk }: SetupOptions, architecture: Architecture): BootSources {
  if (biosLoader && architecture !== 'x86_64')
    throw invalid(`${architecture} machines have no BIOS. Drop --bios-loader.`);
  const names = FILES_FOR[architecture];
  return {
    ...(biosLoader && { [BOOT_FILES.biosLoader]: biosLoader }),
    ...(uefiLoader && { [names.ipxe]: uefiLoader }),
    ...(kernel && { [names.kernel]: kernel }),
    ...(ramdisk && { [names.ramdisk]: ramdisk }),
  };
}

/** With no file named, everything is built afresh. Otherwise only what is neither named nor already in place. */
export async function setup(options: SetupOptions): Promise<void> {
  const { bundle, kernel, ramdisk } = options;
  if (!kernel !== !ramdisk)
    throw invalid("Give --kernel and --ramdisk together: a ramdisk's drivers fit only its own kernel.");
  const customised = Boolean(options.add ?? options.package ?? options.slim ?? options.node);
  if (customised && (bundle || ramdisk))
    throw invalid('--add, --package, --node and --slim apply only to a ramdisk that is built here.');
  const folder = dataFolder(options.data);
  await makePrivateFolder(folder.root);
  exitOnSignal();
  const work = await scratchFolder('setup');

  const bundled = bundle ? await readBundle(bundle, work) : undefined;
  const usual = bundled ? mainArchitecture((name) => name in bundled) : DEFAULT_ARCHITECTURE;
  const architecture = chosenArchitecture(options) ?? usual;
  if (bundled && architecture !== usual) throw invalid(`The bundle ${bundle} is for ${usual}, not ${architecture}.`);
  const given = { ...bundled, ...ownFiles(options, architecture) };
  const isNeeded = (name: BootFile): boolean =>
    !given[name] && (Object.keys(given).length === 0 || !hasBootFile(folder.boot, name));
  const builds = customised || agentFiles(architecture).some(isNeeded);
  const fetches = BASIC_LOADERS[architecture].some(isNeeded);
  const archive = (builds || fetches) && (await Archive.open(architecture, work, options.sources));
  const agent = archive && builds ? await buildAgent(archive, work, recipeOf(options), report) : {};
  const loaders = archive && fetches ? await fetchLoaders(archive, work, report) : {};
  const neededLoaders = Object.entries(loaders).filter(([name]) => isNeeded(name as BootFile));

  await install({ ...Object.fromEntries(neededLoaders), ...agent, ...given }, folder.boot);
  console.log(
    `Next: rackwake serve${options.data ? ` --data ${options.data}` : ''} --interface NAME --dhcp-range FIRST-LAST`,
  );
}
