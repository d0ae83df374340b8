/** Our DHCP answers, names and exports against ISC's dhcpd and dhclient, BIND and dig. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { freePort } from '../../bench/support.ts';
import { RACKWAKE, run, serve, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiIn } from './support/api.ts';
import { clusterOn, ownPostgres } from './support/cluster.ts';
import { hostOn, namespace, SERVER_ADDRESS } from './support/network.ts';

const MAC = '52:54:00:00:0a:01';

function written(text, name = 'file') {
  const path = join(scratch(), name);
  writeFileSync(path, text, { mode: 0o755 });
  return path;
}

async function network() {
  const net = await namespace();
  await net.ip('link add br0 type bridge', `address add ${SERVER_ADDRESS}/24 dev br0`, 'link set br0 up');
  return net;
}

async function rackwakeOn(net, settings, data = scratch()) {
  const flags = ['--data', data, '--no-auth', '--interface', 'br0', '--config', written(settings)];
  const server = await serve(flags, { prefix: net.prefix });
  const cli = (words) => net.run([...RACKWAKE, ...words.split(' '), '--url', server.url]);
  const call = apiIn(net, { url: server.url });
  async function enrol(name, mac, address, more = {}) {
    const { uuid } = await call('POST', '/v1/nodes', { name, driver: 'fake-hardware', ...more });
    await call('POST', '/v1/ports', { node_uuid: uuid, address: mac });
    await call('PUT', `/api/addresses/${address}`, { mac });
  }
  return { server, cli, call, enrol };
}

const SUBNET = `[subnet:rack]
cidr = 10.77.0.0/24
range = 10.77.0.100-10.77.0.199
router = 10.77.0.254
`;

const CLIENT_OPTIONS = `option arch code 93 = unsigned integer 16; option features code 175 = string;
option url code 114 = text; option vivs code 125 = string; option conf code 209 = text; option ztp code 239 = text;
option zone code 101 = text;
request subnet-mask, routers, domain-name-servers, domain-name, domain-search, ntp-servers, log-servers, interface-mtu, zone, host-name;`;

const rom = (number) => `send vendor-class-identifier "PXEClient"; send arch ${number};`;
const HTTP = `http://${SERVER_ADDRESS}:6388`;
const CLIENTS = [
  [rom(0), { filename: 'undionly.kpxe', dhcp_lease_time: '600' }],
  [rom(7), { filename: 'snponly.efi' }],
  [
    'send vendor-class-identifier "HTTPClient"; send arch 16;',
    { filename: expect.stringMatching(/^http.*snponly.efi$/) },
  ],
  [`${rom(0)} send user-class "iPXE"; send features 13:01:01;`, { filename: expect.stringMatching(/^http.*\.ipxe$/) }],
  [`${rom(9)} send user-class "xNBA";`, { filename: `${HTTP}/boot.ipxe` }],
  ['send vendor-class-identifier "Etherboot-5.4";', { filename: 'undionly.kpxe' }],
  [rom(2), { filename: 'elilo.efi' }],
  ['send arch 14;', { conf: `${HTTP}/boot/52-54-00-00-0a-01/pxelinux.cfg` }],
  [
    'send vendor-class-identifier "onie_vendor:x86_64-acme_s1-r0";',
    { url: expect.stringContaining(`${HTTP}/onie/`), vivs: expect.stringMatching(/^0:0:a6:7f:\w+:1:\w+:68:74:74:70/) },
  ],
  ['send vendor-class-identifier "cumulus-linux x86_64";', { ztp: `${HTTP}/ztp/script` }],
  ['also request ztp;', { ztp: `${HTTP}/ztp/script` }],
  ['send user-class "SONiC-ZTP"; also request ztp;', { bootfile_name: `${HTTP}/ztp/sonic.json`, ztp: undefined }],
  ['', { filename: '/yaboot' }],
];

const FOR_ALL = {
  ip_address: '10.77.0.100',
  routers: '10.77.0.254',
  domain_name_servers: SERVER_ADDRESS,
  domain_name: 'fleet.example',
  domain_search: 'fleet.example. example.org.',
  ntp_servers: '10.77.0.2',
  log_servers: '10.77.0.3',
  interface_mtu: '9000',
  zone: 'America/New_York',
  host_name: 'web1',
  dhcp_lease_time: '43200',
};

/** What ISC's client makes of the answer. Its script only prints. */
async function leaseFor(host, statements) {
  const script = written('#!/bin/sh\n[ "$reason" = BOUND ] && env | sed -n "s/^new_//p" && echo bound\nexit 0\n');
  const files = ['-cf', written(CLIENT_OPTIONS + statements), '-lf', written(''), '--no-pid', '-sf', script];
  const client = host.start(['dhclient', '-d', ...files, 'eth0']);
  await client.printed(/^bound$/m);
  await client.stop();
  return { ztp: undefined, ...Object.fromEntries(client.stdout.split('\n').map((line) => line.split('='))) };
}

test('each kind of client is told the same by us and by dhcpd with our export', async () => {
  const net = await network();
  const host = await hostOn(net, '10.77.0.50/24');
  await host.ip(`link set eth0 address ${MAC}`);
  await net.run(['ethtool', '-K', 'br0', 'tx', 'off']);
  const installers = scratch();
  writeFileSync(join(installers, 'onie-installer-x86_64'), 'a switch OS');
  const { server, cli, enrol } = await rackwakeOn(
    net,
    `${SUBNET}domain_search = fleet.example, example.org
ntp_servers = 10.77.0.2
log_servers = 10.77.0.3
mtu = 9000
time_zone = America/New_York
lease_seconds = 43200
[client:bios]
max_lease_seconds = 600
[client:fallback]
boot_file = /yaboot
[dns]
zone = fleet.example
[onie]
installer_dir = ${installers}
`,
  );
  await enrol('web1', MAC, '10.77.0.100');
  await enrol('web2', '52:54:00:00:0a:02', '10.77.0.150', { boot_interface: 'pxe' });
  async function askAll() {
    for (const [statements, own] of CLIENTS)
      expect(await leaseFor(host, statements), statements).toMatchObject({ ...FOR_ALL, ...own });
    await host.ip('link set eth0 address 52:54:00:00:0a:02');
    expect(await leaseFor(host, rom(7))).toMatchObject({ ip_address: '10.77.0.150', filename: 'shimx64.efi' });
    await host.ip(`link set eth0 address ${MAC}`);
  }
  await askAll();

  const dig = async (...words) => (await host.run(['dig', '+short', `@${SERVER_ADDRESS}`, ...words])).trim();
  expect([
    await dig('web1.fleet.example'),
    await dig('+tcp', '-x', '10.77.0.150'),
    await dig('onie-server.fleet.example'),
  ]).toEqual(['10.77.0.100', 'web2.fleet.example.', SERVER_ADDRESS]);
  for (const url of [
    `http://${SERVER_ADDRESS}/onie-installer-x86_64`,
    `tftp://${SERVER_ADDRESS}/onie-installer-x86_64`,
  ])
    expect(await host.run(['curl', '-fsS', url])).toBe('a switch OS');
  expect(await cli('dns hosts')).toContain('\n10.77.0.100 web1.fleet.example web1\n');

  const exported = written(await cli('dhcp export'));
  await server.stop();
  await net.run(['dhcpd', '-t', '-cf', exported]);
  await net
    .start(['dhcpd', '-d', '--no-pid', '-cf', exported, '-lf', written(''), 'br0'])
    .printed(/Server starting service/);
  await askAll();
});

const ZONE_FILE = '$TTL 60\n@ SOA ns.invalid. root.example. 1 60 60 60 60\n@ NS ns.invalid.\n';

async function bind(net, key, zones, port = 53) {
  const folder = scratch();
  const statements = Object.entries(zones).map(([zone, records]) => {
    writeFileSync(join(folder, zone), ZONE_FILE + records);
    return `zone "${zone}" { type primary; file "${zone}"; allow-update { key fleet; }; allow-transfer { any; }; };`;
  });
  const options = `options { directory "${folder}"; pid-file none; session-keyfile none; recursion no; notify no;
    dnssec-validation no; listen-on port ${port} { 127.0.0.1; }; listen-on-v6 { none; }; }; controls { };`;
  const named = net.start(['named', '-g', '-n', '1', '-c', written([options, key, ...statements].join('\n'))]);
  await named.printed(/ running\n/);
  return async (zone) =>
    (await net.run(['dig', '@127.0.0.1', '-p', `${port}`, '+noall', '+answer', 'axfr', zone]))
      .split('\n')
      .flatMap((line) => /^(\S+)\s+\d+\s+IN\s+(?:A|PTR)\s+(\S+)/.exec(line)?.slice(1).join(' ') ?? [])
      .sort();
}

const updating = (keyFile) =>
  `${SUBNET}[dns]\nzone = fleet.example\nenabled = false\nupdate_server = 127.0.0.1\nupdate_interval = 1\nupdate_key_file = ${keyFile}\n`;

test.each(['hmac-sha256', 'hmac-md5'])(
  'BIND follows the inventory by %s, across a crash, and keeps its own records',
  async (algorithm) => {
    const [net, data] = [await network(), scratch()];
    const key = await run(['tsig-keygen', '-a', algorithm, 'fleet']);
    const records = await bind(net, key, { example: 'web1.fleet A 192.0.2.9\n', '77.10.in-addr.arpa': '' });
    const first = await rackwakeOn(net, updating(written(key)), data);
    await first.enrol('web1', MAC, '10.77.0.100');
    await first.call('POST', '/api/switches', { name: 'leaf1', address: '198.51.100.5' });
    const others = ['leaf1.fleet.example. 198.51.100.5', 'web1.fleet.example. 192.0.2.9'];
    await expect.poll(() => records('example')).toEqual([...others, 'web1.fleet.example. 10.77.0.100'].sort());
    await expect.poll(() => records('77.10.in-addr.arpa')).toEqual(['100.0.77.10.in-addr.arpa. web1.fleet.example.']);
    await first.server.printed(/it has no zone for 100.51.198.in-addr.arpa/);

    await first.call('PATCH', '/v1/nodes/web1', [{ op: 'replace', path: '/name', value: 'db1' }]);
    await first.server.stop();
    const second = await rackwakeOn(net, updating(written(key)), data);
    await expect.poll(() => records('example')).toEqual(['db1.fleet.example. 10.77.0.100', ...others]);
    await second.call('DELETE', '/v1/nodes/db1');
    await expect
      .poll(async () => [await records('example'), await records('77.10.in-addr.arpa')])
      .toEqual([others, []]);
  },
);

test('a wrong key is explained and never logged, and the right one needs no restart', async () => {
  const net = await network();
  const [right, wrong] = [await run(['tsig-keygen', 'fleet']), await run(['tsig-keygen', 'fleet'])];
  const records = await bind(net, right, { 'fleet.example': '', '10.in-addr.arpa': '' });
  const keyFile = written(wrong);
  const { server, enrol } = await rackwakeOn(net, updating(keyFile));
  await enrol('web1', MAC, '10.77.0.100');
  await server.printed(/has another secret for the key/);
  expect(server.stderr).not.toContain(/secret "(.*)"/.exec(readFileSync(keyFile, 'utf8'))[1]);
  writeFileSync(keyFile, right.replace('fleet', 'other'));
  await server.printed(/knows no key of that name/);
  writeFileSync(keyFile, right);
  await expect.poll(() => records('fleet.example')).toEqual(['web1.fleet.example. 10.77.0.100']);
});

test('in a cluster, another conductor takes the updates over, and removes what the dead one had published', async () => {
  const [postgres, port, key] = [await ownPostgres(), await freePort(), await run(['tsig-keygen', 'fleet'])];
  await postgres.create();
  const records = await bind({ start, run }, key, { 'fleet.example': '', '10.in-addr.arpa': '' }, port);
  const args = [
    '--no-auth',
    '--config',
    written(`${updating(written(key))}remote_port = ${port}\n[dhcp]\nenabled = false\n`),
  ];
  const member = clusterOn(`${postgres.url}/postgres`);
  const [first, second] = [await member('a', 'conductor', { args }), await member('b', 'api,conductor', { args })];
  await second.ok('POST', '/api/switches', { name: 'leaf1', address: '10.78.0.5' });
  await expect.poll(() => records('fleet.example')).toEqual(['leaf1.fleet.example. 10.78.0.5']);
  await first.stop();
  await second.ok('PATCH', '/api/switches/leaf1', { address: '10.78.0.6' });
  await expect.poll(() => records('fleet.example')).toEqual(['leaf1.fleet.example. 10.78.0.6']);
});
