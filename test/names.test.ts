import { Resolver } from 'node:dns/promises';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Server } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { freePort } from '../bench/support.ts';
import { parseCidr, parseIp } from '../src/model/ip.ts';
import { startDns } from '../src/netboot/dns.ts';
import { startTftp } from '../src/netboot/tftp.ts';
import { CLASS, decodeDns, encodeDns, FLAG, TYPE } from '../src/protocols/dns/message.ts';
import { addressRecord } from '../src/protocols/dns/records.ts';
import { exchange, serveDns } from '../src/protocols/dns/transport.ts';
import { parseKeyFile } from '../src/protocols/dns/tsig.ts';
import { Primary } from '../src/protocols/dns/update.ts';
import { bindUdp, closeUdp } from '../src/protocols/udp.ts';
import { addressesLike } from '../src/store/tables.ts';
import { takenPort } from './support/console.ts';
import { scratch } from './support/scratch.ts';
import { caller, ON_LOOPBACK, testServer } from './support/server.ts';

const fail = (error) => expect.unreachable(String(error));

/** A fleet in the zone fleet.example, with Node's own resolver pointed at a DNS server for it. */
async function fleet(settings = {}, from = '127.0.0.0/8') {
  const server = await testServer({
    ...{ 'dns.zone': 'Fleet.Example.', 'dns.port': 0, 'dhcp.enabled': false },
    ...{ 'subnet:a.cidr': '192.0.2.0/24', 'subnet:a.range': '192.0.2.10-192.0.2.20', 'subnet:b.cidr': '2001:db8::/64' },
    ...settings,
  });
  let count = 0;
  async function host(name, addresses, fields = {}) {
    const mac = `52:54:00:00:00:${(++count).toString(16).padStart(2, '0')}`;
    await server.ok('POST', '/v1/ports', { node_uuid: (await server.enrol({ name })).uuid, address: mac });
    for (const address of addresses.map(parseIp)) {
      const held = { address, mac, kind: 'reserved', expires_at: null, ...fields };
      await server.services.store.write((tx) => addressesLike(address).insert(tx, held));
    }
  }
  await server.ok('POST', '/api/switches', { name: 'leaf1', address: '198.51.100.5' });
  await host('Web1', ['192.0.2.12', '2001:db8::12']);
  await host('db.rack1', ['192.0.2.13'], { kind: 'leased', expires_at: Date.now() + 60_000, host_name: 'liar' });
  await host('gone', ['192.0.2.14'], { kind: 'leased', expires_at: 1 });
  for (const [at, name] of ['LEAF1', 'no_name', 'rackwake'].entries()) await host(name, [`192.0.2.${30 + at}`]);

  const attachment = { address: parseIp('127.0.0.1'), cidr: parseCidr(from) };
  const dns = await startDns(server.services, { failed: fail }, attachment);
  onTestFinished(() => dns.close());
  const resolver = new Resolver();
  resolver.setServers([`127.0.0.1:${dns.port}`]);
  const look = (name, type = 'A') => resolver.resolve(name, type).catch(({ code }) => code);
  const raw = (bytes, transport = 'udp') =>
    exchange({ address: '127.0.0.1', port: dns.port }, transport, bytes, AbortSignal.timeout(10_000));
  return { ...server, host, look, raw };
}

const question = (name, more = {}) =>
  encodeDns({
    id: 7,
    opcode: 0,
    flags: 0,
    rcode: 'NOERROR',
    questions: [{ name, type: TYPE.A, class: CLASS.IN }],
    ...more,
  });

describe('the DNS server', () => {
  test('answers for nodes and switches, both ways', async () => {
    const { look } = await fleet();
    const expected = [
      ['wEb1.fleet.example', 'A', ['192.0.2.12']],
      ['web1.fleet.example', 'AAAA', ['2001:db8::12']],
      ['web1.fleet.example', 'MX', 'ENODATA'],
      ['leaf1.fleet.example', 'A', ['198.51.100.5']],
      ['db.rack1.fleet.example', 'A', ['192.0.2.13']],
      ['rack1.fleet.example', 'A', 'ENODATA'],
      ['gone.fleet.example', 'A', 'ENOTFOUND'],
      ['liar.fleet.example', 'A', 'ENOTFOUND'],
      ['fleet.example', 'NS', ['rackwake.fleet.example']],
      ['rackwake.fleet.example', 'A', ['127.0.0.1']],
      ['12.2.0.192.in-addr.arpa', 'PTR', ['web1.fleet.example']],
      ['5.100.51.198.in-addr.arpa', 'PTR', ['leaf1.fleet.example']],
      [`2.1.${'0.'.repeat(22)}8.b.d.0.1.0.0.2.ip6.arpa`, 'PTR', ['web1.fleet.example']],
      ['14.2.0.192.in-addr.arpa', 'PTR', 'ENOTFOUND'],
      ['2.0.192.in-addr.arpa', 'NS', ['rackwake.fleet.example']],
      ['6.100.51.198.in-addr.arpa', 'PTR', 'EREFUSED'],
      ['notfleet.example', 'A', 'EREFUSED'],
    ];
    expect(await Promise.all(expected.map(async ([name, type]) => [name, type, await look(name, type)]))).toEqual(
      expected,
    );
  });

  test('asks for another port when the one that it was given is taken for TCP', async () => {
    const { port } = await takenPort();
    const { listen } = Server.prototype;
    const spy = vi.spyOn(Server.prototype, 'listen').mockImplementationOnce(function (_, address) {
      return listen.call(this, port, address);
    });
    onTestFinished(() => spy.mockRestore());
    const dns = await serveDns('127.0.0.1', 0, { answer: async (bytes) => bytes, failed: fail });
    onTestFinished(() => dns.close());
    const [peer, query] = [{ address: '127.0.0.1', port: dns.port }, question('a')];
    for (const transport of ['udp', 'tcp'])
      expect(await exchange(peer, transport, query, AbortSignal.timeout(10_000))).toEqual(query);
  });

  test('names the protocol whose port is taken', async () => {
    const [{ port }, udp] = [await takenPort(), await bindUdp('127.0.0.1', await freePort())];
    onTestFinished(() => closeUdp(udp));
    await expect(fleet({ 'dns.port': port })).rejects.toThrow(`TCP port ${port}: another program`);
    await expect(fleet({ 'dns.port': udp.address().port })).rejects.toThrow(`UDP port ${udp.address().port}: another`);
  });

  test('sends a long answer over TCP alone', async () => {
    const { host, look, raw } = await fleet();
    await host(
      'many',
      Array.from({ length: 40 }, (_, at) => `192.0.2.${100 + at}`),
    );
    const short = decodeDns(await raw(question('many.fleet.example')));
    expect([short.flags & FLAG.truncated, short.answers]).toEqual([FLAG.truncated, []]);
    expect(await look('many.fleet.example')).toHaveLength(40);
  });

  test('forwards other names, for its own networks alone', async () => {
    const answer = async (bytes) =>
      encodeDns({
        ...decodeDns(bytes),
        flags: FLAG.response,
        answers: [addressRecord('example.org', 5, parseIp('203.0.113.1'))],
      });
    const upstream = await serveDns('127.0.0.1', 0, { answer, failed: fail });
    onTestFinished(() => upstream.close());
    const settings = { 'dns.forwarders': '127.0.0.2, 127.0.0.1', 'dns.remote_port': upstream.port };
    const [near, far] = [await fleet(settings), await fleet(settings, '203.0.113.0/24')];
    expect([await near.look('example.org'), await far.look('example.org')]).toEqual([['203.0.113.1'], 'EREFUSED']);
    expect(decodeDns(await near.raw(question('example.org'), 'tcp')).answers).toHaveLength(1);
  });

  test('refuses updates and transfers, and hangs up on what is oversized or malformed', async () => {
    const { raw } = await fleet();
    const rcodeOf = async (more) => decodeDns(await raw(question('fleet.example', more))).rcode;
    const transfer = { questions: [{ name: 'fleet.example', type: TYPE.AXFR, class: CLASS.IN }] };
    expect([await rcodeOf({ opcode: 5 }), await rcodeOf(transfer), await rcodeOf({ questions: [] })]).toEqual([
      'NOTIMP',
      'REFUSED',
      'FORMERR',
    ]);
    const loop = Buffer.concat([question('a').subarray(0, 12), Buffer.of(0xc0, 12, 0, 1, 0, 1)]);
    for (const bytes of [Buffer.concat([question('a')], 1233), loop, question('a', { flags: FLAG.response })])
      await expect(raw(bytes, 'tcp')).rejects.toThrow(/closed|ECONNRESET/);
  });
});

test('the hosts file has the same names, and says who is left out', async () => {
  const { ok } = await fleet();
  expect((await ok('GET', '/api/exports/hosts')).text).toMatchInlineSnapshot(`
    "# Made by \`rackwake dns hosts\`.
    # Left out node LEAF1: switch leaf1 is leaf1.fleet.example.
    # Left out node no_name: a host name has only letters, digits and "-", in parts of at most 63.
    # Left out node rackwake: this server is rackwake.fleet.example.
    198.51.100.5 leaf1.fleet.example leaf1
    192.0.2.12 web1.fleet.example web1
    2001:db8::12 web1.fleet.example web1
    192.0.2.13 db.rack1.fleet.example db.rack1
    "
  `);
});

test("dhcpd.conf needs the server's address, and leases no address that is reserved", async () => {
  const { ok, call } = await fleet();
  expect((await call('GET', '/api/exports/dhcpd')).fault).toContain('--server ADDRESS');
  const { text } = await ok('GET', '/api/exports/dhcpd?server=198.51.100.1,192.0.2.20');
  expect(text.match(/range .*/g)).toEqual(['range 192.0.2.10 192.0.2.11;', 'range 192.0.2.13 192.0.2.19;']);
  expect(text).toContain('{ hardware ethernet 52:54:00:00:00:01; fixed-address 192.0.2.12; option host-name "web1"; }');
});

test('dhcpd.conf names the port that the listener has taken', async () => {
  const { ok, machineUrls } = await testServer({
    ...ON_LOOPBACK,
    ...{ 'dhcp.enabled': false, 'subnet:a.cidr': '192.0.2.0/24', 'subnet:a.range': '192.0.2.10-192.0.2.20' },
  });
  expect((await ok('GET', '/api/exports/dhcpd')).text).toContain(`"${machineUrls[0]}/boot.ipxe"`);
});

describe('a key for updates', () => {
  const KEY = 'key "Fleet" {\n\talgorithm hmac-sha256;\n\tsecret "ab//cd==";\n};\n';

  test.each([
    KEY,
    `# key "old" { };\n/* a\n{ */ ${KEY} // end`,
    'key fleet. { secret ab//cd==; algorithm "HMAC-SHA256"; };',
  ])('is read from %j', (text) => {
    expect(parseKeyFile(text, 'f')).toEqual({
      name: 'fleet',
      hash: 'sha256',
      secret: Buffer.from('ab//cd==', 'base64'),
    });
  });

  test.each([
    ['ab//cd==', 'exactly one key'],
    [KEY + KEY, 'exactly one key'],
    [KEY.replace('sha256', 'sha3'), 'the algorithm must be'],
    [KEY.replace('ab//cd==', '(removed)'), 'must be in base64'],
  ])('is refused in %j', (text, message) => {
    expect(() => parseKeyFile(text, 'f')).toThrow(message);
  });

  test('is needed, and an answer that it did not sign is not believed', async () => {
    await expect(testServer({ 'dns.update_server': '127.0.0.1' })).rejects.toThrow('needs zone and update_key_file');
    const echo = await serveDns('127.0.0.1', 0, { answer: async (bytes) => bytes, failed: fail });
    onTestFinished(() => echo.close());
    const primary = new Primary({ address: '127.0.0.1', port: echo.port }, parseKeyFile(KEY, 'f'));
    await expect(primary.update('fleet.example', 'add', [])).rejects.toThrow('signed its answer wrongly');
  });
});

test('ONIE gets the installer that fits its platform best, and under its default names only what has them', async () => {
  const folder = scratch();
  const names = ['onie-installer-x86_64', 'onie-installer-x86_64-acme_s1.bin', 'onie-updater', 'notes'];
  for (const name of names) writeFileSync(join(folder, name), name);
  const { machineUrls, services } = await testServer({
    ...ON_LOOPBACK,
    'onie.installer_dir': folder,
    'onie.http_port': 0,
  });
  const get = async (path, headers = {}) => {
    const { status, body } = await caller(machineUrls[0])('GET', path, undefined, { headers });
    return status === 200 ? names.indexOf(body) : status;
  };
  expect([
    await get('/onie/x86_64-acme_s1-r2'),
    await get('/onie/x86_64-acme_s2-r0'),
    await get('/onie/any', { 'onie-arch': 'x86_64', 'onie-machine': 'acme_s1', 'onie-machine-rev': '0' }),
    await get('/onie/x86_64-acme_s1-r2', { 'onie-operation': 'onie-update' }),
    await get('/onie-installer-x86_64'),
    await get('/onie/arm-acme_s1-r0'),
    await get('/onie-installer'),
    await get('/onie-installer-x%2F..%2Fnotes'),
  ]).toEqual([1, 0, 1, 2, 0, 404, 404, 404]);

  const tftp = await startTftp(services, { noteFrom() {}, failed: fail }, { address: parseIp('127.0.0.1') });
  onTestFinished(() => tftp.close());
  async function read(name) {
    const socket = await bindUdp('127.0.0.1', 0);
    socket.send(`\0\x01${name}\0octet\0`, tftp.port, '127.0.0.1');
    const [packet] = await once(socket, 'message');
    await closeUdp(socket);
    return packet[1] === 3 ? names.indexOf(String(packet.subarray(4))) : 'refused';
  }
  // It tries folders named for its MAC and address first, and goes on only if those are refused.
  const asked = [`52-54-00-00-00-01/${names[0]}`, `C0000264/${names[0]}`, 'onie-installer', ...names];
  expect(await Promise.all(asked.map(read))).toEqual(['refused', 'refused', 'refused', 0, 1, 2, 'refused']);
});
