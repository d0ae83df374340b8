/** No real switch is here. support/make-switch-root says what stands in for Cumulus. */

import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../bench/support.ts';
import { sendFindme } from '../../src/sim/switch/findme.ts';
import { SimulatedSwitch } from '../../src/sim/switch/switch.ts';
import { attempt, RACKWAKE, run, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiIn } from './support/api.ts';
import { clusterOn, ownPostgres } from './support/cluster.ts';
import { BMC } from './support/machine.ts';
import { hostOn, namespace, provisioningNetwork, SERVE_MACHINES, SERVER_ADDRESS } from './support/network.ts';
import { serialMachine } from './support/serial-machine.ts';
import { decimal, SNMP_PORT, snmpsim, switchGuest, switchRoot } from './support/switch.ts';

const MAC = '8c:ea:1b:e8:78:c0';
const PLANNED = '10.77.0.10';
const MINUTES = { timeout: 5 * 60_000, interval: 1000 };

async function serverOn(net, env = {}, flags = SERVE_MACHINES) {
  const data = scratch();
  const file = (name, text) => {
    writeFileSync(join(data, name), text, { mode: 0o755 });
    return join(data, name);
  };
  const server = await serve(['--data', data, '--no-auth', ...flags], { prefix: net.prefix, env });
  const command = (words) => [...RACKWAKE, ...words.split(' '), '--url', server.url];
  return {
    data,
    file,
    server,
    rackwake: (words) => net.run(command(words)),
    attempt: (words) => net.attempt(command(words)),
    get: (path) => apiIn(net, { url: server.url })('GET', path),
  };
}

test('a new switch goes from a dynamic address to configured on its planned one, and a second run changes nothing', async () => {
  const [root, net, keys] = [await switchRoot(), await provisioningNetwork(), scratch()];
  for (const name of ['operator', 'compute'])
    await run(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', join(keys, name)]);
  const repository = `deb http://${SERVER_ADDRESS}:6388/images/debian stable main`;
  const { data, file, rackwake, attempt, get } = await serverOn(
    net,
    {
      RACKWAKE_SWITCHES__AUTHORIZED_KEYS: join(keys, 'operator.pub'),
      RACKWAKE_SWITCHES__REPOSITORIES: repository,
      RACKWAKE_SWITCHES__INSTALL_UNIT: 'true',
      RACKWAKE_SWITCHES__CHAIN: 'greet',
      RACKWAKE_DISCOVERY__SNMP_TIMEOUT_MS: '10000',
    },
    [...SERVE_MACHINES, '--dhcp-router', SERVER_ADDRESS],
  );
  mkdirSync(join(data, 'switch-scripts'));
  file('switch-scripts/greet', 'echo "$RACKWAKE_SWITCH at $RACKWAKE_ADDRESS" >>/etc/greeting\n');
  await snmpsim(net, {
    parent: [
      '1.3.6.1.2.1.17.1.4.1.2.1|2|1010',
      '1.3.6.1.2.1.17.1.4.1.2.2|2|1110',
      `1.3.6.1.2.1.17.7.1.2.2.1.2.1.${decimal(MAC)}|2|1`,
      '1.3.6.1.2.1.31.1.1.1.1.1010|4|swp10',
      '1.3.6.1.2.1.31.1.1.1.1.1110|4|swp110',
    ],
  });
  await rackwake(
    `switch add mgmtsw01 --address 127.0.0.1 --snmp-port ${SNMP_PORT} --snmp-secret-file ${file('community', 'parent\n')}`,
  );
  const stanza = `Object name: mid05tor10\n  groups=switch\n  ip=${PLANNED}\n  nodetype=switch\n  switch=mgmtsw01\n  switchport=10\n`;
  await rackwake(`switch import ${file('stanza', stanza)} --yes`);

  const guest = await switchGuest(net, root, MAC);
  const ended = async () => {
    await expect.poll(() => guest.stdout, MINUTES).toContain('ZTP ended');
    expect(guest.stdout).toContain('ZTP ended with status 0');
  };
  await ended();
  const record = () => get('/api/switches/mid05tor10');
  const settled = () =>
    expect.poll(record, { ...MINUTES, timeout: 120_000 }).toMatchObject({ state: 'configured', last_error: null });
  await settled();
  const configured = await record();
  expect(configured).toMatchObject({
    mac: MAC,
    serial: '11S01FT690YA50YD73EACH',
    model: '4610-54T-O-AC-B',
    architecture: 'x86_64',
  });
  expect(configured.history.flatMap(({ message }) => /^Stage: (.*)/.exec(message)?.[1] ?? [])).toEqual([
    'repositories',
    'hostname',
    'keys',
    'bridge',
    'address',
    'snmpd',
    'step greet',
  ]);
  expect(await rackwake('switch export')).toContain(`    mac=${MAC}\n`);

  // OpenSSH checks the key that was pinned.
  const knownHosts = file('known_hosts', `${PLANNED} ${configured.host_key}\n`);
  const options = [`UserKnownHostsFile=${knownHosts}`, 'BatchMode=yes', 'IdentitiesOnly=yes', 'ConnectTimeout=30'];
  // A session that a reboot has cut off would otherwise wait for ever.
  options.push('ServerAliveInterval=20');
  const ssh = (key, script) => [
    'ssh',
    '-F',
    '/dev/null',
    '-i',
    join(keys, key),
    ...options.map((each) => `-o${each}`),
    `root@${PLANNED}`,
    script,
  ];
  const inGuest = (script) => net.run(ssh('operator', script));
  expect((await net.attempt(ssh('compute', 'true'))).stderr).toContain('Permission denied');
  const facts = () =>
    inGuest(`hostname; ip -4 -o address show dev eth0 | awk '{ print $4, /dynamic/ }'; ip route show default | cut -d' ' -f3
      ls /sys/class/net/bridge/brif; cat /etc/greeting /etc/apt/sources.list.d/rackwake.list /sys/class/net/eth0/ifalias
      cat /proc/[0-9]*/comm | grep -c dhclient || true`);
  const wanted = [
    'mid05tor10',
    `${PLANNED}/24 0`,
    SERVER_ADDRESS,
    'swp1',
    'swp2',
    `mid05tor10 at ${PLANNED}`,
    repository,
    'management',
    '0',
    '',
  ];
  expect((await facts()).split('\n')).toEqual(wanted);

  // Its snmpd has no forwarding table, so this reads it over SSH too.
  const walk = (...login) => net.attempt(['snmpget', '-r0', '-t5', ...login, PLANNED, '1.3.6.1.2.1.1.5.0']);
  expect((await get('/api/switches/mid05tor10/ports')).ports).toContain('swp2');
  const [, password, privacy] = /SHA "(\w+)" AES "(\w+)"/.exec(await inGuest('cat /etc/snmp/rackwake-access.conf'));
  expect(
    (await walk('-v3', '-lauthPriv', '-urackwake', '-aSHA', `-A${password}`, '-xAES', `-X${privacy}`)).stdout,
  ).toContain('mid05tor10');
  expect((await walk('-v2c', '-cpublic')).stderr).toContain('Timeout');

  const everything = () =>
    inGuest(
      `find /etc /root /usr/local /var/lib/rackwake -type f -printf '%p %T@\\n' | sort; systemctl show -p MainPID snmpd ssh`,
    );
  const before = await everything();
  await inGuest('systemctl start rackwake-ztp');
  expect(await attempt('switch configure mid05tor10 --dry-run')).toMatchObject({ status: 0 });
  expect([await everything(), await record()]).toEqual([before, configured]);

  // A change by hand stays until an operator asks.
  await inGuest('systemctl disable -q --now snmpd; systemctl start rackwake-ztp; ! systemctl -q is-active snmpd');
  expect(await attempt('switch configure mid05tor10 --dry-run')).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('snmpd'),
  });
  await rackwake('switch configure mid05tor10 --yes');
  await settled();
  const awkward = `a "b" \\ #c'$(d)`;
  await rackwake(`switch set mid05tor10 --snmp-secret-file ${file('community', awkward)}`);
  await expect.poll(async () => (await walk('-v2c', '-c', awkward)).stdout).toContain('mid05tor10');

  const lastBoot = await inGuest('cat /proc/sys/kernel/random/boot_id');
  await net.attempt(ssh('operator', 'systemctl reboot'));
  const afterBoot =
    'cat /proc/sys/kernel/random/boot_id; systemctl show -p ExecMainCode -p ExecMainStatus rackwake-ztp';
  await expect
    .poll(async () => (await net.attempt(ssh('operator', afterBoot))).stdout.replace(lastBoot, 'same'), {
      ...MINUTES,
      interval: 5000,
    })
    .toMatch(/^[\da-f-]+\nExecMainCode=1\nExecMainStatus=0\n$/);
  expect((await facts()).split('\n')).toEqual(wanted);
});

test('a switch that is never matched gives up, resets its ZTP and is listed', async () => {
  const net = await provisioningNetwork();
  const env = {
    RACKWAKE_SWITCHES__ATTEMPTS: '2',
    RACKWAKE_SWITCHES__ATTEMPT_SECONDS: '1',
    RACKWAKE_DISCOVERY__TRIES: '1',
  };
  // With no range, so that the sender is known as it is beside another DHCP server. No switch is defined, so no script changes this host.
  const { data, file, rackwake, server } = await serverOn(net, env, ['--interface', 'br0']);
  const host = await hostOn(net, '10.77.0.150/24');
  const script = file('script', await host.run(['curl', '-fsS', `http://${SERVER_ADDRESS}:6388/ztp/script`]));
  file('ztp', `#!/bin/sh\ntouch "${data}/ztp$1"\n`);
  const { status, stderr } = await host.attempt([script], { env: { PATH: `${data}:${process.env.PATH}` } });
  expect([status, existsSync(join(data, 'ztp-R')), stderr]).toEqual([
    1,
    true,
    expect.stringContaining('attempt 2 of 2'),
  ]);
  expect(await rackwake('discovery list')).toMatch(/switch +10\.77\.0\.150 .* gave up +Nothing of its kind is planned/);
  expect(server.stderr).toContain('A switch has given up');
});

test("snmpsim's tables are read in Cisco's form by v2c and by v3, with LLDP", async () => {
  const net = await namespace();
  const main = [
    '1.0.8802.1.1.2.1.3.7.1.3.5|4|Gi1/0/2',
    '1.0.8802.1.1.2.1.4.1.1.4.0.5.1|2|4',
    '1.0.8802.1.1.2.1.4.1.1.5.0.5.1|4x|020000000002',
    '1.0.8802.1.1.2.1.4.1.1.9.0.5.1|4|neighbour',
    '1.3.6.1.2.1.31.1.1.1.1.10101|4|Gi1/0/1',
    '1.3.6.1.2.1.31.1.1.1.1.10102|4|Gi1/0/2',
    '1.3.6.1.4.1.9.9.46.1.6.1.1.5.10102|2|1002',
    '1.3.6.1.4.1.9.9.68.1.2.2.1.2.10101|2|20',
  ];
  const vlan = ['1.3.6.1.2.1.17.1.4.1.2.7|2|10101', `1.3.6.1.2.1.17.4.3.1.2.${decimal(MAC)}|2|7`];
  const v3 = [
    '--v3-user=reader',
    '--v3-auth-key=authenticate',
    '--v3-auth-proto=SHA',
    '--v3-priv-key=encrypting',
    '--v3-priv-proto=AES',
  ];
  // For the empty context, snmpsim goes by the number of its endpoint.
  await snmpsim(net, { cisco: main, 'cisco@20': vlan, '1.3.6.1.6.1.1.0': main, 'vlan-20': vlan }, v3);
  const { rackwake, attempt, file, get } = await serverOn(net, { RACKWAKE_DISCOVERY__SNMP_TIMEOUT_MS: '5000' }, []);
  const seen = {
    ports: ['Gi1/0/1', 'Gi1/0/2'],
    learned: [{ mac: MAC, port: 'Gi1/0/1', vlan: 20 }],
    neighbours: [{ port: 'Gi1/0/2', macs: ['02:00:00:00:00:02'], name: 'neighbour' }],
  };
  await rackwake(
    `switch add core --address 127.0.0.1 --snmp-port ${SNMP_PORT} --snmp-secret-file ${file('secret', 'cisco')}`,
  );
  expect(await get('/api/switches/core/ports')).toEqual(seen);
  await rackwake(
    `switch set core --snmp-user reader --snmp-secret-file ${file('secret', 'authenticate\nencrypting\n')}`,
  );
  expect(await get('/api/switches/core/ports')).toEqual(seen);
  expect(await rackwake('switch macs core')).toMatch(new RegExp(`Gi1/0/1 +${MAC}\nGi1/0/2 .* neighbour`));
  await rackwake(
    `switch set core --snmp-user reader --snmp-secret-file ${file('secret', 'not the one\nencrypting\n')}`,
  );
  expect((await attempt('switch macs core')).stderr).toContain('user and passwords');
});

test("the serial number that is kept for an IPMI node is the one that ipmitool reads from ipmi_sim's FRU", async () => {
  const summed = (bytes) => [...bytes, -bytes.reduce((sum, byte) => sum + byte) & 0xff];
  const fields = ['Maker', 'A long name of a product', 'BOARD-0042', 'PART'].flatMap((text) => [
    0xc0 | text.length,
    ...Buffer.from(text),
  ]);
  const board = [1, 8, 0, 0, 0, 0, ...fields, 0xc0, 0xc1];
  const fru = [...summed([1, 0, 0, 1, 0, 0, 0]), ...summed([...board, ...Array(63 - board.length).fill(0)])];
  const net = await namespace();
  await serialMachine(net, `mc_add_fru_data 0x20 0 128 data ${fru.map((byte) => `0x${byte.toString(16)}`).join(' ')}`);
  const login = ['-H', '127.0.0.1', '-p', String(BMC.port), '-U', BMC.username, '-P', BMC.password];
  expect(await net.run(['ipmitool', '-I', 'lanplus', '-C', '3', ...login, 'fru', 'print', '0'])).toMatch(
    /Board Serial +: BOARD-0042/,
  );

  const { rackwake, attempt, file } = await serverOn(net, {}, []);
  const bmc = `--username ${BMC.username} --password-file ${file('password', BMC.password)}`;
  await rackwake(`node expect n1 --driver ipmi ${bmc} --yes`);
  await apiIn(net)('PATCH', '/v1/nodes/n1', [{ op: 'add', path: '/driver_info/ipmi_port', value: BMC.port }]);
  expect(await attempt('node replace n1 --bmc 127.0.0.1 --dry-run')).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('bmc serial: none to BOARD-0042'),
  });
});

test('in a cluster, another conductor matches a switch when the one that was reading its parent is killed', async () => {
  const database = await ownPostgres();
  await database.create();
  const start = clusterOn(database.url, { RACKWAKE_CONDUCTOR__LEASE_SECONDS: '5' });
  const [findme, status, reply] = [await freePort(), await freePort(), await freePort()];
  const config = join(scratch(), 'rackwake.conf');
  writeFileSync(
    config,
    `[netboot]\ninterfaces = 127.0.0.1\nhttp_port = 0\n[pxe]\ntftp_enabled = false\n[dhcp]\nenabled = false
[subnet:lab]\ncidr = 127.0.0.0/8\n[discovery]\nfindme = true\nprivileged_senders = false\nsnmp_timeout_ms = 30000
findme_port = ${findme}\nstatus_port = ${status}\nreply_port = ${reply}\n`,
  );
  const member = (name, role, ...more) => start(name, role, { args: ['--no-auth', '--config', config, ...more] });
  const oldest = await member('a', 'conductor');
  const [front] = await Promise.all([member('front', 'api', '--role', 'netboot'), member('b', 'conductor')]);

  const parent = await SimulatedSwitch.start();
  onTestFinished(() => parent.close());
  parent.plug('swp10', MAC);
  parent.silent = true;
  const device = { address: '127.77.0.100', mac: MAC, serial: 'SN1' };
  await front.ok('POST', '/api/switches', { name: 'core', ...parent.definition });
  await front.ok('POST', '/api/switches', { name: 'leaf', parent: 'core', parent_port: '10', address: '127.77.0.10' });
  await front.ok('PUT', `/api/addresses/${device.address}`, { mac: MAC });
  const route = { server: { address: '127.0.0.1', port: findme }, sourcePort: 0, replyPort: reply };
  const words = sendFindme(device, route, AbortSignal.timeout(120_000));
  await expect.poll(() => parent.requests).toBeGreaterThan(0);
  await oldest.stop('SIGKILL');
  parent.silent = false;

  expect([await words, parent.walks]).toEqual([['processing', 'processing', 'restart'], 1]);
  expect((await front.ok('GET', '/api/addresses')).addresses).toMatchObject([{ address: '127.77.0.10', mac: MAC }]);
});

test('shellcheck finds nothing in the scripts', async () => {
  const folder = join(import.meta.dirname, '../../src/discovery/scripts');
  const scripts = ['common', 'discover', 'configure'].map((name) => join(folder, `${name}.sh`));
  expect(await attempt(['shellcheck', '--severity=warning', ...scripts])).toMatchObject({ status: 0, stdout: '' });
});
