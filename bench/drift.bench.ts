/** `rackwake hardware drift --now` over 1,000 machines whose BMCs take 100 ms for each answer. */
import assert from 'node:assert/strict';
import { fork, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { Client } from '../src/client/client.ts';
import type { Drift } from '../src/model/hardware/check.ts';
import type { JsonObject } from '../src/model/json.ts';
import { sleep } from '../src/platform/clock.ts';
import { compiled, memoryMiB, report, scratch, serve } from './support.ts';

const MACHINES = 1000;
const DELAY_MS = 100;
const TAMPERED = Array.from({ length: 20 }, (_, at) => at * 49);

/** Something in each of the four subjects, so that all are read. */
const PARAMS = {
  'ipmi/configure/network': true,
  'ipmi/configure/timezone': 'UTC',
  'flash-target-versions': { bios: '1.0.0', bmc: '1.0.0' },
  'raid-target-config': [{ RaidLevel: 'raid1', Type: 'ssd' }],
  'bios-target-configuration': { LogicalProc: 'Enabled', PowerProfile: 'Balanced', PowerOnDelay: 0, QuietBoot: true },
};

const outfile = await compiled('redfish-bmcs');
const bmcs = fork(outfile, [String(MACHINES), String(DELAY_MS)]);
const [infos] = (await once(bmcs, 'message')) as [JsonObject[]];
async function tamper(indexes: readonly number[]): Promise<{ reads: number; writes: number }> {
  bmcs.send(indexes);
  return (await once(bmcs, 'message'))[0];
}

const quiet = { RACKWAKE_CONDUCTOR__SYNC_POWER_STATE_INTERVAL: '0', RACKWAKE_HARDWARE__DRIFT_INTERVAL: '0' };
const server = await serve(scratch(), [], quiet);
const client = new Client({ url: server.url });
for (let first = 0; first < MACHINES; first += 50) {
  const enrolling = infos.slice(first, first + 50).map(async (driver_info, at) => {
    const { uuid } = await client.createNode({ name: `n${first + at}`, driver: 'redfish', driver_info });
    await client.provision(uuid, 'manage');
  });
  await Promise.all(enrolling);
}
while ((await client.nodes()).some(({ provision_state }) => provision_state === 'verifying')) await sleep(500);
await client.request('POST', '/api/hardware/content', { items: [{ kind: 'profile', name: 'global', params: PARAMS }] });

await tamper(TAMPERED);
const began = performance.now();
const command = ['bin/rackwake.js', 'hardware', 'drift', '--now', '--json', '--url', server.url];
const { status, stdout, stderr } = spawnSync(process.execPath, command, { encoding: 'utf8' });
const seconds = (performance.now() - began) / 1000;
const { reads, writes } = await tamper([]);
const peakMiB = memoryMiB(server.pid, 'VmHWM');
bmcs.disconnect();
await server.stop();

assert.equal(status, 2, stderr);
const drift: Drift = JSON.parse(stdout);
assert.deepEqual(drift.nodes, { in_step: MACHINES - TAMPERED.length, drifted: TAMPERED.length, unknown: 0 });
assert.deepEqual(drift.differences.flatMap(({ nodes }) => nodes).sort(), TAMPERED.map((index) => `n${index}`).sort());
assert.equal(writes, 0);
report(
  { machines: MACHINES, delayMs: DELAY_MS, seconds, requestsPerMachine: reads / MACHINES, peakMiB },
  { 'drift of 1,000 machines, s': { measured: seconds, atMost: 60 } },
);
