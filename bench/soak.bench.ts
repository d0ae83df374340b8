/** Twenty minutes of mixed work on one process, whose memory, descriptors and journal must level off. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { MiB } from '../src/model/size.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { Connection } from '../src/store/sqlite.ts';
import { openFloor } from './floor.ts';
import { call, percentile } from './load.ts';
import type { Target } from './support.ts';
import { memoryMiB, report } from './support.ts';

const MINUTES = Number(process.argv[2] ?? 20);
const MACHINES = 20;
const SAMPLES = 240;
const GROWTH = 1.1;

// Events are kept by count. The default would take most of the run to fill.
const floor = await openFloor(MACHINES, {
  RACKWAKE_EVENTS__MAX_ENTRIES: '10000',
  RACKWAKE_CONDUCTOR__SYNC_POWER_STATE_INTERVAL: '5',
});
const { url, pid } = floor.server;
const path = dataFolder(floor.data).database;
const database = new Connection(path, 'pragma query_only = on');
const rowsOf = async (table: string): Promise<number> =>
  (await database.first<[number]>(`select count(*) from ${table}`))?.[0] ?? 0;

const GAUGES = {
  memory_mib: async () => memoryMiB(pid),
  descriptors: async () => readdirSync(`/proc/${pid}/fd`).length,
  journal_rows: () => rowsOf('journal'),
  event_rows: () => rowsOf('events'),
} satisfies Record<string, () => Promise<number>>;

const end = performance.now() + MINUTES * 60_000;

/**
 * Returns how often it ran. The pace is fixed, because rows are trimmed every 30 s: what waits for the next trimming
 * follows the rate of work, and would show a machine that had become faster as growth.
 */
async function repeat(periodMs: number, work: (turn: number) => Promise<unknown>): Promise<number> {
  let turn = 0;
  while (performance.now() < end) await Promise.all([work(turn++), sleep(periodMs)]);
  return turn;
}

async function redeploy(): Promise<void> {
  assert.deepEqual((await floor.move('active')).failures, []);
  assert.equal(await floor.deployed(), MACHINES);
  assert.deepEqual((await floor.move('deleted')).failures, []);
}

/** Each has a new name and UUID, which shows whatever is remembered by node and never forgotten. */
async function visit(turn: number): Promise<void> {
  const node = `/v1/nodes/visitor-${turn}`;
  await call(url, 'POST', '/v1/nodes', { name: `visitor-${turn}`, driver: 'fake-hardware' });
  await call(url, 'PUT', `${node}/states/provision`, { target: 'manage' });
  while ((await call(url, 'GET', node)).provision_state !== 'manageable') await sleep(20);
  await call(url, 'DELETE', node);
  await assert.rejects(call(url, 'GET', node), /could not be found/);
}

/** Clients that hang up in the middle of a stream. */
async function watch(): Promise<void> {
  const [response] = await once(get(`${url}/api/events`, { headers: { accept: 'text/event-stream' } }), 'response');
  assert.equal(response.resume().statusCode, 200);
  await sleep(500);
  response.destroy();
  assert.match(await (await fetch(`${url}/metrics`)).text(), /rackwake_/);
}

async function follow(gauge: () => Promise<number>): Promise<number[]> {
  const values: number[] = [];
  await repeat((MINUTES * 60_000) / SAMPLES, async () => values.push(await gauge()));
  const quarter = values.length / 4;
  return [0, 1, 2, 3].map((at) => percentile(values.slice(at * quarter, (at + 1) * quarter), 0.5));
}

try {
  assert.deepEqual((await floor.move('provide')).failures, []);
  const [rounds, visitors, streams, ...medians] = await Promise.all([
    repeat(13_000, redeploy),
    repeat(200, visit),
    repeat(1000, watch),
    ...Object.entries(GAUGES).map(async ([name, gauge]) => [name, await follow(gauge)] as const),
  ]);
  // The first quarter is for filling up.
  const growth = medians.map(([name, [, second = 0, , last = 0]]): [string, Target] => [
    `${name}_growth`,
    { measured: last / second, atMost: GROWTH },
  ]);
  report(
    {
      minutes: MINUTES,
      deploys: rounds * MACHINES,
      visitors,
      streams,
      quarters: Object.fromEntries(medians),
      audit_rows: await rowsOf('audit'),
      database_mib: statSync(path).size / MiB,
    },
    Object.fromEntries(growth),
  );
} finally {
  await floor.close();
}
