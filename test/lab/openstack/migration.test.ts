/** A fleet in mixed states moves from OpenStack Ironic, on SQLite and on MariaDB, and part of it moves back. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../../bench/support.ts';
import { mapBounded } from '../../../src/platform/parallel.ts';
import { stepsOf } from '../../../src/provisioning/agenda.ts';
import { SimulatedRedfish } from '../../../src/sim/redfish/bmc.ts';
import { volumeTargets } from '../../../src/store/inventory.ts';
import { deployTemplates } from '../../../src/store/recipes.ts';
import { nodes } from '../../../src/store/tables.ts';
import { attempt, RACKWAKE, run, start } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { apiAt, testServer } from '../../support/server.ts';

const PEER = join(import.meta.dirname, '../support/ironic-peer');
const VERSION = { 'x-openstack-ironic-api-version': '1.82' };
const SECRET = 'Zoë’s "secret"';

/** Returns its URL as ironic.conf has it. */
async function mariadb() {
  const [folder, port] = [scratch(), await freePort()];
  const init = join(folder, 'init.sql');
  writeFileSync(
    init,
    "create database ironic character set utf8mb3;\ngrant all on ironic.* to ironic@'127.0.0.1' identified by 'p@ss/word';\n",
  );
  const flags = ['--no-defaults', `--datadir=${folder}/data`, '--user=root', '--innodb-flush-log-at-trx-commit=0'];
  await run(['mariadb-install-db', ...flags, '--skip-test-db']);
  const listening = ['--bind-address=127.0.0.1', `--port=${port}`, `--socket=${folder}/socket`, '--skip-name-resolve'];
  await start(['/usr/sbin/mariadbd', ...flags, ...listening, `--init-file=${init}`]).printed(/ready for connections/);
  return `mysql+pymysql://ironic:p%40ss%2Fword@127.0.0.1:${port}/ironic?charset=utf8`;
}

async function ironicOn(engine) {
  const [folder, port] = [scratch(), await freePort()];
  const database = engine === 'MariaDB' ? await mariadb() : `sqlite:///${folder}/ironic.db`;
  const settings = `[api]
max_limit = 70
project_admin_can_manage_own_nodes = false
[conductor]
sync_power_state_interval = 0
[database]
connection = ${database}
`;
  writeFileSync(join(folder, 'extra.conf'), settings);
  onTestFinished(() => run([PEER, 'stop', folder]));
  await run([PEER, 'start', folder, String(port)]);
  const url = `http://127.0.0.1:${port}`;
  return { ...apiAt(url, VERSION), url, database };
}

const DEPLOYED = ['manage', 'provide', { target: 'active', configdrive: { user_data: SECRET } }];
const NO_STEP = { interface: 'deploy', step: 'none_such', args: {} };
/** The state that each tenth of the fleet is brought to, and the way there. */
const WAYS = [
  ['enroll', []],
  ['manageable', ['manage', 'inspect']],
  ['available', ['manage', 'provide']],
  ['available', ['manage', 'provide']],
  ['active', DEPLOYED],
  ['active', DEPLOYED],
  ['active', ['manage', 'adopt']],
  ['rescue', [...DEPLOYED, { target: 'rescue', rescue_password: SECRET }]],
  ['clean failed', ['manage', { target: 'clean', clean_steps: [NO_STEP] }]],
  [
    'deploy failed',
    [
      'manage',
      'provide',
      { target: 'active', deploy_steps: [{ interface: 'deploy', step: 'deploy', args: {}, priority: 0 }] },
    ],
  ],
];
const macOf = (at, nic) => `52:54:00:00:0${nic}:${at.toString(16).padStart(2, '0')}`;

async function populate(ironic, count) {
  const { ok, enrol, move } = ironic;
  const { uuid: chassis_uuid } = await ok('POST', '/v1/chassis', { description: 'Enclosure 3' });
  const step = { interface: 'bios', step: 'apply_configuration', args: { admin_password: SECRET }, priority: 70 };
  await ok('POST', '/v1/deploy_templates', { name: 'CUSTOM_LOCKED', steps: [step] });
  await ok('POST', '/v1/allocations', { name: 'in-vain', resource_class: 'none' });
  await mapBounded([...Array(count).keys()], 4, async (at) => {
    const [name, kind] = [`n${at}`, at % WAYS.length];
    const { uuid: node_uuid } = await enrol({
      ...{
        name,
        chassis_uuid,
        resource_class: `class-${kind}`,
        owner: `project-${at % 3}`,
        shard: at % 2 ? 'odd' : 'even',
      },
      driver_info: { fake_address: name, fake_password: `${SECRET}${at}` },
      ...{ properties: { cpus: at, capabilities: 'boot_mode:uefi' }, extra: { note: 'Größe' } },
    });
    const { uuid: portgroup_uuid } =
      kind === 4 ? await ok('POST', '/v1/portgroups', { node_uuid, name: `bond-${at}` }) : {};
    const local_link_connection = { switch_id: '52:54:00:ff:00:01', port_id: `swp${at}` };
    await ok('POST', '/v1/ports', { node_uuid, address: macOf(at, 1), portgroup_uuid, local_link_connection });
    if (kind === 5) {
      await ok('PUT', `/v1/nodes/${name}/traits`, { traits: ['CUSTOM_A', 'CUSTOM_B'] });
      await ok('POST', '/v1/volume/connectors', { node_uuid, type: 'iqn', connector_id: `iqn.${name}` });
      const volume = { volume_type: 'iscsi', volume_id: name, boot_index: 1, properties: { auth_password: SECRET } };
      await ok('POST', '/v1/volume/targets', { node_uuid, ...volume });
    }
    const [state, way] = WAYS[kind];
    expect([name, (await move(name, ...way)).provision_state]).toEqual([name, state]);
    if (kind === 3) await ok('PUT', `/v1/nodes/${name}/maintenance`, { reason: 'Bad fan' });
    if (kind === 4) await ok('POST', '/v1/allocations', { name: `for-${name}`, node: name });
    if (kind === 6) await ok('PATCH', `/v1/nodes/${name}`, [{ op: 'add', path: '/protected', value: true }]);
  });
}

const LISTS = {
  nodes: 'nodes?detail=true',
  ports: 'ports?detail=true',
  portgroups: 'portgroups?detail=true',
  chassis: 'chassis?detail=true',
  connectors: 'volume/connectors?detail=true',
  targets: 'volume/targets?detail=true',
  allocations: 'allocations',
  deploy_templates: 'deploy_templates?detail=true',
};

/** Every field of every record, but for the server's own name and working state, and a chassis's link to its nodes. */
async function listing(url) {
  const { ok } = apiAt(url, VERSION);
  const all = {};
  for (const [key, path] of Object.entries(LISTS)) {
    const records = [];
    for (let next = `${url}/v1/${path}`; next; ) {
      const page = await ok('GET', next.replace(url, ''));
      records.push(...page[key]);
      next = page.next;
    }
    const shown = records.map(({ conductor: _, driver_internal_info: __, nodes: ___, ...rest }) => rest);
    const ordered = key === 'nodes' ? shown : shown.sort((a, b) => a.uuid.localeCompare(b.uuid));
    all[key] = JSON.parse(JSON.stringify(ordered).replaceAll(url, ''), (name, value) =>
      name === 'traits' ? value.sort() : value,
    );
  }
  return all;
}

test.each([
  [200, 'SQLite'],
  [20, 'MariaDB'],
])('%i nodes move from Ironic on %s, and list the same on both', async (count, engine) => {
  const ironic = await ironicOn(engine);
  await populate(ironic, count);
  const bmc = await SimulatedRedfish.start({ username: 'admin', password: 'right' });
  onTestFinished(() => bmc.close());
  const { redfish_address, redfish_system_id } = bmc.driverInfo;
  const driver_info = { redfish_address, redfish_system_id, redfish_username: 'admin', redfish_password: 'right' };
  await ironic.enrol({ name: 'metal', driver: 'redfish', driver_info: { ...driver_info, redfish_verify_ca: false } });
  expect(await ironic.move('metal', 'manage')).toMatchObject({ provision_state: 'manageable', last_error: null });

  const here = await testServer({ 'conductor.sync_power_state_interval': 1 });
  const env = { RACKWAKE_URL: here.url, IRONIC_URL: ironic.url, IRONIC_DATABASE: ironic.database };
  async function migrate(words, status = 0) {
    const ended = await attempt([...RACKWAKE, 'migrate', ...words.split(' '), '--yes', '--json'], { env });
    expect(ended.stdout + ended.stderr).not.toContain('Zoë');
    expect(ended.status, ended.stderr + ended.stdout.slice(-3000)).toBe(status);
    return JSON.parse(ended.stdout);
  }
  const paused = async () => (await here.ok('GET', '/api/migration/paused')).nodes.length;
  const before = await listing(ironic.url);
  bmc.requests.length = 0;

  await migrate('from-ironic --dry-run', 2);
  expect(await paused()).toBe(0);
  expect((await migrate('from-ironic')).plan.warnings).toEqual([]);
  expect(before.nodes).toHaveLength(count + 1);
  expect(await listing(here.url)).toEqual(before);
  expect(await listing(ironic.url)).toEqual(before);
  expect((await migrate('from-ironic')).plan.changes).toEqual([]);
  const biosOf = async (url) =>
    (await apiAt(url, VERSION).ok('GET', '/v1/nodes/metal/bios?detail=true')).bios.map(({ links: _, ...rest }) => rest);
  expect(await biosOf(ironic.url)).not.toEqual([]);
  expect(await biosOf(here.url)).toEqual(await biosOf(ironic.url));
  expect(await here.journal('n8')).toContainEqual(expect.stringMatching(/^In Ironic at .*none_such/));

  const { store, vault } = here.services;
  expect(vault.reveal(await nodes.find(store.read, { name: 'n7' }))).toMatchObject({
    driver_info: { fake_password: `${SECRET}7` },
    instance_info: { configdrive: { user_data: SECRET } },
  });
  const [[target], [template]] = [await volumeTargets.list(store.read), await deployTemplates.list(store.read)];
  expect(vault.unveil({ masked: {}, sealed: target.secrets })).toEqual({ auth_password: SECRET });
  expect(stepsOf(vault, template)[0].args).toEqual({ admin_password: SECRET });

  // Half of the fleet goes first, and Ironic deploys one of those after the copy.
  await ironic.move('n2', 'active');
  expect((await migrate('resume shard=even', 1)).plan.warnings).toMatchObject([{ subject: 'n2' }]);
  expect((await migrate('from-ironic')).plan.changes).toMatchObject([{ subject: 'n2', action: 'update' }]);
  await migrate('resume shard=even');
  expect([await paused(), bmc.requests]).toEqual([count / 2 + 1, []]);
  await migrate('resume');
  expect((await listing(ironic.url)).nodes.filter(({ maintenance }) => !maintenance)).toEqual([]);
  const states = ({ nodes }) => nodes.map((node) => [node.name, node.provision_state, node.maintenance_reason]);
  const expected = states(before).map(([name, state, reason]) => [name, name === 'n2' ? 'active' : state, reason]);
  expect(states(await listing(here.url))).toEqual(expected);

  // The password from Ironic's database opens the BMC, and an instance of Ironic's can be ended here.
  expect((await here.call('GET', '/v1/nodes/metal/management/boot_device')).status).toBe(200);
  expect(await here.move('n4', 'undeploy')).toMatchObject({ provision_state: 'available', allocation_uuid: null });

  expect((await migrate('back', 1)).plan.warnings).toMatchObject([{ subject: 'n4', kind: 'stays here' }]);
  expect(await paused()).toBe(count);
  expect(states(await listing(ironic.url))).toEqual(
    expected.map(([name, state, reason]) => [name, state, name === 'n4' ? 'Moved to Rackwake.' : reason]),
  );
});
