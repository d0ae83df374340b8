/**
 * Time and memory of each parser at a usual size and at ten times that, and its refusal of what is past its limit.
 * Each case has a process of its own, and time is CPU time. With a word, only the cases whose names hold it.
 */
import { spawnSync } from 'node:child_process';
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Problem } from '../src/model/problem.ts';
import { GiB, KiB } from '../src/model/size.ts';
import { EXCESSES } from './inputs-excesses.ts';
import type { Reader } from './inputs-shapes.ts';
import { READERS, runsIn } from './inputs-shapes.ts';
import { memoryMiB, report, scratch } from './support.ts';

const USUAL_BYTES = 100 * KiB;
const CPU_SECONDS = 20;
const REFUSAL_HEAP_MIB = 256;
/** Less than this is mostly the compiler's and the collector's doing, and counts as this much. */
const FLOOR = { ms: 10, mib: 10 };

interface Cost {
  readonly ms: number;
  readonly mib: number;
  readonly refusal: string | undefined;
}

async function timed(work: () => unknown): Promise<Omit<Cost, 'mib'>> {
  const before = process.cpuUsage();
  let refusal: string | undefined;
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    refusal = error.message.split('\n', 1)[0]?.slice(0, 200);
  }
  const { user, system } = process.cpuUsage(before);
  return { ms: (user + system) / 1000, refusal };
}

/** Memory is how far the peak rose above what the process had before. */
async function costsOf(works: readonly (() => unknown)[]): Promise<Cost[]> {
  // This resets the peak.
  writeFileSync('/proc/self/clear_refs', '5');
  const base = memoryMiB(process.pid);
  const costs: Cost[] = [];
  for (const work of works) costs.push({ ...(await timed(work)), mib: memoryMiB(process.pid, 'VmHWM') - base });
  return costs;
}

/** Of all the runs that fit into its samples, the two whose time grows most beyond their size. */
async function worstRuns(reader: Reader): Promise<string[]> {
  const excess: [string, number][] = [];
  for (const [name, make] of Object.entries(runsIn(reader))) {
    const [short, long] = [Buffer.from(make(600)), Buffer.from(make(6000))];
    const first = await timed(() => reader.read(short));
    const beyond = async (): Promise<number> => (await timed(() => reader.read(long))).ms - 10 * first.ms;
    // A collection may have fallen into the first try.
    const once = await beyond();
    excess.push([name, once > 2 ? Math.min(once, await beyond()) : once]);
  }
  return excess
    .sort((a, b) => b[1] - a[1])
    .slice(0, 2)
    .map(([name]) => name);
}

async function answer(job: string, name: string, files: readonly string[]): Promise<unknown> {
  if (job === 'refuse') return costsOf([() => EXCESSES[name]?.read(files[0] ?? '')]);
  const reader = READERS[name] as Reader;
  if (job === 'screen') return worstRuns(reader);
  for (const sample of reader.samples) await reader.read(Buffer.from(sample));
  return costsOf(files.map((file) => readFileSync(file)).map((bytes) => () => reader.read(bytes)));
}

/** `undefined` if it crashed or ran out of time. */
function inChild<T>(args: readonly string[], flags: readonly string[] = []): T | undefined {
  const command = [process.execPath, '--single-threaded', ...flags, process.argv[1] ?? '', '--child', ...args];
  const limited = `ulimit -c 0; ulimit -t ${CPU_SECONDS}; exec "$@"`;
  const { status, signal, stdout, stderr } = spawnSync('sh', ['-c', limited, 'sh', ...command], { encoding: 'utf8' });
  if (status === 0) return JSON.parse(stdout);
  console.log(`${args[1]} ended with ${signal ?? status}. ${/^.*Error.*$/im.exec(stderr)?.[0].slice(0, 200) ?? ''}`);
  return undefined;
}

const shown = ({ ms, mib }: Cost): string => `${ms.toFixed(0)} ms, ${mib.toFixed(0)} MiB`;

async function main(word = ''): Promise<void> {
  const folder = scratch();
  const saved = (name: string, content: string | Buffer): string => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const huge = saved('huge', '');
  truncateSync(huge, GiB);
  const growths: { name: string; time: number; memory: number }[] = [];
  const refusals: Cost[] = [];
  let failures = 0;

  for (const [name, reader] of Object.entries(READERS).filter(([name]) => name.includes(word))) {
    const runs = runsIn(reader);
    const worst = reader.samples.length > 0 ? inChild<string[]>(['screen', name]) : [];
    if (!worst) failures++;
    const shapes = { ...reader.shapes, ...Object.fromEntries((worst ?? []).map((run) => [run, runs[run]])) };
    for (const [shape, make] of Object.entries(shapes)) {
      const files: string[] = [];
      for (const times of [1, 10])
        files.push(saved(`x${times}`, (await make?.(times * (reader.usualBytes ?? USUAL_BYTES))) ?? ''));
      const [usual, large] = inChild<Cost[]>(['grow', name, ...files]) ?? [];
      if (!usual || !large || (shape === 'usual' && large.refusal)) {
        failures++;
        console.log(`${name}, ${shape}: failed. ${large?.refusal ?? ''}`);
        continue;
      }
      const [time, memory] = [large.ms / Math.max(usual.ms, FLOOR.ms), large.mib / Math.max(usual.mib, FLOOR.mib)];
      growths.push({ name: `${name}, ${shape}`, time, memory });
      console.log(`${name}, ${shape}: ${shown(usual)}, then ${shown(large)}${large.refusal ? ' (refused)' : ''}`);
    }
  }

  for (const [name, { make, words }] of Object.entries(EXCESSES).filter(([name]) => name.includes(word))) {
    const file = make ? saved('excess', make()) : huge;
    const [cost] = inChild<Cost[]>(['refuse', name, file], [`--max-old-space-size=${REFUSAL_HEAP_MIB}`]) ?? [];
    if (cost?.refusal?.includes(words)) refusals.push(cost);
    else failures++;
    console.log(
      `Past the limit, ${name}: ${cost ? `${shown(cost)}. ${cost.refusal ?? 'It was accepted.'}` : 'failed'}`,
    );
  }

  const most = (values: readonly number[]): number => Math.max(0, ...values);
  const steepest = growths.toSorted((a, b) => b.time - a.time)[0]?.name;
  report(
    { shapes: growths.length, refusals: refusals.length, steepest },
    {
      // Quadratic would be 100.
      timeAtTenTimes: { measured: most(growths.map(({ time }) => time)), atMost: 25 },
      memoryAtTenTimes: { measured: most(growths.map(({ memory }) => memory)), atMost: 15 },
      slowestRefusalMs: { measured: most(refusals.map(({ ms }) => ms)), atMost: 3000 },
      largestRefusalMiB: { measured: most(refusals.map(({ mib }) => mib)), atMost: 400 },
      failures: { measured: failures, atMost: 0 },
      cases: { measured: growths.length + refusals.length, atLeast: 1 },
    },
  );
}

const [first, job = '', name = '', ...files] = process.argv.slice(2);
if (first === '--child') console.log(JSON.stringify(await answer(job, name, files)));
else await main(first);
