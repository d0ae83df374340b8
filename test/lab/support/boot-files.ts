import { execSync } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeAll } from 'vitest';
import { compiled } from '../../../bin/compile.js';
import { sha256 } from '../../../src/platform/hash.ts';
import { AGENT_PROGRAM } from '../../../src/protocols/agent/ramdisk-layout.ts';
import { RACKWAKE, run } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';

const AGENT = join(await compiled(), 'agent.mjs');
const CACHE = join(homedir(), '.cache/rackwake/lab');
const TODAY = new Date().toISOString().slice(0, 10);
/** A folder that is deleted on a later day. */
export const TODAYS_CACHE = join(CACHE, TODAY);
const SOURCE = join(import.meta.dirname, '../../../src');

/** Changes with the ramdisk's builder. */
function recipeKey(flags) {
  const builder = join(SOURCE, 'artifacts/ramdisk');
  const texts = readdirSync(builder).map((name) => readFileSync(join(builder, name), 'utf8'));
  const setup = readFileSync(join(SOURCE, 'cli/local/setup.ts'), 'utf8');
  return sha256(JSON.stringify([texts, setup, flags])).slice(0, 16);
}

/** What `rackwake setup --slim` makes. That takes half a minute, so a day's tests share it. */
export function slimBootFiles(...flags) {
  const data = join(TODAYS_CACHE, recipeKey(flags));
  beforeAll(async () => {
    if (existsSync(data)) return;
    mkdirSync(dirname(data), { recursive: true });
    for (const day of readdirSync(CACHE)) if (day !== TODAY) rmSync(join(CACHE, day), { recursive: true });
    const partial = `${data}.${process.pid}`;
    await run([...RACKWAKE, 'setup', '--data', partial, '--slim', ...flags]);
    if (existsSync(data)) rmSync(partial, { recursive: true });
    else renameSync(partial, data);
  });
  return { path: join(data, 'boot') };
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
