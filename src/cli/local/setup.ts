import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readBundle, writeBundle } from '../../artifacts/boot-bundle.ts';
import type { BootFile, BootSources } from '../../artifacts/boot-files.ts';
import { BOOT_FILES, installBootFiles } from '../../artifacts/boot-files.ts';
import { fetchMediaLoaders } from '../../artifacts/media-loaders.ts';
import type { Recipe, Reporter } from '../../artifacts/ramdisk/build.ts';
import { buildAgent, fetchLoaders } from '../../artifacts/ramdisk/build.ts';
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
}

const recipeOf = (options: RecipeOptions): Recipe => ({
  slim: options.slim ?? false,
  add: (options.add ?? []).map((path) => resolve(path)),
  packages: options.package ?? [],
});

const report: Reporter = {
  step: (doing) => console.error(`${doing}…`),
  warn: (message) => console.error(paint('yellow', `Warning: ${message}`, process.stderr)),
};

const listing = (paths: readonly string[]): string =>
  formatTable(paths.map((path) => [path, formatSize(statSync(path).size)]));

const allLoaders = async (work: string): Promise<BootSources> => ({
  ...(await fetchLoaders(work, report)),
  ...(await fetchMediaLoaders(work, report)),
});

async function install(sources: BootSources, folder: string): Promise<void> {
  await installBootFiles(sources, folder);
  console.log(listing(Object.keys(sources).map((name) => join(folder, name))));
}

export async function buildRamdisk(options: RecipeOptions & { readonly output?: string }): Promise<void> {
  const { bundle, output = bundle ? undefined : '.' } = options;
  exitOnSignal();
  const work = await scratchFolder('ramdisk');
  const agent = await buildAgent(work, recipeOf(options), report);
  if (output) await install(agent, resolve(output));
  if (bundle) {
    await writeBundle({ ...(await allLoaders(work)), ...agent }, bundle);
    console.log(listing([bundle]));
  }
}

type SetupOptions = RecipeOptions & { readonly data?: string } & Partial<Record<keyof typeof BOOT_FILES, string>>;

/** With no file named, everything is built afresh. Otherwise only what is neither named nor already in place. */
export async function setup(options: SetupOptions): Promise<void> {
  const { bundle, kernel, ramdisk } = options;
  if (!kernel !== !ramdisk)
    throw invalid("Give --kernel and --ramdisk together: a ramdisk's drivers fit only its own kernel.");
  const customised = Boolean(options.add ?? options.package ?? options.slim);
  if (customised && (bundle || ramdisk))
    throw invalid('--add, --package and --slim apply only to a ramdisk that is built here.');
  const folder = dataFolder(options.data);
  await makePrivateFolder(folder.root);
  exitOnSignal();
  const work = await scratchFolder('setup');

  const own = Object.entries(BOOT_FILES).flatMap(([option, name]) => {
    const path = options[option as keyof typeof BOOT_FILES];
    return path ? [[name, path]] : [];
  });
  const given: BootSources = { ...(bundle && (await readBundle(bundle, work))), ...Object.fromEntries(own) };
  const isNeeded = (name: BootFile): boolean =>
    !given[name] && (Object.keys(given).length === 0 || !existsSync(join(folder.boot, name)));
  const loaders = [BOOT_FILES.biosLoader, BOOT_FILES.uefiLoader].some(isNeeded) ? await allLoaders(work) : {};
  const agent =
    customised || [BOOT_FILES.kernel, BOOT_FILES.ramdisk].some(isNeeded)
      ? await buildAgent(work, recipeOf(options), report)
      : {};
  const neededLoaders = Object.entries(loaders).filter(([name]) => isNeeded(name as BootFile));

  await install({ ...Object.fromEntries(neededLoaders), ...agent, ...given }, folder.boot);
  console.log(
    `Next: rackwake serve${options.data ? ` --data ${options.data}` : ''} --interface NAME --dhcp-range FIRST-LAST`,
  );
}
