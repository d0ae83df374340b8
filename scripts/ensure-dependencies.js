// Lets `npm start` and `npm test` work in a fresh clone. An install hook would do the same, but it
// breaks `npm install -g` from a git URL.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const root = new URL('..', import.meta.url);
const manifest = (folder) => new URL(`${folder}package.json`, root);
const read = (file) => JSON.parse(readFileSync(file, 'utf8'));

const { dependencies, devDependencies } = read(manifest(''));
const installed = Object.entries({ ...dependencies, ...devDependencies }).every(([name, version]) => {
  const file = manifest(`node_modules/${name}/`);
  return existsSync(file) && read(file).version === version;
});

if (!installed) {
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  process.exit(spawnSync('npm', ['ci', ...flags], { cwd: root, stdio: 'inherit' }).status ?? 1);
}
