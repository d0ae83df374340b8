/** Ramdisks and root file systems take minutes to make, so a day's tests share them. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { sha256 } from '../../../src/platform/hash.ts';
import { run } from '../../support/programs.ts';

const CACHE = join(homedir(), '.cache/rackwake/lab');
const TODAY = new Date().toISOString().slice(0, 10);
const remove = (path) => rmSync(path, { recursive: true, force: true });

/** A file or folder, which `ready` has `make` write unless it is there. Of two jobs that both make it, the first counts. */
export function cached(name, make) {
  const path = join(CACHE, TODAY, name);
  async function ready() {
    if (existsSync(path)) return path;
    mkdirSync(join(CACHE, TODAY), { recursive: true });
    for (const day of readdirSync(CACHE)) if (day < TODAY) remove(join(CACHE, day));
    const partial = `${path}.${process.pid}`;
    await make(partial);
    if (existsSync(path)) remove(partial);
    else renameSync(partial, path);
    return path;
  }
  return { path, ready };
}

/** What a script of this folder makes. */
export function madeBy(script, name) {
  const builder = join(import.meta.dirname, script);
  return cached(`${name}-${sha256(readFileSync(builder)).slice(0, 16)}`, (path) => run([builder, path]));
}
