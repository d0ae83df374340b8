/** The conductor against a stand-in for ironic-python-agent. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { shaCrypt } from '../src/formats/sha-crypt.ts';
import { selfSign } from '../src/formats/x509.ts';
import { MiB } from '../src/model/size.ts';
import { sha256 } from '../src/platform/hash.ts';
import { readFacts } from '../src/store/facts.ts';
import { clean, step } from './support/crashes.ts';
import { fileWith } from './support/logins.ts';
import { ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';
import { IMAGE } from './support/simulated.ts';
import { stockNode, stockStep } from './support/stock-agent.ts';

const UNCLEANED = { automated_clean: false };
const FAST = { 'deploy.fast_track': true };

async function bench(options = {}, fields = {}, settings = {}) {
  const server = await testServer({ ...ON_LOOPBACK, ...settings });
  standInBootFiles(server.folder);
  writeFileSync(join(server.folder.images, 'os.raw'), IMAGE);
  const image = { image_source: `${server.machineUrls[0]}/images/os.raw`, image_checksum: sha256(IMAGE) };
  const machine = await stockNode(server, options, { ...fields, instance_info: { ...image, ...fields.instance_info } });
  return { ...server, machine };
}

test.each([-15, 15])(
  'one boot inspects, cleans and deploys, with a clock that is %d years off',
  async (clockYearsOff) => {
    const instance_info = { root_device: { serial: 'SMALL' }, capabilities: { disk_label: 'gpt' }, note: 'private' };
    const { move, machine } = await bench({ clockYearsOff }, { instance_info }, FAST);
    expect(await move('n', 'inspect', 'provide', 'deploy')).toMatchObject({
      provision_state: 'active',
      last_error: null,
    });
    expect([machine.boots, ...machine.story]).toEqual([
      ...[1, 'erase_devices_metadata', 'erase_devices', 'sync'],
      ...['write_image', 'get_partition_uuids', 'install_bootloader', 'sync', 'power_off', 'shut down'],
    ]);
    expect(machine.seen.erase_devices.node.driver_internal_info).toMatchObject({ agent_erase_devices_iterations: 1 });
    expect(machine.seen.lookup.config.agent_token).toBe('******');
    expect(machine.seen.lookup.node.instance_info).toEqual({ ...instance_info, note: undefined });
    expect(JSON.stringify(machine.seen)).not.toContain('ipmi_');
  },
);

describe('steps', () => {
  const flashing = stockStep('flash', 50, { reboot_requested: true });
  /** The first boot's step brings a new release, which has one more. */
  const upgrading =
    (kind, ...steps) =>
    (boot) =>
      boot === 1
        ? { steps: { [kind]: [flashing, ...steps] } }
        : { version: '2.0', steps: { [kind]: [stockStep('new', 90), ...steps] } };

  test('automated cleaning starts again when a reboot brings another version', async () => {
    const { move, machine } = await bench({
      release: upgrading('clean', stockStep('first', 99), stockStep('a', 20), stockStep('b', 10)),
    });
    expect(await move('n', 'provide')).toMatchObject({ provision_state: 'available', last_error: null });
    expect(machine.story).toEqual(['first', 'flash', 'power cut', 'first', 'new', 'a', 'b', 'sync', 'power cut']);
  });

  test('manual cleaning goes on where it was', async () => {
    const { move, machine } = await bench({ release: upgrading('clean', stockStep('a', 0), stockStep('b', 0)) });
    expect(
      (await move('n', clean(...['a', 'flash', 'b', 'a'].map((name) => step(`deploy.${name}`))))).last_error,
    ).toBeNull();
    expect(machine.story).toEqual(['a', 'flash', 'power cut', 'b', 'a', 'sync', 'power cut']);
  });

  test('a version that changes at every boot ends the cleaning', async () => {
    const { move } = await bench({
      release: (boot) => ({ version: `${boot}`, steps: { clean: [flashing, stockStep('a', 10)] } }),
    });
    expect((await move('n', 'provide')).last_error).toContain('version keeps changing');
  });

  test("the agent's deploy steps and the operator's take their places by priority", async () => {
    const deploy = [
      stockStep('write_image', 0),
      stockStep('before', 90),
      stockStep('after', 70),
      stockStep('last', 0),
      stockStep('unwanted', 65),
    ];
    const { move, machine } = await bench(
      { release: () => ({ steps: { deploy } }) },
      { ...UNCLEANED, driver_info: { deploy_forces_oob_reboot: 'True' } },
    );
    const deploy_steps = [
      step('deploy.last', { n: 1 }, { priority: 50 }),
      step('deploy.unwanted', {}, { priority: 0 }),
    ];
    expect((await move('n', 'provide', { target: 'active', deploy_steps })).last_error).toBeNull();
    expect(machine.story).toEqual([
      'before',
      'write_image',
      'after',
      'get_partition_uuids',
      'install_bootloader',
      'last',
      'sync',
      'power cut',
    ]);
    expect(machine.seen.last.step.args).toEqual({ n: 1 });
  });

  test('the settings move and turn off the erasing steps', async () => {
    const { move, machine } = await bench({}, {}, { 'deploy.erase_devices_priority': 0 });
    await move('n', 'provide');
    expect(machine.story).toEqual(['erase_devices_metadata', 'sync', 'power cut']);
  });

  test('an agent that would clean nothing never makes a node available', async () => {
    const { move } = await bench({ release: () => ({ steps: { clean: [stockStep('a', 0)] } }) });
    expect((await move('n', 'provide')).last_error).toContain('offers no clean steps that run by default');
  });

  test('an agent that has lost a step by restarting is not given it again', async () => {
    const { move, machine } = await bench({ crashesIn: 'erase_devices' });
    expect((await move('n', 'provide')).last_error).toContain('The agent restarted in the middle of it');
    expect(machine.story).toEqual(['erase_devices_metadata', 'erase_devices', 'collect_system_logs']);
  });

  test('a missing argument is found before any step runs', async () => {
    const steps = {
      clean: [stockStep('a', 0), stockStep('b', 0, { argsinfo: { url: { required: true }, force: {} } })],
    };
    const { move, machine } = await bench({ release: () => ({ steps }) });
    expect((await move('n', clean(step('deploy.a'), step('deploy.b')))).last_error).toMatch(
      /: deploy\.b needs the argument url\.$/,
    );
    expect(machine.story).not.toContain('a');
  });

  test("a RAID step's result becomes raid_config and the root hint, and a deletion takes them back", async () => {
    const hint = { wwn: '0x5001' };
    const builds = ({ logical_disks }) => ({
      logical_disks: logical_disks.map((disk) => ({ ...disk, root_device_hint: hint })),
    });
    const { move, ok } = await bench({ builds }, { raid_interface: 'agent' }, FAST);
    await ok('PUT', '/v1/nodes/n/states/raid', {
      logical_disks: [{ raid_level: '1', size_gb: 100, is_root_volume: true }],
    });
    expect(await move('n', clean(step('raid.create_configuration')))).toMatchObject({
      raid_config: { logical_disks: [{ raid_level: '1', root_device_hint: hint }] },
      properties: { root_device: hint, local_gb: 100 },
    });
    const { raid_config, properties } = await move('n', clean(step('raid.delete_configuration')));
    expect([raid_config, properties.root_device]).toEqual([{}, undefined]);
  });

  test('a service of steps that are not in band works with an agent that knows no servicing', async () => {
    const { move } = await bench({ release: () => ({ steps: {} }) });
    const node = await move('n', 'adopt', { target: 'service', service_steps: [step('deploy.wait', { seconds: 0 })] });
    expect(node).toMatchObject({ provision_state: 'active', last_error: null, power_state: 'power on' });
  });
});

describe('the end of a deploy', () => {
  test('cuts the power of a machine that does not shut down', async () => {
    const { move, machine, journal } = await bench({ ignoresShutdown: true }, UNCLEANED, {
      'agent.post_deploy_get_power_state_retries': 0,
    });
    expect((await move('n', 'provide', 'deploy')).provision_state).toBe('active');
    expect(machine.story.slice(-2)).toEqual(['power_off', 'power cut']);
    expect(await journal('n')).toContainEqual(expect.stringContaining('did not shut down: the machine is still on'));
  });

  test('locks down the agent of a machine that must stay on', async () => {
    const { move, machine } = await bench({}, { ...UNCLEANED, disable_power_off: true });
    expect((await move('n', 'provide', 'deploy')).provision_state).toBe('active');
    expect(machine.story.slice(-3, -1)).toEqual(['sync', 'lockdown']);
  });
});

test('a rescue sends only a hash of the password', async () => {
  const { move, machine } = await bench();
  expect((await move('n', 'adopt', { target: 'rescue', rescue_password: 'let me in' })).provision_state).toBe('rescue');
  const { rescue_password, hashed } = machine.seen.finalize_rescue;
  expect([rescue_password, hashed]).toEqual([shaCrypt('let me in', rescue_password.split('$')[2]), true]);
});

describe('TLS', () => {
  test('whatever has taken the place of a waiting agent gets no request, and the machine is rebooted', async () => {
    const { move, machine, journal } = await bench({}, {}, FAST);
    await move('n', 'provide');
    machine.stopListening();
    const requests = [];
    const other = https.createServer(selfSign('localhost', ['127.0.0.1']), (request, response) => {
      requests.push(request.url);
      response.end('{"commands":[]}');
    });
    onTestFinished(() => void other.close());
    await once(other.listen(machine.port, '127.0.0.1'), 'listening');
    expect((await move('n', 'deploy')).provision_state).toBe('active');
    expect([requests, machine.boots]).toEqual([[], 2]);
    expect(await journal('n')).toContainEqual(
      expect.stringMatching(/^Booting the agent afresh: .*certificate is not the agent's/),
    );
  });

  test('a heartbeat cannot change or drop the certificate', async () => {
    const { move, machine } = await bench({}, {}, FAST);
    await move('n', 'provide');
    const answers = [];
    for (const agent_verify_ca of [selfSign('a', ['a']).cert, null, 'junk', machine.tls.cert.replaceAll('\n', '\r\n')])
      answers.push((await machine.heartbeat({ agent_verify_ca })).status);
    expect(answers).toEqual([400, 400, 400, 202]);
  });

  test('an agent that sends no certificate needs a CA that the settings name', async () => {
    const issued = selfSign('agent', ['127.0.0.1']);
    const trusting = await bench({ issued }, {}, { 'agent.verify_ca': fileWith(issued.cert) });
    expect((await trusting.move('n', 'provide')).provision_state).toBe('available');
    const { ok, journal } = await bench({ issued });
    await ok('PUT', '/v1/nodes/n/states/provision', { target: 'provide' });
    await expect.poll(() => journal('n')).toContainEqual(expect.stringContaining('self-signed certificate'));
  });

  test('an agent without it works, but is not kept running', async () => {
    const { move, journal } = await bench({ tls: false }, {}, FAST);
    expect(await move('n', 'provide')).toMatchObject({ provision_state: 'available', power_state: 'power off' });
    expect(await journal('n')).toContain('No fast track: the agent has no certificate of its own to be recognised by');
  });

  test('or is refused, if the settings say so', async () => {
    const complaints = ['heartbeat: 400 TLS is required by configuration.'];
    const { ok, machine } = await bench({ tls: false, complaints }, {}, { 'agent.require_tls': true });
    await ok('PUT', '/v1/nodes/n/states/provision', { target: 'provide' });
    await expect.poll(() => machine.complaints).toEqual(complaints);
  });
});

test('logs are fetched before the power is cut, and kept without their secrets and within a bound', async () => {
  const logs = ({ token }) => [
    {
      name: '../../journal',
      text: `GET /v1/commands/?agent_token=${token}\nthe login is bmc-secret\n\x1b[2Jlast words\n`,
    },
    {
      name: 'var/log/noise',
      text: randomBytes(MiB / 2)
        .toString('hex')
        .replace(/.{60}/g, '$&\n'),
    },
  ];
  const { move, machine, ok, call, journal, services } = await bench({ fails: 'write_image', logs }, UNCLEANED, {
    'agent.deploy_logs_keep': 1,
  });
  expect((await call('GET', '/api/nodes/n/agent-logs/latest')).fault).toContain('has no logs');
  const node = await move('n', 'provide', 'deploy', 'deploy');
  expect(node.last_error).toContain('the disk is on fire');
  expect(machine.story.slice(-3)).toEqual(['write_image', 'collect_system_logs', 'power cut']);
  expect(await journal('n')).toContain("Kept the agent's logs. Read them with: rackwake node logs n --id 2");

  expect((await ok('GET', '/api/nodes/n/agent-logs')).logs).toMatchObject([{ id: 2, provision_state: 'deploying' }]);
  expect((await call('GET', '/api/nodes/n/agent-logs/1')).fault).toContain('It has: 2.');
  expect((await ok('GET', '/api/nodes/n/agent-logs/2')).files).toEqual([
    { name: 'journal', text: 'GET /v1/commands/?agent_token=******\nthe login is ******\n[2Jlast words\n' },
    { name: 'var_log_noise', text: expect.stringMatching(/^\[Earlier lines were left out\.\]\n\w{60}\n/) },
  ]);
  const [{ packed }] = await readFacts(services.store.read, node.uuid, 'agent_logs');
  expect(packed.length).toBeLessThanOrEqual(MiB / 2);
});
