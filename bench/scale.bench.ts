/** How reads and power sync hold up as the fleet grows, on PostgreSQL. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { JsonObject } from '../src/model/json.ts';
import { Vault } from '../src/platform/vault.ts';
import { call, latencies, latenciesUntil, percentile } from './load.ts';
import { postgres } from './postgres.ts';
import type { Running } from './support.ts';
import { compiled, ironicPeer, memoryMiB, report, scratch, serve } from './support.ts';

const SIZES = [10_000, 100_000] as const;
const BMCS = 10_000;
const BMCS_PER_PROCESS = 2500;
const IRONIC_BMCS = 200;
const SILENT_EVERY = 20;
const NO_SYNC = { RACKWAKE_CONDUCTOR__SYNC_POWER_STATE_INTERVAL: '0' };
const SYNC_SOON = { RACKWAKE_CONDUCTOR__SYNC_POWER_STATE_INTERVAL: '2', RACKWAKE_DEFAULT__LOG_LEVEL: 'debug' };

const database = await postgres();
await database.create();
const data = scratch();
const uuidOf = (index: number): string => `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
const anyOf = (count: number): string => uuidOf(1 + Math.floor(Math.random() * count));

/**
 * Enrols one node through the API and has the database copy it, since enrolling 100,000 would take minutes.
 * `fields` are SQL expressions of `n`, the copy's number.
 */
async function fleet(
  name: string,
  count: number,
  model: object,
  fields: Record<string, string> = {},
): Promise<string[]> {
  const admin = new pg.Client(database.url);
  await admin.connect();
  await admin.query(`create database ${name}`).finally(() => admin.end());
  const args = ['--database', `${database.url}/${name}`];
  const server = await serve(data, args, NO_SYNC);
  await call(server.url, 'POST', '/v1/nodes', {
    uuid: uuidOf(0),
    properties: { cpus: 64, memory_mb: 262_144 },
    ...model,
  });
  await server.stop();

  const varied = {
    uuid: `'00000000-0000-4000-8000-' || lpad(n::text, 12, '0')`,
    name: `'node-' || n`,
    provision_state: `(array['available', 'active', 'active', 'manageable'])[n % 4 + 1]`,
    resource_class: `'class-' || n % 10`,
  };
  const doc = Object.entries({ ...varied, power_state: "'power on'", ...fields }).map(
    ([field, value]) => `'${field}', ${value}`,
  );
  const client = new pg.Client(args[1]);
  await client.connect();
  await client.query(`insert into nodes (${Object.keys(varied)}, driver, conductor_group, maintenance, retired, doc)
    select ${Object.values(varied)}, driver, '', 0, 0, (doc::jsonb || jsonb_build_object(${doc}))::json from nodes, generate_series(1, ${count}) n;
    delete from nodes where uuid = '${uuidOf(0)}'; analyze`);
  await client.end();
  return args;
}

/** Measures a GET every 10 ms until the server has logged one whole round of power sync. */
async function duringSync(
  args: readonly string[],
  count: number,
): Promise<{ sweep_s: number; p99_ms: number; peak_mib: number }> {
  const server = await serve(data, args, SYNC_SOON);
  const roundMs = (): number => Number(/"job":"power sync","ms":(\d+)/.exec(server.log())?.[1]);
  let tick = 0;
  const waits = await latenciesUntil(
    () => ++tick % 100 === 0 && roundMs() >= 0,
    () => call(server.url, 'GET', `/v1/nodes/${anyOf(count)}`),
  );
  const result = {
    sweep_s: roundMs() / 1000,
    p99_ms: percentile(waits, 0.99),
    peak_mib: memoryMiB(server.pid, 'VmHWM'),
  };
  await server.stop();
  return result;
}

async function reads(): Promise<Record<'get_ms' | 'page_ms', number>[]> {
  const servers: Running[] = [];
  for (const args of fleets) servers.push(await serve(data, args, NO_SYNC));
  const samples = SIZES.map(() => ({ get: [] as number[], page: [] as number[] }));
  // In turns, so that a slow spell of the machine falls on both sizes.
  for (let turn = 0; turn < 20; turn++) {
    for (const [at, size] of SIZES.entries()) {
      const url = servers[at]?.url ?? '';
      const page = async (): Promise<void> => {
        const { nodes } = await call(
          url,
          'GET',
          `/v1/nodes/detail?provision_state=active&resource_class=class-1&limit=100&marker=${anyOf(size / 2)}`,
        );
        if (!Array.isArray(nodes) || nodes.length !== 100) throw new Error('A page was not full.');
      };
      samples[at]?.get.push(...(await latencies(100, () => call(url, 'GET', `/v1/nodes/${anyOf(size)}`))));
      samples[at]?.page.push(...(await latencies(10, page)));
    }
  }
  await Promise.all(servers.map((server) => server.stop()));
  return samples.map(({ get, page }) => ({ get_ms: percentile(get, 0.5), page_ms: percentile(page, 0.5) }));
}

interface Bmcs {
  readonly places: readonly JsonObject[];
  /** How many have been asked for their power state. */
  asked(): Promise<number>;
  stop(): void;
}

async function startBmcs(count: number): Promise<Bmcs> {
  const outfile = await compiled('bmcs');
  const share = Math.min(count, BMCS_PER_PROCESS);
  const children = Array.from({ length: count / share }, (_, block) =>
    fork(outfile, [block, share, SILENT_EVERY].map(String)),
  );
  const answers = async <T>(): Promise<T[]> =>
    (await Promise.all(children.map((child) => once(child, 'message')))).flatMap(([message]) => message);
  return {
    places: await answers(),
    async asked(): Promise<number> {
      for (const child of children) child.send('asked');
      return (await answers<number>()).reduce((sum, each) => sum + each);
    },
    stop: () => children.map((child) => child.kill()),
  };
}

const answering = (count: number): number => count - count / SILENT_EVERY;
const login = { ipmi_username: 'admin', ipmi_password: 'password' };

async function sweep(): ReturnType<typeof duringSync> {
  const bmcs = await startBmcs(BMCS);
  // The password is sealed with the rest of driver_info, so each copy gets its own from the server's own vault.
  const vault = new Vault(Buffer.from(readFileSync(join(data, 'secrets.key'), 'utf8'), 'base64'));
  const infos = bmcs.places.map((place) => vault.conceal({ driver_info: { ...login, ...place }, instance_info: {} }));
  const args = await fleet('bmcs', BMCS, { driver: 'ipmi' });
  const client = new pg.Client(args[1]);
  await client.connect();
  await client.query(
    `update nodes set doc = (doc::jsonb || info)::json from jsonb_array_elements($1) with ordinality given (info, n) where name = 'node-' || n`,
    [JSON.stringify(infos)],
  );
  await client.end();
  const result = await duringSync(args, BMCS);
  const asked = await bmcs.asked();
  bmcs.stop();
  if (asked !== answering(BMCS)) throw new Error(`The sweep read ${asked} of ${answering(BMCS)} BMCs.`);
  return result;
}

/** From the first BMC that answers to the last. Ironic gets the cipher suite, which spares each ipmitool call a search. */
async function ironicRate(): Promise<number> {
  const bmcs = await startBmcs(IRONIC_BMCS);
  const folder = scratch();
  const withInterval = (seconds: number): Promise<Running> => {
    writeFileSync(join(folder, 'extra.conf'), `[conductor]\nsync_power_state_interval = ${seconds}\n`);
    return ironicPeer(folder);
  };
  const enrolling = await withInterval(0);
  for (const place of bmcs.places) {
    // At this version a new node is available at once, with no call to its BMC.
    await call(
      enrolling.url,
      'POST',
      '/v1/nodes',
      { driver: 'ipmi', driver_info: { ...login, ...place, ipmi_cipher_suite: 17 } },
      '1.10',
    );
  }
  await enrolling.stop();
  const syncing = await withInterval(1);
  while ((await bmcs.asked()) === 0) await sleep(50);
  const began = performance.now();
  while ((await bmcs.asked()) < answering(IRONIC_BMCS)) await sleep(100);
  const rate = IRONIC_BMCS / ((performance.now() - began) / 1000);
  await syncing.stop();
  bmcs.stop();
  return rate;
}

const fleets: string[][] = [];
try {
  for (const size of SIZES)
    fleets.push(await fleet(`fleet_${size}`, size, { driver: 'fake-hardware' }, { health: "'OK'" }));
  const [small = { get_ms: 0, page_ms: 0 }, large = small] = await reads();
  const syncing = await duringSync(fleets[1] ?? [], SIZES[1]);
  const swept = await sweep();
  const bmcs_per_second = { rackwake: BMCS / swept.sweep_s, ironic: await ironicRate() };
  report(
    { nodes_10000: small, nodes_100000: { ...large, ...syncing }, bmcs_10000: swept, bmcs_per_second },
    {
      get_growth: { measured: large.get_ms / small.get_ms, atMost: 2 },
      page_growth: { measured: large.page_ms / small.page_ms, atMost: 2 },
      peak_mib: { measured: Math.max(syncing.peak_mib, swept.peak_mib), atMost: 500 },
      p99_ms_during_sync: { measured: Math.max(syncing.p99_ms, swept.p99_ms), atMost: 100 },
      sweep_s: { measured: swept.sweep_s, atMost: 30 },
    },
  );
} finally {
  await database.remove();
}
