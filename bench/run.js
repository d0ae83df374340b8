// `npm run bench -- NAME` compiles bench/NAME.bench.ts and runs it.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const folder = import.meta.dirname;
const names = readdirSync(folder).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const [name, ...options] = process.argv.slice(2);
if (!names.includes(name)) {
  console.error(`Usage: npm run bench -- NAME, where NAME is one of: ${names.join(', ')}`);
  process.exit(2);
}

const checkout = join(folder, '..');
const outfile = join(checkout, 'node_modules/.cache/rackwake-bench', `${name}.mjs`);
const entryPoints = [join(folder, `${name}.bench.ts`)];
await build({ entryPoints, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
process.exit(spawnSync(process.execPath, [outfile, ...options], { cwd: checkout, stdio: 'inherit' }).status ?? 1);
