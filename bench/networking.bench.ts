/** `rackwake networking apply --yes`, timed as an operator would time it: from the command's start to its end. */
import { newEntity } from '../src/model/entity.ts';
import { macFromBytes } from '../src/model/mac.ts';
import type { ServerReport } from '../src/model/networks/report.ts';
import { PORT_DEFAULTS } from '../src/model/port.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { ports } from '../src/store/inventory.ts';
import { openStore } from '../src/store/open.ts';
import { nodes } from '../src/store/tables.ts';
import { StandInTriton } from '../test/support/triton.ts';
import { call } from './load.ts';
import { postgres } from './postgres.ts';
import { report, run, scratch, serve } from './support.ts';

// Each server and folder has a listener that ends it.
process.setMaxListeners(20);

const LATENCY_MS = 100;
const NODES = 10_000;
const NO_SYNC = { RACKWAKE_CONDUCTOR__SYNC_POWER_STATE_INTERVAL: '0' };

const placement = (zone: number): object => ({
  vlan: 301,
  ipv4: { subnet: `10.${zone}.64.0/18`, range: `10.${zone}.64.10-10.${zone}.127.250`, gateway: `10.${zone}.64.1` },
  ipv6: { subnet: `fd00:${zone}::/64`, range: `fd00:${zone}::10-fd00:${zone}::ffff`, gateway: `fd00:${zone}::1` },
});

async function describe(url: string): Promise<void> {
  const zones = { east1: placement(1), east2: placement(2), east3: placement(3) };
  const task = { kind: 'describe', description: { zones: Object.keys(zones), networks: { manta: { zones } } } };
  const { digest } = await call(url, 'POST', '/api/networking/plan', { task });
  await call(url, 'POST', '/api/networking/apply', { task, digest });
}

async function timedApply(url: string, expected: RegExp): Promise<number> {
  const began = performance.now();
  const printed = await run(process.execPath, 'bin/rackwake.js', 'networking', 'apply', '--yes', '--url', url);
  if (!expected.test(printed)) throw new Error(`The command ended with: ${printed.slice(-500)}`);
  return (performance.now() - began) / 1000;
}

async function assertDistinct(url: string, count: number, families: number): Promise<void> {
  const servers = (await call(url, 'GET', '/api/networking/servers')).servers as ServerReport[];
  const held = servers.map(({ vnics }) => vnics.flatMap(({ addresses }) => addresses));
  if (held.some(({ length }) => length !== families) || new Set(held.flat()).size !== count * families)
    throw new Error(`Not each of the ${count} servers has addresses of its own.`);
}

async function onTriton(count: number): Promise<{ first_s: number; second_s: number; second_writes: number }> {
  const triton = new StandInTriton();
  for (let number = 0; number < count; number++) triton.addServer(`cn${number}`, 'storage', ['manta']);
  const settings = Object.entries(await triton.listen());
  const env = settings.map(([name, value]) => [`RACKWAKE_${name.replace('.', '__').toUpperCase()}`, value]);
  const server = await serve(scratch(), [], Object.fromEntries(env));
  await describe(server.url);
  triton.latencyMs = LATENCY_MS;
  const first_s = await timedApply(server.url, new RegExp(`Made ${count + 1} changes\\.\\n$`));
  triton.writes.length = 0;
  const second_s = await timedApply(server.url, /Nothing to do\.\n$/);
  await assertDistinct(server.url, count, 1);
  await server.stop();
  triton.close();
  return { first_s, second_s, second_writes: triton.writes.length };
}

/** Copies one enrolled node in the store, since enrolment is not what is measured. */
async function enrol(data: string, database: string | undefined, args: readonly string[]): Promise<void> {
  const server = await serve(data, args, NO_SYNC);
  await call(server.url, 'POST', '/v1/nodes', { name: 'model', driver: 'fake-hardware' });
  await describe(server.url);
  await server.stop();
  const store = await openStore(database ?? dataFolder(data).database);
  const [model] = await nodes.list(store.read);
  for (let start = 0; model && start < NODES; start += 250) {
    const copies = Array.from({ length: 250 }, (_, index) => ({
      ...model,
      ...newEntity(),
      name: `node-${start + index}`,
      traits: ['CUSTOM_ROLE_STORAGE'],
      properties: { availability_zone: `east${1 + (index % 3)}` },
    }));
    const parts = copies.flatMap(({ uuid: node_uuid }, index) =>
      [0, 1].map((port) => ({
        ...PORT_DEFAULTS,
        ...newEntity(),
        node_uuid,
        address: macFromBytes(Uint8Array.of(2, 0, 0, port, (start + index) >> 8, start + index)),
        extra: { nic_tags: port ? 'manta' : 'admin' },
      })),
    );
    await store.write((tx) => nodes.insertAll(tx, copies).then(() => ports.insertAll(tx, parts)));
  }
  await store.close();
}

async function onInventory(database?: string): Promise<{ first_s: number; second_s: number }> {
  const [data, args] = [scratch(), database ? ['--database', database] : []];
  await enrol(data, database, args);
  const server = await serve(data, args, NO_SYNC);
  const first_s = await timedApply(server.url, new RegExp(`Made ${NODES} changes\\.\\n$`));
  const second_s = await timedApply(server.url, /^Nothing to do\.\n$/);
  await assertDistinct(server.url, NODES, 2);
  await server.stop();
  return { first_s, second_s };
}

const [small, large, sqlite] = [await onTriton(130), await onTriton(1300), await onInventory()];
const database = await postgres();
await database.create();
const cluster = await onInventory(`${database.url}/postgres`).finally(() => database.remove());

console.log(`Triton here is a stand-in that takes ${LATENCY_MS} ms over each call.`);
report(
  { stand_in_triton_130: small, stand_in_triton_1300: large, sqlite_10000: sqlite, postgres_10000: cluster },
  {
    triton_130_s: { measured: small.first_s, atMost: 3 },
    triton_1300_s: { measured: large.first_s, atMost: 20 },
    triton_second_run_writes: { measured: small.second_writes + large.second_writes, atMost: 0 },
    sqlite_10000_s: { measured: sqlite.first_s, atMost: 10 },
    postgres_10000_s: { measured: cluster.first_s, atMost: 10 },
  },
);
