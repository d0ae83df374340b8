import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configDriveOf } from '../src/drivers/deploy/config-drive.ts';
import { buildConfigDrive, packConfigDrive, unpackConfigDrive } from '../src/formats/config-drive.ts';
import { parseCidr, parseIp, parseRange } from '../src/model/ip.ts';
import { networkData } from '../src/model/network-data.ts';
import { unavailable } from '../src/model/problem.ts';
import { offerAddress, reserveAddress } from '../src/networking/addresses.ts';
import { prepare } from '../src/networking/tasks.ts';
import { nodes } from '../src/store/tables.ts';
import {
  carryOut,
  fileWith,
  kinds,
  macOf,
  mismatches,
  planOf,
  shown,
  storageNode,
  twoZones,
  VNICS,
} from './support/networking.ts';
import { attempt, RACKWAKE } from './support/programs.ts';
import { testServer } from './support/server.ts';

async function site(count, description = twoZones()) {
  const server = await testServer();
  await carryOut(server, { kind: 'describe', description });
  for (let number = 1; number <= count; number++) await storageNode(server, number);
  return server;
}

const assigned = async ({ ok }) =>
  (await ok('GET', '/api/addresses')).addresses.filter(({ kind }) => kind === 'vnic').map(({ address }) => address);
const held = async (server) =>
  (await shown(server)).flatMap(({ vnics }) => vnics.flatMap(({ addresses }) => addresses));
const loseRole = (server, name) => carryOut(server, { kind: 'role', role: 'storage', servers: [name], remove: true });

async function driveOf({ services }, name) {
  const image = await configDriveOf({ kit: services, node: await nodes.find(services.store.read, { name }) });
  return image && (await unpackConfigDrive(image)).files;
}

test('from a description to addresses, through the commands', async () => {
  const server = await testServer();
  const rackwake = (...args) => attempt([...RACKWAKE, 'networking', ...args], { env: { RACKWAKE_URL: server.url } });
  expect(await rackwake()).toMatchObject({ status: 0, stdout: expect.stringContaining('apply|gz-nics') });
  expect((await rackwake('set', fileWith('zones.json', twoZones()), '--yes')).status).toBe(0);
  await storageNode(server, 1);
  await storageNode(server, 2, { zone: 'east2', tags: '' });
  expect(await rackwake('apply')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/^n1\n {2}\+ VNIC on manta\n\nWarning: missing tag \(1\)\n {2}n2\n/),
    stderr: expect.stringContaining('--yes'),
  });
  const sheet = fileWith('tags.csv', `Server;NIC;Tag\r\n"n2";${macOf(2, 1).toUpperCase()};manta\r\n;;\r\n`);
  expect((await rackwake('tag', '--file', sheet, '--yes')).status).toBe(0);
  expect(JSON.parse((await rackwake('apply', '--yes', '--json')).stdout).outcome).toEqual({ applied: 2, failures: [] });
  expect(await held(server)).toEqual(['10.1.8.10', 'fd00:1::10', '10.2.8.10', 'fd00:2::10']);
  expect(await server.journal('n1')).toContain('Created the VNIC on manta (10.1.8.10, fd00:1::10)');
  const description = await server.ok('GET', '/api/networking');
  expect((await planOf(server, { kind: 'describe', description })).changes).toEqual([]);
});

test('all that is wrong with a description is named together', async () => {
  const server = await site(3);
  const description = twoZones();
  const { east1, east2 } = description.networks.manta.zones;
  east1.ipv4.range = '10.1.8.10-10.1.8.11';
  east1.ipv6.gateway = 'fd00:1::20';
  Object.assign(east2, {
    vlan: 'ten',
    ipv4: { subnet: '10.0.0.0/8', range: '11.0.0.1-11.0.0.9', gateway: '11.0.0.254' },
  });
  delete east2.ipv6.gateway;
  description.roles = { storage: { networks: ['manta'] }, web: { networks: ['mnata'], tag: 'x' } };
  expect(kinds((await planOf(server, { kind: 'describe', description })).problems)).toEqual([
    'The file: bad value',
    'The file: unknown key',
    'manta in east1: exhausted range',
    'manta in east1: gateway in range',
    'manta in east2: gateway outside subnet',
    'manta in east2: no gateway',
    'manta in east2: overlapping subnets',
    'manta in east2: range outside subnet',
    'role web: unknown network',
  ]);
  await carryOut(server);
  expect(kinds((await planOf(server, { kind: 'describe', description: twoZones(302) })).problems)).toContain(
    'manta in east1: network in use',
  );
});

test('zones that share a range are counted together', async () => {
  const server = await site(2);
  await storageNode(server, 3, { zone: 'east2' });
  const place = { ipv4: { subnet: '10.1.8.0/24', range: '10.1.8.10-10.1.8.11' } };
  const description = { ...twoZones(), networks: { manta: { routed: false, zones: { east1: place, east2: place } } } };
  expect((await planOf(server, { kind: 'describe', description })).problems).toMatchObject(
    Array(2).fill({ kind: 'exhausted range', message: expect.stringContaining('has 2 free, for 3 more') }),
  );
});

test('an empty VLAN is not taken for none, and a tag that nothing uses is pointed out', async () => {
  const server = await site(1);
  expect((await planOf(server, { kind: 'describe', description: twoZones(null) })).problems).toHaveLength(2);
  const { warnings } = await planOf(server, { kind: 'tag', tags: [{ server: 'n1', nic: macOf(1), tag: 'MANTA' }] });
  expect(warnings).toMatchObject([{ message: expect.stringContaining('Did you mean manta?') }]);
});

test('a VLAN that only one zone lacks is pointed out', async () => {
  const server = await site(0);
  const description = twoZones();
  const warnings = async () => kinds((await planOf(server, { kind: 'describe', description })).warnings);
  delete description.networks.manta.zones.east2.vlan;
  expect(await warnings()).toEqual(['manta in east2: no VLAN']);
  delete description.networks.manta.zones.east1.vlan;
  expect(await warnings()).toEqual([]);
});

test('no document, however odd, does more than give problems', async () => {
  const { services } = await site(0);
  const key = fc.constantFrom(
    'zones',
    'networks',
    'roles',
    'manta',
    'admin',
    'east1',
    'ipv4',
    'subnet',
    'azs',
    'constructor',
    'nic_mappings',
    'manta_nodes',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom(null, 1, 'east1', 'constructor', '10.0.0.0/8'),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(key, tie('value'), { maxKeys: 4 }),
    ),
  }));
  const survives = async (document) => {
    await prepare(services, { kind: 'describe', description: document });
    expect((await prepare(services, { kind: 'import', manta_net: document })).plan.problems).not.toEqual([]);
  };
  await fc.assert(fc.asyncProperty(value, survives), { numRuns: 40 });
});

test('show names what only the operator can mend, and the other servers go ahead', async () => {
  const description = twoZones();
  description.networks.manta.owners = ['ops'];
  const server = await site(1, description);
  await storageNode(server, 2, { zone: 'east9' });
  await storageNode(server, 3, { owner: 'tenant' });
  await storageNode(server, 4, { owner: 'ops' });
  await server.ok('PUT', '/v1/nodes/n1/traits/CUSTOM_ROLE_METADATA');
  await carryOut(server);
  await server.ok('PUT', '/v1/nodes/n4/traits', { traits: ['CUSTOM_ROLE_STORGAE'] });
  expect(await mismatches(server)).toEqual({
    n1: ['missing tag'],
    n2: ['unknown zone'],
    n3: ['not an owner'],
    n4: ['unknown role'],
  });
  expect([(await planOf(server)).changes, (await held(server)).length]).toEqual([[], 4]);
});

test('DHCP and VNICs never get the same address', async () => {
  const server = await site(2);
  const { store } = server.services;
  const subnet = {
    cidr: parseCidr('10.1.8.0/24'),
    range: parseRange('10.1.8.10-10.1.8.20'),
    dnsServers: [],
    leaseSeconds: 60,
  };
  const offer = (number) =>
    store.write((tx) => offerAddress(tx, { subnet, mac: macOf(number), taken: [], now: Date.now() }));
  await offer(100);
  await carryOut(server);
  expect((await assigned(server)).slice(0, 2)).toEqual(['10.1.8.11', '10.1.8.12']);
  expect(await offer(101)).toBe(parseIp('10.1.8.13'));
  await expect(store.write((tx) => reserveAddress(tx, [subnet], parseIp('10.1.8.11'), macOf(9)))).rejects.toThrow(
    'belongs to a VNIC',
  );
  await server.ok('DELETE', '/v1/nodes/n1');
  expect(await assigned(server)).toEqual(['10.1.8.12', 'fd00:1::11']);
});

test('a deploy adds the VNICs to the config drive, and keeps what else it has', async () => {
  const server = await site(2);
  await carryOut(server);
  const user_data = Buffer.from([0, 255, 13, 10]);
  const configdrive = await packConfigDrive(buildConfigDrive({ meta_data: { uuid: 'x' }, user_data }));
  await server.move('n1', 'manage', 'provide', { target: 'active', configdrive });
  const files = await driveOf(server, 'n1');
  expect(files.get('openstack/latest/user_data')).toEqual(user_data);
  const data = networkData.parse(JSON.parse(files.get('openstack/2012-08-10/network_data.json')));
  expect(data.links).toMatchObject([
    { ethernet_mac_address: macOf(1) },
    { id: 'port1' },
    { vlan_link: 'port1', vlan_id: 301 },
  ]);
  expect(data.networks).toMatchObject([
    { type: 'ipv4_dhcp', link: 'port0' },
    { ip_address: '10.1.8.10', netmask: '255.255.255.0', routes: [{ network: '10.2.8.0', gateway: '10.1.8.1' }] },
    {
      ip_address: 'fd00:1::10',
      netmask: 'ffff:ffff:ffff:ffff::',
      routes: [{ network: 'fd00:2::', gateway: 'fd00:1::1' }],
    },
  ]);

  const own = {
    id: 'own',
    network_id: 'own',
    link: 'a',
    type: 'ipv4',
    ip_address: '192.0.2.5',
    netmask: '255.255.255.0',
  };
  const links = [{ id: 'a', type: 'phy', ethernet_mac_address: macOf(2, 1).toUpperCase() }];
  await server.patch('n2', 'add', '/network_data', { links, networks: [own], services: [] });
  await server.move('n2', 'manage', 'provide', 'active');
  const merged = JSON.parse((await driveOf(server, 'n2')).get('openstack/latest/network_data.json'));
  expect(merged).toMatchObject({ links: [{ id: 'a' }, { vlan_link: 'a' }], networks: [own, {}, {}] });
});

test('a VNIC whose role has gone is left out of the next deploy', async () => {
  const server = await site(1);
  await carryOut(server);
  await loseRole(server, 'n1');
  await server.move('n1', 'manage', 'provide', 'active');
  expect(await driveOf(server, 'n1')).toBeUndefined();
});

test('a deployed machine that cannot be asked keeps its VNIC, and show says what it lacks', async () => {
  const server = await site(2);
  await server.move('n2', 'manage', 'provide', 'active');
  await carryOut(server);
  await server.move('n1', 'manage', 'provide', 'active');
  const description = twoZones();
  description.networks.manta.zones.east2.ipv4.subnet = '10.2.8.0/23';
  expect(await mismatches(server)).toEqual({ n1: [], n2: ['rebuild pending'] });
  await carryOut(server, { kind: 'describe', description });
  expect((await mismatches(server)).n1).toEqual(['missing route']);

  await loseRole(server, 'n1');
  expect(await planOf(server)).toMatchObject({ changes: [], warnings: [{ subject: 'n1', kind: 'VNIC kept' }] });
  await server.move('n1', 'deleted');
  await carryOut(server);
  expect(await assigned(server)).toEqual(['10.1.8.11', 'fd00:1::11']);
});

test('after any failures and overlapping runs, one clean run leaves nothing to do, and no address leaked or shared', async () => {
  const server = await site(4);
  const { services } = server;
  /** A write that fails before its commit, or whose commit is not heard of. */
  const faulty = (faults) => ({
    ...services,
    store: {
      read: services.store.read,
      async write(unit) {
        const fault = faults.shift();
        const result = await services.store.write(async (tx) => {
          const done = await unit(tx);
          if (fault === 'before') throw unavailable('Injected.', 1);
          return done;
        });
        if (fault === 'after') throw unavailable('Injected.', 1);
        return result;
      },
    },
  });
  const wish = fc.constantFrom(undefined, 'east1', 'east2');
  const round = fc.record({
    zones: fc.array(wish, { minLength: 4, maxLength: 4 }),
    runs: fc.array(fc.array(fc.constantFrom('before', 'after', undefined), { maxLength: 6 }), {
      minLength: 1,
      maxLength: 3,
    }),
  });
  const holds = async (rounds) => {
    // Each round's runs overlap with one that was planned for the round before.
    let late = await prepare(services, VNICS);
    for (const { zones, runs } of rounds) {
      await services.store.write(async (tx) => {
        for (const [index, node] of (await nodes.list(tx)).entries()) {
          const properties = { availability_zone: zones[index] ?? 'east1' };
          await nodes.update(tx, node, { ...node, properties, traits: zones[index] ? ['CUSTOM_ROLE_STORAGE'] : [] });
        }
      });
      const prepared = await Promise.all(runs.map((faults) => prepare(faulty([...faults]), VNICS)));
      const next = await prepare(services, VNICS);
      await Promise.all([late, ...prepared].map(({ apply }) => apply()));
      late = next;
      expect((await held(server)).sort()).toEqual((await assigned(server)).sort());
    }
    expect((await carryOut(server)).failures).toEqual([]);
    expect(await planOf(server)).toMatchObject({ changes: [], warnings: [] });
    const wanted = rounds
      .at(-1)
      .zones.filter(Boolean)
      .flatMap((zone) => [`10.${zone.at(-1)}.`, `fd00:${zone.at(-1)}:`]);
    expect((await held(server)).map((address) => /^\w+[.:]\d[.:]/.exec(address)[0])).toEqual(wanted);
    expect((await held(server)).sort()).toEqual((await assigned(server)).sort());
  };
  await fc.assert(fc.asyncProperty(fc.array(round, { minLength: 1, maxLength: 3 }), holds), {
    numRuns: Number(process.env.PROPERTY_RUNS ?? 10),
  });
});
