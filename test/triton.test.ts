import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { carryOut, fileWith, kinds, mismatches, planOf, twoZones, VNICS } from './support/networking.ts';
import { attempt, RACKWAKE, run } from './support/programs.ts';
import { scratch } from './support/scratch.ts';
import { testServer } from './support/server.ts';
import { ADMIN, StandInTriton } from './support/triton.ts';

async function datacenter(triton = new StandInTriton(), settings = {}) {
  onTestFinished(() => triton.close());
  return { triton, server: await testServer({ ...(await triton.listen()), ...settings }) };
}

function description() {
  const given = twoZones();
  for (const placement of Object.values(given.networks.manta.zones)) delete placement.ipv6;
  return given;
}

async function described(names, settings = {}) {
  const site = await datacenter(undefined, settings);
  const servers = names.map((name) => site.triton.addServer(name, 'storage', ['manta']));
  await carryOut(site.server, { kind: 'describe', description: description() });
  return { ...site, servers };
}

const secondMac = ({ sysinfo }) => sysinfo['Network Interfaces'].ixgbe1['MAC Address'];

const block = (name, third) => ({
  network: name,
  nic_tag: name,
  ...Object.fromEntries(
    [1, 10].map((zone) => [
      `az${zone}`,
      {
        subnet: `10.${zone}.${third}.0/24`,
        gateway: `10.${zone}.${third}.1`,
        ...(third && { vlan_id: 300 + third, start: `10.${zone}.${third}.10`, end: `10.${zone}.${third}.250` }),
      },
    ]),
  ),
});

const mantaNet = (servers) => ({
  this_az: 'az1',
  azs: ['az1', 'az10'],
  manta_nodes: servers.map(({ uuid }) => uuid),
  admin: block('admin', 0),
  manta: block('manta', 8),
  nic_mappings: Object.fromEntries(servers.map((each) => [each.uuid, { manta: { mac: secondMac(each) } }])),
});

test('an old manta-net.sh file leads to tags, networks, routes and VNICs, through the commands', async () => {
  const { triton, server } = await datacenter(new StandInTriton('az1'));
  const [meta, shrimp] = [triton.addServer('meta', undefined, ['external']), triton.addServer('shrimp')];
  meta.traits = { ssd: true };
  triton.network('admin').routes = { '192.0.2.0/24': '10.1.0.7' };
  const unpadded = (each) => secondMac(each).replace(/\b0/g, '').toUpperCase();
  const { nic_mappings: _, ...common } = mantaNet([meta, shrimp]);
  const mac_mappings = {
    [meta.uuid]: { manta: unpadded(meta) },
    [shrimp.uuid]: { manta: unpadded(shrimp), mantanat: unpadded(shrimp) },
  };
  const old = { ...common, marlin_nodes: [shrimp.uuid], marlin: block('mantanat', 9), mac_mappings };
  const file = fileWith('net.json', `\ufeff${JSON.stringify(old, null, '\t').replaceAll('\n', '\r\n')}`);
  const rackwake = (...args) => attempt([...RACKWAKE, 'networking', ...args], { env: { RACKWAKE_URL: server.url } });

  const imported = await rackwake('import', file, '--yes');
  expect(imported).toMatchObject({ status: 0, stdout: expect.stringContaining('Warning: proposed tag (3)') });
  expect([meta.traits, shrimp.traits]).toEqual([{ ssd: true, manta_role: 'metadata' }, { manta_role: 'storage' }]);
  expect(triton.writes.filter((call) => /nics|nic_tags/.test(call))).toEqual([]);
  expect((await mismatches(server)).shrimp).toEqual(['missing tag', 'missing tag', 'missing VNIC']);

  expect((await rackwake('tag', '--file', file, '--yes')).status).toBe(0);
  expect(await rackwake('gz-nics', '--dry-run')).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('Plan: update 1 network, create 2 networks, create 2 VNICs.'),
  });
  expect((await carryOut(server)).failures).toEqual([]);
  expect(triton.network('admin').routes).toEqual({ '192.0.2.0/24': '10.1.0.7', '10.10.0.0/24': '10.1.0.1' });
  expect(triton.network('manta')).toMatchObject({
    vlan_id: 308,
    routes: { '10.10.8.0/24': '10.1.8.1' },
    owner_uuids: [ADMIN],
  });
  expect([triton.network('manta').gateway, triton.network('mantanat').gateway]).toEqual([undefined, '10.1.9.1']);
  expect(triton.network('mantanat').routes).toEqual({});

  triton.reboot(meta);
  expect((await rackwake('show')).stdout).toMatch(
    /^meta +az1 +metadata .* manta=10\.1\.8\.1\d +ok\nshrimp .* reboot pending$/m,
  );
  triton.writes.length = 0;
  expect(await rackwake('apply')).toMatchObject({ status: 0, stdout: 'Nothing to do.\n' });
  expect((await planOf(server, { kind: 'import', manta_net: old })).changes).toEqual([]);
  expect(triton.writes).toEqual([]);
});

test('every mistake in a file is named in one pass, and nothing is changed', async () => {
  const { triton, server } = await datacenter(new StandInTriton('az1'));
  const servers = ['a', 'b', 'c'].map((name) => triton.addServer(name));
  const file = mantaNet(servers);
  file.manta.az1.end = '10.1.8.11';
  Object.assign(file.manta.az10, { gateway: '10.99.0.1', vlan_id: 5000 });
  Object.assign(file.admin.az10, { subnet: '10.10.0.0/16' });
  file.nic_mappings[servers[0].uuid].manta = { mac: '2:0:0:0:0:1' };
  file.nic_mappings[servers[1].uuid].manta = { aggr: 'aggr0' };
  const stranger = randomUUID();
  file.manta_nodes.push(stranger, 'nonsense');
  const task = { kind: 'import', manta_net: { ...file, distribute_svc: true } };
  const { problems, digest } = await planOf(server, task);
  expect(kinds(problems)).toEqual(
    [
      'The file: bad value',
      'The file: bad value',
      'The file: unknown key',
      'a: unknown NIC',
      'b: unknown NIC',
      `${stranger}: no mapping`,
      `${stranger}: unknown server`,
      'manta in az1: exhausted range',
      'manta in az10: gateway outside subnet',
      'manta in az10: overlapping subnets',
    ].sort(),
  );
  expect((await server.call('POST', '/api/networking/apply', { task, digest })).status).toBe(400);
  expect(triton.writes).toEqual([]);
});

test('the description is stored once, and each zone derives its own routes and owners', async () => {
  const east1 = await described(['a']);
  const east2 = await datacenter(Object.assign(new StandInTriton('east2', '10.2.0'), { master: east1.triton.master }));
  await Promise.all([carryOut(east1.server), carryOut(east2.server)]);
  expect(east2.triton.network('manta').routes).toEqual({ '10.1.8.0/24': '10.2.8.1' });

  const [poseidon, wider] = [randomUUID(), description()];
  wider.zones.push('east3');
  wider.networks.manta.zones.east3 = {
    ipv4: { subnet: '10.3.8.0/24', range: '10.3.8.5-10.3.8.9', gateway: '10.3.8.1' },
  };
  wider.networks.manta.owners = [poseidon];
  await carryOut(east2.server, { kind: 'describe', description: wider });
  expect(await mismatches(east1.server)).toEqual({ a: ['missing route', 'reboot pending'] });
  await carryOut(east1.server);
  expect(east1.triton.network('manta')).toMatchObject({
    routes: { '10.2.8.0/24': '10.1.8.1', '10.3.8.0/24': '10.1.8.1' },
    owner_uuids: [ADMIN, poseidon],
  });
  expect(east1.triton.master).toHaveLength(1);

  wider.networks.manta.zones.east2.vlan = 7;
  const { problems } = await planOf(east2.server, { kind: 'describe', description: wider });
  expect(kinds(problems)).toEqual(['manta in east2: network differs']);
});

test('a fleet with no traits keeps its VNICs, and so does a server that still runs services', async () => {
  const { triton, server } = await described([]);
  await carryOut(server);
  const on = { network_uuid: triton.network('manta').uuid, owner_uuid: ADMIN };
  const [kept, busy, hosting, idle] = ['kept', 'busy', 'hosting', 'idle'].map((name) => {
    const one = triton.addServer(name, undefined, ['manta']);
    triton.addNic({ ...on, belongs_to_uuid: one.uuid, belongs_to_type: 'server' });
    triton.reboot(one);
    return one;
  });
  triton.addNic({ ...on, belongs_to_uuid: randomUUID(), belongs_to_type: 'zone', cn_uuid: hosting.uuid });
  triton.services.push({ uuid: 's', name: 'storage' });
  triton.instances.push({ service_uuid: 's', params: { server_uuid: busy.uuid } });
  expect(await planOf(server)).toMatchObject({ changes: [], warnings: Array(4).fill({ kind: 'VNIC kept' }) });

  for (const manta_role of ['', false, 'stroage']) {
    kept.traits = { manta_role };
    expect((await planOf(server)).changes).toEqual([]);
  }

  kept.traits = { manta_role: 'storage' };
  const { plan } = await carryOut(server);
  expect(plan.warnings.map(({ message }) => message.split('stays: ')[1])).toEqual([
    'it runs storage.',
    'it has zones on that network.',
  ]);
  expect(triton.vnics().map((nic) => nic.belongs_to_uuid)).toEqual([kept.uuid, busy.uuid, hosting.uuid]);

  // Until it reboots, the server still answers on that address.
  const addresses = triton.ips.get(on.network_uuid);
  expect([addresses.get('10.1.8.13').reserved, (await planOf(server)).changes]).toEqual([true, []]);
  triton.reboot(idle);
  await carryOut(server);
  expect([addresses.has('10.1.8.13'), Object.keys(triton.master[0].metadata)]).toEqual([false, ['description']]);
});

test('an aggregation keeps its other tags, and has a new one after a reboot', async () => {
  const { triton, server } = await described([]);
  const one = triton.addServer('a', 'storage');
  const aggregation = {
    id: `${one.uuid}-aggr0`,
    name: 'aggr0',
    belongs_to_uuid: one.uuid,
    macs: [secondMac(one)],
    nic_tags_provided: ['external'],
  };
  triton.aggregations.set(aggregation.id, aggregation);
  triton.reboot(one);
  const tagging = (nic) => ({ kind: 'tag', tags: [{ server: 'a', nic, tag: 'manta' }] });
  expect((await planOf(server, tagging(secondMac(one)))).problems[0].message).toMatch(/in the aggregation aggr0/);
  await carryOut(server, tagging('aggr0'));
  await carryOut(server);
  expect([aggregation.nic_tags_provided, await mismatches(server)]).toEqual([
    ['external', 'manta'],
    { a: ['reboot pending', 'reboot pending'] },
  ]);
  triton.reboot(one);
  expect(await mismatches(server)).toEqual({ a: [] });
});

test('lists are read past 1,000, calls are bounded, and all failures come grouped', async () => {
  const { triton, server } = await described([], { 'triton.concurrency': 8 });
  for (let count = 0; count < 1000; count++) triton.addServer(`other${count}`);
  const servers = Array.from({ length: 30 }, (_, count) => triton.addServer(`s${count}`, 'storage', ['manta']));
  const faults = { [servers[0].uuid]: 422, [servers[1].uuid]: 422, [servers[2].uuid]: 'drop' };
  Object.assign(triton, { latencyMs: 5, fault: (_, { belongs_to_uuid }) => faults[belongs_to_uuid] });
  const { applied, failures } = await carryOut(server);
  expect(failures.map(({ findings }) => kinds(findings))).toEqual([
    ['s0: NAPI refused', 's1: NAPI refused'],
    ['s2: NAPI unreachable'],
  ]);
  expect([applied, triton.vnics().length]).toEqual([28, 27]);
  expect(triton.mostAtOnce).toBe(8);
  expect((await planOf(server)).changes.map(({ subject }) => subject)).toEqual(['s0', 's1', 's2']);
});

test('lost answers and a second operator make no second VNIC, and a stale plan is refused', async () => {
  const { triton, server, servers } = await described(['a', 'b', 'c']);
  const { digest } = await planOf(server);
  const seen = new Set();
  triton.fault = (call, given) => {
    const key = call + JSON.stringify(given);
    return call.startsWith('POST') && !seen.has(key) && seen.add(key) ? 'lose' : undefined;
  };
  const apply = () => server.call('POST', '/api/networking/apply', { task: VNICS, digest });
  const answers = await Promise.all([apply(), apply()]);
  expect(answers.flatMap(({ body }) => body.failures ?? [])).toEqual([]);
  expect(
    triton
      .vnics()
      .map((nic) => nic.belongs_to_uuid)
      .sort(),
  ).toEqual(servers.map(({ uuid }) => uuid).sort());
  expect((await apply()).status).toBe(409);
});

test('after any failures, one clean run leaves nothing to do, and no address leaked or shared', async () => {
  const { triton, server, servers } = await described(['a', 'b', 'c', 'd']);
  const fault = fc.oneof(
    { weight: 4, arbitrary: fc.constant(undefined) },
    fc.constantFrom('lose', 'lose', 'drop', 409, 503),
  );
  const round = fc.record({
    roles: fc.array(fc.boolean(), { minLength: 4, maxLength: 4 }),
    reboots: fc.subarray([0, 1, 2, 3]),
    faults: fc.array(fault, { minLength: 4, maxLength: 12 }),
  });
  const holds = async (rounds) => {
    for (const { roles, reboots, faults } of rounds) {
      for (const [index, each] of servers.entries()) each.traits = roles[index] ? { manta_role: 'storage' } : {};
      const left = [...faults];
      triton.fault = (call) => (call.startsWith('GET') ? undefined : left.shift());
      await carryOut(server);
      for (const index of reboots) triton.reboot(servers[index]);
      const inUse = servers.flatMap(({ uuid, sysinfo }) => [
        ...new Set([
          ...Object.values(sysinfo['Virtual Network Interfaces']).map(({ ip4addr }) => ip4addr),
          ...[...triton.nics.values()].filter((nic) => nic.ip && nic.belongs_to_uuid === uuid).map(({ ip }) => ip),
        ]),
      ]);
      expect(inUse).toEqual([...new Set(inUse)]);
    }
    triton.fault = () => undefined;
    expect((await carryOut(server)).failures).toEqual([]);
    expect((await planOf(server)).changes).toEqual([]);
    for (const each of servers) triton.reboot(each);
    await carryOut(server);
    const wanting = servers.filter(({ traits }) => traits.manta_role).map(({ uuid }) => uuid);
    const addresses = [...triton.ips.get(triton.network('manta').uuid).values()];
    expect(addresses.map(({ belongs_to_uuid }) => belongs_to_uuid).sort()).toEqual(wanting.sort());
    expect(triton.vnics()).toHaveLength(wanting.length);
  };
  await fc.assert(fc.asyncProperty(fc.array(round, { minLength: 1, maxLength: 3 }), holds), {
    numRuns: Number(process.env.PROPERTY_RUNS ?? 6),
  });
});

test('the legacy services go from the listed servers, and other files stay', async () => {
  const { triton, server } = await described(['a', 'b', 'c']);
  const root = scratch();
  // Stand-ins for SMF's commands, in which a service is a file.
  const commands = { svcs: 'test -e "$(basename "$2")"', svcadm: 'true', svccfg: 'rm "$(basename "$3")"' };
  for (const [name, line] of Object.entries(commands))
    writeFileSync(join(root, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  const files = ['manta-nic', 'custom/smf/manta-nic.xml', 'custom/mnet/bin/manta-nic.sh', 'custom/smf/other.xml'];
  for (const name of ['a', 'b', 'c']) {
    for (const folder of ['custom/smf', 'custom/mnet/bin']) mkdirSync(join(root, name, folder), { recursive: true });
    for (const file of name === 'b' ? [] : files) writeFileSync(join(root, name, file), '');
  }
  triton.execute = (name, script) =>
    run(['sh', '-c', script.replaceAll('/opt/', `${root}/${name}/`)], {
      cwd: join(root, name),
      env: { PATH: `${root}:${process.env.PATH}` },
    }).then((printed) => printed.replaceAll(`${root}/${name}/`, '/opt/'));
  const task = { kind: 'remove-legacy', servers: ['a', 'b'] };
  expect(await carryOut(server, task)).toMatchObject({ applied: 1, failures: [] });
  const left = (name) => files.filter((file) => existsSync(join(root, name, file)));
  expect([left('a'), left('c'), (await planOf(server, task)).changes]).toEqual([['custom/smf/other.xml'], files, []]);
});
