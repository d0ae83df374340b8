/** The long run of the fuzzer. FUZZ_SEED chooses the inputs, and FUZZ_RUNS how many each parser gets. */
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { fuzz, TARGETS } from '../support/fuzz/fuzz.ts';

const seed = Number(process.env.FUZZ_SEED ?? 2);
const runs = Number(process.env.FUZZ_RUNS ?? 20_000);

/** No timer fires in a thread that is stuck in a loop, so another watches. It counts CPU time, which a busy host does not add to. */
const WATCHDOG = `
const { run, what } = require('node:worker_threads').workerData;
let [last, since] = [0, process.cpuUsage()];
setInterval(() => {
  if (run[0] !== last) [last, since] = [run[0], process.cpuUsage()];
  if (process.cpuUsage(since).user < 10e6) return;
  require('node:fs').writeSync(2, what + ' hangs in run ' + last + '.\\n');
  process.kill(process.pid, 'SIGKILL');
}, 500);`;

test.each(Object.keys(TARGETS))('%s', async (name) => {
  expect([seed, runs].every(Number.isSafeInteger) && runs > 0, 'FUZZ_SEED and FUZZ_RUNS are whole numbers').toBe(true);
  const run = new Int32Array(new SharedArrayBuffer(4));
  const watchdog = new Worker(WATCHDOG, { eval: true, workerData: { run, what: `With seed ${seed}, ${name}` } });
  onTestFinished(() => watchdog.terminate());
  const onRun = (number) => Atomics.store(run, 0, number);
  const { accepted, refused } = await fuzz(TARGETS[name], { seed, runs, timeout: 30_000, onRun });
  console.log(`${name}, seed ${seed}: ${accepted} accepted, ${refused} refused`);
  expect(accepted).toBeGreaterThan(0);
});
