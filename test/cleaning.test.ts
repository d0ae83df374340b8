import { closeSync, openSync, readSync, statSync, writeSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { STEPS } from '../src/agent/steps.ts';
import { Client } from '../src/client/client.ts';
import { findConnection } from '../src/client/connection.ts';
import { deployNode, undeployNode } from '../src/client/journeys.ts';
import { GiB } from '../src/model/size.ts';
import { startRack } from '../src/sim/rack.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';

const SECRET = Buffer.from("A tenant's secret");
const MIRROR = { logical_disks: [{ controller: 'software', raid_level: '1', size_gb: 'MAX' }] };
const cleanWith = (...names) => ({
  target: 'clean',
  clean_steps: names.map((name) => ({ interface: name.split('.')[0], step: name.split('.')[1] })),
});

/** A manageable simulated machine, `vm`, with a secret in the middle of its disk. */
async function bench(settings = {}, fields = {}) {
  const server = await testServer({ ...ON_LOOPBACK, ...settings });
  standInBootFiles(server.folder);
  const rack = await startRack({ folder: scratch(), count: 1, bootUrl: `${server.machineUrls[0]}/boot.ipxe` });
  onTestFinished(() => rack.close());
  const [{ disk, machine, driverInfo }] = rack.servers;
  await server.enrol({ name: 'vm', driver: 'ipmi', driver_info: driverInfo, ...fields });
  await server.move('vm', 'manage');
  const file = openSync(disk, 'r+');
  onTestFinished(() => closeSync(file));
  writeSync(file, SECRET, 0, SECRET.length, 3 * GiB);
  const holdsSecret = () => {
    const bytes = Buffer.alloc(SECRET.length);
    readSync(file, bytes, 0, bytes.length, 3 * GiB);
    return bytes.equals(SECRET);
  };
  const ask = (body) => server.call('PUT', '/v1/nodes/vm/states/provision', body);
  const stepsRun = async () =>
    (await server.journal('vm')).flatMap((line) => /^(\w+\.\w+): done/.exec(line)?.[1] ?? []);
  return { ...server, disk, machine, holdsSecret, ask, stepsRun };
}

/** Puts a stand-in in the place of one of the agent's clean steps. */
function replaceStep(name, run) {
  const spy = vi.spyOn(STEPS.clean[name], 'run').mockImplementation(run);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test('by default a node is erased before it is available, and the journal says how', async () => {
  const { move, journal, holdsSecret, disk, stepsRun } = await bench();
  expect(await move('vm', 'provide')).toMatchObject({ provision_state: 'available' });
  expect([holdsSecret(), statSync(disk).size]).toEqual([false, 8 * GiB]);
  expect(await stepsRun()).toEqual(['deploy.erase_devices_metadata', 'deploy.erase_devices']);
  expect((await journal('vm')).join('\n')).toMatch(
    /Erased .*serial SIM1\) by discard .*all 64 planted markers are gone/,
  );
});

test('the settings can leave only the metadata to be wiped, and add RAID steps for the agent interface', async () => {
  const settings = { 'deploy.erase_devices_priority': 0, 'deploy.delete_configuration_priority': 100 };
  const { move, patch, holdsSecret, stepsRun } = await bench(settings);
  await move('vm', 'provide', 'manage');
  await patch('vm', 'add', '/raid_interface', 'agent');
  await move('vm', 'provide');
  expect(await stepsRun()).toEqual([
    'deploy.erase_devices_metadata',
    'raid.delete_configuration',
    'deploy.erase_devices_metadata',
  ]);
  expect(holdsSecret()).toBe(true);
});

test('a failed erase puts the node in maintenance, with the cause', async () => {
  const { move } = await bench({
    'deploy.enable_discard_erase': false,
    'deploy.shred_random_overwrite_iterations': 0,
    'deploy.shred_final_overwrite_with_zeros': false,
  });
  expect(await move('vm', 'provide')).toMatchObject({
    provision_state: 'clean failed',
    maintenance: true,
    last_error: expect.stringMatching(/Could not erase .*serial SIM1.*nothing would be written/),
  });
});

test.each([
  ['an automated one, which it repeats', {}, 'provide', 'available'],
  ['a manual one', { automated_clean: false }, cleanWith('deploy.erase_devices'), 'clean failed'],
])('the command goes on from a failed erase only by erasing: %s', async (_, fields, order, state) => {
  const erase = vi.spyOn(STEPS.clean.erase_devices, 'run').mockRejectedValueOnce(new Error('The disk lied.'));
  onTestFinished(() => erase.mockRestore());
  const { move, node, holdsSecret, url } = await bench({}, fields);
  await move('vm', order);
  const client = new Client(await findConnection({ url }, {}));
  const refusal = await undeployNode(client, await client.node('vm'), () => {}).then(() => '', String);
  const refused = state === 'clean failed';
  expect([/may still hold data/.test(refusal), holdsSecret()]).toEqual([refused, refused]);
  expect(await node('vm')).toMatchObject({ provision_state: state, maintenance: refused });
});

test('the command erases nothing for a deploy whose image is not there', async () => {
  const { node, holdsSecret, url, machineUrls } = await bench();
  const client = new Client(await findConnection({ url }, {}));
  const image = { url: `${machineUrls[0]}/images/typo.raw`, checksum: 'a'.repeat(64) };
  await expect(deployNode(client, await client.node('vm'), image, () => {})).rejects.toThrow(
    /typo.raw answered HTTP 404/,
  );
  expect([(await node('vm')).provision_state, holdsSecret()]).toEqual(['manageable', true]);
});

test('an abort stops an erase at once, by cutting the power', async () => {
  const erase = replaceStep('erase_devices', () => new Promise(() => {}));
  const { ask, node, settled, machine } = await bench();
  await ask({ target: 'provide' });
  await expect.poll(async () => erase.mock.calls.length > 0 && (await node('vm')).provision_state).toBe('clean wait');
  expect((await ask({ target: 'abort' })).status).toBe(202);
  expect(await settled('vm')).toMatchObject({
    provision_state: 'clean failed',
    power_state: 'power off',
    last_error: 'Aborted by request at the step deploy.erase_devices.',
  });
  expect([machine.on, erase.mock.calls[0][0].signal.aborted]).toEqual([false, true]);
});

test('an abort lets a RAID step finish and be recorded, and runs nothing after it', async () => {
  let finish = (_) => {};
  const create = replaceStep('create_configuration', () => new Promise((resolve) => (finish = resolve)));
  const { ask, ok, node, settled, machine, holdsSecret } = await bench({}, { raid_interface: 'agent' });
  await ok('PUT', '/v1/nodes/vm/states/raid', MIRROR);
  await ask(cleanWith('raid.create_configuration', 'deploy.erase_devices'));
  await expect.poll(async () => create.mock.calls.length > 0 && (await node('vm')).provision_state).toBe('clean wait');
  await ask({ target: 'abort' });
  expect([(await node('vm')).provision_state, machine.on]).toEqual([expect.stringMatching(/^clean(ing| wait)$/), true]);
  finish(MIRROR);
  expect(await settled('vm')).toMatchObject({ provision_state: 'clean failed', raid_config: MIRROR });
  expect(holdsSecret()).toBe(true);
});

test('a RAID step that is bound to fail is refused before the machine is started', async () => {
  const { ask, ok, patch, machine } = await bench();
  const create = async () => (await ask(cleanWith('raid.create_configuration'))).fault;
  expect(await create()).toContain('Set its raid_interface to agent');
  await patch('vm', 'add', '/raid_interface', 'agent');
  expect(await create()).toContain('has no target_raid_config');
  await ok('PUT', '/v1/nodes/vm/states/raid', { logical_disks: [{ ...MIRROR.logical_disks[0], raid_level: '6+0' }] });
  expect(await create()).toContain('a level that software RAID lacks');
  expect((await ok('GET', '/v1/nodes/vm/validate')).raid).toMatchObject({ result: false });
  expect(machine.on).toBe(false);
});
