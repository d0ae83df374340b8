import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reviseSwitch } from '../src/discovery/definitions.ts';
import { noticeSilence } from '../src/discovery/progress.ts';
import { configurationScript } from '../src/discovery/scripts.ts';
import { secureSwitches } from '../src/discovery/securing.ts';
import { startFindme, startStatus } from '../src/netboot/findme.ts';
import { parseFindme } from '../src/protocols/findme.ts';
import { newSshKey } from '../src/protocols/ssh/first-contact.ts';
import { bindUdp, closeUdp, sendUdp } from '../src/protocols/udp.ts';
import { findmeDocument, sendFindme } from '../src/sim/switch/findme.ts';
import { switches } from '../src/store/switches.ts';
import { mac } from './support/dhcp.ts';
import { run } from './support/programs.ts';
import { scratch } from './support/scratch.ts';
import { discoveryBench, standInSshd } from './support/switches.ts';

/** The switch `leaf` is planned on port 10 of `core`, and a device has been plugged in there. */
async function plugged(values = {}, options = {}) {
  const bench = await discoveryBench(values);
  const core = await bench.parent('core', options);
  const planned = `${bench.net}.10`;
  await bench.define('leaf', 'core', '10', { address: planned });
  const device = await bench.lease(1);
  core.plug(options.ports?.[0] ?? 'swp10', device.mac, 20);
  return { ...bench, core, device, planned };
}

async function matched(values = {}) {
  const bench = await plugged(values);
  await bench.device.ask();
  await bench.round();
  return bench;
}

describe('defining', () => {
  test('a switch is no node, keeps its secrets, and clashes with no other', async () => {
    const { ok, call, define, net, reservations } = await discoveryBench();
    const snmp = { version: '3', username: 'reader', password: 'hunter2 hunter2' };
    const shown = await define('leaf', 'core', '10', { address: `${net}.10`, mac: '52-54-00-00-00-01', snmp });
    expect(shown).toMatchObject({ state: 'defined', mac: mac(1), snmp: { password: '******' } });
    expect([(await ok('GET', '/v1/nodes')).nodes, await reservations()]).toEqual([[], { [mac(1)]: `${net}.10` }]);
    expect(JSON.stringify(await ok('GET', '/api/audit'))).not.toContain('hunter2');
    expect((await ok('PATCH', '/api/switches/leaf', { snmp: shown.snmp })).history).toHaveLength(1);

    const refusal = async (fields) => (await call('POST', '/api/switches', { name: 'twig', ...fields })).fault;
    expect(await refusal({ parent: 'core', parent_port: '10' })).toBe('Switch leaf has the port core 10 too.');
    expect(await refusal({ address: `${net}.150` })).toContain('is in the DHCP range');
    expect(await refusal({ parent: 'core' })).toBe('A parent and a port on it go together.');
    expect(await refusal({ snmp: shown.snmp })).toContain('has no stored secret');
    expect(await refusal({ name: 'a;reboot' })).toContain('name must be');
    await ok('DELETE', '/api/switches/leaf');
    expect(await reservations()).toEqual({});
  });

  test('an import is all or nothing, is refused when stale, and then has nothing to do', async () => {
    const { ok, call, applyPlan } = await discoveryBench();
    const body = { switches: [{ name: 'leaf', parent: 'core', parent_port: '1' }, { name: 'twig' }] };
    const { digest, warnings } = await ok('POST', '/api/switch-import/plan', body);
    expect(warnings).toMatchObject([{ subject: 'leaf', kind: 'unknown parent' }]);
    await ok('POST', '/api/switches', { name: 'twig' });
    expect((await call('POST', '/api/switch-import/apply', { ...body, digest })).status).toBe(409);
    expect(await applyPlan('/api/switch-import', body)).toEqual(['leaf: define on core port 1']);
    expect(await applyPlan('/api/switch-import', body)).toEqual([]);
  });
});

describe('discovery', () => {
  test.each([['q-bridge'], ['bridge'], ['cisco', ['Gi1/0/10', 'Vl10']]])(
    "through a parent's %s MIB",
    async (mib, ports) => {
      const { device, round, show, planned, reservations, unmatched } = await plugged(
        {},
        { mib, ...(ports && { ports }) },
      );
      expect([await device.ask(), await device.http('/ztp/configure')]).toEqual(['processing', 404]);
      await round();
      expect(await device.http('/ztp/findme')).toBe('restart');
      expect(await show('leaf')).toMatchObject({
        state: 'discovered',
        mac: device.mac,
        serial: 'SN1',
        model: 'Simulated',
        architecture: 'x86_64',
        extra: { supportedarchs: 'x86_64' },
      });
      expect([await reservations(), await unmatched()]).toEqual([{ [device.mac]: planned }, []]);
    },
  );

  test('through SSH when SNMP is silent, and `macs` reads the same (F25)', async () => {
    const { core, device, round, show, ok } = await plugged({ 'discovery.snmp_timeout_ms': 10 });
    core.silent = true;
    const sshd = await standInSshd(core.definition.address, (command) => {
      if (command.includes('fdb')) return `${device.mac} dev swp10 vlan 1 master br_default\n`;
      return command.startsWith('ls') ? 'br_default\neth0\nswp10\n' : '';
    });
    await ok('PATCH', '/api/switches/core', { host_key: sshd.hostKey, ssh: { port: sshd.port, password: 'a' } });
    await device.ask();
    await round();
    expect((await show('leaf')).mac).toBe(device.mac);
    expect((await ok('GET', '/api/switches/core/ports')).learned).toEqual([
      { mac: device.mac, port: 'swp10', vlan: 1 },
    ]);
  });

  test('a silent parent matches nothing and says why, and a mended plan is tried at once', async () => {
    const { core, device, round, show, unmatched, ok } = await plugged({ 'discovery.snmp_timeout_ms': 200 });
    const { snmp } = core.definition;
    await ok('PATCH', '/api/switches/core', { snmp: { ...snmp, community: 'wrong' } });
    await device.ask();
    await round();
    expect(await device.http('/ztp/findme')).toBe('processed');
    await device.http('/ztp/status', 'installstatus undiscovered\n');
    expect(await unmatched()).toMatchObject([
      {
        mac: device.mac,
        status: 'gave up',
        reason: expect.stringMatching(/^Switch core cannot be read: .* did not answer SNMP/),
      },
    ]);
    await ok('PATCH', '/api/switches/core', { snmp });
    await expect
      .poll(() =>
        device
          .ask()
          .then(() => round())
          .then(() => show('leaf')),
      )
      .toMatchObject({ state: 'discovered' });
  });

  test('a miss is tried again later, and many devices cost one walk', async () => {
    const { core, device, lease, define, round, unmatched } = await plugged({ 'discovery.tries': 2 });
    await define('twig', 'core', '11');
    const [second, stray] = [await lease(2), await lease(3)];
    core.plug('swp11', second.mac);
    for (const each of [device, second, stray]) await each.ask();
    await round();
    await round();
    expect([core.walks, await unmatched()]).toMatchObject([1, [{ mac: stray.mac, status: 'looking', tries: 1 }]]);
  });

  test('another switch on a known port waits for approval, and gets none of the old keys', async () => {
    const { core, lease, round, show, ok, call, unmatched, reservations, planned, device } = await matched();
    await ok('PATCH', '/api/switches/leaf', { host_key: newSshKey().public });
    const keyIn = async (each) => /^KEYS=.*/m.exec(await each.http('/ztp/configure'))[0];
    const oldKey = await keyIn(device);
    const spare = await lease(2);
    core.unplug('swp10');
    core.plug('swp10', spare.mac);
    await spare.ask();
    await round();
    expect(await unmatched()).toMatchObject([{ status: 'held', subject: 'leaf', serial: 'SN2' }]);
    expect([await spare.http('/ztp/findme'), await spare.http('/ztp/configure')]).toEqual(['processed', 404]);
    expect((await show('leaf')).serial).toBe('SN1');

    expect((await call('POST', '/api/switches/core/approve', { mac: spare.mac })).status).toBe(409);
    await ok('POST', '/api/switches/leaf/approve', { mac: spare.mac });
    expect(await show('leaf')).toMatchObject({ serial: 'SN2', mac: spare.mac, host_key: null, state: 'discovered' });
    expect([await spare.http('/ztp/findme'), await reservations()]).toEqual(['restart', { [spare.mac]: planned }]);
    expect(await keyIn(spare)).not.toBe(oldKey);
  });

  test('so does a new serial behind a known MAC', async () => {
    const { device, round, unmatched } = await matched();
    device.serial = 'OTHER';
    await device.ask();
    await round();
    expect([(await unmatched())[0].status, await device.http('/ztp/configure')]).toEqual(['held', 404]);
  });

  test('a request outlives a round that is cut off, and the server', async () => {
    const first = await plugged();
    await first.device.ask();
    await expect(first.round(AbortSignal.abort())).rejects.toThrow();
    await first.close();
    const second = await discoveryBench({ ...first.given, 'discovery.round_seconds': 1 }, first.folder, first.net);
    await expect.poll(async () => (await second.show('leaf')).state).toBe('discovered');
  });
});

describe("xCAT's own protocol", () => {
  async function listening(values = {}) {
    const ports = { 'discovery.findme_port': 0, 'discovery.status_port': 0, 'discovery.reply_port': 13_001 };
    const bench = await plugged({ ...ports, 'discovery.privileged_senders': false, ...values });
    const dropped = [];
    const traffic = { note: (_, { message }) => dropped.push(message), failed: (error) => dropped.push(error) };
    const [findme, status] = await Promise.all(
      [startFindme, startStatus].map((start) => start(bench.services, traffic, '127.0.0.1')),
    );
    onTestFinished(() => Promise.all([findme.close(), status.close()]));
    const server = { address: '127.0.0.1', port: findme.port };
    async function ask(device) {
      const words = sendFindme(device, { server, sourcePort: 0, replyPort: 13_001 }, AbortSignal.timeout(30_000));
      await expect.poll(async () => (await bench.unmatched()).some(({ status }) => status === 'looking')).toBe(true);
      await bench.round();
      return words;
    }
    return { ...bench, dropped, server, status, ask };
  }

  test("the MAC is the lease's, whatever the request says, and progress comes on the status port", async () => {
    const { ask, lease, device, status, show, unmatched } = await listening();
    const impostor = await lease(2);
    expect(await ask({ ...impostor, mac: device.mac })).toEqual(['processing', 'processed']);
    expect(await ask(device)).toEqual(['processing', 'restart']);
    expect((await unmatched()).map((each) => each.mac)).toEqual([impostor.mac]);
    const socket = connect({ host: '127.0.0.1', port: status.port, localAddress: device.address });
    expect(String(await once(socket, 'data'))).toBe('ready\n');
    expect(await text(socket.end('installstatus configuring\n'))).toBe('done\n');
    expect((await show('leaf')).state).toBe('configuring');
  });

  test.each([
    [{}, 101, Buffer.alloc(3001, ' '), 'at most 3000 bytes'],
    [{}, 150, undefined, 'has no IPv4 lease'],
    [{ 'discovery.privileged_senders': true }, 101, undefined, 'from a port below 1000'],
  ])('a datagram is dropped: %#', async (values, host, bytes, why) => {
    const { net, server, device, dropped, unmatched } = await listening(values);
    const socket = await bindUdp(`${net}.${host}`, 0);
    onTestFinished(() => closeUdp(socket));
    sendUdp(socket, bytes ?? Buffer.from(findmeDocument(device)), server);
    await expect.poll(() => dropped).toEqual([expect.stringContaining(why)]);
    expect(await unmatched()).toEqual([]);
  });

  test('a request is read as the script writes it, within limits', () => {
    const document = findmeDocument({ serial: ' AT&T\0 1\nboard\nchassis', mac: '', address: '' });
    expect(parseFindme(gzipSync(document))).toMatchObject({ kind: 'switch', serial: 'AT&T  1' });
    expect(parseFindme(Buffer.from(findmeDocument({ serial: 'To Be Filled By O.E.M.' }))).serial).toBeNull();
    expect(() => parseFindme(gzipSync(document + ' '.repeat(1e6)))).toThrow('unpacks to more than');
    expect(() => parseFindme(gzipSync(document).subarray(0, 50))).toThrow('damaged');
    expect(() => parseFindme(Buffer.from(document.slice(0, 90)))).toThrow('not a findme request');
  });
});

describe('configuration', () => {
  test('text reaches a script as data, and secrets do not reach it', async () => {
    const folder = scratch();
    const comment = `$(touch ${folder}/a) '; touch ${folder}/b; '`;
    const repository = `deb http://mirror/$(id) \`id\` "main'`;
    const key = `${newSshKey().public} ${comment}`;
    writeFileSync(join(folder, 'keys'), key);
    const { device, ok, show, ...server } = await matched({
      'switches.authorized_keys': join(folder, 'keys'),
      'switches.repositories': repository,
      'switches.ssh_from': '127.0.0.0/24',
    });
    await ok('PATCH', '/api/switches/leaf', { chain: ['bgp'], snmp: { version: '2c', community: 'hunter2' } });
    expect(await device.http('/ztp/configure')).toBe(409);
    expect(await show('leaf')).toMatchObject({
      state: 'failed',
      last_error: expect.stringContaining('switch-scripts/bgp'),
    });

    mkdirSync(join(server.folder.root, 'switch-scripts'));
    writeFileSync(join(server.folder.root, 'switch-scripts/bgp'), '\uFEFFecho hello\r\n');
    const script = await device.http('/ztp/configure');
    expect(script).not.toMatch(/hunter2|PRIVATE/);
    const variables = script.slice(0, script.indexOf('\n\n'));
    const printed = await run(['sh', '-c', `${variables}\nprintf '%s\\n' "$KEYS" "$REPOSITORIES" "$CHAIN"`]);
    expect(printed.split('\n').slice(1, -1)).toEqual([
      `from="127.0.0.0/24" ${key}`,
      repository,
      `bgp:${btoa('#!/bin/sh\necho hello\n')}`,
    ]);
    expect(await device.http('/ztp/script')).toMatch(/^#!\/bin\/sh\n# CUMULUS-AUTOPROVISIONING\n/);
    const { plugin } = JSON.parse(await device.http('/ztp/sonic.json')).ztp['01-rackwake'];
    expect(plugin.url).toBe(`${server.machineUrls[0]}/ztp/script`);
  });

  test.each([
    ['root', 'publickey', ''],
    ['cumulus', 'publickey', ''],
    ['cumulus', 'password', 'sudo -n '],
  ])("with %s's password given, the secrets reach a switch that takes a %s", async (username, method, sudo) => {
    const { device, services, show, ok, planned } = await matched();
    const sshd = await standInSshd(planned, undefined, 0, (attempt) => attempt.method === method);
    await ok('PATCH', '/api/switches/leaf', { ssh: { port: sshd.port, username, password: 'factory' } });
    await device.http('/ztp/status', 'installstatus configured\n');
    await secureSwitches(services);
    expect([(await show('leaf')).state, sshd.ran[1].command.split('sh -c')[0]]).toEqual(['configured', sudo]);
    expect((await ok('POST', '/api/switch-configuration/plan', { switches: ['leaf'] })).problems).toEqual([]);
  });

  test("the script takes neither the server's only login nor an address that is on a VLAN", async () => {
    const keys = join(scratch(), 'keys');
    writeFileSync(keys, newSshKey().public);
    const { ok, services, net } = await discoveryBench({ 'switches.authorized_keys': keys });
    await ok('POST', '/api/switches', { name: 'core', address: `${net}.2`, ssh: { password: 'factory' } });
    /** Runs one of the script's looks, with stand-ins for the switch's programs. */
    async function holds(look, holder) {
      const script = await configurationScript(services, await switches.require(services.store.read, 'core'));
      const standIns = `sshd() { echo permitrootlogin yes; }; ip() { echo "9: ${holder} inet ${net}.2/24 dynamic"; }`;
      const text = script.replace(/^main .*/m, () => `${standIns}; ${look} && echo yes || echo no`);
      return (await run(['sh', '-c', text])).trim();
    }
    expect([await holds('has_address', 'vlan10'), await holds('has_address', 'eth0')]).toEqual(['yes', 'no']);
    expect(await holds('root_login_is_set')).toBe('yes');
    await ok('PATCH', '/api/switches/core', { ssh: { username: 'cumulus', password: 'factory' } });
    expect(await holds('root_login_is_set')).toBe('no');
  });

  test('a switch that falls silent has failed, until it speaks again', async () => {
    const { device, services, show } = await matched();
    await device.http('/ztp/status', 'installstatus stage address\n');
    await noticeSilence(services, Date.now() + 1_700_000);
    expect((await show('leaf')).state).toBe('configuring');
    await noticeSilence(services, Date.now() + 1_900_000);
    expect([await show('leaf'), (await show('core')).state]).toMatchObject([
      { state: 'failed', last_error: expect.stringContaining('has reported nothing for 30') },
      'defined',
    ]);
    await device.http('/ztp/status', 'installstatus stage snmpd\n');
    expect(await show('leaf')).toMatchObject({ state: 'configuring', last_error: null });
  });

  test.each([[true], [false]])('a switch that was out of reach gets its secrets later (pinned: %s)', async (pinned) => {
    const { device, services, show, ok, planned } = await matched();
    let sshd = await standInSshd(planned);
    await ok('PATCH', '/api/switches/leaf', { ssh: { port: sshd.port }, host_key: pinned ? sshd.hostKey : null });
    await sshd.close();
    await device.http('/ztp/status', 'installstatus configured\n');
    const stored = () => switches.require(services.store.read, 'leaf');
    async function hurry() {
      await reviseSwitch(services, await stored(), ({ secure_at }) => secure_at !== null && { secure_at: 1 });
      await secureSwitches(services);
    }
    for (let tries = 0; tries < 8; tries++) await hurry();
    const { state, last_error } = await show('leaf');
    expect([state, last_error.includes('--clear host_key')]).toEqual(['failed', !pinned]);

    sshd = await standInSshd(planned, undefined, sshd.port, undefined, sshd.key);
    await hurry();
    expect((await show('leaf')).state).toBe(pinned ? 'configured' : 'failed');
    await ok('PATCH', '/api/switches/leaf', { host_key: null });
    await secureSwitches(services);
    expect(await show('leaf')).toMatchObject({ state: 'configured', host_key: sshd.hostKey });
  });

  test('the host key is pinned and the secrets are pushed, and never to a host with another key', async () => {
    const { device, services, show, ok, planned } = await matched();
    const sshd = await standInSshd(planned);
    await ok('PATCH', '/api/switches/leaf', { ssh: { port: sshd.port } });
    await secureSwitches(services);
    expect(sshd.ran).toEqual([]);

    for (const line of ['stage keys', 'configured']) await device.http('/ztp/status', `installstatus ${line}\n`);
    await secureSwitches(services);
    const configured = await show('leaf');
    expect(configured).toMatchObject({ state: 'configured', host_key: sshd.hostKey, snmp: { version: '3' } });
    expect(sshd.ran[1].input).toMatch(/^createUser "rackwake" SHA "\w{32}" AES "\w{32}"\nrouser "rackwake" priv\n$/);
    await device.http('/ztp/status', 'installstatus configured\n');
    expect(await show('leaf')).toEqual(configured);

    await sshd.close();
    const stranger = await standInSshd(planned, undefined, sshd.port);
    await ok('PATCH', '/api/switches/leaf', { snmp: { version: '2c', community: 'a"b' } });
    await secureSwitches(services);
    expect([await show('leaf'), stranger.ran]).toMatchObject([
      { state: 'failed', last_error: expect.stringContaining('--clear host_key') },
      [],
    ]);
    await ok('PATCH', '/api/switches/leaf', { host_key: null });
    await secureSwitches(services);
    expect([(await show('leaf')).state, stranger.ran[1].input]).toEqual([
      'configured',
      expect.stringContaining('default "a\\"b"\n'),
    ]);
  });
});
