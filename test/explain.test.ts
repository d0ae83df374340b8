/** Each fault is put into a simulated machine, its BMC, its switch or its node, and must be named for what it is. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseIpv4 } from '../src/model/ipv4.ts';
import { upstream } from '../src/model/problem.ts';
import { answerDhcp } from '../src/netboot/dhcp.ts';
import { Traffic } from '../src/netboot/traffic.ts';
import { bindUdp, closeUdp } from '../src/protocols/udp.ts';
import { diskHolds } from '../src/sim/rack.ts';
import { SimulatedRedfish } from '../src/sim/redfish/bmc.ts';
import { SimulatedSwitch } from '../src/sim/switch/switch.ts';
import { diagnoseBoot } from '../src/site/explain/boot-findings.ts';
import { overdueBoots } from '../src/site/explain/overdue-boots.ts';
import { anacondaBench } from './support/anaconda.ts';
import { packet, rom } from './support/dhcp.ts';
import { ON_LOOPBACK, testServer } from './support/server.ts';
import { IMAGE, simulatedNode } from './support/simulated.ts';

const SETTINGS = {
  ...ON_LOOPBACK,
  'conductor.automated_clean': false,
  'conductor.boot_patience': 1,
  'dhcp.enabled': false,
  'subnet:lab.cidr': '127.0.0.0/8',
  'subnet:lab.range': '127.9.0.100-127.9.0.199',
  'discovery.round_seconds': 0,
};

const explaining = (server) => () => server.ok('GET', '/api/nodes/n/explanation');
const texts = ({ evidence }) => evidence.map(({ text }) => text);

async function bench(settings = {}) {
  const n = await simulatedNode(await testServer({ ...SETTINGS, ...settings }));
  await n.move('n', 'provide');
  const explain = explaining(n);
  const traffic = new Traffic(n.services.store, n.services.log);
  const site = { services: n.services, traffic, address: parseIpv4('127.0.0.1'), httpOrigin: n.origin };
  return {
    ...n,
    explain,
    mac: n.machine.options.mac,
    retry: (body = {}) => n.ok('POST', '/api/nodes/n/retry', body).then(() => n.settled('n')),
    /** The machine's DHCP request, straight to the function that answers it. */
    dhcp: (options) => answerDhcp(site, packet('discover', 1, { options })).then(traffic.flush),
    /** Starts a deploy in which the firmware does nothing at all. */
    async deployDead() {
      const { powerOn } = Object.getPrototypeOf(n.machine);
      vi.mocked(n.machine.powerOn).mockImplementationOnce(() => powerOn.call(n.machine, null));
      await n.ok('PUT', '/v1/nodes/n/states/provision', { target: 'deploy' });
      await expect.poll(async () => (await n.node('n')).provision_state).toBe('wait call-back');
    },
    async stuck(cause) {
      await expect.poll(explain).toMatchObject({ verdict: 'stuck', cause });
      return explain();
    },
    async leaf() {
      const leaf = await SimulatedSwitch.start();
      onTestFinished(() => leaf.close());
      await n.ok('POST', '/api/switches', { name: 'leaf3', ...leaf.definition });
      return leaf;
    },
  };
}

describe('the BMC', () => {
  test('has another password, and a retry works once that is mended', async () => {
    const n = await bench();
    await n.patch('n', 'add', '/driver_info/ipmi_password', 'wrong');
    await n.move('n', 'deploy');
    const explanation = await n.explain();
    expect(explanation).toMatchObject({ verdict: 'failed', cause: 'bmc-login', can_retry: true });
    expect(texts(explanation)).toEqual([expect.stringContaining('rejected the password of user "admin"')]);
    expect(explanation.next).toContain('rackwake node retry n');

    await n.patch('n', 'add', '/driver_info/ipmi_password', n.driverInfo.ipmi_password);
    expect(await n.retry()).toMatchObject({ provision_state: 'active', last_error: null });
    expect(await n.explain()).toMatchObject({ verdict: 'fine', cause: null, can_retry: false });
  });

  test('has another password, over Redfish', async () => {
    const server = await testServer();
    const bmc = await SimulatedRedfish.start({ username: 'admin', password: 'right' });
    onTestFinished(() => bmc.close());
    await server.enrol({ name: 'n', driver: 'redfish', driver_info: { ...bmc.driverInfo, redfish_password: 'wrong' } });
    await server.move('n', 'manage');
    expect(await explaining(server)()).toMatchObject({ cause: 'bmc-login', can_retry: true });
  });

  test('is silent', async () => {
    const server = await testServer({ 'ipmi.command_retry_timeout': 1 });
    const silent = await bindUdp('127.0.0.1', 0);
    onTestFinished(() => closeUdp(silent));
    const driver_info = {
      ipmi_address: '127.0.0.1',
      ipmi_port: silent.address().port,
      ipmi_username: 'a',
      ipmi_password: 'b',
    };
    await server.enrol({ name: 'n', driver: 'ipmi', driver_info });
    await server.move('n', 'manage');
    expect(await explaining(server)()).toMatchObject({ verdict: 'failed', cause: 'bmc-silent' });
  });
});

describe('a machine that was powered on', () => {
  test('is only at work while its silence is no longer than firmware takes', async () => {
    const n = await bench({ 'conductor.boot_patience': 360 });
    await n.deployDead();
    expect(await n.explain()).toMatchObject({
      verdict: 'working',
      cause: null,
      summary: expect.stringContaining('the agent to boot'),
    });
  });

  test('is on the wrong VLAN, which is still known after the abort has powered it off', async () => {
    const n = await bench({ 'vlans.provisioning': 10 });
    const leaf = await n.leaf();
    leaf.plug('swp7', n.mac, 20);
    await n.deployDead();
    const { summary } = await n.stuck('wrong-vlan');
    expect(summary).toBe(
      `It was powered on, and no DHCP request has come from ${n.mac} since. leaf3 sees ${n.mac} on port swp7, VLAN 20, not 10.`,
    );
    leaf.unplug('swp7');
    await n.move('n', 'abort');
    expect(n.machine.on).toBe(false);
    expect(await n.explain()).toMatchObject({ verdict: 'failed', cause: 'wrong-vlan', summary });
  });

  test('is on the right VLAN and says nothing, until its deploy times out', async () => {
    const n = await bench({ 'vlans.provisioning': 10, 'conductor.deploy_callback_timeout': 1 });
    (await n.leaf()).plug('swp7', n.mac, 10);
    await n.deployDead();
    await n.settled('n');
    const explanation = await n.explain();
    expect(explanation).toMatchObject({ verdict: 'failed', cause: 'no-dhcp' });
    expect(texts(explanation).at(-1)).toContain('Timed out');
  });

  const readdress = async (n, fields = {}) => {
    const [{ uuid }] = (await n.ok('GET', '/v1/ports')).ports;
    await n.ok('DELETE', `/v1/ports/${uuid}`);
    await n.ok('POST', '/v1/ports', { node_uuid: n.uuid, address: '52:54:00:12:34:56', ...fields });
  };

  test('has another MAC than its node, and gives its system UUID with it', async () => {
    const n = await bench();
    await readdress(n);
    await n.ok('PUT', '/v1/nodes/n/states/provision', { target: 'deploy' });
    expect((await n.stuck('wrong-mac')).summary).toContain(`${n.mac} asked to boot with this machine's system UUID`);
  });

  test('has another MAC than its node, which its switch port shows', async () => {
    const n = await bench();
    (await n.leaf()).plug('swp7', n.mac);
    await readdress(n, {
      local_link_connection: { switch_id: '02:00:00:00:00:01', switch_info: 'leaf3', port_id: '7' },
    });
    await n.deployDead();
    expect((await n.stuck('wrong-mac')).summary).toContain(`leaf3 port 7, has ${n.mac} on it`);
  });

  test('boots its disk, and leaves the one-time choice in its BMC', async () => {
    const n = await bench();
    n.bmc.state.ignoresOverride = true;
    await n.ok('PUT', '/v1/nodes/n/states/provision', { target: 'deploy' });
    expect((await n.stuck('boot-override-ignored')).summary).toContain('still holds the one-time choice of pxe');
  });

  test('boots its disk, whose system asks for an address', async () => {
    const n = await bench();
    await n.deployDead();
    await n.dhcp([]);
    expect((await n.stuck('boot-override-ignored')).summary).toContain('as an installed system does');
  });

  test('goes off again', async () => {
    const n = await bench({ 'conductor.boot_patience': 360 });
    await n.deployDead();
    n.machine.powerOff();
    const { settings } = n.services;
    const impatient = { ...settings, conductor: { ...settings.conductor, boot_patience: 0 } };
    await overdueBoots({ ...n.services, settings: impatient }).round(new AbortController().signal);
    await n.move('n', 'abort');
    expect(await n.explain()).toMatchObject({ cause: 'powered-off', next: expect.stringContaining('node events n') });
  });

  test('is blamed for the first thing that it has not fetched', async () => {
    const n = await bench();
    await n.deployDead();
    await n.dhcp(rom(7));
    expect(texts(await n.stuck('loader-not-fetched')).at(-1)).toContain('with snponly.efi');
    for (const [file, cause] of [
      ['snponly.efi', 'script-not-fetched'],
      ['script.ipxe', 'kernel-not-fetched'],
      ['agent.kernel', 'no-agent'],
    ]) {
      await n.asMachine('GET', `/boot/${n.mac}/${file}`);
      await n.stuck(cause);
    }
    rmSync(join(n.folder.boot, 'agent.ramdisk'));
    await n.asMachine('GET', `/boot/${n.mac}/agent.ramdisk`);
    expect(texts(await n.stuck('file-missing')).at(-1)).toContain('agent.ramdisk');
  });

  test('is judged by its own boot, though the one before asked for the same a moment ago', async () => {
    const n = await bench();
    await n.move('n', 'deploy', 'undeploy');
    await n.patch('n', 'add', '/instance_info', n.instance_info);
    await n.deployDead();
    await n.asMachine('GET', `/boot/${n.mac}/agent.kernel`);
    expect((await n.stuck('no-agent')).summary).toBe('It fetched the kernel, and the agent never called.');
  });

  test('has an agent that goes silent', async () => {
    const n = await bench({ 'api.ramdisk_heartbeat_timeout': 1 });
    await n.deployDead();
    const { config } = (await n.asMachine('GET', `/v1/lookup?addresses=${n.mac}`)).body;
    const gone = await bindUdp('127.0.0.1', 0);
    onTestFinished(() => closeUdp(gone));
    const callback_url = `https://127.0.0.1:${gone.address().port}`;
    await n.asMachine('POST', `/v1/heartbeat/${n.uuid}`, { callback_url, agent_token: config.agent_token });
    await expect
      .poll(async () => texts(await n.stuck('agent-silent')))
      .toEqual([expect.stringContaining('Heartbeat from'), expect.stringContaining('No heartbeat from')]);
  });
});

describe('a deploy', () => {
  test.each([
    ['bad-checksum', '/instance_info/image_checksum', 'a'.repeat(64), `not ${'a'.repeat(64)}`],
    ['no-disk', '/instance_info/root_device', { serial: 'OTHER' }, 'SIM1'],
  ])('fails for %s, and a retry goes by the mended node', async (cause, path, value, evidence) => {
    const n = await bench();
    await n.patch('n', 'add', path, value);
    await n.move('n', 'deploy');
    const explanation = await n.explain();
    expect([explanation.cause, texts(explanation)]).toEqual([cause, [expect.stringContaining(evidence)]]);
    await n.ok('PUT', '/v1/nodes/n/states/power', { target: 'power off' });
    await n.settled('n');
    expect(await n.explain()).toMatchObject({ verdict: 'failed', cause });

    await n.patch('n', 'add', '/instance_info', n.instance_info);
    expect((await n.retry()).provision_state).toBe('active');
    expect(await diskHolds(n.disk, IMAGE)).toBe(true);
  });

  test('has an installer that gives up', async () => {
    const n = await anacondaBench();
    await (await n.boot()).report('error', { agent_status_message: 'No space left on /boot' });
    await n.settled('n');
    const explanation = await explaining(n)();
    expect([explanation.cause, texts(explanation)]).toEqual([
      'installer-error',
      [expect.stringContaining('No space left on /boot')],
    ]);
  });

  test.each([
    ['starts only the disk', async () => {}, {}, ['pxe', 'disk']],
    ['does it all if asked', async () => {}, { from_start: true }, ['pxe', 'pxe', 'disk']],
    ['does it all for another image', (n) => n.patch('n', 'add', '/instance_info/note', 1), {}, ['pxe', 'pxe', 'disk']],
  ])('that failed after its image was written: a retry %s', async (_, meanwhile, body, boots) => {
    const n = await bench();
    const { management } = n.services.interfacesOf(await n.node('n'));
    const { setBootDevice } = management;
    const refusing = vi
      .spyOn(management, 'setBootDevice')
      .mockImplementation((call, device, persistent) =>
        device === 'disk' && call.node.uuid === n.uuid
          ? Promise.reject(upstream('The BMC is busy.'))
          : setBootDevice(call, device, persistent),
      );
    onTestFinished(() => refusing.mockRestore());
    expect((await n.move('n', 'deploy')).last_error).toContain('Boot from the disk failed');
    refusing.mockRestore();
    await meanwhile(n);
    expect([(await n.retry(body)).provision_state, n.boots()]).toEqual(['active', boots]);
  });
});

describe('a retry of cleaning', () => {
  const erase = (step) => ({ interface: 'deploy', step });
  const ran = async (n) =>
    (await n.journal('n'))
      .filter((line) => line.startsWith('deploy.erase'))
      .map((line) => line.replace(/ in [\d.]+ m?s$/, ''));

  /** The second step waits until it is aborted. */
  async function abortedAfterErase(properties = {}) {
    const n = await bench();
    for (const [key, value] of Object.entries(properties)) await n.patch('n', 'add', `/properties/${key}`, value);
    await n.move('n', 'manage');
    await n.ok('PUT', '/v1/nodes/n/states/provision', {
      target: 'clean',
      clean_steps: [erase('erase_devices_metadata'), erase('hold')],
    });
    const held = () => expect.poll(async () => (await n.node('n')).provision_state).toBe('clean hold');
    await held();
    await n.move('n', 'abort');
    return { ...n, held };
  }

  test('has the steps that were asked for, and passes over those that had finished', async () => {
    const n = await abortedAfterErase();
    await n.ok('POST', '/api/nodes/n/retry');
    await n.held();
    expect(await n.explain()).toMatchObject({ verdict: 'stuck', cause: 'held' });
    expect((await n.move('n', 'unhold')).provision_state).toBe('manageable');
    expect(await ran(n)).toEqual([
      'deploy.erase_devices_metadata: done',
      'deploy.erase_devices_metadata: done in the last attempt',
    ]);
  });

  test('repeats them if the node may have become another machine', async () => {
    const n = await abortedAfterErase();
    await n.patch('n', 'add', '/driver_info/ipmi_address', 'localhost');
    await n.patch('n', 'add', '/driver_info/ipmi_address', '127.0.0.1');
    await n.ok('POST', '/api/nodes/n/retry');
    await n.held();
    expect(await ran(n)).toEqual(['deploy.erase_devices_metadata: done', 'deploy.erase_devices_metadata: done']);
  });

  test('erases again if a disk that was spared no longer is', async () => {
    const n = await abortedAfterErase({ skip_block_devices: [{ serial: 'SIM1' }] });
    await n.patch('n', 'remove', '/properties/skip_block_devices');
    await n.ok('POST', '/api/nodes/n/retry');
    await n.held();
    expect(await ran(n)).toEqual(['deploy.erase_devices_metadata: done', 'deploy.erase_devices_metadata: done']);
  });

  test('ends the maintenance of the failure, and never makes a node available without its erase', async () => {
    const n = await bench();
    await n.move('n', 'manage');
    await n.patch('n', 'add', '/automated_clean', true);
    await n.patch('n', 'add', '/driver_info/ipmi_password', 'wrong');
    expect(await n.move('n', 'provide')).toMatchObject({ provision_state: 'clean failed', maintenance: true });
    await n.patch('n', 'add', '/driver_info/ipmi_password', n.driverInfo.ipmi_password);
    await n.patch('n', 'add', '/automated_clean', false);
    expect((await n.call('POST', '/api/nodes/n/retry')).fault).toContain('with its disks as they are');
    await n.patch('n', 'add', '/automated_clean', true);
    expect(await n.retry()).toMatchObject({ provision_state: 'available', maintenance: false });
    expect((await n.call('POST', '/api/nodes/n/retry')).fault).toContain('no failed work on record');
  });
});

test('an allocation says which nodes it had to rule out', async () => {
  const server = await testServer();
  await server.enrol({ resource_class: 'gpu' });
  await server.ok('POST', '/v1/allocations', { name: 'mine', resource_class: 'gpu' });
  const explanation = await server.ok('GET', '/api/allocations/mine/explanation');
  expect([explanation.cause, texts(explanation)]).toEqual([
    'nothing-to-allocate',
    [expect.stringContaining('Ruled out: 1 not available.')],
  ]);
});

test('a machine that was to boot a CD, and only asks for an address, is not sent to its PXE settings', () => {
  const entry = { id: 1, detail: {} };
  const trail = { start: entry, device: 'cdrom', entries: [entry], reached: { stage: 'address', entry } };
  expect(diagnoseBoot(trail, { label: 'n', macs: [], awaited: 'agent' }).cause).toBe('cd-not-read');
});
