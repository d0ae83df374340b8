/**
 * The agent's download, checksum and write, beside `curl | tee >(openssl dgst) | dd`. The disks are files.
 * It needs curl, openssl, fallocate and qemu-img, and 9 GiB in the folder for temporary files.
 */
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, statfsSync, statSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { loadavg } from 'node:os';
import { basename, join } from 'node:path';
import { withDisk } from '../src/agent/disks/disks.ts';
import { fileDisks } from '../src/agent/disks/files.ts';
import { PATIENCE } from '../src/agent/download.ts';
import { writeImage } from '../src/agent/image/write-image.ts';
import { folderSystem } from '../src/agent/system.ts';
import { GiB, MiB } from '../src/model/size.ts';
import { readImageInfo } from '../src/protocols/agent/image-info.ts';
import { memoryMiB, report, run, scratch } from './support.ts';

interface Job {
  readonly url: string;
  readonly checksum: string;
  readonly disk: string;
  readonly zeroes: boolean;
}

interface Timing {
  readonly seconds: number;
  readonly peak_mib: number;
}

/** Each write has a process of its own, so that its peak of memory is its own too. */
async function actAsAgent({ url, checksum, disk: name, zeroes }: Job): Promise<Timing> {
  const disks = fileDisks([{ name, zeroes }]);
  const shop = {
    disks,
    system: folderSystem(name),
    patience: PATIENCE,
    signal: new AbortController().signal,
    log() {},
  };
  const image = readImageInfo({ id: 'image', urls: [url], checksum });
  const began = performance.now();
  for (const disk of await disks.list()) await withDisk(disks, disk, (target) => writeImage(target, image, shop));
  return { seconds: (performance.now() - began) / 1000, peak_mib: memoryMiB(process.pid, 'VmHWM') };
}

async function agent(job: Job): Promise<Timing> {
  const child = fork(import.meta.filename, ['--agent', JSON.stringify(job)]);
  let timing: Timing | undefined;
  child.on('message', (message: Timing) => {
    timing = message;
  });
  await once(child, 'close');
  if (!timing) throw new Error('The agent failed.');
  return timing;
}

async function shell({ url, checksum, disk }: Job): Promise<Timing> {
  const script = `exec 3>&1; curl -fsS --noproxy '*' "$1" | tee >(openssl dgst -sha256 -r >&3) |
    dd of="$2" bs=1M iflag=fullblock conv=notrunc,fsync status=none`;
  const began = performance.now();
  const printed = await run('bash', '-o', 'pipefail', '-c', script, 'bash', url, disk);
  if (!printed.startsWith(checksum)) throw new Error('The shell got another checksum.');
  return { seconds: (performance.now() - began) / 1000, peak_mib: 0 };
}

/** A file of noise in those mebibytes that `filled` picks, and holes elsewhere. */
async function makeFile(path: string, size: number, filled: (mebibyte: number) => boolean): Promise<void> {
  await rm(path, { force: true });
  const file = await open(path, 'w');
  const noise = randomBytes(2 * MiB);
  await file.truncate(size);
  for (let at = 0; at < size / MiB; at++) if (filled(at)) await file.write(noise, 1 + at, MiB, at * MiB);
  await file.sync();
  await file.close();
}

const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

async function main(): Promise<void> {
  const [load_before] = loadavg();
  const folder = scratch();
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize < 9 * GiB) throw new Error(`${folder} has less than 9 GiB free. Set TMPDIR.`);
  const [raw, qcow2, disk] = ['os.raw', 'os.qcow2', 'disk'].map((name) => join(folder, name)) as [
    string,
    string,
    string,
  ];

  const server = createServer((request, response) => {
    const path = join(folder, basename(request.url ?? ''));
    createReadStream(path, { highWaterMark: MiB }).pipe(
      response.writeHead(200, { 'content-length': statSync(path).size }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const jobFor = async (path: string): Promise<Job> => ({
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${basename(path)}`,
    checksum: (await run('openssl', 'dgst', '-sha256', '-r', path)).slice(0, 64),
    disk,
    zeroes: true,
  });

  /** The contenders take turns, each on a new disk that is compared with the image afterwards. */
  async function race<Name extends string>(
    contenders: Record<Name, () => Promise<Timing>>,
    { rounds, oldData }: { rounds: number; oldData: boolean },
  ): Promise<Record<Name, Timing>> {
    const entries = Object.entries<() => Promise<Timing>>(contenders).map(([name, write]) => ({
      name,
      write,
      timings: [] as Timing[],
    }));
    for (let round = 0; round < rounds; round++) {
      for (const { name, write, timings } of entries) {
        await makeFile(disk, statSync(raw).size, () => oldData);
        // Nothing of a disk is in memory when a deploy starts.
        await run('dd', `if=${disk}`, 'iflag=nocache', 'count=0');
        const timing = await write();
        await run('cmp', raw, disk);
        timings.push(timing);
        console.error(`  ${name}: ${timing.seconds.toFixed(2)} s`);
      }
    }
    const summary = ({ name, timings }: (typeof entries)[number]): [string, Timing] => [
      name,
      {
        seconds: median(timings.map(({ seconds }) => seconds)),
        peak_mib: Math.max(...timings.map(({ peak_mib }) => peak_mib)),
      },
    ];
    return Object.fromEntries(entries.map(summary)) as Record<Name, Timing>;
  }

  async function full(size: number, rounds: number): Promise<Record<'agent_s' | 'shell_s' | 'peak_mib', number>> {
    console.error(`A full image of ${size / MiB} MiB`);
    await makeFile(raw, size, () => true);
    const job = await jobFor(raw);
    const result = await race({ agent: () => agent(job), shell: () => shell(job) }, { rounds, oldData: false });
    return { agent_s: result.agent.seconds, shell_s: result.shell.seconds, peak_mib: result.agent.peak_mib };
  }
  const small = await full(400 * MiB, 3);
  const large = await full(4 * GiB, 1);

  console.error('Images of 1000 MiB, full and then 90% empty, on a disk full of old data');
  const overOldData = { rounds: 3, oldData: true };
  await makeFile(raw, 1000 * MiB, () => true);
  const asFull = await jobFor(raw);
  const dense = await race({ full: () => agent(asFull) }, overOldData);
  await makeFile(raw, 1000 * MiB, (mebibyte) => mebibyte % 100 < 10);
  await run('qemu-img', 'convert', '-f', 'raw', '-O', 'qcow2', raw, qcow2);
  const [asRaw, asQcow2] = [await jobFor(raw), await jobFor(qcow2)];
  const sparse = await race(
    {
      qcow2_zeroing: () => agent(asQcow2),
      qcow2_writing: () => agent({ ...asQcow2, zeroes: false }),
      raw_zeroing: () => agent(asRaw),
    },
    overOldData,
  );
  server.close();

  const { qcow2_zeroing, qcow2_writing } = sparse;
  report(
    {
      load_before,
      full_400_mib: small,
      full_4_gib: large,
      over_old_data: { ...dense, ...sparse },
      gain_from_zeroing_alone: qcow2_writing.seconds / qcow2_zeroing.seconds,
    },
    {
      speed_400_mib: { measured: small.shell_s / small.agent_s, atLeast: 0.8 },
      speed_4_gib: { measured: large.shell_s / large.agent_s, atLeast: 0.8 },
      memory_400_mib: { measured: small.peak_mib, atMost: 200 },
      memory_4_gib: { measured: large.peak_mib, atMost: 200 },
      empty_against_full: { measured: dense.full.seconds / qcow2_zeroing.seconds, atLeast: 3 },
    },
  );
}

const [mode, job = ''] = process.argv.slice(2);
if (mode === '--agent') process.send?.(await actAsAgent(JSON.parse(job)), () => process.disconnect());
else await main();
