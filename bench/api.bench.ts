/** The same load on Debian's Ironic and on Rackwake, one after the other. */
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Running, Target } from './support.ts';
import { ironicPeer, memoryMiB, report, run, scratch, serve } from './support.ts';

const LOAD = ['--nodes', '500', '--allocations', '50', '--seconds', '5'];
const IDLE_MS = 3000;

/** As with Ironic, the start that is timed finds its program compiled and its database made. */
async function rackwake(): Promise<Running> {
  const data = scratch();
  await (await serve(data)).stop();
  return serve(data);
}

type Figures = Record<'start_ms' | 'idle_mib' | 'peak_mib' | 'list_ms' | Rate, number>;
type Rate = 'lifecycle' | 'enrol' | 'patch' | 'allocate' | 'get';

async function measure(name: string, start: () => Promise<Running>): Promise<Figures> {
  console.error(`Measuring ${name}`);
  const server = await start();
  try {
    await sleep(IDLE_MS);
    const idle_mib = memoryMiB(server.pid);
    const { phases, lifecycle_nodes_per_second } = JSON.parse(
      await run(process.execPath, 'bench/api-bench.js', server.url, ...LOAD),
    );
    return {
      start_ms: server.startMs,
      idle_mib,
      peak_mib: memoryMiB(server.pid, 'VmHWM'),
      lifecycle: lifecycle_nodes_per_second,
      enrol: phases.enrol.per_second,
      patch: phases.patch_node.per_second,
      allocate: phases.allocate.per_second,
      get: phases.get_node.per_second,
      list_ms: phases.list_detail.p50_ms,
    };
  } finally {
    await server.stop();
  }
}

const [load_before] = loadavg();
const ours = await measure('Rackwake', rackwake);
const theirs = await measure('Ironic, which takes some minutes', () => ironicPeer(scratch()));
const times = (rate: Rate, atLeast: number): Target => ({ measured: ours[rate] / theirs[rate], atLeast });

report(
  { load_before, rackwake: ours, ironic: theirs },
  {
    lifecycle: times('lifecycle', 60),
    enrol: times('enrol', 60),
    patch: times('patch', 60),
    allocate: times('allocate', 60),
    get: times('get', 25),
    list: { measured: theirs.list_ms / ours.list_ms, atLeast: 6 },
    start: { measured: theirs.start_ms / ours.start_ms, atLeast: 2 },
    idle_mib: { measured: ours.idle_mib, atMost: 160 },
  },
);
