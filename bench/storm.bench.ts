/** 1,000 simulated machines boot at once from one process, first to be cleaned and then to be deployed. */
import { randomInt } from 'node:crypto';
import { openFloor } from './floor.ts';
import { call, latenciesUntil, percentile } from './load.ts';
import { memoryMiB, report } from './support.ts';

const MACHINES = Number(process.argv[2] ?? 1000);

const floor = await openFloor(MACHINES);

async function storm(verb: string): Promise<Record<'seconds' | 'failed' | 'get_p99_ms' | 'put_p99_ms', number>> {
  const began = performance.now();
  let isOver = false;
  const [{ waits, failures }, reads] = await Promise.all([
    floor.move(verb).finally(() => {
      isOver = true;
    }),
    latenciesUntil(
      () => isOver,
      () => call(floor.server.url, 'GET', `/v1/nodes/${floor.names[randomInt(MACHINES)]}`),
    ),
  ]);
  for (const failure of failures.slice(0, 10)) console.error(failure);
  return {
    seconds: (performance.now() - began) / 1000,
    failed: failures.length,
    get_p99_ms: percentile(reads, 0.99),
    put_p99_ms: percentile(waits, 0.99),
  };
}

try {
  const [clean, deploy] = [await storm('provide'), await storm('active')];
  report(
    { clean, deploy, peak_mib: memoryMiB(floor.server.pid, 'VmHWM') },
    {
      failed: { measured: clean.failed + deploy.failed, atMost: 0 },
      running_the_image: { measured: await floor.deployed(), atLeast: MACHINES },
      get_p99_ms: { measured: Math.max(clean.get_p99_ms, deploy.get_p99_ms), atMost: 250 },
      put_p99_ms: { measured: Math.max(clean.put_p99_ms, deploy.put_p99_ms), atMost: 250 },
    },
  );
} finally {
  await floor.close();
}
