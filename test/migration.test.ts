/** A second Rackwake stands in for Ironic's API, and a small file for its database. test/lab/openstack has the real ones. */
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Client } from '../src/client/client.ts';
import { findConnection } from '../src/client/connection.ts';
import { prepareHandover, prepareResume, prepareReturn } from '../src/client/migration/control.ts';
import { prepareCopy } from '../src/client/migration/copy.ts';
import { Ironic } from '../src/client/migration/ironic.ts';
import { beforeHandover, handoverReason } from '../src/model/migration.ts';
import { periodicJobs } from '../src/provisioning/periodic/jobs.ts';
import { SimulatedRedfish } from '../src/sim/redfish/bmc.ts';
import { overdueBoots } from '../src/site/explain/overdue-boots.ts';
import { readIronicSecrets } from '../src/store/ironic-database.ts';
import { Connection } from '../src/store/sqlite.ts';
import { nodes } from '../src/store/tables.ts';
import { dhcpBench, mac, rom } from './support/dhcp.ts';
import { guardedServer } from './support/logins.ts';
import { neutronNode, standInCloud, standInNeutron, withToken } from './support/openstack.ts';
import { scratch } from './support/scratch.ts';
import { apiAt, caller, ON_LOOPBACK, testServer } from './support/server.ts';

const QUIET = { 'discovery.round_seconds': 0, 'api.max_limit': 2 };
const INSTANCE = '6e1f0c52-7d0b-4c1e-9a55-0b1c2d3e4f50';
const lines = (findings) => findings.map(({ subject, summary, message }) => `${subject}: ${summary ?? message}`);

async function bench(settings = {}, theirs = {}) {
  const [there, here] = [await testServer({ ...QUIET, ...theirs }), await testServer({ ...QUIET, ...settings })];
  const client = new Client({ url: here.url });
  const ironic = await Ironic.open({ url: there.url });
  const source = { ironic, database: undefined };
  async function carryOut(preparing) {
    const { plan, perform } = await preparing;
    const { failures } = await perform();
    return { changes: lines(plan.changes), warnings: lines(plan.warnings), failures };
  }
  return {
    ...{ there, here, client, source },
    copy: (...terms) => carryOut(prepareCopy(client, source, terms)),
    resume: (...terms) => carryOut(prepareHandover(client, source, terms)),
    back: (...terms) => carryOut(prepareReturn(client, ironic, terms)),
    paused: async () => (await here.ok('GET', '/api/migration/paused')).nodes.map(({ name }) => name),
    async dumpSecrets() {
      const { store, vault } = there.services;
      source.database = join(scratch(), 'ironic.db');
      const { database } = new Connection(source.database, 'create table nodes (id, uuid, driver_info, instance_info)');
      for (const node of await nodes.list(store.read)) {
        const { driver_info, instance_info } = vault.reveal(node);
        const row = [node.uuid, JSON.stringify(driver_info), JSON.stringify(instance_info)];
        database.prepare('insert into nodes values (1, ?, ?, ?)').run(row);
      }
      database.close();
    },
  };
}

const NOTHING = { changes: [], warnings: [], failures: [] };

test('every kind of record of the newest API is copied as it is, once, and shows no secret', async () => {
  const { there, here, copy, dumpSecrets, paused } = await bench();
  const { uuid: chassis_uuid } = await there.ok('POST', '/v1/chassis', { description: 'Top' });
  const fields = { chassis_uuid, resource_class: 'gpu', driver_info: { fake_password: 'hunter2' } };
  const { uuid: node_uuid } = await there.enrol({ name: 'a', ...fields });
  await there.enrol({ name: 'dpu', parent_node: 'a' });
  await there.enrol({ name: 'c' });
  const { uuid: portgroup_uuid } = await there.ok('POST', '/v1/portgroups', { node_uuid, name: 'bond' });
  for (const n of [1, 2, 3]) await there.ok('POST', '/v1/ports', { node_uuid, address: mac(n), portgroup_uuid });
  await there.ok('POST', '/v1/volume/connectors', { node_uuid, type: 'iqn', connector_id: 'iqn.a' });
  await there.ok('POST', '/v1/volume/targets', { node_uuid, volume_type: 'iscsi', volume_id: 'v', boot_index: 1 });
  const step = { interface: 'deploy', step: 'erase_devices', args: {} };
  await there.ok('POST', '/v1/deploy_templates', { name: 'CUSTOM_T', steps: [{ ...step, priority: 5 }] });
  await there.ok('POST', '/v1/runbooks', { name: 'CUSTOM_R', steps: [{ ...step, order: 1 }] });
  const actions = [{ op: 'set-attribute', args: ['/extra/a', 'rule-secret'] }];
  await there.ok('POST', '/v1/inspection_rules', { actions });
  await there.move('a', 'manage', 'provide');
  for (const name of ['held', 'failed']) await there.ok('POST', '/v1/allocations', { name, resource_class: 'gpu' });
  await there.move('a', 'deploy');
  await dumpSecrets();

  const first = await copy();
  expect(first).toMatchObject({ warnings: [], failures: [] });
  expect(await copy()).toEqual(NOTHING);
  expect(await paused()).toEqual(['a', 'dpu', 'c']);
  for (const path of [
    ...['nodes/a', 'nodes/dpu', 'nodes/a/bios', 'nodes/a/firmware', 'ports/detail', 'portgroups/detail'],
    ...['chassis/detail', 'allocations/held', 'allocations/failed', 'volume/targets', 'volume/connectors'],
    ...['deploy_templates/CUSTOM_T', 'runbooks/CUSTOM_R', 'inspection_rules?detail=true'],
  ]) {
    const shownBy = async ({ ok, url }) =>
      JSON.parse(JSON.stringify(await ok('GET', `/v1/${path}`)).replaceAll(url, ''), (key, value) =>
        key === 'driver_internal_info' ? undefined : value,
      );
    expect(await shownBy(here)).toEqual(await shownBy(there));
  }
  const { store, vault } = here.services;
  expect(vault.reveal(await nodes.require(store.read, node_uuid)).driver_info).toEqual(fields.driver_info);
  const kept = [first, await nodes.list(store.read), await here.ok('GET', '/api/events?after=0')];
  expect(JSON.stringify(kept)).toContain('/api/migration/apply');
  expect(JSON.stringify(kept)).not.toMatch(/hunter2|rule-secret/);
  await expect(copy('a')).rejects.toThrow('A parent and its children move together. Also choose dpu.');
});

test('what cannot be copied is left out with its reason, and stops no other', async () => {
  const { there, here, copy, dumpSecrets, paused } = await bench({ 'DEFAULT.enabled_hardware_types': 'fake-hardware' });
  await there.enrol({ name: 'secret', driver_info: { fake_password: 'hunter2' } });
  expect((await copy()).warnings).toEqual([expect.stringContaining("secret: Ironic's API masks its secrets")]);
  await dumpSecrets();
  await there.patch('secret', 'add', '/driver_info/fake_user', 'since the dump');
  for (const name of ['busy', 'namesake', 'sound']) await there.enrol({ name });
  await there.enrol({ name: 'odd', driver: 'redfish' });
  await there.move('busy', 'manage', { target: 'clean', clean_steps: [{ interface: 'deploy', step: 'hold' }] });
  await there.ok('POST', '/v1/inspection_rules', { sensitive: true, actions: [{ op: 'log', args: ['a'] }] });
  await here.enrol({ name: 'namesake' });
  expect((await copy()).warnings).toEqual([
    expect.stringMatching(/^secret: Ironic's database does not have what its API shows/),
    expect.stringMatching(/^The inspection rule .*: Ironic does not show all of it/),
    expect.stringMatching(/^busy: Ironic is at work on it, in the state "clean hold"/),
    expect.stringMatching(/^namesake: The node \S+ here has its name/),
    expect.stringMatching(/^odd: No hardware type "redfish" is enabled/),
  ]);
  expect(await paused()).toEqual(['sound']);
});

test('a paused node is not asked, booted, allocated or changed until it is resumed', async () => {
  const { there, here, copy, resume, dumpSecrets } = await bench({ ...ON_LOOPBACK, 'dhcp.enabled': false });
  const bmc = await SimulatedRedfish.start({ username: 'admin', password: 'right' });
  onTestFinished(() => bmc.close());
  const fields = { driver: 'redfish', driver_info: bmc.driverInfo, resource_class: 'gpu', automated_clean: false };
  const { uuid: node_uuid } = await there.enrol({ name: 'n', ...fields });
  await there.ok('POST', '/v1/ports', { node_uuid, address: mac(1) });
  await there.move('n', 'manage', 'provide');
  await dumpSecrets();
  bmc.requests.length = 0;
  expect(await copy()).toMatchObject({ warnings: [], failures: [] });

  for (const { round } of [...periodicJobs(here.services), overdueBoots(here.services)])
    await round(new AbortController().signal);
  for (const [method, path, body] of [
    ['PUT', '/v1/nodes/n/states/power', { target: 'power on' }],
    ['PUT', '/v1/nodes/n/states/provision', { target: 'manage' }],
    ['PUT', '/v1/nodes/n/states/boot_mode', { target: 'bios' }],
    ['GET', '/v1/nodes/n/management/boot_device'],
    ['PUT', '/v1/nodes/n/management/boot_device', { boot_device: 'pxe' }],
    ['PUT', '/v1/nodes/n/management/inject_nmi', {}],
    ['GET', '/v1/nodes/n/management/indicators'],
    ['GET', '/api/nodes/n/sensors'],
    ['POST', '/v1/ports', { node_uuid, address: mac(2) }],
    ['POST', '/v1/nodes/n/vifs', { id: INSTANCE }],
    ['GET', '/api/nodes/n/image-check'],
    ['DELETE', '/v1/nodes/n'],
    ['PATCH', '/v1/nodes/n', [{ op: 'add', path: '/instance_uuid', value: INSTANCE }]],
  ])
    expect([path, (await here.call(method, path, body)).fault]).toEqual([path, expect.stringContaining('is paused')]);
  const allocate = async (name) => {
    await here.ok('POST', '/v1/allocations', { name, resource_class: 'gpu' });
    return here.ok('GET', `/v1/allocations/${name}`);
  };
  const script = () => caller(here.machineUrls[0])('GET', '/boot/52-54-00-00-00-01/script.ipxe');
  expect((await allocate('early')).last_error).toContain('1 paused');
  expect([(await script()).status, bmc.requests]).toEqual([404, []]);
  expect(await here.ok('GET', '/api/nodes/n/explanation')).toMatchObject({ cause: 'paused' });

  expect(await resume()).toMatchObject({ warnings: [], failures: [] });
  expect(await there.node('n')).toMatchObject({ maintenance: true, maintenance_reason: 'Moved to Rackwake.' });
  expect([(await allocate('late')).node_uuid, (await script()).status]).toEqual([node_uuid, 200]);
  await here.ok('PUT', '/v1/nodes/n/states/power', { target: 'power on' });
  expect(await here.settled('n')).toMatchObject({ power_state: 'power on', maintenance: false });
  expect([await copy(), await resume()]).toEqual([NOTHING, NOTHING]);
  expect((await here.node('n')).power_state).toBe('power on');
});

test("DHCP leaves a paused node's machine to the other server, even if it answers strangers", async () => {
  const { enrol, ask } = await dhcpBench({ 'dhcp.unknown_clients': true });
  await enrol({ paused_at: '2026-01-01T00:00:00+00:00' }, { address: mac(1) });
  expect(await ask('discover', 1, { options: rom(0) })).toBeUndefined();
  expect(await ask('discover', 2)).toMatchObject({ type: 'offer' });
});

describe('control', () => {
  async function copied() {
    const b = await bench();
    for (const name of ['a', 'b']) {
      await b.there.enrol({ name });
      await b.there.move(name, 'manage', 'provide');
    }
    await b.copy();
    return b;
  }

  test('is not taken of a node that Ironic has deployed since the copy, or since the question', async () => {
    const { there, here, client, source, copy, resume, paused } = await copied();
    await there.move('a', 'deploy');
    const { plan, perform } = await prepareHandover(client, source, []);
    expect(lines(plan.warnings)).toEqual([expect.stringMatching(/^a: .*state \("available" to "active"\)/)]);
    await there.move('b', 'deploy');
    expect(await perform()).toMatchObject({ applied: 0, failures: [{ findings: [{ subject: 'b' }] }] });
    expect([await paused(), (await there.node('b')).maintenance]).toEqual([['a', 'b'], false]);
    await copy();
    await resume();
    expect([await paused(), (await here.node('a')).provision_state]).toEqual([[], 'active']);
  });

  test('is given back only for a node that Ironic still has a true record of', async () => {
    const { there, here, resume, back, paused } = await copied();
    await resume();
    await here.move('a', 'deploy');
    await here.ok('PUT', '/v1/nodes/b/maintenance', { reason: 'Bad fan' });
    expect((await back()).warnings).toEqual([
      expect.stringContaining('a: Its provision_state is active here and available in Ironic'),
    ]);
    expect([
      await paused(),
      (await there.node('a')).maintenance_reason,
      (await there.node('b')).maintenance_reason,
    ]).toEqual([['b'], 'Moved to Rackwake.', 'Bad fan']);
  });

  test('by both at once is pointed out', async () => {
    const { there, copy, resume } = await copied();
    await resume();
    await there.ok('DELETE', '/v1/nodes/a/maintenance');
    expect((await copy()).warnings).toEqual([
      expect.stringContaining('a: It is in use here, and Ironic acts on it too'),
    ]);
  });

  test('is taken without asking an Ironic that has stopped, but never of half a family', async () => {
    const { there, here, client, copy, paused } = await copied();
    const { uuid } = await there.enrol({ name: 'dpu', parent_node: 'b' });
    await copy();
    expect((await here.ok('POST', '/api/migration/paused', { nodes: [uuid], paused: false })).applied).toBe(0);
    await (await prepareResume(client, ['b', 'dpu'])).perform();
    expect(await paused()).toEqual(['a']);
  });

  test('once taken, is not undone by a copy that was planned before', async () => {
    const { there, here, client, source } = await copied();
    await there.patch('a', 'add', '/description', 'stale');
    const { perform } = await prepareCopy(client, source, []);
    await here.ok('POST', '/api/migration/paused', { nodes: [(await here.node('a')).uuid], paused: false });
    await expect(perform()).rejects.toThrow('Something has changed since that plan was made');
    expect((await here.node('a')).description).toBeNull();
  });

  test.each([
    { maintenance: false, maintenance_reason: null, fault: null },
    { maintenance: true, maintenance_reason: null, fault: null },
    { maintenance: true, maintenance_reason: 'Two\nlines', fault: 'power failure' },
  ])("leaves %j readable in Ironic's maintenance reason", (before) => {
    expect(beforeHandover({ maintenance: true, maintenance_reason: handoverReason(before), fault: null })).toEqual(
      before,
    );
  });
});

test('an Ironic that stumbles is asked again, and one that refuses is named', async () => {
  const statuses = [503, 200, 401];
  const server = createServer(({ headers }, response) =>
    response
      .writeHead(headers['x-auth-token'] === 'expiring' ? statuses.shift() : 400)
      .end('{"default_version": {"version": "1.82"}}'),
  );
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void server.close());
  const ironic = await Ironic.open({ url: `http://127.0.0.1:${server.address().port}`, token: 'expiring' });
  await expect(ironic.list('/v1/nodes', 'nodes')).rejects.toThrow('GET /v1/nodes with HTTP 401. Set IRONIC_TOKEN');
});

test.each([
  ['postgresql://ironic:hunter2@127.0.0.1/ironic', 'must be a SQLite file, or mysql://'],
  [
    'mysql+pymysql://ironic:hunter2@localhost/ironic?unix_socket=FOLDER/none',
    "Cannot read Ironic's database at localhost/ironic",
  ],
  ['sqlite:///FOLDER/none.db', 'there is no such file'],
])('the database %s is refused, without its password', async (location, words) => {
  const { message } = await readIronicSecrets(location.replace('FOLDER', scratch()), 'nodes', [INSTANCE]).catch(
    (error) => error,
  );
  expect([message.includes(words), message.includes('hunter2')]).toEqual([true, false]);
});

describe('in a cloud', () => {
  async function deployed(network_interface, isSetUpHere = true) {
    const neutron = await standInNeutron();
    const b = await bench(isSetUpHere ? neutron.settings : {}, neutron.settings);
    await neutronNode(b.there, { network_interface });
    await b.there.move('n', 'manage', 'provide');
    const vif = neutron.cloud.addPort(neutron.tenant);
    await b.there.ok('POST', '/v1/nodes/n/vifs', { id: vif.id });
    await b.there.move('n', 'deploy');
    return { ...b, ...neutron, vif };
  }

  test.each(['neutron', 'flat'])('a %s node keeps its VIF, and is rebuilt and undeployed here', async (kind) => {
    const { here, cloud, now, vif, copy, resume } = await deployed(kind);
    cloud.requests.length = 0;
    expect(await copy()).toMatchObject({ warnings: [], failures: [] });
    for (const { round } of periodicJobs(here.services)) await round(new AbortController().signal);
    for (const request of [
      ['POST', '/v1/nodes/n/vifs', { id: INSTANCE }],
      ['DELETE', `/v1/nodes/n/vifs/${vif.id}`],
      ['DELETE', '/v1/nodes/n'],
    ])
      expect((await here.call(...request)).fault).toContain('is paused');
    await resume();
    expect(cloud.requests).toEqual([]);
    expect([(await here.move('n', 'rebuild')).last_error, now()]).toEqual([null, 'tenant']);
    expect((await here.move('n', 'undeploy')).provision_state).toBe('available');
    expect([now(), cloud.ports, cloud.wasBridged]).toEqual(['', [vif], false]);
  });

  test("undeploying a rescued node deletes Ironic's port, which bears the instance's UUID", async () => {
    const { there, here, cloud, vif, copy, resume, dumpSecrets } = await deployed('neutron');
    await there.patch('n', 'add', '/instance_uuid', INSTANCE);
    await there.move('n', { target: 'rescue', rescue_password: 'secret' });
    const [{ uuid }, ironics] = [await there.node('n'), { device_id: INSTANCE, device_owner: 'baremetal:none' }];
    vif['binding:host_id'] = '';
    cloud.addPort(cloud.networks[3].id, { ...ironics, 'binding:host_id': uuid });
    await dumpSecrets();
    await copy();
    await resume();
    await here.move('n', 'undeploy');
    expect(cloud.ports).toEqual([vif]);
  });

  test('the plan names the services that a node would miss here', async () => {
    const { there, copy } = await deployed('flat', false);
    await there.enrol({ name: 'g', deploy_interface: 'direct', instance_info: { image_source: INSTANCE } });
    expect((await copy()).warnings).toEqual([
      expect.stringMatching(/^n: .*unless \[neutron\] is set up/),
      expect.stringMatching(/^g: .*until \[glance\] is set up/),
    ]);
  });

  test("Ironic is read with Keystone's token, by conductor group", async () => {
    const cloud = await standInCloud();
    const { there, source, copy, paused } = await bench({}, cloud.settings('keystone_authtoken'));
    const token = cloud.issue('operator', ['admin', 'member', 'reader'], null);
    const { ok } = apiAt(there.url, withToken(token));
    for (const group of ['east', 'east2', ''])
      await ok('POST', '/v1/nodes', { driver: 'fake-hardware', name: `in-${group}-1`, conductor_group: group });
    await expect(copy()).rejects.toThrow('HTTP 401');
    source.ironic = await Ironic.open({ url: there.url, token });
    await copy('conductor_group=east');
    expect(await paused()).toEqual(['in-east-1']);
  });
});

test('an Ironic that wants HTTP basic gets it', async () => {
  const there = await guardedServer();
  const { source, copy, paused } = await bench();
  await there.admin.enrol({ name: 'n' });
  const { password } = await findConnection({ data: there.folder.root }, {});
  source.ironic = await Ironic.open({ url: there.url, username: 'admin', password });
  await copy();
  expect(await paused()).toEqual(['n']);
});
