/** Follows each page of the manual, line by line. A page with no scene below is run against an empty server. */
import { X509Certificate } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import bcrypt from 'bcryptjs';
import { expect, onTestFinished, test } from 'vitest';
import { findConnection } from '../../src/client/connection.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { diskHolds } from '../../src/sim/rack.ts';
import { writeFacts } from '../../src/store/facts.ts';
import { installerWith, mirror } from '../support/anaconda.ts';
import { selfSigned } from '../support/certificates.ts';
import { layoutOfFile } from '../support/disk-images.ts';
import { qcow2Of } from '../support/images.ts';
import { EXAMPLES, exampleWith, PAGES } from '../support/manual/pages.ts';
import { statementsOf } from '../support/manual/shell.ts';
import { fileWith, macOf, shown } from '../support/networking.ts';
import { CHECKOUT, RACKWAKE, run } from '../support/programs.ts';
import { aDisk } from '../support/records.ts';
import { QUICK, simulated } from '../support/redfish.ts';
import { caller, testServer } from '../support/server.ts';
import { IMAGE } from '../support/simulated.ts';
import { cabledNode, VLAN_PLAN } from '../support/switch.ts';
import { StandInTriton } from '../support/triton.ts';
import { ownPostgres } from './support/cluster.ts';
import { namespace } from './support/network.ts';
import { readerOf } from './support/reader.ts';

/** The lines that are only parsed, as `PAGE: LINE`: how many there are, and why. */
const NOT_RUN = [
  [/^README: npm (start|test)|^first-machine: npm install/, 3, 'the `install` lab installs and starts a fresh clone'],
  [/^backup: npx vitest/, 1, "it rewrites the checkout's fixtures"],
  [/: rackwake setup/, 5, 'it downloads packages for minutes, as the `newcomer` and `arm64` labs do'],
  [
    /^service: (?!rackwake)/,
    9,
    'it changes the host, or needs a container engine. The `service` lab goes as far as it can',
  ],
  [/^booting: echo 'deb/, 1, 'it only prepares a `rackwake setup`'],
  [/^cluster: rackwake serve/, 3, 'the `cluster` lab starts these roles on PostgreSQL'],
  [/^console: rackwake node console web-1 +#/, 1, 'it needs a keyboard, which the `console` lab has'],
  [/^cli: .*fish/, 1, 'it is not for bash. The `doctor` lab completes in fish'],
  [/^switches: rackwake switch configure/, 1, 'it needs a configured switch, which the `switch` lab has'],
  [/^explain: /, 1, 'it needs a planted fault: the demo is run in its place, below'],
];

const LINES = EXAMPLES.filter(({ kind }) => ['shell', 'session'].includes(kind)).flatMap((example) =>
  statementsOf(example).map((statement) => ({ ...statement, page: example.page })),
);
const fits = (pattern) => (line) => pattern.test(`${line.page}: ${line.text}`);
const TO_RUN = LINES.filter((line) => !NOT_RUN.some(([pattern]) => fits(pattern)(line)));

const QCOW2 = qcow2Of(IMAGE);
/** The config drive is one more entry in the partition table. */
const holdsImage = ({ disk }) => diskHolds(disk, IMAGE, 512);
const afterPrompt = (session) => session.replace(/^\$ .*\n/, '');
const STANZA = 'leaf8:\n  objtype=node\n  nodetype=switch\n  switch=core1\n  switchport=8';
const CORE_STANZA = 'core1:\n  objtype=node\n  nodetype=switch';

const SETTINGS = {
  agent: { 'agent.deploy_logs_collect': 'always' },
  anaconda: { 'anaconda.shutdown_timeout': 1 },
  'dhcp-and-dns': {
    'dhcp.enabled': false,
    'subnet:a.cidr': '127.0.0.0/8',
    'dns.zone': 'fleet.example.org',
    'dns.enabled': false,
  },
  discovery: { 'dhcp.enabled': false, 'subnet:a.cidr': '127.0.0.0/8' },
  'first-machine': { 'conductor.automated_clean': true },
  switches: { 'dhcp.enabled': false, 'subnet:a.cidr': '127.0.0.0/8' },
  pipelines: QUICK,
  vlans: VLAN_PLAN,
  async triton(scene) {
    scene.triton = new StandInTriton();
    onTestFinished(() => scene.triton.close());
    return scene.triton.listen();
  },
};

/** Each sets up what its page takes for granted, and checks what the lines did. Lines that it leaves are run after it. */
const SCENES = {
  async agent({ rack, enrolled, through, ends }) {
    const [n1] = await rack('ipmi');
    await enrolled('n1', n1, ['manage', 'provide', 'deploy', 'rebuild']);
    expect((await through('node show')).stdout).toMatch(/ssh rescue@/);
    await through('unrescue');
    await ends('n1', 'active');
  },

  async anaconda({ enrol, ok, move, node, origin, write, swap, through, upTo, ends }) {
    const tar = gzipSync('stand-in for a root archive');
    const { url } = await mirror({
      '/os/': (answer) => answer.end(),
      '/rocky9.tar.xz': tar,
      '/SHA256SUMS': `${sha256(tar)}  rocky9.tar.xz\n`,
    });
    swap('http://mirror.example/9/BaseOS/x86_64', url);
    swap('http://images.example', url);
    for (const name of ['web.ks', 'new.ks']) write(name, "timezone {{ ks_vars.zone | default('UTC') }}\nautopart\n");
    for (const number of [1, 2]) {
      const { uuid } = await enrol({ name: `web${number}`, boot_interface: 'ipxe' });
      await ok('POST', '/v1/ports', { node_uuid: uuid, address: macOf(number) });
      await move(uuid, 'manage');
    }
    async function installer(number) {
      await expect.poll(async () => (await node(`web${number}`)).provision_state).toBe('wait call-back');
      return installerWith((await caller(origin)('GET', `/boot/${macOf(number)}/script.ipxe`)).body);
    }
    const install = async (number) => (await installer(number)).report('end');
    for (const number of [1, 2]) await Promise.all([through(`node deploy web${number}`), install(number)]);
    expect((await through('kickstart render web1')).stdout).toContain('timezone Europe/Oslo');

    await upTo('curl');
    await ok('PUT', '/v1/nodes/web1/states/provision', { target: 'rebuild' });
    const { token, report } = await installer(1);
    swap('{{ heartbeat_url }}', `${origin}/v1/heartbeat/${(await node('web1')).uuid}`);
    swap('{{ agent_token }}', token);
    await through('curl');
    await expect.poll(async () => JSON.stringify((await node('web1')).driver_internal_info)).toContain('Still copying');
    await report('end');
    await ends('web1', 'active');
  },

  async backup({ enrol, server, home, env, swap, through }) {
    await enrol({ name: 'kept' });
    const postgres = await ownPostgres();
    await postgres.create();
    swap('postgres://rackwake@db/rackwake', postgres.url);
    copyFileSync(join(server.folder.root, 'secrets.key'), join(home, 'secrets.key'));
    await through('backup site.backup');
    Object.assign(env, { RACKWAKE_DATA: join(home, 'empty'), OS_CLOUD: '' });
    await through('resume --database');
    const key = { 'database.secrets_key_file': join(home, 'secrets.key') };
    const moved = await testServer({ 'database.connection': postgres.url, ...key });
    expect(await moved.move('kept', 'manage')).toMatchObject({ provision_state: 'manageable' });
  },

  async booting({ rack, enrolled, server, through, ends }) {
    for (const name of ['vmlinuz', 'initrd']) writeFileSync(join(server.folder.images, name), name);
    await enrolled('NODE', ...(await rack('ipmi')), ['manage', 'provide'], { instance_info: {} });
    await through('node deploy');
    await ends('NODE', 'active');
    expect((await through('serve')).stdout).toContain('leasing 2001:db8::100-2001:db8::1ff');
  },

  async cli({ enrol, ok, move, through }) {
    for (let number = 1; number <= 40; number++) await enrol({ name: `r1-n${String(number).padStart(2, '0')}` });
    await ok('PUT', '/v1/nodes/r1-n07/traits/CUSTOM_GPU');
    await move('r1-n07', 'manage');
    expect((await through('node power')).stdout).toBe('r1-n07 is on.\n');
  },

  async console({ rack, enrolled, node, through }) {
    await enrolled('web-1', ...(await rack('ipmi')));
    await through('--enable');
    expect(await node('web-1')).toMatchObject({ console_enabled: true });
    await through('--disable');
    expect(await node('web-1')).toMatchObject({ console_enabled: false });
  },

  async deploying({ rack, enrolled, published, write, ok, move, node, through, ends }) {
    const [web1] = await rack('ipmi');
    await enrolled('web1', web1);
    for (const name of ['debian', 'root', 'root-v2']) published[`/images.example/${name}.qcow2`] = QCOW2;
    published['/images.example/SHA512SUMS'] = `${sha256(QCOW2)}  debian.qcow2\n`;
    write('cloud-config.yaml', '#cloud-config\nhostname: web1\n');
    await through('--user-data');
    expect(String((await layoutOfFile(web1.disk)).drive('user_data'))).toContain('#cloud-config');

    const { image_source, image_checksum } = (await node('web1')).instance_info;
    await move('web1', 'undeploy');
    await ok('PATCH', '/v1/nodes/web1', [
      { op: 'add', path: '/instance_info', value: { image_source, image_checksum } },
    ]);
    await through('--config-drive');
    await ends('web1', 'active');
    expect(String((await layoutOfFile(web1.disk)).drive('meta_data.json'))).toContain('ssh-ed25519 AAAA');

    // A simulated machine cannot run an image's GRUB, so fake hardware takes the partition images.
    await ok('DELETE', '/api/nodes/web1');
    await ok('POST', '/v1/nodes', { name: 'web1', driver: 'fake-hardware' });
    await through('--preserve-ephemeral');
    expect((await node('web1')).instance_info).toMatchObject({
      root_gb: 40,
      ephemeral_gb: 200,
      preserve_ephemeral: true,
    });
  },

  async 'dhcp-and-dns'({ enrol, ok, home, swap, finish }) {
    swap('dhcpd -t', 'dhcpd -t -cf /etc/dhcp/dhcpd.conf');
    await ok('POST', '/v1/ports', { node_uuid: (await enrol({ name: 'web1' })).uuid, address: macOf(1) });
    await ok('PUT', '/api/addresses/127.2.0.7', { mac: macOf(1) });
    await finish();
    expect(readFileSync(join(home, 'etc/hosts.rackwake'), 'utf8')).toMatch(/127\.2\.0\.7\s+web1/);
  },

  async discovery({ rack, ok, node, patch, write, through, aside }) {
    await ok('POST', '/api/switches', { name: 'tor1' });
    write('rack12.csv', 'Service tag,Switch,Port,Default password\n7XK2M93,tor1,9,calvin\n');
    await through('node import');
    for (const name of ['n1', '7xk2m93']) expect(await node(name)).toMatchObject({ provision_state: 'enroll' });

    // What discovery would have found.
    const [{ driverInfo, machine }] = await rack('generic');
    await patch('n1', 'add', '/driver_info', driverInfo);
    await ok('POST', '/v1/ports', { node_uuid: (await node('n1')).uuid, address: machine.options.mac });
    await through('node inspect');
    expect((await node('n1')).properties).toMatchObject({ cpu_arch: 'x86_64' });

    await patch('n1', 'add', '/driver_info/redfish_password', "the old board's");
    write('label.txt', `${driverInfo.redfish_password}\n`);
    await through('node replace');
    await aside('rackwake node power n1 on');
  },

  async disks({ rack, enrolled, node, through, ends }) {
    const [web1] = await rack('ipmi');
    const [root] = web1.machine.options.disks;
    root.serial = 'S3Z9NB0K';
    const kept = { name: fileWith('kept.disk', IMAGE), wwn: '0x5000c500a1b2c3d4' };
    web1.machine.options.disks.push(kept);
    writeFileSync(root.name, IMAGE, { flag: 'r+' });
    await enrolled('web1', web1);
    await through('erase_devices_express');
    await ends('web1', 'manageable');
    expect([await holdsImage(web1), await diskHolds(kept.name, IMAGE)]).toEqual([false, true]);

    // A simulated machine has no mdadm, so the cleaning is only accepted. The `lifecycle` lab builds arrays.
    await through('create_configuration');
    expect((await node('web1')).target_raid_config.logical_disks).toHaveLength(2);
  },

  async 'first-machine'({ rack, env, write, swap, through, aside }) {
    const [overRedfish, overIpmi] = await rack('dell', 'ipmi');
    expect((await through('serve')).stdout).toContain('leasing 192.0.2.100-192.0.2.199');
    swap('https://198.51.100.21', overRedfish.driverInfo.redfish_address);
    env.RACKWAKE_BMC_PASSWORD = overRedfish.driverInfo.redfish_password;
    await through('# Redfish');
    await aside('rackwake node delete web1');
    swap('198.51.100.21', `127.0.0.1:${overIpmi.driverInfo.ipmi_port}`);
    env.RACKWAKE_BMC_PASSWORD = overIpmi.driverInfo.ipmi_password;
    write('debian.qcow2', QCOW2);
    write('SHA256SUMS', `${sha256(QCOW2)}  debian.qcow2\n`);
    await through('node deploy');
    expect(await holdsImage(overIpmi)).toBe(true);
    Object.assign(env, { OS_CLOUD: '', OS_CLIENT_CONFIG_FILE: '' });
    expect((await through('baremetal node list')).stdout).toMatch(/web1.*active/);
  },

  async 'from-digital-rebar'({ rack, enrolled, standIn, through }) {
    await enrolled('r12-n01', ...(await rack('dell')));
    const raid = [{ RaidLevel: 'raid1', DiskCount: '2', Type: 'ssd' }];
    standIn('drpcli', JSON.stringify({ 'raid-target-config': raid, 'raid-clear-config': true }));
    expect((await through('hardware plan', 2)).stdout).toMatch(/r12-n01[\s\S]*raid1/);
  },

  async 'from-ironic'({ node, swap, standIn, through }) {
    // A second Rackwake stands in for Ironic, with no secrets to read. The `openstack` lab has the real one.
    const ironic = await testServer();
    await ironic.enrol({ name: 'n', conductor_group: 'east' });
    await ironic.move('n', 'manage', 'provide');
    swap('https://ironic.example.org:6385', ironic.url);
    swap('IRONIC_DATABASE=...', 'IRONIC_DATABASE=');
    standIn('openstack', 'token');
    await through('migrate resume');
    expect([(await ironic.node('n')).maintenance, (await node('n')).provision_state]).toEqual([true, 'available']);
    await through('migrate back');
    expect(await ironic.node('n')).toMatchObject({ maintenance: false });
  },

  async 'from-xcat'({ rack, env, write, standIn, through, ends }) {
    const [{ driverInfo, machine }] = await rack('ipmi');
    machine.powerOn(null);
    standIn('lsdef', `${CORE_STANZA}\n${STANZA}`);
    await through('switch import');
    standIn('lsdef', `cn01: bmc=127.0.0.1:${driverInfo.ipmi_port}\ncn01: mac=${machine.options.mac}`);
    write('logins.yaml', exampleWith('from-xcat', '# logins.yaml'));
    env.BMC_PASSWORD = driverInfo.ipmi_password;
    await through('node adopt');
    await ends('cn01', 'active');
    expect(machine.running).toBe('disk');
  },

  async hardware({ env, home, swap, through, aside, node }) {
    const tls = selfSigned();
    const bmc = await simulated({ vendor: 'dell', username: 'root', tls });
    env.RACKWAKE_BMC_PASSWORD = bmc.account.password;
    const { fingerprint256 } = new X509Certificate(tls.cert);
    // With no terminal nobody can be asked about the certificate.
    swap('https://bmc-17', `${bmc.url} --fingerprint ${fingerprint256}`);
    await through('node add');
    expect(await node('n17')).toMatchObject({ driver: 'redfish' });
    swap('bmc-17', `${new URL(bmc.url).host} --no-ipmi`);
    swap('3A:F1:...', fingerprint256);
    await through('bmc probe');
    expect(readFileSync(join(home, 'n17.yaml'), 'utf8')).toContain('redfish_fingerprint');
    await aside('rackwake node delete n17');
    await aside('baremetal create n17.yaml');
  },

  async images({ rack, enrolled, published, finish }) {
    const machines = await rack('ipmi', 'ipmi', 'ipmi');
    for (const [at, machine] of machines.entries()) await enrolled(`web${at + 1}`, machine);
    const examples = exampleWith('images', 'cloud-images').matchAll(
      /from=https:\/(\S+)[^$]*\$from\/(\S+).*\$from\/(\S+)/g,
    );
    for (const [, folder, image, sums] of examples) {
      published[`${folder}/${image}`] = QCOW2;
      published[`${folder}/${sums}`] = `${sha256(QCOW2)}  ${image}\n`;
    }
    await finish();
    expect(await Promise.all(machines.map(holdsImage))).toEqual([true, true, true]);
  },

  async inspection({ rack, enrolled, node, finish, ends }) {
    await enrolled('n1', ...(await rack('ipmi')));
    await finish();
    await ends('n1', 'manageable');
    expect((await node('n1')).properties).toMatchObject({ cpu_arch: 'x86_64' });
  },

  async kickstart({ write, through, aside }) {
    write('web.ks', 'text\nauth --useshadow\nrootpw pass#word\npart / --size=20G\nautopart\n');
    expect((await through('validate', 1)).stdout).toBe(afterPrompt(exampleWith('kickstart', '$ rackwake')));
    const { stdout } = await aside('rackwake kickstart validate --ks-version RHEL9 --json web.ks', 1);
    const shortened = (_, value) => (Array.isArray(value) ? [{ ...value[0], message: '...' }] : value);
    expect(JSON.parse(stdout, shortened)).toEqual(JSON.parse(exampleWith('kickstart', '{"file"')));
  },

  async networking(reader) {
    const { enrol, ok, write, finish } = reader;
    write('zones.yaml', exampleWith('networking', 'zones: ['));
    await ok('POST', '/v1/ports', { node_uuid: (await enrol({ name: 'web1' })).uuid, address: '52:54:00:12:34:56' });
    const { uuid: node_uuid } = await enrol({ name: 'web2' });
    const bond = await ok('POST', '/v1/portgroups', { node_uuid, name: 'web2-bond0' });
    await ok('POST', '/v1/ports', { node_uuid, address: macOf(2), portgroup_uuid: bond.uuid });
    await finish();
    expect((await shown(reader)).map(({ vnics }) => vnics.length)).toEqual([1, 1]);
  },

  async operations({ enrol, server, write, swap, through }) {
    await enrol({ name: 'r1-n01' });
    const { password } = await findConnection({ data: server.folder.root }, {});
    // The stream has no end, so curl is given one, and says so with 28.
    swap('-u admin', `-u admin:${password} --max-time 3 --include`);
    expect((await through('curl', 28)).stdout).toMatch(/200 OK[\s\S]*text\/event-stream/);
    write('etc/ironic/ironic.conf', '[DEFAULT]\nrpc_transport = none\n[api]\nport = 6000\n');
    write('overrides.conf', '[api]\nport = 6001\n');
    expect((await through('serve')).stdout).toMatch(/No effect +\[DEFAULT\] rpc_transport[\s\S]*:6001\n$/);
  },

  async pipelines({ rack, enrolled, through }) {
    const [good, other] = await rack('dell', 'dell');
    await enrolled('n17', good);
    await enrolled('r12-n01', other);
    other.bmc.system.bios.attributes.PowerProfile = 'Performance';
    expect((await through('hardware plan', 2)).stdout).toContain('PowerProfile');
  },

  async production({ server, write, inFolders, aside }) {
    const { cert, key } = selfSigned();
    const settings = exampleWith('production', '[api]').replace('rack.example.org', 'localhost');
    const files = {
      'rackwake.conf': inFolders(settings),
      'api.crt': cert,
      'api.key': key,
      htpasswd: `ana:${bcrypt.hashSync('pw', 4)}\n`,
    };
    for (const [name, content] of Object.entries(files)) write(`etc/rackwake/${name}`, content);
    const { client, stdout } = await aside('rackwake serve --config /etc/rackwake/rackwake.conf');
    expect(stdout).not.toMatch(/Missing|No effect/);
    expect(await client('whoami')).toContain('admin');

    const { body: metrics } = await (await server.as('reader')).call('GET', '/metrics');
    const named = PAGES.find(({ name }) => name === 'production').spans.filter((span) => span.startsWith('rackwake_'));
    expect(named).not.toEqual([]);
    for (const name of named) expect(metrics).toContain(`# TYPE ${name} `);
  },

  async security({ env, server, swap, through, upTo, aside }) {
    await upTo('OS_TOKEN');
    const { secret } = JSON.parse((await aside('rackwake token create other --role reader --json')).stdout);
    swap('https://rack.example.org:6385', server.url);
    swap('rwk_...', secret);
    env.OS_CLOUD = '';
    await through('OS_TOKEN');
  },

  async site({ env, home, write, onLoopback, through, aside }) {
    Object.assign(env, { BMC_PASSWORD: 'secret', SNMP_COMMUNITY: 'secret' });
    write('site.yaml', onLoopback(readFileSync(join(CHECKOUT, 'docs/examples/site.yaml'), 'utf8')));
    write('defaults.yaml', 'defaults: {resource_class: general}\n');
    copyFileSync(join(CHECKOUT, 'test/fixtures/site/rack.xlsx'), join(home, 'rack.xlsx'));
    await through('export');
    await aside('rackwake apply -f site.yaml --dry-run');
  },

  async storage({ enrol, server, published, write, swap, through, ends }) {
    // A simulated machine has no LVM, so fake hardware takes the deploy. The `storage` lab carries one out.
    const { uuid } = await enrol({ name: 'web1' });
    const inventory = {
      disks: ['sda', 'sdb'].map((name) => aDisk(name, 447, { serial: name })),
      memory: { physical_mb: 16_384 },
    };
    await server.services.store.write((tx) => writeFacts(tx, uuid, 'inventory', { inventory, plugin_data: {} }));
    const root = gzipSync(Buffer.alloc(10_240).fill('ustar', 257, 262));
    published['/images.example/root.tar.zst'] = root;
    swap('DIGEST', sha256(root));
    write('mirror.ks', exampleWith('storage', '# mirror.ks'));
    write('ROOT/etc/os-release', 'ID=debian\n');
    expect((await through('kickstart plan')).stdout).toContain('Volume group vg0');
    await through('node deploy');
    await ends('web1', 'active');
  },

  async switches({ write, standIn, through }) {
    write('community.txt', 'secret\n');
    standIn('lsdef', STANZA);
    standIn('mkdef');
    expect((await through('mkdef')).stdout).toMatch(/leaf7:[\s\S]*leaf8:/);
  },

  async triton({ write, through, triton }) {
    const { uuid, sysinfo } = triton.addServer('meta');
    const mac = sysinfo['Network Interfaces'].ixgbe1['MAC Address'];
    const network = (name, third, more) => ({
      ...{ network: name, nic_tag: name },
      east1: { subnet: `10.1.${third}.0/24`, gateway: `10.1.${third}.1`, ...more },
    });
    const file = {
      ...{ this_az: 'east1', azs: ['east1'], manta_nodes: [uuid], nic_mappings: { [uuid]: { manta: { mac } } } },
      admin: network('admin', 0),
      manta: network('manta', 8, { vlan_id: 308, start: '10.1.8.10', end: '10.1.8.250' }),
    };
    write('east1.json', JSON.stringify(file));
    write('servers.txt', `${uuid}\n`);
    // What the script prints on a server that has none of the old services.
    triton.execute = async () => 'That is all.';
    expect((await through('networking show')).stdout).toContain('reboot pending');
    expect(triton.vnics()).toHaveLength(1);
  },

  async 'virtual-media'({ rack, enrolled, write, move, finish }) {
    const [machine] = await rack('generic');
    await enrolled('NODE', machine);
    write('network_data.json', JSON.stringify({ links: [], networks: [], services: [] }));
    await finish();
    await move('NODE', 'provide', 'deploy');
    expect(await holdsImage(machine)).toBe(true);
  },

  async vlans(reader) {
    const { patch, move, swap, finish, ends } = reader;
    const { ports, now } = await cabledNode(reader, { name: 'web1', network_interface: 'noop' });
    await patch('web1', 'add', '/automated_clean', false);
    await move('web1', 'manage');
    for (const [from, to] of Object.entries({ PORT: ports[0].uuid, leaf1: 'a', swp7: 'Et1' })) swap(from, to);
    await finish();
    await ends('web1', 'active');
    expect(now()).toBe('120 closed');
  },
};

for (const page of new Set([...TO_RUN.map((line) => line.page), ...Object.keys(SCENES)])) {
  const lines = TO_RUN.filter((line) => line.page === page);
  test(`${page}: ${lines.length} lines`, async () => {
    const [extras, settings] = [{}, SETTINGS[page]];
    const reader = await readerOf(lines, typeof settings === 'function' ? await settings(extras) : settings);
    await SCENES[page]?.({ ...reader, ...extras });
    await reader.finish();
  });
}

for (const [pattern, count, why] of NOT_RUN)
  test(`${count} of ${LINES.length} lines are not run, since ${why}`, () => {
    expect(LINES.filter(fits(pattern)).map(({ text }) => text)).toHaveLength(count);
  });

test("the explanation is the demo's", async () => {
  const timeless = (text) => text.replace(/\d\d:\d\d:\d\d/g, 'TIME');
  const printed = await run([...RACKWAKE, 'demo', '--exit']);
  expect(timeless(printed)).toContain(timeless(afterPrompt(exampleWith('explain', '$ rackwake'))));
});

test('radvd and dnsmasq take their lines', async () => {
  const net = await namespace();
  await net.run(['radvd', '--configtest', '--config', fileWith('radvd.conf', exampleWith('booting', 'AdvSendAdvert'))]);
  const file = fileWith('dnsmasq.conf', exampleWith('booting', 'dhcp-boot'));
  expect((await net.attempt(['dnsmasq', '--test', `--conf-file=${file}`])).stderr).toContain('syntax check OK');
});
