/** 500 switches that are powered on together. They and the server live in a network namespace that is made for this. */
import { join } from 'node:path';
import { build } from 'esbuild';
import { run } from './support.ts';
import type { Figures } from './switch-row.ts';

export async function measureSwitches(): Promise<Figures> {
  const outfile = join(import.meta.dirname, 'switch-row.mjs');
  await build({
    entryPoints: ['bench/switch-row.ts'],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  return JSON.parse(
    await run('unshare', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', process.execPath, outfile),
  );
}
