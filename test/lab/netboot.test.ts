import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { parseIp } from '../../src/model/ip.ts';
import { RACKWAKE, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiIn } from './support/api.ts';
import { clusterOn, ownPostgres, sql } from './support/cluster.ts';
import { namespace } from './support/network.ts';

/** Cables `device` in one namespace to `eth0` in a new one. */
async function plugIn(net, device, address, ...flags) {
  const other = await namespace();
  await net.ip(
    `link add ${device} type veth peer name eth0 netns ${other.name}`,
    [`address add ${address} dev ${device}`, ...flags].join(' '),
    `link set ${device} up`,
  );
  await other.ip('link set eth0 up');
  return other;
}

/** What BusyBox's DHCP client is given, or nothing. */
async function lease(client, device = 'eth0') {
  const hook = join(scratch(), 'hook');
  writeFileSync(hook, '#!/bin/sh\n[ "$1" = bound ] && echo "$ip/$mask via $router dns $dns from $serverid"\nexit 0\n', {
    mode: 0o755,
  });
  return (
    await client.attempt(['busybox', 'udhcpc', '-i', device, '-s', hook, '-f', '-q', '-n', '-t', '4', '-T', '1'])
  ).stdout.trim();
}

const CONFIG = `
[netboot]
interfaces = one, two
[subnet:one]
range = 10.77.1.100-10.77.1.199
router = 10.77.1.254
dns_servers = 10.77.1.53
[subnet:two]
range = 10.77.2.100-10.77.2.199
[subnet:behind-the-relay]
cidr = 10.77.9.0/25
range = 10.77.9.10-10.77.9.19
`;

async function site() {
  const net = await namespace();
  const data = scratch();
  const clients = {
    one: await plugIn(net, 'one', '10.77.1.1/24'),
    two: await plugIn(net, 'two', '10.77.2.1/24'),
    unnamed: await plugIn(net, 'three', '10.77.3.1/24'),
  };
  writeFileSync(join(data, 'site.conf'), CONFIG);
  const flags = ['--data', data, '--config', join(data, 'site.conf'), '--no-auth'];
  const start = () => serve(flags, { prefix: net.prefix });
  return { net, data, flags, start, ...clients, server: await start() };
}

test('DHCP answers each named interface from its own subnet, and leases outlive a crash', async () => {
  const { one, two, unnamed, server, start } = await site();
  expect(await lease(one)).toBe('10.77.1.100/24 via 10.77.1.254 dns 10.77.1.53 from 10.77.1.1');
  expect(await lease(two)).toBe('10.77.2.100/24 via  dns  from 10.77.2.1');
  expect(await lease(unnamed)).toBe('');

  await server.stop('SIGKILL');
  await start();
  await one.ip('link set eth0 address 52:54:00:00:00:02');
  expect(await lease(one)).toMatch(/^10\.77\.1\.101\//);
  expect(await lease(two)).toMatch(/^10\.77\.2\.100\//);
});

test('a reservation is made through the API, and goes with its port', async () => {
  const { net, one } = await site();
  const api = apiIn(net);
  await one.ip('link set eth0 address 52:54:00:00:00:0a');
  const { uuid } = await api('POST', '/v1/nodes', { driver: 'fake-hardware' });
  await api('POST', '/v1/ports', { node_uuid: uuid, address: '52:54:00:00:00:0a' });
  await api('PUT', '/api/addresses/10.77.1.7', { mac: '5254.0000.000A' });
  expect(await lease(one)).toMatch(/^10\.77\.1\.7\//);
  expect((await api('GET', '/api/addresses')).addresses).toEqual([
    { address: '10.77.1.7', kind: 'reserved', mac: '52:54:00:00:00:0a', expires_at: null },
  ]);
  await api('DELETE', `/v1/nodes/${uuid}`);
  expect(await lease(one)).toMatch(/^10\.77\.1\.100\//);
});

test("a client behind dnsmasq's relay gets an address of its own network", async () => {
  const { net, two: router } = await site();
  await router.ip('address add 10.77.2.2/24 dev eth0');
  await net.ip('route add 10.77.9.0/25 via 10.77.2.2');
  const client = await plugIn(router, 'far', '10.77.9.1/25');
  await router
    .start(['dnsmasq', '-C', '/dev/null', '--no-daemon', '--port=0', '--dhcp-relay=10.77.9.1,10.77.2.1'])
    .printed(/DHCP relay from/);
  expect(await lease(client)).toBe('10.77.9.10/25 via 10.77.9.1 dns  from 10.77.2.1');
});

test('atftp and curl get a file whole, with every option and past 65,535 blocks', async () => {
  const { one, data } = await site();
  await one.ip('address add 10.77.1.2/24 dev eth0');
  const content = randomBytes(1_200_000);
  mkdirSync(join(data, 'boot'));
  writeFileSync(join(data, 'boot/file'), content);
  const copy = join(data, 'copy');
  const atftp = (...options) => [
    'atftp',
    ...options.flatMap((option) => ['--option', option]),
    '--get',
    '-r',
    'file',
    '-l',
    copy,
    '10.77.1.1',
  ];
  const commands = [
    atftp(),
    atftp('blksize 1468', 'tsize 0', 'windowsize 8'),
    ['curl', '-fsS', '--tftp-blksize', '16', '-o', copy, 'tftp://10.77.1.1/file'],
    ['curl', '-fsS', '-o', copy, 'http://10.77.1.1:6388/boot/525400000001/file'],
  ];
  for (const command of commands) {
    writeFileSync(copy, '');
    await one.run(command);
    expect([command, readFileSync(copy).equals(content)]).toEqual([command, true]);
  }
  const CURL_TFTP_NOT_FOUND = 68;
  const outside = await one.attempt(['curl', '-sS', '--path-as-is', 'tftp://10.77.1.1/../secrets.key']);
  expect([outside.status, outside.stdout]).toEqual([CURL_TFTP_NOT_FOUND, '']);
});

test('junk on every port stops nothing', async () => {
  const { one, server } = await site();
  await one.ip('address add 10.77.1.2/24 dev eth0');
  const junk = `
    const socket = require('dgram').createSocket('udp4');
    for (let length = 0; length < 600; length++) for (const port of [67, 69]) socket.send(crypto.getRandomValues(Buffer.alloc(length)), port, '10.77.1.1');
    require('net').connect(6388, '10.77.1.1').on('error', () => {}).on('close', () => socket.close()).resume().end('\\0\\xffjunk\\r\\n\\r\\n');`;
  await one.run([process.execPath, '-e', junk]);
  expect(await lease(one)).toMatch(/^10\.77\.1\.100\//);
  expect(server.child.exitCode).toBeNull();
});

test('serve names the ports that are taken, and the privilege that it lacks', async () => {
  const { net, flags, server } = await site();
  const command = [...RACKWAKE, 'serve', ...flags, '--data', scratch()];
  expect((await net.attempt(command)).stderr).toMatch(
    /Cannot serve DHCP on one, UDP port 67: another program is using that port/,
  );
  await server.stop();
  const { stderr } = await net.attempt(['setpriv', '--bounding-set=-net_bind_service', ...command]);
  expect(stderr).toMatch(/Cannot serve TFTP .*CAP_NET_BIND_SERVICE.*\nCannot serve DHCP .*CAP_NET_BIND_SERVICE/);
});

test('two processes on one network never give out the same address, and none answers while paused', async () => {
  const database = await ownPostgres();
  await database.create();
  // A socket file, since each process has a loopback of its own.
  const start = clusterOn(`postgres://postgres@/postgres?host=${database.folder}&port=${database.port}`);
  const net = await namespace();
  await net.ip('link add br0 type bridge', 'link set br0 up');
  const plug = async (name, address?) => {
    const host = await namespace();
    await net.ip(`link add ${name} type veth peer name eth0 netns ${host.name}`, `link set ${name} master br0 up`);
    await host.ip('link set eth0 up', ...(address ? [`address add ${address}/24 dev eth0`] : []));
    return host;
  };
  const args = ['--no-auth', '--interface', 'eth0', '--dhcp-range', '10.77.1.100-10.77.1.123'];
  const hosts = [await plug('one', '10.77.1.1'), await plug('two', '10.77.1.2')];
  await Promise.all(hosts.map(({ prefix }, at) => start(`netboot${at}`, 'netboot', { args, prefix })));
  const clients = await plug('clients');
  const devices = Array.from({ length: 24 }, (_, n) => `nic${n}`);
  await clients.ip(...devices.map((device) => `link add ${device} link eth0 up type macvlan`));

  const leases = await Promise.all(devices.map((device) => lease(clients, device)));
  expect(new Set(leases.map((text) => /^10\.77\.1\.1\d\d/.exec(text)[0])).size).toBe(devices.length);

  await sql(database.url, "insert into meta values ('paused', 'For a test.')");
  await expect.poll(() => lease(clients, 'nic0')).toBe('');
});

/** What ISC's client is given. */
async function lease6(client) {
  const folder = scratch();
  const hook = '#!/bin/sh\n[ $reason = BOUND6 ] && echo "got $new_ip6_address dns $new_dhcp6_name_servers."\nexit 0\n';
  writeFileSync(join(folder, 'hook'), hook, { mode: 0o755 });
  await expect.poll(() => client.run(['ip', '-6', 'address', 'show', 'eth0', '-tentative'])).toContain('fe80::');
  const files = ['-sf', join(folder, 'hook'), '-lf', join(folder, 'leases'), '-cf', '/dev/null', '--no-pid'];
  const running = client.start(['dhclient', '-6', '-d', ...files, 'eth0']);
  const [, given] = await running.printed(/got (.*)\.\n/);
  await running.stop();
  return given;
}

test("ISC's client gets IPv6 leases and reservations, directly and through dnsmasq's relay, after junk", async () => {
  const [net, data] = [await namespace(), scratch()];
  const near = await plugIn(net, 'one', 'fd77:1::1/64', 'nodad');
  writeFileSync(join(data, 'site.conf'), '[subnet:far]\ncidr = fd77:9::/64\nrange = fd77:9::10-fd77:9::19\n');
  const flags = '--no-auth --interface one --dhcp-range fd77:1::100-fd77:1::1ff --dhcp-dns fd77:1::53'.split(' ');
  await serve(['--data', data, '--config', join(data, 'site.conf'), ...flags], { prefix: net.prefix });
  await near.ip('address add fd77:1::2/64 dev eth0 nodad');
  const junk = `
    const socket = require('dgram').createSocket('udp6');
    for (let length = 1; length < 300; length++) for (const port of [547, 69]) socket.send(crypto.getRandomValues(Buffer.alloc(length)).fill(length % 14, 0, 1), port, 'fd77:1::1');
    socket.send('', 547, 'fd77:1::1', () => socket.close());`;
  await near.run([process.execPath, '-e', junk]);
  expect(await lease6(near)).toBe('fd77:1::100 dns fd77:1::53');

  const [{ address: mac }] = JSON.parse(await near.run(['ip', '-json', 'link', 'show', 'eth0']));
  await apiIn(net)('PUT', '/api/addresses/fd77:1::7', { mac });
  expect(await lease6(near)).toMatch(/^fd77:1::7 /);

  const far = await plugIn(near, 'far', 'fd77:9::1/64', 'nodad');
  await net.ip('route add fd77:9::/64 via fd77:1::2');
  await near
    .start(['dnsmasq', '-C', '/dev/null', '--no-daemon', '--port=0', '--dhcp-relay=fd77:9::1,fd77:1::1'])
    .printed(/DHCP relay from/);
  expect(await lease6(far)).toMatch(/^fd77:9::10 /);
});

test("the agent's DHCPv6 client gets a lease from dnsmasq, and the same one again", async () => {
  const net = await namespace();
  const client = await plugIn(net, 'one', 'fd77:1::1/64', 'nodad');
  const flags = '-C /dev/null --no-daemon --port=0 --leasefile-ro --dhcp-range=fd77:1::100,fd77:1::1ff,600';
  await net
    .start(['dnsmasq', ...flags.split(' '), '--dhcp-option=option6:dns-server,[fd77:1::53]'])
    .printed(/IP range/);
  const outfile = join(scratch(), 'client.mjs');
  const contents = `import { requestLease6 } from '../../src/protocols/dhcp/client6.ts';
    for (const _ of [1, 2]) console.log(JSON.stringify(await requestLease6('eth0', '52:54:00:00:00:01')));`;
  await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
  });

  const [first, second] = (await client.run([process.execPath, outfile])).split('\n');
  expect(JSON.parse(first)).toEqual({
    address: expect.stringMatching(/^fd7700010{21}1..$/),
    seconds: 600,
    dnsServers: [parseIp('fd77:1::53')],
  });
  expect(second).toBe(first);
});
