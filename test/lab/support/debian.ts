import { existsSync, mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll } from 'vitest';
import { sha256 } from '../../../src/platform/vault.ts';
import { run } from '../../support/programs.ts';
import { TODAYS_CACHE } from './boot-files.ts';

const BUILDER = join(import.meta.dirname, 'make-debian-root');

/** The path of a Debian partition image with cloud-init. It takes minutes to make, so a day's tests share it. */
export function debianRoot() {
  const path = join(TODAYS_CACHE, `debian-${sha256(readFileSync(BUILDER)).slice(0, 16)}`);
  beforeAll(async () => {
    if (existsSync(path)) return;
    mkdirSync(dirname(path), { recursive: true });
    await run([BUILDER, `${path}.${process.pid}`]);
    renameSync(`${path}.${process.pid}`, path);
  });
  return path;
}
