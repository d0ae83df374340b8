import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { leftoverPorts } from '../src/provisioning/periodic/leftover-ports.ts';
import { nodes, revise } from '../src/store/tables.ts';
import { LINKS, MACS, neutronNode, standInNeutron, withToken } from './support/openstack.ts';
import { apiAt, ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';
import { simulatedNode } from './support/simulated.ts';

const HOLD = { interface: 'deploy', step: 'hold', args: {} };
const HELD_DEPLOY = { target: 'active', deploy_steps: [{ ...HOLD, priority: 50 }] };
const HELD_CLEANING = { target: 'clean', clean_steps: [HOLD] };
const optionsOf = (port) => Object.fromEntries(port.extra_dhcp_opts.map((each) => [each.opt_name, each.opt_value]));

async function bench({ fields, ports, more } = {}) {
  const neutron = await standInNeutron();
  const server = await testServer({ ...ON_LOOPBACK, ...neutron.settings, ...more });
  standInBootFiles(server.folder);
  for (const name of ['shimx64.efi', 'grubx64.efi']) writeFileSync(join(server.folder.boot, name), 'stand-in');
  const uuid = await neutronNode(server, fields, ports);
  const attach = (id) => server.call('POST', '/v1/nodes/n/vifs', { id });
  const sweep = () => leftoverPorts(server.services).round(new AbortController().signal);
  return { ...neutron, ...server, uuid, attach, sweep };
}

test('without Neutron there is no such interface', async () => {
  const { ok } = await testServer({ 'neutron.auth_type': 'none' });
  expect((await ok('GET', '/v1/drivers/ipmi')).enabled_network_interfaces).toEqual(['noop', 'flat', 'vlan']);
});

test('each stage has its ports, with links and boot options, and none is left', async () => {
  const fields = { boot_interface: 'ipxe', properties: { capabilities: 'boot_mode:bios' } };
  const { cloud, tenant, now, move, attach, uuid, machineUrls, ok } = await bench({ fields, ports: [{}, {}, {}] });
  const group = await ok('POST', '/v1/portgroups', {
    node_uuid: uuid,
    address: MACS[1],
    mode: '802.3ad',
    properties: { miimon: 100 },
  });
  for (const { uuid } of (await ok('GET', '/v1/ports')).ports.filter(({ address }) => address !== MACS[0]))
    await ok('PATCH', `/v1/ports/${uuid}`, [{ op: 'add', path: '/portgroup_uuid', value: group.uuid }]);

  await move('n', 'manage', HELD_CLEANING);
  expect(now()).toBe('cleaning');
  expect(cloud.ports[0]).toMatchObject({
    ...{ mac_address: MACS[0], device_owner: 'baremetal:none', 'binding:vnic_type': 'baremetal' },
    ...{ 'binding:host_id': uuid, 'binding:profile': { local_link_information: [LINKS[0]] } },
  });
  expect(optionsOf(cloud.ports[0])).toEqual({
    ...{ 'tag:!ipxe,67': 'undionly.kpxe', 'tag:ipxe,67': `${machineUrls[0]}/boot.ipxe` },
    ...{ 66: '127.0.0.1', 150: '127.0.0.1', 'server-ip-address': '127.0.0.1' },
  });
  await move('n', 'unhold', 'provide');
  expect(cloud.ports).toEqual([]);

  const [bonded, single] = [cloud.addPort(tenant), cloud.addPort(tenant)];
  await attach(bonded.id);
  expect([bonded.mac_address, now()]).toEqual([MACS[1], '']);
  await move('n', HELD_DEPLOY);
  expect(now()).toBe('provisioning');
  await move('n', 'unhold');
  expect(bonded['binding:profile']).toEqual({
    local_link_information: expect.arrayContaining(LINKS.slice(1)),
    local_group_information: {
      id: group.uuid,
      name: null,
      bond_mode: '802.3ad',
      bond_properties: { bond_miimon: 100 },
    },
  });
  await attach(single.id);
  await expect.poll(now).toBe('tenant tenant');
  await ok('DELETE', `/v1/nodes/n/vifs/${single.id}`);
  expect([now(), MACS.includes(single.mac_address)]).toEqual(['tenant', false]);
  await move('n', { ...HELD_DEPLOY, target: 'rebuild' });
  expect(now()).toBe('provisioning');
  await move('n', 'unhold', 'undeploy');
  expect([now(), cloud.ports, cloud.wasBridged, MACS.includes(bonded.mac_address)]).toEqual([
    '',
    [bonded, single],
    false,
    false,
  ]);
});

test("a machine's agent is inspected, cleaned and rescued on the network for each", async () => {
  const { cloud, tenant, settings, now } = await standInNeutron();
  const server = await testServer({ ...ON_LOOPBACK, ...settings, 'deploy.fast_track': true });
  const { move, ok, machine } = await simulatedNode(server, { network_interface: 'neutron' });
  const [port] = (await ok('GET', '/v1/ports')).ports;
  await ok('PATCH', `/v1/ports/${port.uuid}`, [{ op: 'add', path: '/local_link_connection', value: LINKS[0] }]);
  const starts = [];
  const powerOn = Object.getPrototypeOf(machine).powerOn.bind(machine);
  machine.powerOn.mockImplementation((device) => starts.push(now()) && powerOn(device));
  await move('n', 'inspect', 'provide');
  await ok('POST', '/v1/nodes/n/vifs', { id: cloud.addPort(tenant).id });
  await move('n', 'deploy', { target: 'rescue', rescue_password: 'secret' });
  expect(now()).toBe('rescuing');
  expect(await move('n', 'unrescue')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(starts).toEqual(['inspection', 'cleaning', 'provisioning', 'tenant', 'rescuing', 'tenant']);
  expect([cloud.ports.length, cloud.wasBridged]).toEqual([1, false]);
});

test('flat boots on its VIF, with no links, and takes its boot options back', async () => {
  const { cloud, tenant, now, move, attach } = await bench({
    fields: { network_interface: 'flat', boot_interface: 'pxe' },
  });
  await move('n', 'manage', HELD_CLEANING);
  expect(now()).toBe('cleaning');
  const own = { opt_name: 'mtu', opt_value: '9000', ip_version: 4 };
  const vif = cloud.addPort(tenant, { extra_dhcp_opts: [own] });
  await move('n', 'unhold', 'provide');
  await attach(vif.id);
  await move('n', HELD_DEPLOY);
  expect([now(), vif['binding:profile'], optionsOf(vif)[67]]).toEqual(['tenant', {}, 'shimx64.efi']);
  await move('n', 'unhold');
  expect([now(), vif.extra_dhcp_opts]).toEqual(['tenant', [own]]);
});

test("a VIF must be the caller's, free, and on a network that a port reaches", async () => {
  const { cloud, tenant, settings } = await standInNeutron();
  const { url } = await testServer({ ...settings, ...cloud.settings('keystone_authtoken') });
  const as = (project) => apiAt(url, withToken(cloud.issue('u', ['admin'], project)));
  await neutronNode(as(null), { owner: 'id-of-alpha' }, [
    { physical_network: 'other' },
    { physical_network: 'physnet1' },
  ]);
  const attach = (port) => as('alpha').call('POST', '/v1/nodes/n/vifs', { id: port.id });
  const listed = async () => (await as(null).ok('GET', '/v1/nodes/n/vifs')).vifs;
  expect((await attach(cloud.addPort(tenant, { project_id: 'id-of-beta' }))).fault).toContain('has no port');
  expect((await attach({ id: '..' })).fault).toContain('has no port');
  expect((await attach(cloud.addPort(tenant, { 'binding:host_id': 'elsewhere' }))).status).toBe(409);

  const [vif, rival] = [cloud.addPort(tenant), cloud.addPort(tenant, { mac_address: MACS[1] })];
  expect([(await attach(vif)).fault, await listed()]).toEqual([expect.stringContaining('is in use'), []]);
  rival.mac_address = 'fa:16:3e:00:01:00';
  expect([(await attach(vif)).status, vif.mac_address]).toEqual([204, MACS[1]]);
  expect((await attach(rival)).fault).toContain('not enough free physical ports on physnet1');

  cloud.fault = (line) => (line.startsWith('PUT') ? 403 : undefined);
  expect((await as('alpha').call('DELETE', `/v1/nodes/n/vifs/${vif.id}`)).fault).toContain('Neutron answered PUT');
  expect(await listed()).toEqual([{ id: vif.id }]);
});

test('a lost answer makes no second port, and a failed binding leaves none', async () => {
  const { cloud, move } = await bench();
  cloud.fault = (line) =>
    line === 'POST /neutron/v2.0/ports' && cloud.count(/^POST.*ports/) === 1 ? 'lost' : undefined;
  await move('n', 'manage', HELD_CLEANING);
  expect(cloud.ports).toHaveLength(1);
  await move('n', 'unhold', 'provide');
  cloud.binds = false;
  expect([(await move('n', 'deploy')).last_error, cloud.ports]).toEqual([
    expect.stringContaining('could not bind'),
    [],
  ]);
});

test("a port that cannot be deleted keeps the node off the tenant's network, and goes once Neutron is back", async () => {
  const { cloud, tenant, now, move, attach, sweep, settled } = await bench();
  await move('n', 'manage', 'provide');
  await attach(cloud.addPort(tenant).id);
  cloud.fault = (line) => (line.startsWith('DELETE') ? 503 : undefined);
  expect((await move('n', 'deploy')).last_error).toMatch(/Neutron at .* failed DELETE .* 3 times \(HTTP 503\)/);
  expect(now()).toBe('provisioning');
  cloud.fault = undefined;
  await sweep();
  await settled('n');
  expect([now(), cloud.ports.length, cloud.wasBridged]).toEqual(['', 1, false]);
});

test("the search for leftovers spares work under way and others' ports, and finds a deleted node's", async () => {
  const { cloud, tenant, move, sweep, ok } = await bench({ ports: MACS.map(() => ({ pxe_enabled: true })) });
  const host = crypto.randomUUID();
  const ironics = cloud.addPort(tenant, { device_owner: 'baremetal:none', device_id: host, 'binding:host_id': host });
  await move('n', 'manage', HELD_CLEANING);
  await sweep();
  expect(cloud.ports).toHaveLength(4);
  await ok('PUT', '/v1/nodes/n/maintenance', {});
  await ok('DELETE', '/v1/nodes/n');
  await sweep();
  expect(cloud.ports).toEqual([ironics]);
});

test("an owner cannot have its node cleaned on another project's network", async () => {
  const { cloud, move, patch, now } = await bench({ fields: { owner: 'id-of-alpha' } });
  for (const project of ['alpha', 'beta']) cloud.addNetwork(project, `id-of-${project}`);
  await patch('n', 'add', '/driver_info/cleaning_network', 'alpha');
  await move('n', 'manage', HELD_CLEANING);
  expect(now()).toBe('alpha');
  await move('n', 'unhold');
  await patch('n', 'add', '/driver_info/cleaning_network', 'beta');
  expect([(await move('n', HELD_CLEANING)).last_error, now()]).toEqual([expect.stringContaining('is not shared'), '']);
});

test('a node with a VIF cannot change to an interface that would never unbind it', async () => {
  const { cloud, tenant, attach, call, ok } = await bench();
  const become = (value) => call('PATCH', '/v1/nodes/n', [{ op: 'add', path: '/network_interface', value }]);
  const { id } = cloud.addPort(tenant);
  await attach(id);
  expect((await become('flat')).status).toBe(200);
  for (const name of ['noop', 'vlan']) expect((await become(name)).fault).toContain(`Detach the VIF ${id}`);
  await ok('DELETE', `/v1/nodes/n/vifs/${id}`);
  expect((await become('noop')).status).toBe(200);
});

test('deleting an active node unbinds its VIFs, and a refused deletion does not', async () => {
  const { cloud, tenant, now, move, attach, call, ok } = await bench();
  await move('n', 'manage', 'provide');
  await attach(cloud.addPort(tenant).id);
  await move('n', 'deploy');
  expect([(await call('DELETE', '/v1/nodes/n')).status, now()]).toEqual([409, 'tenant']);
  await ok('PUT', '/v1/nodes/n/maintenance', {});
  cloud.fault = (line) => (line.startsWith('PUT') ? 403 : undefined);
  expect((await call('DELETE', '/v1/nodes/n')).fault).toContain('Neutron answered PUT');
  cloud.fault = undefined;
  await ok('DELETE', '/v1/nodes/n');
  expect([now(), MACS.includes(cloud.ports[0].mac_address)]).toEqual(['', false]);
});

test('a leftover that Neutron keeps does not shield the others', async () => {
  const { cloud, move, sweep, ok } = await bench({ ports: MACS.map(() => ({ pxe_enabled: true })) });
  await move('n', 'manage', HELD_CLEANING);
  await ok('DELETE', '/api/nodes/n');
  const [kept] = cloud.ports;
  cloud.fault = (line) => (line.endsWith(kept.id) ? 409 : undefined);
  await expect(sweep()).rejects.toThrow('Neutron answered DELETE');
  expect(cloud.ports).toEqual([kept]);
});

test('forgetting a node unbinds its VIFs if it can, unless Ironic controls it', async () => {
  const { cloud, tenant, now, move, ok, enrol, services } = await bench();
  await ok('DELETE', '/api/nodes/n');
  for (const [change, fault, left] of [
    [{}, undefined, ''],
    [{}, () => 403, 'tenant'],
    [{ paused_at: new Date().toISOString() }, undefined, 'tenant'],
  ]) {
    [cloud.ports, cloud.fault] = [[], undefined];
    const uuid = await neutronNode({ ok, enrol });
    await move('n', 'manage', 'provide');
    await ok('POST', '/v1/nodes/n/vifs', { id: cloud.addPort(tenant).id });
    await move('n', 'deploy');
    await services.store.write(async (tx) => revise(tx, nodes, await nodes.require(tx, uuid), change));
    cloud.fault = fault;
    await ok('DELETE', '/api/nodes/n');
    expect(now()).toBe(left);
  }
});

test('work waits for its ports to be ACTIVE, and fails for one that is in error or stays down', async () => {
  const { cloud, tenant, attach, move, journal } = await bench({ more: { 'neutron.port_active_timeout': 1 } });
  await move('n', 'manage', 'provide');
  const vif = cloud.addPort(tenant);
  await attach(vif.id);
  for (const [status, error] of [
    ['ERROR', 'could not set up'],
    ['DOWN', 'ACTIVE within 1'],
  ]) {
    cloud.statusOf = () => status;
    expect([(await move('n', 'deploy')).last_error, cloud.ports]).toEqual([expect.stringContaining(error), [vif]]);
  }

  const coming = ['BUILD'];
  vif.admin_state_up = false;
  cloud.statusOf = (port) => (port === vif ? 'DOWN' : (coming.pop() ?? 'ACTIVE'));
  const made = cloud.count(/^POST.*ports/);
  expect(await move('n', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
  expect([coming, cloud.count(/^POST.*ports/) - made]).toEqual([[], 1]);
  expect(await journal('n')).toContain('Waiting for Neutron to set up its ports');
});

test('port_setup_delay holds back a machine that is to boot from the network', async () => {
  const { move, journal } = await bench({ fields: { boot_interface: 'pxe' }, more: { 'neutron.port_setup_delay': 1 } });
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now());
  onTestFinished(() => clock.mockRestore());
  await move('n', 'manage');
  const cleaning = move('n', HELD_CLEANING);
  await expect.poll(() => journal('n')).toContain('Waiting for Neutron to set up its ports');
  clock.mockRestore();
  expect((await cleaning).provision_state).toBe('clean hold');
});
