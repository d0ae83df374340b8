import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { selfSign } from '../src/formats/x509.ts';
import { sha256 } from '../src/platform/hash.ts';
import { errorsOf, firmware, hardwareServer, messages, profile, summaries } from './support/hardware.ts';
import { refusal, serving, servingFiles, simulated, volumesOf, writesTo } from './support/redfish.ts';

const VOLUMES = [
  { RaidLevel: 'raid1', Type: 'ssd', Bootable: true },
  { RaidLevel: 'raid5', DiskCount: 'max', StripeSize: '256 KB' },
];
const ACCOUNT = { 'ipmi/configure/user': true, 'ipmi/configure/username': 'ops' };

test('all that cannot be done is refused at once, before any change', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  const url = await servingFiles({ a: firmware('', 'bios', '2').bytes });
  await h.set('n', {
    'bios-target-configuration': { LogicalProk: 'Disabled', PowerOnDelay: 601, QuietBoot: false },
    'raid-target-config': [{ RaidLevel: 'raid6', Type: 'ssd' }],
    'flash-list': [{ File: `${url}/a`, Sha256: sha256('other') }, { File: `${url}/absent` }],
    ...ACCOUNT,
    'ipmi/configure/password': 'short',
  });
  const { problems, digest } = await h.plan('n');
  for (const part of [
    'Did you mean LogicalProc?',
    'from 0 to 600',
    'Volume 1 (raid6) does not fit',
    'has the checksum',
    'HTTP 404',
    'at least 8 characters',
  ])
    expect(messages(problems)).toContain(part);
  expect((await h.call('POST', '/api/hardware/rollouts', { select: ['n'], digest })).fault).toContain(
    'nothing was changed',
  );
  expect(writesTo(bmc)).toEqual([]);
});

test('a setting that never sticks is named, left alone by the next apply, and tried again by maintenance', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n', { faults: { droppedBiosSettings: ['PowerProfile'] } });
  await h.set('n', { 'bios-target-configuration': { PowerProfile: 'Performance' } });
  expect(errorsOf(await h.attempt('n'))).toEqual([
    'bios-configure failed: Progress stopped on these settings: PowerProfile is Balanced, not Performance.',
  ]);
  await h.ok('DELETE', '/v1/nodes/n/maintenance');
  await h.move('n', 'manage');
  const again = await h.plan('n');
  expect([again.changes, messages(again.warnings)]).toEqual([[], expect.stringContaining('did not take last time')]);

  bmc.faults.droppedBiosSettings = [];
  await h.set('n', { 'raid-target-config': VOLUMES, 'raid-skip-config': true });
  await h.apply('n', { pipeline: 'universal-maintenance' });
  expect([bmc.system.bios.attributes.PowerProfile, volumesOf(bmc)]).toEqual(['Performance', []]);
  await h.apply('n', { pipeline: 'universal-rebuild' });
  expect(volumesOf(bmc)).toEqual(['RAID1 01', 'RAID5 2345']);
});

test('a deployed machine is rebooted only on request, and its RAID never changes', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  bmc.system.raid.create({ level: 'RAID0', drives: [0] });
  await h.move('n', 'adopt');
  await h.set('n', {
    'ipmi/configure/timezone': 'CET',
    'bios-target-configuration': { QuietBoot: false },
    'raid-target-config': VOLUMES,
    'raid-clear-config': true,
  });
  expect(messages((await h.plan('n')).warnings)).toMatch(/RAID is left alone.*needs a reboot/s);
  await h.apply('n');
  expect([bmc.network.timezone, bmc.system.host.boots]).toEqual(['CET', 0]);
  await h.apply('n', { reboot_deployed: true, pipeline: 'universal-rebuild' });
  expect([bmc.system.bios.attributes.QuietBoot, volumesOf(bmc)]).toEqual([false, ['RAID0 0']]);
  expect((await h.journal('n')).filter((line) => line.includes('→')).slice(-2)).toEqual([
    'active → servicing',
    'servicing → active',
  ]);
});

test('neither a hook nor another stage is a way to the data of a deployed machine', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  await h.move('n', 'adopt');
  const calls = [];
  const url = await serving((request, response) => response.end(String(calls.push(request.url))));
  await h.define({ kind: 'task', name: 'wipe', url, destroys_data: true });
  await h.set('n', { 'ipmi/configure/timezone': 'CET', 'health-tasks': ['wipe'] });
  expect(messages((await h.plan('n')).problems)).toContain('wipe: It destroys data');
  await h.set('n', {
    'health-tasks': null,
    'bios-configure-tasks': ['raid-enable-encryption'],
    'raid-encryption-password-save': true,
  });
  const { key } = bmc.system.raid;
  await h.apply('n', { pipeline: 'universal-maintenance' });
  expect([bmc.network.timezone, bmc.system.raid.key, calls]).toEqual(['CET', key, []]);
});

test.each([
  ['dell', { 'raid-encryption-password-save': true }],
  ['generic', { 'raid-encryption-key': 'key-1', 'raid-encryption-password': 'Given-pass1' }],
])('encryption on %s follows the key and password rules', async (vendor, params) => {
  const h = await hardwareServer();
  const bmc = await h.machine('n', { vendor });
  expect((await h.plan('n')).changes).toEqual([]);
  await h.set('n', params);
  await h.apply('n');
  const values = await h.values('n', 'secrets=true');
  const serial = bmc.tree.render(bmc.system.path).SerialNumber;
  expect(bmc.system.raid.key).toEqual({
    id: params['raid-encryption-key'] ?? serial,
    password: values['raid-encryption-password'],
  });
  expect(await h.values('n')).toMatchObject({ 'raid-skip-encryption': true, 'raid-encryption-password': '******' });
});

test('a list is flashed through the proxy once, goes back only by force, and keeps the power on meanwhile', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  bmc.intercept = ({ path }) => (/Tasks\/\d/.test(path) ? { status: 202, body: { TaskState: 'Running' } } : undefined);
  const asked = [];
  const proxy = await serving(({ url }, response) => {
    asked.push(url);
    response.end(firmware('', 'bios', '0.9').bytes);
  });
  const File = `${await servingFiles({})}/old.bin`;
  await h.set('n', {
    'proxy-servers': [proxy],
    'flash-list': [{ Type: 'bin', File, Component: 'bios', Version: '0.9' }, { Type: 'reboot' }],
  });
  expect(messages((await h.plan('n')).warnings)).toContain('older version needs force');
  await h.set('n', { 'flash-list-force': true });
  const rollout = await h.start('n');
  await expect.poll(async () => (await h.look(rollout)) && bmc.tasks.all.length).toBe(1);
  expect((await h.call('PUT', '/v1/nodes/n/states/power', { target: 'power off' })).status).toBe(400);
  expect(bmc.system.host.boots).toBe(0);
  bmc.intercept = () => undefined;
  expect(errorsOf(await h.follow(rollout))).toEqual([]);
  expect([bmc.firmware.versions.bios, new Set(asked), (await h.plan('n')).changes]).toEqual([
    '0.9',
    new Set([File]),
    [],
  ]);
  expect((await h.values('n'))['flash-current-config']).toMatchObject({ bios: '0.9', bmc: '1.0.0' });
});

test("a deployed machine's BMC is not flashed ahead of a BIOS that must come first", async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  await h.move('n', 'adopt');
  const url = await servingFiles({ bios: firmware('', 'bios', '2.0').bytes, bmc: firmware('', 'bmc', '2.0').bytes });
  const list = (...names) => names.map((Component) => ({ File: `${url}/${Component}`, Component, Version: '2.0' }));
  await h.set('n', { 'flash-list': list('bios', 'bmc'), 'ipmi/configure/timezone': 'CET' });
  await h.apply('n');
  expect(bmc.firmware.versions).toMatchObject({ bios: '1.0.0', bmc: '1.0.0' });
  await h.set('n', { 'flash-list': list('bmc', 'bios') });
  await h.apply('n');
  expect(bmc.firmware.versions).toMatchObject({ bios: '1.0.0', bmc: '2.0' });
});

test("the node follows its BMC's new address and pinned certificate", async () => {
  const h = await hardwareServer();
  const [first, second] = [selfSign('old', ['127.0.0.1']), selfSign('new', ['127.0.0.1'])];
  const fingerprintOf = ({ cert }) => new X509Certificate(cert).fingerprint256;
  const bmc = await h.machine('n', { tls: first }, { driver_info: { redfish_fingerprint: fingerprintOf(first) } });
  const at = (name, value) => ({ [`ipmi/configure/${name}`]: value });
  await h.set('n', { ...at('certificate', second.cert), ...at('key', first.key) });
  expect(messages((await h.plan('n')).problems)).toContain("not that certificate's key");
  await h.set('n', {
    ...at('key', second.key),
    ...at('network', true),
    ...at('ip-mode', 'static'),
    ...at('address', '127.0.0.9'),
    ...at('netmask', '255.0.0.0'),
  });
  await h.apply('n');
  expect((await h.node('n')).driver_info).toMatchObject({
    redfish_address: `https://127.0.0.9:${bmc.port}`,
    redfish_fingerprint: fingerprintOf(second),
  });
  await h.set('n', at('ip-mode', 'dhcp'));
  expect(messages((await h.plan('n')).problems)).toContain('could leave 127.0.0.9 for anywhere');
});

test("a profile's key goes to no BMC until its node is managed", async () => {
  const h = await hardwareServer();
  const bmc = await simulated();
  await h.enrol({ name: 'n', driver: 'redfish', driver_info: bmc.driverInfo });
  const { cert, key } = selfSign('fleet', ['127.0.0.1']);
  const params = { 'ipmi/configure/certificate': cert, 'ipmi/configure/key': key, 'ipmi/configure/timezone': 'CET' };
  await h.define(profile('global', params));
  const hasKey = () => JSON.stringify(bmc.requests).includes('PRIVATE KEY');
  expect(messages((await h.plan('n')).warnings)).toContain('its key is from a profile');
  await h.apply('n');
  expect([bmc.network.timezone, hasKey()]).toEqual(['CET', false]);
  await h.move('n', 'manage');
  await h.apply('n');
  expect(hasKey()).toBe(true);
});

const staticAt = (address, more = {}) =>
  Object.fromEntries(
    Object.entries({ network: true, 'ip-mode': 'static', address, netmask: '255.255.255.0', ...more }).map(
      ([name, value]) => [`ipmi/configure/${name}`, value],
    ),
  );

test('an address at which the BMC would be lost is refused', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  await h.enrol({ name: 'other', driver: 'redfish', driver_info: { redfish_address: 'https://127.0.0.8' } });
  for (const [params, problem] of [
    [staticAt('127.0.0.8'), 'The BMC of other has the address 127.0.0.8'],
    [staticAt('127.0.0.255'), "no host's address on 127.0.0.0/24"],
    [staticAt('127.0.0.9', { gateway: '127.0.1.1' }), "another host on the BMC's network, 127.0.0.0/24"],
    [staticAt('127.0.0.9', { gateway: '127.0.0.9' }), 'another host'],
    [staticAt('2001:db8::7'), "Write the prefix's length"],
    [staticAt('127.0.0.9', { netmask: 24 }), 'Write one such as 255.255.255.0'],
    [staticAt('ff02::1', { netmask: 64 }), "no host's address on ff02::/64"],
    [staticAt('2001:db8::7', { netmask: 64, gateway: '2001:db9::1' }), "BMC's network, 2001:db8::/64"],
    [staticAt('127.0.0.9', { gateway: 'fe80::1' }), 'another host'],
  ]) {
    await h.set('n', params);
    expect(messages((await h.plan('n')).problems)).toContain(problem);
  }
  await h.set('n', staticAt('127.0.0.9', { gateway: '127.0.0.2' }));
  expect([(await h.plan('n')).problems, writesTo(bmc)]).toEqual([[], []]);
});

test('a BMC gets an IPv6 address beside those that it has, and the node stays on IPv4', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  bmc.network.ipv6.push({ Address: '2001:db8::5054:ff:fefd:1', PrefixLength: 64, AddressOrigin: 'SLAAC' });
  await h.set('n', staticAt('2001:DB8:0::7', { netmask: 64, gateway: 'FE80::0:1' }));
  await h.apply('n');
  expect(bmc.network.nic).toMatchObject({
    DHCPv4: { DHCPEnabled: true },
    IPv6StaticAddresses: [{ Address: '2001:db8::7', PrefixLength: 64 }],
    IPv6StaticDefaultGateways: [{ Address: 'fe80::1' }],
  });
  expect(await h.values('n')).toMatchObject({ 'ipmi/address-v6': '2001:db8::7', 'ipmi/address': '127.0.0.1' });
  expect([(await h.node('n')).driver_info.redfish_address, (await h.plan('n')).changes]).toEqual([bmc.url, []]);
});

test("a BMC's address is reserved in our DHCP server once it is managed, and one that is held is refused", async () => {
  const h = await hardwareServer({ 'dhcp.enabled': false, 'subnet:a.cidr': '127.0.9.0/24' });
  const bmc = await simulated();
  await h.enrol({ name: 'n', driver: 'redfish', driver_info: bmc.driverInfo });
  const [mac, other] = ['52:54:00:fd:00:01', '52:54:00:00:00:08'];
  await h.ok('PUT', '/api/addresses/127.0.9.8', { mac: other });
  await h.set('n', staticAt('127.0.9.8'));
  expect(messages((await h.plan('n')).problems)).toContain(`127.0.9.8 is already reserved to ${other}`);

  const reserved = async () => (await h.ok('GET', `/api/addresses?mac=${mac}`)).addresses.map((each) => each.address);
  await h.set('n', staticAt('127.0.9.9'));
  await h.apply('n');
  expect(await reserved()).toEqual([]);
  await h.move('n', 'manage');
  await h.set('n', { 'ipmi/configure/reserve-ip': false });
  expect((await h.plan('n')).changes).toEqual([]);
  await h.set('n', { 'ipmi/configure/reserve-ip': null });
  expect(summaries(await h.plan('n'))).toEqual([`DHCP reservation ${mac}: none → 127.0.9.9`]);
  await h.apply('n');
  expect(await reserved()).toEqual(['127.0.9.9']);
  await h.set('n', staticAt('127.0.9.10'));
  await h.apply('n');
  expect([await reserved(), (await h.plan('n')).changes]).toEqual([['127.0.9.10'], []]);
});

test("a site's file does not take a node back to the login and address that a pipeline has replaced", async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  const entry = { name: 'n', bmc_address: bmc.url, bmc_username: 'admin', bmc_password: bmc.account.password };
  const plan = (more = {}) => h.ok('POST', '/api/site/plan', { site: { nodes: [{ ...entry, ...more }] } });
  expect(summaries(await plan({ bmc_password: 'another' }))).toEqual(['change driver_info.redfish_password']);
  await h.set('n', { ...ACCOUNT, 'ipmi/configure/generate-random-password': true });
  await h.apply('n');
  expect(summaries(await plan({ bmc_address: 'https://127.0.0.8' }))).toEqual([expect.stringContaining('password')]);

  await h.set('n', staticAt('127.0.0.9'));
  await h.apply('n');
  const { changes, warnings } = await plan();
  expect([changes, messages(warnings)]).toEqual([
    [],
    expect.stringContaining('has set redfish_address, redfish_username, redfish_password.'),
  ]);
  expect(summaries(await plan({ driver_info: { redfish_password: 'reset' } }))).toEqual([
    'change driver_info.redfish_password',
  ]);
});

test('RAID 1E and 00 are built where the controller lists them, and nothing is deleted for a level it may lack', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  const rare = [{ RaidLevel: 'raid00', Type: 'ssd' }, { RaidLevel: 'raid1e' }];
  await h.set('n', { 'raid-target-config': rare });
  await h.apply('n');
  expect(volumesOf(bmc)).toEqual(['RAID00 01', 'RAID1E 234']);
  const redo = { 'raid-skip-config': null, 'raid-clear-config': true };
  await h.set('n', redo);
  expect((await h.plan('n')).changes).toEqual([]);

  await h.set('n', { 'raid-target-config': [{ RaidLevel: 'concat' }] });
  expect(messages((await h.plan('n')).problems)).toContain('(concat) cannot be asked for over Redfish');
  bmc.intercept = ({ path }) => {
    const body = bmc.tree.render(path);
    return body?.StorageControllers && { status: 200, body: { ...body, StorageControllers: [{ Name: 'Reticent' }] } };
  };
  await h.set('n', { 'raid-target-config': [{ RaidLevel: 'raid1e', DiskCount: 4 }] });
  expect(messages((await h.plan('n')).problems)).toContain('needs a level that no controller has');
});

test('a node does not follow its address to another BMC, nor change the volumes there', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  bmc.system.raid.create({ level: 'RAID0', drives: [0] });
  const { url } = bmc;
  // Whatever answers at the new address shows another MAC.
  bmc.intercept = ({ method, path, headers }) =>
    method === 'GET' && headers.host.startsWith('127.0.0.9') && /Managers.*EthernetInterfaces\/1$/.test(path)
      ? { status: 200, body: { ...bmc.tree.render(path), MACAddress: '52:54:00:FD:00:02' } }
      : undefined;
  await h.set('n', { ...staticAt('127.0.0.9'), 'raid-target-config': VOLUMES, 'raid-clear-config': true });
  expect(errorsOf(await h.attempt('n'))).toEqual([expect.stringContaining('Another BMC answers there')]);
  expect([(await h.node('n')).driver_info.redfish_address, volumesOf(bmc)]).toEqual([url, ['RAID0 0']]);
  expect((await h.ok('GET', '/api/nodes/n/hardware/check')).differences).toEqual([]);
});

test('a password that the BMC took in a run that failed is found by the next', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  await h.set('n', { ...ACCOUNT, 'ipmi/configure/username': 'admin', 'ipmi/configure/generate-random-password': true });
  bmc.intercept = async (request) => {
    if (request.method !== 'PATCH') return undefined;
    await bmc.tree.find(request.path).patch(request);
    bmc.sessions.expire();
    return refusal(500, 'InternalError', `Cannot log ${request.body.Password}`);
  };
  expect(errorsOf(await h.attempt('n'))).toEqual([expect.stringContaining('Cannot log ******')]);
  bmc.intercept = () => undefined;
  await h.ok('DELETE', '/v1/nodes/n/maintenance');
  await h.move('n', 'manage');
  await h.apply('n');
  expect(await h.call('GET', '/v1/nodes/n/management/boot_device')).toMatchObject({ status: 200 });
  expect([writesTo(bmc, /Accounts/).length, bmc.accounts.refusals]).toEqual([1, 0]);
});

test('a password that the BMC refuses is not tried again and again', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n');
  await h.set('n', { ...ACCOUNT, 'ipmi/configure/username': 'admin', 'ipmi/configure/password': 'too-simple' });
  bmc.intercept = ({ method, body }) =>
    method === 'PATCH' ? refusal(400, 'PropertyValueFormatError', `${body.Password} is weak`) : undefined;
  expect(errorsOf(await h.attempt('n'))).toEqual([expect.stringContaining('****** is weak')]);
  for (let checks = 0; checks < 5; checks++) await h.ok('GET', '/api/nodes/n/hardware/check');
  expect(bmc.accounts.refusals).toBe(1);
});

test('discovery reads every inventory and leaves the provision state alone', async () => {
  const h = await hardwareServer();
  const bmc = await h.machine('n', { vendor: 'dell' });
  bmc.network.ipv6.push({ Address: '2001:DB8::7', PrefixLength: 64, AddressOrigin: 'DHCPv6' });
  await h.set('n', { 'ipmi/prefer-v6': true, 'rs-debug-enable': true });
  await h.apply('n', { pipeline: 'universal-discover' });
  expect(await h.values('n')).toMatchObject({
    'ipmi/enabled': true,
    'ipmi/macaddr': '52:54:00:fd:00:01',
    'ipmi/address-v4': '127.0.0.1',
    'ipmi/address': '2001:db8::7',
    'ipmi/netmask': '64',
    'ipmi/ipsrc': 'dhcp',
    'bios-driver': 'dell',
    'bios-current-configuration': { LogicalProc: 'Enabled' },
    'raid-current-config': [{ id: 'RAID.SL.3-1', volumes: [] }],
    'flash-current-config': { bios: '1.0.0', bmc: '1.0.0' },
  });
  const journal = (await h.journal('n')).join('\n');
  expect(journal).toContain('Debug: ipmi-inventory has the tasks ipmi-inventory. ipmi/prefer-v6=true (node)');
  expect(journal).not.toContain('cleaning');
});
