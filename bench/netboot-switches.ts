/** 500 switches that are powered on together. They and the server live in a network namespace that is made for this. */
import { compiled, run } from './support.ts';
import type { Figures } from './switch-row.ts';

export async function measureSwitches(): Promise<Figures> {
  const outfile = await compiled('switch-row');
  return JSON.parse(
    await run('unshare', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', process.execPath, outfile),
  );
}
