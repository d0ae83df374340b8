import { execSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll } from 'vitest';
import { compiled } from '../../../bin/compile.js';
import { sha256 } from '../../../src/platform/hash.ts';
import { AGENT_PROGRAM } from '../../../src/protocols/agent/ramdisk-layout.ts';
import { RACKWAKE, run } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { cached } from './cache.ts';

const AGENT = join(await compiled(), 'agent.mjs');
const SOURCE = join(import.meta.dirname, '../../../src');

/** Changes with the ramdisk's builder. */
function recipeKey(flags) {
  const builder = join(SOURCE, 'artifacts/ramdisk');
  const texts = readdirSync(builder).map((name) => readFileSync(join(builder, name), 'utf8'));
  const setup = readFileSync(join(SOURCE, 'cli/local/setup.ts'), 'utf8');
  return sha256(JSON.stringify([texts, setup, flags])).slice(0, 16);
}

/** What `rackwake setup --slim` makes. */
export function slimBootFiles(...flags) {
  const { path, ready } = cached(recipeKey(flags), (data) =>
    run([...RACKWAKE, 'setup', '--data', data, '--slim', ...flags]),
  );
  beforeAll(ready);
  return { path: join(path, 'boot') };
}

/** A data folder with those boot files. The present agent follows each ramdisk as a second archive, which Linux unpacks over the first. */
export function dataFolderWith(bootFiles) {
  const [data, overlay] = [scratch(), scratch()];
  cpSync(bootFiles.path, join(data, 'boot'), { recursive: true });
  const outfile = join(overlay, AGENT_PROGRAM);
  mkdirSync(dirname(outfile), { recursive: true });
  cpSync(AGENT, outfile);
  const archive = execSync(`echo .${AGENT_PROGRAM} | cpio -o -H newc --quiet | zstd -q`, { cwd: overlay });
  for (const name of readdirSync(join(data, 'boot'), { recursive: true }))
    if (name.endsWith('.ramdisk')) appendFileSync(join(data, 'boot', name), archive);
  return data;
}
