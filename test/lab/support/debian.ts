import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll } from 'vitest';
import { sha256 } from '../../../src/platform/hash.ts';
import { run } from '../../support/programs.ts';
import { TODAYS_CACHE } from './boot-files.ts';

/** The path of what a script of this folder makes. That takes minutes, so a day's tests share it. */
function built(name, script) {
  const builder = join(import.meta.dirname, script);
  const path = join(TODAYS_CACHE, `${name}-${sha256(readFileSync(builder)).slice(0, 16)}`);
  beforeAll(async () => {
    if (existsSync(path)) return;
    mkdirSync(dirname(path), { recursive: true });
    await run([builder, `${path}.${process.pid}`]);
    renameSync(`${path}.${process.pid}`, path);
  });
  return path;
}

/** A Debian partition image with cloud-init. */
export const debianRoot = () => built('debian', 'make-debian-root');

/** Debian with cloud-init and LVM, as an archive. */
export const cloudRoot = () => built('cloud-root', 'make-cloud-root');
