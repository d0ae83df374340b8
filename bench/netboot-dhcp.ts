/** DHCP under ISC's perfdhcp, beside dnsmasq. Both serve in a network namespace that is made for this. */
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { enabledTypes, resolveInterfaces } from '../src/drivers/hardware-types.ts';
import { newEntity } from '../src/model/entity.ts';
import { formatIpv4 } from '../src/model/ipv4.ts';
import type { Mac } from '../src/model/mac.ts';
import { macFromBytes, parseMac } from '../src/model/mac.ts';
import { NODE_DEFAULTS } from '../src/model/node.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { resolveSettings } from '../src/platform/settings-sources.ts';
import { createPort } from '../src/provisioning/inventory/ports.ts';
import { openStore } from '../src/store/open.ts';
import { addresses, nodes } from '../src/store/tables.ts';
import { scratch, serve } from './support.ts';

const RESERVATIONS = 10_000;
const SERVER = '10.77.0.1';
const FIRST_ADDRESS = 0x0a4d0100;
const SECONDS = 3;
const MOST_DROPPED = 0.01;

/** perfdhcp counts up from the first of these. */
const macOf = (index: number): Mac => macFromBytes(Uint8Array.of(2, 0, 0, 0, index >> 8, index & 255));
const everyIndex = Array.from({ length: RESERVATIONS }, (_, index) => index);
const EXPECTED = new Map<string, string>(everyIndex.map((index) => [macOf(index), formatIpv4(FIRST_ADDRESS + index)]));
const RESERVED = new Set(EXPECTED.values());

/** Two namespaces with a cable between them. Returns how to run a command in each. */
function makeNetwork(): { server: string[]; client: string[] } {
  const ip = (line: string): unknown => execFileSync('ip', line.split(' '));
  const [server = '', client = ''] = ['server', 'client'].map((side) => `rackwake-bench-${process.pid}-${side}`);
  for (const name of [server, client]) {
    ip(`netns add ${name}`);
    process.on('exit', () => ip(`netns delete ${name}`));
  }
  ip(`-n ${server} link add eth0 type veth peer name eth0 netns ${client}`);
  for (const [at, name] of [server, client].entries())
    for (const line of [`address add 10.77.0.${at + 1}/16 dev eth0`, 'link set eth0 up', 'link set lo up'])
      ip(`-n ${name} ${line}`);
  return { server: ['ip', 'netns', 'exec', server], client: ['ip', 'netns', 'exec', client] };
}

export interface Trial {
  readonly offeredPerSecond: number;
  readonly completedPerSecond: number;
  /** The share of exchanges that got no acknowledgement. */
  readonly dropped: number;
}

function trial([program = '', ...prefix]: readonly string[], rate: number): Trial {
  const flags = `-4 -l eth0 -r ${rate} -p ${SECONDS} -W 300000 -R ${RESERVATIONS} -b mac=${macOf(0)} -x l ${SERVER}`;
  // Its status is 3 if anything at all was dropped.
  const { stdout, stderr } = spawnSync(program, [...prefix, 'perfdhcp', ...flags.split(' ')], {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  const counts = (kind: string): number[] =>
    [...stdout.matchAll(new RegExp(`^${kind} packets: (\\d+)`, 'gm'))].map(([, count]) => Number(count));
  const [[begun], [, completed]] = [counts('sent'), counts('received')];
  if (!begun || completed === undefined)
    throw new Error(`perfdhcp, from Debian's kea-admin, did not run:\n${stdout}${stderr}`);
  const leases = [...stdout.matchAll(/^(?:01([\da-f:]+))?,([\d.]+),/gm)];
  // perfdhcp names a client by the identifier in the answer, and dnsmasq sends none back.
  const wrong = leases.find(([, id, address = '']) =>
    id ? EXPECTED.get(parseMac(id.replaceAll(':', '')) ?? '') !== address : !RESERVED.has(address),
  );
  if (wrong || leases.length < completed)
    throw new Error(`A client did not get its reservation: ${wrong?.[0] ?? stdout.slice(-500)}`);
  return { offeredPerSecond: rate, completedPerSecond: completed / SECONDS, dropped: 1 - completed / begun };
}

/** Doubles the rate until too much is dropped, and then halves the gap three times. Every trial is printed. */
function fastest(name: string, client: readonly string[]): Trial {
  let best: Trial | undefined;
  let tooFast = Number.POSITIVE_INFINITY;
  for (let rate = 500, halvings = 0; halvings <= 3; ) {
    const result = trial(client, rate);
    console.log(
      `${name} at ${rate}/s: ${Math.round(result.completedPerSecond)}/s, ${(100 * result.dropped).toFixed(2)}% dropped`,
    );
    if (result.dropped < MOST_DROPPED && result.completedPerSecond > 0.9 * rate) best = result;
    else tooFast = rate;
    if (Number.isFinite(tooFast)) halvings++;
    rate = Math.round(Math.min(2 * rate, ((best?.offeredPerSecond ?? 0) + tooFast) / 2));
  }
  if (!best) throw new Error(`${name} kept up with no rate.`);
  return best;
}

/** Each reservation is an enrolled node's, so that its exchanges go into a journal as they would in life. */
async function measureRackwake({ server, client }: ReturnType<typeof makeNetwork>): Promise<Trial> {
  const data = scratch();
  const store = await openStore(dataFolder(data).database);
  const driver = 'fake-hardware';
  const interfaces = resolveInterfaces(enabledTypes(resolveSettings([]).settings), driver, {});
  await store.write(async (tx) => {
    for (const index of everyIndex) {
      const node = { ...NODE_DEFAULTS, ...interfaces, ...newEntity({}), driver, name: `node${index}` };
      await nodes.insert(tx, node);
      await createPort(tx, node, { address: macOf(index) });
      await addresses.insert(tx, {
        address: FIRST_ADDRESS + index,
        kind: 'reserved',
        mac: macOf(index),
        expires_at: null,
      });
    }
  });
  await store.close();
  const running = await serve(data, ['--interface', 'eth0', '--dhcp-range', '10.77.200.1-10.77.200.9'], {}, server);
  try {
    return fastest('Rackwake', client);
  } finally {
    await running.stop();
  }
}

/** With no lease file at all, it does less for durability than we do. */
async function measureDnsmasq({
  server: [program = '', ...prefix],
  client,
}: ReturnType<typeof makeNetwork>): Promise<Trial> {
  const hosts = join(scratch(), 'hosts');
  writeFileSync(hosts, [...EXPECTED].map((pair) => `dhcp-host=${pair}\n`).join(''));
  const flags = `--no-daemon --port=0 --interface=eth0 --no-ping --quiet-dhcp --leasefile-ro --dhcp-authoritative --dhcp-lease-max=${2 * RESERVATIONS} --dhcp-range=10.77.200.1,10.77.200.9`;
  const child = spawn(program, [...prefix, 'dnsmasq', '-C', hosts, ...flags.split(' ')], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const ended = once(child, 'close');
  try {
    await once(child.stderr, 'data');
    return fastest('dnsmasq', client);
  } finally {
    child.kill();
    await ended;
  }
}

export async function measureDhcp(): Promise<{ rackwake: Trial; dnsmasq: Trial }> {
  const network = makeNetwork();
  return { rackwake: await measureRackwake(network), dnsmasq: await measureDnsmasq(network) };
}
