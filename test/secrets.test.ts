import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadSettings } from '../src/cli/local/serve-settings.ts';
import { readSiteFiles } from '../src/client/site/files.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { sha256 } from '../src/platform/hash.ts';
import { createLog } from '../src/platform/log.ts';
import { AgentClient } from '../src/protocols/agent/client.ts';
import { startServer } from '../src/server/server.ts';
import { SimulatedOvirt } from '../src/sim/ovirt.ts';
import { firmwareImage } from '../src/sim/redfish/firmware.ts';
import { installerWith, mirror } from './support/anaconda.ts';
import { selfSigned } from './support/certificates.ts';
import { errorsOf, hardwareOf, profile } from './support/hardware.ts';
import { agentReport, BOOT_MAC } from './support/inspection.ts';
import { bareChassis } from './support/ipmi.ts';
import { basic, bearer, fileWith } from './support/logins.ts';
import { standInCloud, withToken } from './support/openstack.ts';
import { plant, searchFor, watchedServer } from './support/planted.ts';
import { managed, QUICK, refusal, serving, servingFiles, step } from './support/redfish.ts';
import { scratch } from './support/scratch.ts';
import { caller, ON_LOOPBACK, settingsOf } from './support/server.ts';
import { IMAGE, simulatedNode } from './support/simulated.ts';
import { standInSshd } from './support/switches.ts';

const withLogin = (url, label) => url.replace('://', `://user:${encodeURIComponent(plant(label))}@`);
const signed = (url, label) => `${withLogin(url, label)}?X-Amz-Signature=${plant(`${label}Sig`, '')}`;
const failure = (promise) => promise.then(() => 'no failure').catch(({ message }) => message);
const search = searchFor();
const SUCCEEDS = { last_error: null };
const fails = (words) => ({ last_error: expect.stringContaining(words) });

/** Like a real BMC, it repeats what it objects to. */
function refuseWrites(bmc) {
  bmc.intercept = ({ method, path, body }) =>
    method === 'GET' || /Sessions|Reset$/.test(path)
      ? undefined
      : refusal(400, 'PropertyValueFormatError', `Not usable: ${JSON.stringify(body)}`);
}

async function deploys(site, madeUp) {
  const { ok, move, patch, instance_info, driverInfo } = await simulatedNode(site);
  const { image_source } = instance_info;
  madeUp.push(driverInfo.ipmi_password);
  const sent = vi.spyOn(AgentClient.prototype, 'start');
  onTestFinished(() => sent.mockRestore());

  const configdrive = { user_data: plant('UserData'), meta_data: { admin_pass: plant('MetaData') } };
  await move('n', 'provide');
  await patch('n', 'add', '/instance_info/image_source', signed(`${image_source}.gone`, 'MissingImage'));
  expect(await move('n', { target: 'active', configdrive })).toMatchObject(fails('404'));
  await patch('n', 'add', '/instance_info/image_source', signed(image_source, 'Image'));
  const garbled = gzipSync(plant('PackedDrive')).toString('base64');
  expect(await move('n', { target: 'active', configdrive: garbled })).toMatchObject(fails('config drive'));
  expect(await move('n', { target: 'active', configdrive })).toMatchObject(SUCCEEDS);
  expect(search(JSON.stringify(sent.mock.calls.map(([, { step }]) => step?.args.configdrive)))).not.toEqual([]);

  expect(await move('n', { target: 'rescue', rescue_password: plant('Rescue') })).toMatchObject(SUCCEEDS);

  // The stock agent's errors quote the step that it was given.
  sent.mockImplementation(async (name, { step }) => ({
    ...{ id: '1', command_name: name, command_status: 'FAILED' },
    command_error: { details: `Invalid step ${JSON.stringify(step.args)}` },
  }));
  const clean_steps = [step('deploy.erase_devices_metadata', { drive_password: plant('AgentArg') })];
  await move('n', 'deleted', 'manage');
  expect(await move('n', { target: 'clean', clean_steps })).toMatchObject(fails('Invalid step'));
  sent.mockRestore();

  await patch('n', 'add', '/driver_info/ipmi_password', plant('Ipmi'));
  await ok('PUT', '/v1/nodes/n/states/power', { target: 'power on' });
  expect(await site.settled('n')).toMatchObject(fails('password'));
}

async function installs({ enrol, ok, move, settled, machineUrls }, madeUp) {
  const web = await mirror();
  const instance_info = {
    ...web.info,
    image_source: withLogin(web.info.image_source, 'Archive'),
    ks_vars: { root_password: plant('KsVar') },
  };
  const { uuid } = await enrol({ name: 'ks', boot_interface: 'ipxe', deploy_interface: 'anaconda', instance_info });
  await ok('POST', '/v1/ports', { node_uuid: uuid, address: '52:54:00:bb:00:01' });
  await ok('POST', '/api/nodes/ks/kickstart/render', {});
  await move('ks', 'manage', 'provide');
  await ok('PUT', '/v1/nodes/ks/states/provision', { target: 'active', configdrive: { user_data: plant('KsData') } });
  const script = async () => (await caller(machineUrls[0])('GET', '/boot/52:54:00:bb:00:01/script.ipxe')).body;
  await expect.poll(script).toContain('inst.ks');
  await expect.poll(async () => (await ok('GET', '/v1/nodes/ks')).provision_state).toBe('wait call-back');
  const { token, report } = await installerWith(await script());
  madeUp.push(token);
  await report('error', { agent_status_message: `Cannot get ${instance_info.image_source} with ${token}` });
  expect(await settled('ks')).toMatchObject(fails('Cannot get'));
}

async function redfish(site) {
  const { bmc, uuid, clean } = await managed(site, { password: plant('Redfish') }, { name: 'rf' });
  const files = await servingFiles({ bmc: firmwareImage('bmc', '2') });
  const flash = (url) => clean(step('firmware.update', { settings: [{ component: 'bmc', url }] }));
  const setPassword = () =>
    clean(step('bios.apply_configuration', { settings: [{ name: 'SetupPassword', value: plant('Bios') }] }));
  bmc.system.bios.attributes.SetupPassword = null;
  expect(await flash(signed(`${files}/bmc`, 'Firmware'))).toMatchObject(SUCCEEDS);

  const job = { TaskState: 'Exception', Messages: [{ MessageId: 'TooWeak', MessageArgs: [plant('Bios')] }] };
  bmc.intercept = ({ method, path }) =>
    method === 'PATCH' && /bios/i.test(path)
      ? { status: 202, headers: { location: '/redfish/v1/Jobs/1' } }
      : path.endsWith('/Jobs/1') && { status: 200, body: job };
  expect(await setPassword()).toMatchObject(fails('TooWeak'));
  refuseWrites(bmc);
  expect(await setPassword()).toMatchObject(fails('Not usable'));
  await site.ok('POST', '/v1/nodes/rf/vmedia', {
    device_type: 'cdrom',
    image_url: withLogin(`${files}/a.iso`, 'Media'),
  });
  expect(await site.settled(uuid)).toMatchObject(fails('Not usable'));
  const subscription = {
    Destination: withLogin(files, 'Receiver'),
    HttpHeaders: [{ Authorization: plant('Header') }, { 'X-Own': plant('OwnHeader') }],
  };
  const subscribed = await site.call('POST', '/v1/nodes/rf/vendor_passthru?method=create_subscription', subscription);
  expect(subscribed.fault).toContain('Not usable');

  bmc.intercept = ({ path, body }) =>
    path.includes('Sessions') ? refusal(400, 'Bad', `Not usable: ${JSON.stringify(body)}`) : undefined;
  await site.patch('rf', 'add', '/driver_info/redfish_auth_type', 'session');
  expect((await site.call('GET', '/v1/nodes/rf/management/boot_device')).fault).toContain('Not usable');
}

async function pipelines(site) {
  const h = hardwareOf(site);
  const bmc = await h.machine('hw', { vendor: 'dell', password: plant('Idrac') });
  const image = firmwareImage('bmc', '2');
  const file = signed(`${await servingFiles({ bmc: image })}/bmc`, 'FlashList');
  const echo = await serving((request, response) => request.pipe(response.writeHead(500)));
  await h.define(
    { kind: 'param', name: 'licence', secret: true, schema: { type: 'string' }, default: plant('Default') },
    { kind: 'task', name: 'tell', url: signed(`${echo}/`, 'Hook'), params: ['licence', 'ipmi/configure/password'] },
    profile('base', {
      ...{ 'ipmi/configure/user': true, 'ipmi/configure/password': plant('Account', '"/&') },
      ...{ 'raid-encryption-key': plant('KeyId'), 'raid-encryption-password': plant('Drives') },
      ...{ 'flash-list': [{ File: file, Sha256: sha256(image), Component: 'bmc' }], 'rs-debug-enabled': true },
    }),
  );
  await h.set('hw', { licence: plant('Param') }, { attach: ['base'] });
  const bad = { params: { 'ipmi/configure/key': [plant('Key')], 'proxy-servers': [`u:${plant('Proxies')}@`] } };
  expect((await site.call('POST', '/api/nodes/hw/hardware', bad)).status).toBe(400);
  refuseWrites(bmc);
  expect(errorsOf(await h.attempt('hw')).join()).toContain('Not usable');
  bmc.intercept = () => undefined;
  await site.call('DELETE', '/v1/nodes/hw/maintenance');
  await site.move('hw', 'manage');
  await h.set('hw', { 'bios-configure-tasks': ['tell'] });
  expect(errorsOf(await h.attempt('hw')).join()).toContain('HTTP 500');
  await h.plan('hw');
}

async function ovirt({ enrol, call, patch }, madeUp) {
  const password = plant('Ovirt');
  const engine = await SimulatedOvirt.start({ username: 'admin@internal', password, tls: selfSigned() });
  onTestFinished(() => engine.close());
  engine.add('vm', bareChassis());
  const driver_info = { ovirt_address: engine.address, ovirt_password: password, ovirt_insecure: true };
  await enrol({ name: 'vm', driver: 'staging-ovirt', driver_info: { ...driver_info, ovirt_vm_name: 'vm' } });
  expect((await call('GET', '/v1/nodes/vm/management/boot_device')).status).toBe(200);
  madeUp.push(...engine.tokens);
  await patch('vm', 'add', '/driver_info/ovirt_password', plant('OvirtWrong'));
  expect((await call('GET', '/v1/nodes/vm/management/boot_device')).fault).toContain('did not let');
}

/** What is only stored, in the shapes in which people write it. */
async function records({ enrol, ok, call, barren }) {
  const keys = ['drac_password', 'ilo_password', 'irmc_snmp_priv_password', 'snmp_auth_key', 'ipmi_hex_kg_key'];
  const driver_info = {
    ...Object.fromEntries(keys.map((key) => [key, plant(key)])),
    image_http_proxy: `user:${plant('BareProxy', '')}@${barren}`,
    deploy_kernel: `http://user:${plant('Slash', '/rest')}@${barren}/kernel`,
    deploy_ramdisk: `http://user:${plant('Space', ' rest')}@${barren}/ramdisk`,
    rescue_kernel: `http://${plant('TokenAsUser', '')}@${barren}/kernel?access_token=${plant('Query', '')}`,
  };
  const instance_info = { user_data: plant('LooseData'), image_server_password: plant('Server') };
  const { uuid: node_uuid } = await enrol({ name: 'kept', driver_info, instance_info });
  const properties = { auth_password: plant('Chap') };
  const target = { node_uuid, volume_type: 'iscsi', volume_id: 'v', boot_index: 0, properties };
  await ok('POST', '/v1/volume/targets', target);
  const args = { settings: [{ name: 'SysPwd', value: plant('Template') }], ilo_license_key: plant('Licence') };
  const steps = (more) => [{ ...step('bios.apply_configuration', args), ...more }];
  await ok('POST', '/v1/deploy_templates', { name: 'CUSTOM_A', steps: steps({ priority: 1 }) });
  await ok('POST', '/v1/runbooks', { name: 'CUSTOM_A', steps: steps({ order: 1 }) });

  const machines = [{ node: { uuid: crypto.randomUUID(), driver: 'fake-hardware', driver_info, instance_info } }];
  const { digest } = await ok('POST', '/api/migration/plan', { consignment: { machines } });
  await call('POST', '/api/migration/apply', { consignment: { machines }, digest });

  const misplaced = withLogin(`http://${barren}/`, 'Misplaced');
  for (const [method, path, body] of [
    ['POST', '/v1/nodes', { driver: 'fake-hardware', driver_info: plant('NoObject') }],
    ['POST', '/v1/nodes', { driver: misplaced }],
    ['POST', '/v1/ports', { node_uuid, address: misplaced }],
    ['PATCH', '/v1/nodes/kept', [{ op: 'replace', path: '/driver_info/absent', value: plant('Patch') }]],
    ['PUT', '/v1/nodes/kept/states/provision', { target: 'rescue', rescue_password: plant('TooEarly') }],
    ['PUT', '/v1/nodes/kept/states/provision', { target: 'active', configdrive: plant('NoDrive') }],
    ['POST', `/v1/heartbeat/${node_uuid}`, { callback_url: `http://${barren}`, agent_token: plant('Forged') }],
    ['GET', `/v1/nodes?token=${plant('InQuery', '')}`],
  ])
    expect((await call(method, path, body)).status).toBeGreaterThanOrEqual(400);
}

async function switches({ ok, call }) {
  const sshd = await standInSshd('127.0.0.1', undefined, 0, () => false);
  const v3 = { version: '3', username: 'u', password: plant('SnmpAuth'), privacy_password: plant('SnmpPriv') };
  await ok('POST', '/api/switches', { name: 'spine', snmp: v3, ssh: { private_key: plant('SshKey') } });
  const ssh = { port: sshd.port, password: plant('Ssh') };
  await ok('POST', '/api/switches', { name: 'leaf', address: '127.0.0.1', host_key: sshd.hostKey, ssh });
  expect((await call('GET', '/api/switches/leaf/ports')).fault).toContain('did not let root in');
  const changes = [{ name: 'spine', snmp: { version: '2c', community: plant('Community') } }];
  const { digest } = await ok('POST', '/api/switch-import/plan', { switches: changes });
  await ok('POST', '/api/switch-import/apply', { switches: changes, digest });
  expect((await call('PATCH', '/api/switches/spine', { snmp: { ...v3, password: [plant('List')] } })).status).toBe(400);
}

async function siteFiles({ ok, shown, barren }) {
  const yaml = `nodes:
  - name: from-yaml
    driver: fake-hardware
    driver_info: { fake_password: { from_env: PASSWORD } }
    image: { url: "${signed(`http://${barren}/a.raw`, 'SiteImage')}", checksum: "${sha256(IMAGE)}" }
switches:
  - { name: edge, snmp: { version: 2c, community: ${plant('SiteSnmp', '')} } }`;
  const sheet = `name,bmc address,bmc user,bmc password\nfrom-sheet,https://${barren},root,${plant('Sheet', '')}`;
  const read = (files) =>
    readSiteFiles(
      Object.entries(files).map(([name, text]) => fileWith(text, name)),
      { PASSWORD: plant('Environment') },
    );
  const { site } = await read({ 'a.yaml': yaml, 'a.csv': sheet });
  expect(search(JSON.stringify(site))).toHaveLength(5);
  await ok('POST', '/api/site/apply', { site, digest: (await ok('POST', '/api/site/plan', { site })).digest });
  const changed = JSON.parse(JSON.stringify(site).replaceAll('Zq7kXw9', 'Zq7kXw9New'));
  expect((await ok('POST', '/api/site/plan', { site: changed })).changes).toHaveLength(3);
  const inAddress = { nodes: [{ name: 'x', bmc_address: `root:${plant('InAddress', '')}@127.0.0.1` }] };
  await ok('POST', '/api/site/plan', { site: inAddress });

  for (const [name, text] of [
    ['b.yaml', `nodes:\n  - name: a\n    bmc_password: "${plant('Unclosed', '')}\n`],
    ['b.yaml', `nodes:\n  - name: a\n    bmc_password: *${plant('Alias', '')}\n`],
    ['b.yaml', `nodes:\n  - name: a\n    bmc_password: [${plant('YamlList', '')}]\n`],
    ['b.json', `{"nodes": [{"name": "a", "bmc_password": "${plant('Json')}"}]}`],
    ['b.csv', `name,bmc password\na,"${plant('Csv', '')}\n`],
  ]) {
    const message = await failure(read({ [name]: text }));
    expect(message).toContain(name);
    shown.push([name, message]);
  }
}

async function inspection({ ok, enrol, move, node, settled, machineUrls }) {
  const url = signed(`${await servingFiles({})}/gone`, 'RuleUrl');
  const actions = [
    { op: 'set-attribute', args: ['/driver_info/ipmi_password', plant('Rule')] },
    { op: 'log', args: ['It is {node.driver_info[ipmi_password]}'] },
  ];
  await ok('POST', '/v1/inspection_rules', { sensitive: true, actions });
  const { uuid } = await enrol({ name: 'seen', inspect_interface: 'agent' });
  await ok('POST', '/v1/ports', { node_uuid: uuid, address: BOOT_MAC });
  await move('seen', 'manage');
  const inspect = async () => {
    await ok('PUT', '/v1/nodes/seen/states/provision', { target: 'inspect' });
    await expect.poll(async () => (await node('seen')).provision_state).toBe('inspect wait');
    // Its answer is the agent's, and is meant to hold the agent's token.
    await caller(machineUrls[0])('POST', '/v1/continue_inspection', agentReport());
    return settled('seen');
  };
  expect(await inspect()).toMatchObject({ ...SUCCEEDS, driver_info: { ipmi_password: '******' } });
  const call = { op: 'api-call', args: { url, headers: { 'x-key': plant('RuleHeader', '') }, retries: 0 } };
  await ok('POST', '/v1/inspection_rules', { sensitive: true, actions: [call] });
  expect(await inspect()).toMatchObject(fails('api-call'));
}

async function logins({ url, call, services, barren }, cloud, madeUp) {
  const admin = withToken(cloud.issue('ana', ['admin'], null));
  // This answer is meant to hold the secret.
  const { secret } = (await caller(url, admin)('POST', '/api/tokens', { name: 'ci', roles: ['reader'] })).body;
  const statusOf = async (headers) =>
    (await call('GET', '/api/caller', undefined, { headers: { authorization: '', ...headers } })).status;
  const wrong = [basic('admin', plant('Basic')), bearer(plant('Bearer', '')), withToken(plant('Keystone', ''))];
  for (const headers of wrong) expect(await statusOf(headers)).toBe(401);
  expect(await statusOf(bearer(secret))).toBe(200);
  madeUp.push(secret, ...cloud.tokens.keys());
  cloud.tokens.clear();
  cloud.fault = () => 400;
  expect(await statusOf(withToken(plant('Unchecked', '')))).toBe(503);

  const address = withLogin(`http://${barren}/`, 'Thrown');
  const err = Object.assign(new Error(`Cannot use ${address}`), { input: plant('ErrorField') });
  services.log.error({ err, url: address }, `A fault of ours quotes ${address}`);
}

async function settings({ shown, barren }) {
  const start = async (values) =>
    startServer({ settings: settingsOf(values), folder: dataFolder(scratch()), log: createLog('silent') });
  for (const url of [
    `postgres://u:${plant('Database', '')}@${barren}/d?password=${plant('DatabaseQuery', '')}`,
    `postgres://u:${plant('DatabaseSlash', '/rest')}@${barren}/d`,
    `host=db password=${plant('Keywords', '')}`,
    `mysql+pymysql://u:${plant('Mysql', '#?')}@${barren}/d`,
  ]) {
    const message = await failure(start({ 'api.port': 0, 'database.connection': url }));
    expect(message).toContain('database');
    shown.push(['a failed start', message]);
  }
  for (const line of [
    plant('IniLine', ''),
    `password = a$${plant('Variable', '')}`,
    `auth_url = u:${plant('Url')}@h`,
  ]) {
    const config = join(scratch(), 'a.conf');
    writeFileSync(config, `[glance]\n${line}\n`);
    const message = await failure(loadSettings({ config }, {}));
    expect(message).toContain('line 2');
    shown.push(['the settings', message]);
  }
}

test('the search finds a secret in each encoding', () => {
  const secret = plant('Any');
  const bytes = (before) => Buffer.from(`${before}${secret}!`);
  for (const form of [
    ...[secret, encodeURIComponent(secret), JSON.stringify(JSON.stringify(secret)), bytes('').toString('hex')],
    ...['', 'a', 'ab'].map((before) => bytes(before).toString('base64')),
    ...[gzipSync(secret.repeat(9)).toString('base64'), bytes('').toString('hex').replace(/../g, '%$&')],
  ])
    expect(search(`before ${form} after`), form).not.toEqual([]);
  expect([searchFor(['made up'])(btoa('u:made up')).length > 0, search('nothing of the kind')]).toEqual([true, []]);
});

test('no planted secret is in a log, an answer, a plan, an export, a backup or a file', async () => {
  const cloud = Object.assign(await standInCloud(), { password: plant('ServiceUser') });
  const site = await watchedServer({
    ...{ ...ON_LOOPBACK, ...QUICK, ...cloud.settings('keystone_authtoken', 'glance') },
    ...{ 'conductor.automated_clean': false, 'discovery.round_seconds': 0 },
    ...{ 'deploy.image_server_user': 'u', 'deploy.image_server_password': plant('ImageServer') },
    ...{ 'glance.swift_temp_url_key': plant('Swift'), 'ovirt.password': plant('SiteOvirt') },
  });
  // A server of ours that has nothing, for the URLs that need not work.
  site.barren = new URL(await servingFiles({})).host;
  const madeUp = [];
  const sealing = vi.spyOn(site.services.vault, 'seal');
  for (const scene of [
    deploys,
    installs,
    redfish,
    pipelines,
    ovirt,
    records,
    switches,
    siteFiles,
    inspection,
    settings,
  ])
    await scene(site, madeUp);
  await logins(site, cloud, madeUp);
  await site.readEverything({
    node: ['n', 'ks', 'rf', 'hw', 'vm', 'kept', 'seen'],
    ...{ switch: ['spine', 'leaf'], kind: ['param', 'task', 'profile'], name: ['licence', 'tell', 'base'] },
  });
  expect(site.shown.map(([place]) => place).join()).toMatch(/GET \/api\/nodes\/n\/agent-logs\/\w/);
  const tokens = sealing.mock.calls.flat().filter((text) => /^[\da-f]{64}$/.test(text));
  expect(tokens.length).toBeGreaterThan(2);
  madeUp.push(...tokens);
  expect(await site.leaks(madeUp)).toEqual([]);

  // Neither a name nor `extra` is secret, so this must show in every kind of place.
  await site.enrol({ name: plant('Open', ''), extra: { note: plant('Extra') } });
  await site.ok('PUT', `/v1/nodes/${plant('Open', '')}/maintenance`, { reason: plant('Reason') });
  for (const path of ['site', 'audit', 'events']) await site.ok('GET', `/api/${path}`);
  const found = (await site.leaks()).map((line) => line.split(': ')[0]);
  const kinds = ['the log', 'the backup', 'rackwake.db-wal', 'GET /api/site', 'GET /api/audit', 'GET /api/events'];
  expect(found).toEqual(expect.arrayContaining(kinds));
});
