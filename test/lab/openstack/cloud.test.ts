/** Against Debian's Keystone, Glance, Neutron and Nova driver. The machines are simulated or fake: deploy.test.ts has QEMU. */

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { freePort } from '../../../bench/support.ts';
import { Cloud } from '../../../src/integrations/openstack/cloud.ts';
import { sendPowerUpdate } from '../../../src/integrations/openstack/nova.ts';
import { temporaryUrl } from '../../../src/integrations/openstack/swift.ts';
import { leftoverPorts } from '../../../src/provisioning/periodic/leftover-ports.ts';
import { diskHolds } from '../../../src/sim/rack.ts';
import { qcow2Of } from '../../support/images.ts';
import { fileWith } from '../../support/logins.ts';
import { LINKS, MACS, neutronNode, standInCloud, withToken } from '../../support/openstack.ts';
import { attempt, run } from '../../support/programs.ts';
import { apiAt, ON_LOOPBACK, settingsOf, standInBootFiles, testServer } from '../../support/server.ts';
import { IMAGE, simulatedNode } from '../../support/simulated.ts';
import { cloudIn } from '../support/cloud.ts';

const SUPPORT = join(import.meta.dirname, '../support');
const HOLD = { interface: 'deploy', step: 'hold', args: {} };
const heldDeploy = (target) => ({ target, deploy_steps: [{ ...HOLD, priority: 50 }] });

const folder = mkdtempSync(join(tmpdir(), 'rackwake-cloud-'));
const cloud = cloudIn(folder, await freePort(4));
const networks = {};

beforeAll(async () => {
  await cloud.start();
  for (const [at, name] of ['provisioning', 'cleaning', 'inspection', 'rescuing', 'tenant'].entries()) {
    const user = name === 'tenant' ? 'alpha-member' : 'ironic';
    const { id } = (await cloud.neutron(user, 'POST', '/networks', { network: { name } })).network;
    await cloud.neutron(user, 'POST', '/subnets', {
      subnet: { network_id: id, ip_version: 4, cidr: `10.77.${at}.0/24` },
    });
    networks[id] = name;
  }
});

afterAll(async () => {
  await cloud.stop();
  rmSync(folder, { recursive: true });
});

/** A server whose own calls are those of the system's admin. */
async function site(more = {}) {
  const named = Object.values(networks)
    .slice(0, -1)
    .map((name) => [`neutron.${name}_network`, name]);
  const server = await testServer({
    ...ON_LOOPBACK,
    ...cloud.settings('glance', 'neutron'),
    ...Object.fromEntries(named),
    ...more,
  });
  standInBootFiles(server.folder);
  const as = async (user) => apiAt(server.url, withToken((await cloud.login(user)).token));
  return { ...server, ...(await as('system-admin')), as };
}

const projectOf = async (name) => (await cloud.login(`${name}-member`)).project;
const allPorts = async () => (await cloud.neutron('ironic', 'GET', '/ports')).ports;
const bound = async (uuid) => (await allPorts()).filter((port) => port['binding:host_id'] === uuid);
const stage = async (uuid) =>
  (await bound(uuid)).map((port) => `${networks[port.network_id]} ${port.mac_address}`).sort();
const leftovers = async () =>
  (await allPorts()).filter((port) => networks[port.network_id] !== 'tenant' || port['binding:host_id']);
const optionsOf = (port) => Object.fromEntries(port.extra_dhcp_opts.map((each) => [each.opt_name, each.opt_value]));

async function tenantPort() {
  const network_id = Object.keys(networks).at(-1);
  return (await cloud.neutron('alpha-member', 'POST', '/ports', { port: { network_id } })).port.id;
}

test("the openstack CLI logs in through Keystone, and a project can neither see nor touch another's nodes", async () => {
  const { enrol, node, settled, call } = await site({ 'keystone_authtoken.token_cache_time': -1 });
  const openstack = (user, words) => attempt(cloud.as(user, 'openstack', 'baremetal', 'node', ...words.split(' ')));
  await enrol({ name: 'a' });
  const given = await openstack('system-admin', `set a --owner ${await projectOf('alpha')}`);
  expect(given.status, given.stderr).toBe(0);
  await enrol({ name: 'b', owner: await projectOf('beta') });

  expect((await openstack('alpha-member', 'list -f value -c Name')).stdout).toBe('a\n');
  expect((await openstack('alpha-member', 'power on a')).status).toBe(0);
  expect((await openstack('alpha-admin', 'power on b')).stderr).toContain('HTTP 404');
  expect((await openstack('alpha-reader', 'power off a')).stderr).toContain('HTTP 403');
  expect([(await settled('a')).power_state, (await node('b')).power_state]).toEqual(['power on', null]);

  const { token } = await cloud.logIn('beta-reader');
  const statusOf = async (token) => (await call('GET', '/v1/nodes', undefined, { headers: withToken(token) })).status;
  expect([await statusOf(token), await statusOf('made-up')]).toEqual([200, 401]);
  await cloud.keystone('system-admin', 'DELETE', '/auth/tokens', undefined, '-H', `x-subject-token: ${token}`);
  expect(await statusOf(token)).toBe(401);
});

test("Glance's images are found by UUID and name, as far as the caller's project may see them", async () => {
  const server = await site({ 'conductor.automated_clean': false });
  const { patch, move, disk } = await simulatedNode(server, { owner: await projectOf('alpha') });
  const alpha = await server.as('alpha-admin');
  const problems = async (image_source) => {
    await patch('n', 'add', '/instance_info', { image_source });
    return (await alpha.ok('GET', '/api/nodes/n/image-check')).problems.join(' ');
  };
  const file = fileWith(qcow2Of(IMAGE));
  const upload = (user, visibility) =>
    cloud.upload(user, file, { name: 'debian: 12', disk_format: 'qcow2', visibility });

  const betas = await upload('beta-member', 'shared');
  expect(await problems(betas)).toContain('Glance has no image');
  await upload('alpha-member', 'private');
  // Glance lists 25 to a page, newest first.
  for (let made = 0; made < 25; made++)
    await cloud.glance('beta-member', 'POST', '/images', { name: 'debian: 12', visibility: 'private' });
  expect(await problems('debian: 12')).toBe('');
  await cloud.glance('beta-member', 'POST', `/images/${betas}/members`, { member: await projectOf('alpha') });
  expect(await problems(`glance://${betas}`)).toBe('');

  await move('n', 'provide');
  expect(await alpha.move('n', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(await diskHolds(disk, IMAGE)).toBe(true);
});

test('Neutron has the right ports at each stage, and none is left over', async () => {
  const server = await site();
  const { ok, move, settled } = server;
  const fields = { boot_interface: 'ipxe', owner: await projectOf('alpha') };
  const uuid = await neutronNode(server, fields, [{ physical_network: 'physnet1' }, {}, {}]);
  const group = await ok('POST', '/v1/portgroups', { node_uuid: uuid, address: MACS[1], mode: '802.3ad' });
  for (const { uuid } of (await ok('GET', '/v1/ports')).ports.filter(({ address }) => address !== MACS[0]))
    await ok('PATCH', `/v1/ports/${uuid}`, [{ op: 'add', path: '/portgroup_uuid', value: group.uuid }]);

  expect((await move('n', 'manage', 'provide')).last_error).toContain('Neutron could not bind');
  expect(await leftovers()).toEqual([]);
  await cloud.addNode(uuid);
  await server.call('DELETE', '/v1/nodes/n/maintenance');
  await move('n', 'manage', { target: 'clean', clean_steps: [HOLD] });
  const [cleaning] = await bound(uuid);
  expect(await stage(uuid)).toEqual([`cleaning ${MACS[0]}`]);
  expect(cleaning).toMatchObject({
    ...{ 'binding:vnic_type': 'baremetal', 'binding:vif_type': 'other', device_owner: 'baremetal:none' },
    'binding:profile': { local_link_information: [LINKS[0]] },
  });
  expect(optionsOf(cleaning)).toMatchObject({
    'tag:!ipxe,67': 'snponly.efi',
    'tag:ipxe,67': `${server.machineUrls[0]}/boot.ipxe`,
  });
  await move('n', 'unhold', 'provide');
  expect(await leftovers()).toEqual([]);

  const [alpha, single, bonded] = [await server.as('alpha-admin'), await tenantPort(), await tenantPort()];
  await alpha.ok('POST', '/v1/nodes/n/vifs', { id: single });
  await move('n', heldDeploy('active'));
  expect(await stage(uuid)).toEqual([`provisioning ${MACS[0]}`]);
  await move('n', 'unhold');
  await alpha.ok('POST', '/v1/nodes/n/vifs', { id: bonded });
  await settled('n');
  expect(await stage(uuid)).toEqual([`tenant ${MACS[0]}`, `tenant ${MACS[1]}`]);
  expect((await bound(uuid)).find(({ id }) => id === bonded)['binding:profile']).toMatchObject({
    local_link_information: expect.arrayContaining(LINKS.slice(1)),
    local_group_information: { id: group.uuid, bond_mode: '802.3ad' },
  });
  await move('n', heldDeploy('rebuild'));
  expect(await stage(uuid)).toEqual([`provisioning ${MACS[0]}`]);
  await move('n', 'unhold');
  await alpha.ok('DELETE', `/v1/nodes/n/vifs/${bonded}`);
  await settled('n');
  expect(await stage(uuid)).toEqual([`tenant ${MACS[0]}`]);
  expect(await move('n', 'undeploy')).toMatchObject({ provision_state: 'available', last_error: null });
  expect(await leftovers()).toEqual([]);
  expect((await allPorts()).filter((port) => MACS.includes(port.mac_address))).toEqual([]);

  await move('n', heldDeploy('active'));
  await ok('PUT', '/v1/nodes/n/maintenance', {});
  await ok('DELETE', '/v1/nodes/n');
  expect(await leftovers()).toHaveLength(1);
  await leftoverPorts(server.services).round(new AbortController().signal);
  expect(await leftovers()).toEqual([]);
});

test("a rescue leaves the tenant's network for its own, and goes back", async () => {
  const { ok, move, uuid, machine } = await simulatedNode(await site(), { network_interface: 'neutron' });
  const [port] = (await ok('GET', '/v1/ports')).ports;
  await ok('PATCH', `/v1/ports/${port.uuid}`, [{ op: 'add', path: '/local_link_connection', value: LINKS[0] }]);
  await cloud.addNode(uuid);
  expect(await move('n', 'inspect', 'provide')).toMatchObject({ provision_state: 'available', last_error: null });
  await ok('POST', '/v1/nodes/n/vifs', { id: await tenantPort() });
  await move('n', 'deploy', { target: 'rescue', rescue_password: 'secret' });
  expect(await stage(uuid)).toEqual([`rescuing ${machine.options.mac}`]);
  await move('n', 'unrescue');
  expect(await stage(uuid)).toEqual([`tenant ${machine.options.mac}`]);
  await move('n', 'undeploy');
  expect(await leftovers()).toEqual([]);
});

test('flat boots on its VIF, and leaves no boot option on it', async () => {
  const server = await site();
  const uuid = await neutronNode(server, { network_interface: 'flat', boot_interface: 'ipxe' });
  await cloud.addNode(uuid);
  await server.move('n', 'manage', 'provide');
  await server.ok('POST', '/v1/nodes/n/vifs', { id: await tenantPort() });
  await server.move('n', heldDeploy('active'));
  expect(await stage(uuid)).toEqual([`tenant ${MACS[0]}`]);
  expect(optionsOf((await bound(uuid))[0])).toMatchObject({ 'tag:!ipxe,67': 'snponly.efi' });
  await server.move('n', 'unhold');
  expect(await bound(uuid)).toMatchObject([{ 'binding:profile': {}, extra_dhcp_opts: [] }]);
  expect((await server.move('n', 'undeploy')).last_error).toBeNull();
  expect(await leftovers()).toEqual([]);
});

test.each([
  ['system-admin', 'noop'],
  ['nova', 'neutron'],
])("Nova's own driver spawns and destroys an instance as %s, on the %s interface", async (user, network) => {
  // The check makes up its nodes' UUIDs, so Neutron has no agent's record for them.
  const { url } = await site({
    'DEFAULT.rbac_service_role_elevated_access': true,
    'neutron.fail_on_port_binding_failure': false,
  });
  const vif = network === 'neutron' ? ['--vif', await tenantPort()] : [];
  const { stdout, stderr } = await attempt(
    cloud.as(user, join(SUPPORT, 'nova-driver-check'), url, '--keystone', '--timeout', '300', ...vif),
  );
  expect(stdout, stderr).toMatch(/^19 passed, 0 failed$/m);
  expect(await leftovers()).toEqual([]);
});

test("Swift's middleware takes our temporary URLs, and Nova's schema our events", async () => {
  const standIn = await standInCloud();
  const settings = settingsOf({
    ...standIn.settings('swift', 'nova'),
    'glance.swift_temp_url_key': 'the key',
    'glance.swift_endpoint_url': standIn.url,
  });
  const sessions = new Cloud({ settings });
  const signed = (change) => temporaryUrl(sessions, { ...settings.glance, ...change }, crypto.randomUUID());
  const urls = await Promise.all(
    [{}, { swift_container: 'our images' }, { swift_temp_url_key: 'other' }, { swift_temp_url_duration: -10 }].map(
      signed,
    ),
  );
  expect(await run(['/usr/bin/python3', '-P', join(SUPPORT, 'swift-temp-url.py'), 'the key', ...urls])).toBe(
    '200\n200\n401\n401\n',
  );

  await sendPowerUpdate(sessions.session('nova'), crypto.randomUUID(), 'power off');
  const check = `import json, sys, jsonschema
from nova.api.openstack.compute.schemas.server_external_events import create_v276
jsonschema.validate(json.loads(sys.argv[1]), create_v276)`;
  const verdict = await attempt(['/usr/bin/python3', '-P', '-c', check, JSON.stringify({ events: standIn.events })]);
  expect(verdict.status, verdict.stderr).toBe(0);
});
