import { join } from 'node:path';
import { expect } from 'vitest';
import { dataFolder } from '../../src/platform/data-folder.ts';
import { dump, withLink } from '../../src/store/backup/transfer.ts';
import { sightings, slots } from '../../src/store/discovery.ts';
import { publishedNames } from '../../src/store/names.ts';
import { addresses } from '../../src/store/tables.ts';
import { emptyDatabase, postgresServer } from './database.ts';
import { hardwareOf } from './hardware.ts';
import { agentReport, BOOT_MAC, inspectionBench } from './inspection.ts';
import { carryOut } from './networking.ts';
import { scratch } from './scratch.ts';

/** A host with nothing on it, and an empty database of either kind. */
export async function emptyHost(postgres = Boolean(postgresServer())) {
  const folder = dataFolder(join(scratch(), 'data'));
  const database = postgres ? await emptyDatabase() : folder.database;
  return {
    folder,
    database,
    keyFile: folder.secretsKey,
    settings: { 'database.connection': database },
    flags: ['--data', folder.root, ...(postgres ? ['--database', database] : [])],
  };
}

export const PASSWORD = 'hunter2 ✓';
const ERASE = { interface: 'deploy', step: 'erase_devices' };
const SECRET_STEP = {
  interface: 'bios',
  step: 'apply_configuration',
  args: { settings: [{ name: 'SetupPassword', value: PASSWORD }] },
};

/** Leaves a node in the middle of cleaning, ahead of a step that erases it. */
export async function cleaningNode({ enrol, move, ok, node }, name, first = 'wait') {
  await enrol({ name, driver_info: { fake_password: PASSWORD } });
  await move(name, 'manage');
  const pause = { interface: 'deploy', step: first, ...(first === 'wait' && { args: { seconds: 86_400 } }) };
  await ok('PUT', `/v1/nodes/${name}/states/provision`, { target: 'clean', clean_steps: [pause, SECRET_STEP, ERASE] });
  await expect.poll(async () => (await node(name)).provision_state).toBe(`clean ${first}`);
}

/** A running server with one of everything. A new table, or a new place for a secret, gets a record here. */
export async function furnishedSite(host) {
  const server = await inspectionBench(host.settings, host.folder);
  const { ok, enrol, move, services } = server;
  const chassis = await ok('POST', '/v1/chassis', { description: 'Rack 1' });
  const { uuid: node_uuid } = await enrol({
    name: 'tenant',
    chassis_uuid: chassis.uuid,
    resource_class: 'small',
    driver_info: { fake_password: PASSWORD },
    extra: { note: 'Zoë\'s "?" \\ \n \u2028 🐘', big: 2 ** 53 - 1, half: 0.5 },
  });
  const group = await ok('POST', '/v1/portgroups', { node_uuid, name: 'bond0' });
  await ok('POST', '/v1/ports', { node_uuid, address: '52:54:00:00:00:01', portgroup_uuid: group.uuid });
  await ok('POST', '/v1/volume/connectors', { node_uuid, type: 'iqn', connector_id: 'iqn.2026-01.example:a' });
  const properties = { auth_password: PASSWORD };
  await ok('POST', '/v1/volume/targets', {
    node_uuid,
    volume_type: 'iscsi',
    volume_id: 'a',
    boot_index: 0,
    properties,
  });
  await ok('PUT', '/v1/nodes/tenant/traits/CUSTOM_FAST');
  const lan = { ipv4: { subnet: '10.9.0.0/24', range: '10.9.0.10-10.9.0.20' } };
  const description = { zones: ['a'], networks: { lan: { zones: { a: lan } } }, roles: { web: { networks: ['lan'] } } };
  await carryOut(server, { kind: 'describe', description });
  await carryOut(server, { kind: 'role', role: 'web', servers: ['tenant'] });
  await carryOut(server, { kind: 'tag', tags: [{ server: 'tenant', nic: 'bond0', tag: 'lan' }] });
  await carryOut(server);
  await move('tenant', 'manage', 'provide');
  await ok('POST', '/v1/allocations', { name: 'web', resource_class: 'small' });
  await move('tenant', 'active');

  await ok('POST', '/v1/deploy_templates', { name: 'CUSTOM_LOCKED', steps: [{ ...SECRET_STEP, priority: 150 }] });
  await ok('POST', '/v1/runbooks', { name: 'CUSTOM_WIPE', steps: [{ ...SECRET_STEP, order: 1 }] });
  const hardware = hardwareOf(server);
  await hardware.define({ kind: 'profile', name: 'locked', params: { 'ipmi/configure/password': PASSWORD } });
  await hardware.set('tenant', { 'raid-encryption-password': PASSWORD }, { attach: ['locked'] });
  await hardware.apply('tenant', { pipeline: 'universal-discover' });
  await server.rule({ actions: [{ op: 'log', args: ['seen'] }] });
  await server.inspect(agentReport(), {}, [BOOT_MAC]);
  await ok('POST', '/api/tokens', { name: 'ci', roles: ['reader'] });
  // Through the API this would take a subnet, and so DHCP.
  const reservation = { address: 0xc000020b, kind: 'reserved', mac: BOOT_MAC, expires_at: null };
  await services.store.write((tx) => addresses.insert(tx, reservation));
  const published = {
    key: 'forward a.example 192.0.2.11',
    direction: 'forward',
    name: 'a.example',
    address: 0xc000020b,
  };
  await services.store.write((tx) => publishedNames.insert(tx, published));
  await ok('POST', '/api/switches', { name: 'core', snmp: { version: '2c', community: PASSWORD } });
  const cable = { switch: 'core', port: '1' };
  const slot = { node_uuid, cable, address: null, mac: null, serial: 'SN1', bmc_cable: null, bmc_mac: null };
  await services.store.write((tx) => slots.insert(tx, slot));
  const stranger = { mac: '52:54:00:00:00:99', kind: 'switch', status: 'gave up', due_at: null, asked_at: Date.now() };
  await services.store.write((tx) => sightings.insert(tx, stranger));
  await cleaningNode(server, 'waiting');
  await cleaningNode(server, 'held', 'hold');
  await ok('DELETE', `/v1/nodes/${(await enrol({ name: 'gone' })).uuid}`);
  return server;
}

/** Every table that a backup would take, with its rows and its last id. */
export function contentsOf(database) {
  return withLink(database, 'read', async (link) => {
    const tables = {};
    let rows = [];
    for await (const piece of dump(link)) {
      if (Array.isArray(piece)) rows.push(...piece);
      else {
        rows = [];
        tables[piece.table] = { ...piece, rows };
      }
    }
    return tables;
  });
}

const SEALED = /\b[0-9a-f]{12}:[A-Za-z0-9+/]{38,}=*/g;

/** By table, for those that have any. */
export async function sealedValues(database) {
  const found = Object.values(await contentsOf(database)).map(({ table, rows }) => [
    table,
    rows.join().match(SEALED) ?? [],
  ]);
  return Object.fromEntries(found.filter(([, values]) => values.length > 0));
}

/** Those values in the clear. */
export async function secretsIn(database, vault) {
  const sealed = Object.entries(await sealedValues(database));
  return Object.fromEntries(sealed.map(([table, values]) => [table, values.map((value) => vault.open(value))]));
}
