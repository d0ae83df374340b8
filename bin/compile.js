// The package ships TypeScript and compiles it on first use. A build or prepare script would be the
// usual way, but with either one `npm install -g` from a git URL can succeed and leave nothing to run.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const KEEP_OLD_BUILDS_MS = 7 * 24 * 3600 * 1000;

const digest = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16);

/** Changes with any source file. It uses ctime because npm gives every packed file the same mtime. */
function fingerprint() {
  const sources = readdirSync(join(root, 'src'), { recursive: true }).filter((file) => !file.endsWith('.test.ts'));
  const files = ['package.json', 'bin/compile.js', ...sources.sort().map((file) => join('src', file))];
  return digest(files.map((file) => `${file} ${statSync(join(root, file)).ctimeMs}`).join('\n'));
}

async function build(outdir) {
  const esbuild = await import('esbuild');
  const { resolve } = createRequire(import.meta.url);
  // Native code cannot be bundled, and the cache has no node_modules to find it in.
  const native = {
    name: 'native',
    setup: (plugin) =>
      plugin.onResolve({ filter: /^(esbuild|libsql|koffi|ssh2)$/ }, ({ path }) => ({
        path: resolve(path),
        external: true,
      })),
  };
  const common = {
    absWorkingDir: root,
    outdir,
    outExtension: { '.js': '.mjs' },
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    logLevel: 'error',
    define: { PACKAGE_ROOT: JSON.stringify(root) },
    banner: {
      js: "import { createRequire as $require } from 'node:module'; const require = $require(import.meta.url);",
    },
  };
  await Promise.all([
    esbuild.build({ ...common, entryPoints: { cli: 'src/cli/main.ts' }, splitting: true, plugins: [native] }),
    // One self-contained file, which `rackwake ramdisk build` copies into the ramdisk.
    esbuild.build({ ...common, entryPoints: { agent: 'src/agent/main.ts' } }),
  ]);
  await esbuild.stop();
}

/** A running server still loads parts of its own build, so only those superseded long ago go. */
function prune(cache) {
  const builds = readdirSync(cache)
    .map((name) => ({ path: join(cache, name), at: statSync(join(cache, name), { throwIfNoEntry: false })?.mtimeMs }))
    .sort((a, b) => b.at - a.at);
  for (const [index, { path }] of builds.entries()) {
    if (Date.now() - builds[index - 1]?.at > KEEP_OLD_BUILDS_MS) rmSync(path, { recursive: true, force: true });
  }
}

/** Returns the folder that holds the compiled program, compiling it first if need be. */
export async function compiled() {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'rackwake', digest(root));
  const target = join(cache, fingerprint());
  if (existsSync(target)) return target;

  let scratch;
  try {
    mkdirSync(cache, { recursive: true, mode: 0o700 });
    scratch = mkdtempSync(`${target}-`);
  } catch {
    // A service account may have no home: compile for this run alone.
    const temporary = mkdtempSync(join(tmpdir(), 'rackwake-build-'));
    process.on('exit', () => rmSync(temporary, { recursive: true, force: true }));
    await build(temporary);
    return temporary;
  }
  try {
    await build(scratch);
    renameSync(scratch, target);
    prune(cache);
  } catch (error) {
    // Another process may have finished the same build first.
    if (!existsSync(target)) throw error;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return target;
}
