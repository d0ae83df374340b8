import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readBody, send } from '../src/protocols/http.ts';
import { bootFromDisc } from '../src/sim/cd-boot.ts';
import { ARCHIVE, anacondaBench, installerWith, mirror } from './support/anaconda.ts';
import { fileWith, guardedServer } from './support/logins.ts';
import { attempt, RACKWAKE } from './support/programs.ts';
import { scratch } from './support/scratch.ts';
import { caller, testServer } from './support/server.ts';
import { MAC, mediaBench } from './support/virtual-media.ts';

const bytesAt = async (url) => readBody(await send(url, { timeoutMs: 10_000 }), 2 ** 20);
const imageOf = (kickstart) => /^liveimg .*--url[= ](\S+)/m.exec(kickstart)[1];

describe('a deploy', () => {
  test('serves the installer until it reports success, and then boots the disk', async () => {
    const { boot, script, node, settled, journal, web, origin } = await anacondaBench();
    const user_data = '#cloud-config\r\n%end\n\n';
    const { commandLine, param, get, kickstart, token, report } = await boot({ configdrive: { user_data } });
    expect(commandLine).toContain(`kernel ${web.url}/vmlinuz `);
    expect(commandLine).toContain('BOOTIF=01-52-54-00-00-00-01 ip=dhcp');
    expect(commandLine).not.toContain(token);
    expect(kickstart).toContain(`liveimg --url=${web.url}/root.tar.gz --checksum=${web.info.image_checksum}\n`);
    expect(atob(/latest\/user_data <<\S+\n(.*)/.exec(kickstart)[1])).toBe(user_data);
    await expect.poll(() => journal('n')).toContain('Waiting for the installer to fetch its second stage');
    for (const path of ['', '/images/install.img', '/LiveOS/squashfs.img'])
      expect((await get(param('inst.stage2') + path)).body).toBe('second stage');
    expect((await get(param('inst.ks').replace(/\w{32}/, '0'.repeat(32)))).status).toBe(404);
    expect((await caller(origin)('GET', `/v1/lookup?addresses=${MAC}`)).status).toBe(404);

    expect((await report('end', { agent_token: 'guess' })).status).toBe(400);
    expect((await report('done')).fault).toContain('must be start, end or error');
    expect((await report('start', { callback_url: '' })).status).toBe(202);
    expect((await node('n')).driver_internal_info).toMatchObject({ agent_status: 'start' });
    expect((await report('end')).status).toBe(202);
    expect(await script()).toContain('going on to its disk');
    expect(await settled('n')).toMatchObject({ provision_state: 'active', power_state: 'power on', last_error: null });
    expect((await node('n')).driver_internal_info).toMatchObject({ agent_status: 'end' });
    expect(await journal('n')).toContain('Boot device set to disk');
    expect([(await get(param('inst.ks'))).status, (await report('error')).status]).toEqual([404, 400]);
    expect((await journal('n')).join()).not.toMatch(new RegExp(`${token}|${/\w{32}/.exec(param('inst.ks'))}`));
  });

  test('takes the older names and forms, and puts an error in last_error', async () => {
    const path = join(scratch(), 'default.template');
    writeFileSync(path, `\ufeffautopart\r\nliveimg --url={{ liveimg_url }}\r\n# {{node_ident}}\r\n`, 'utf16le');
    const { boot, settled, uuid } = await anacondaBench({
      deploy_interface: 'kickstart',
      settings: { 'kickstart.default_ks_template': path },
      info: (url) => ({ stage2: null, image_properties: { squashfs_id: `${url}/stage2.img` } }),
    });
    const first = await boot();
    expect(first.kickstart).toMatch(new RegExp(`^autopart\nliveimg .*\n# ${uuid}\n`));
    expect((await first.report(`Error: no disk for ${first.token}`, {}, 'PUT', null)).status).toBe(202);
    await first.report('success');
    expect(await settled('n')).toMatchObject({
      provision_state: 'deploy failed',
      power_state: 'power off',
      last_error: 'Install with Anaconda failed: The installer reports: no disk for ******',
    });
    const second = await boot();
    expect([(await first.report('success')).status, (await second.report('success')).status]).toEqual([400, 202]);
    expect((await settled('n')).provision_state).toBe('active');
  });

  test('installs from a repository, which has the installer too', async () => {
    const none = { kernel: null, ramdisk: null, stage2: null, image_checksum: null };
    const { boot, web } = await anacondaBench({ info: (url) => ({ ...none, image_source: `${url}/os` }) });
    const { commandLine, param, kickstart } = await boot();
    expect([param('inst.repo'), param('inst.stage2')]).toEqual([`${web.url}/os`, undefined]);
    expect(commandLine).toContain(`kernel ${web.url}/os/images/pxeboot/vmlinuz `);
    expect(kickstart).toContain(`url --url=${web.url}/os\n%packages\n`);
  });

  test.each([
    ['a signature', (url) => ({ image_source: `${url}/root.tar.gz?a=1&signature=hush` }), '/install/'],
    ['a SHA-512', () => ({ image_checksum: createHash('sha512').update(ARCHIVE).digest('hex') }), '/cache/'],
  ])('passes on an image with %s itself', async (_, info, route) => {
    const { boot, origin } = await anacondaBench({ info });
    const { kickstart } = await boot();
    expect(kickstart).not.toContain('hush');
    expect(imageOf(kickstart)).toMatch(new RegExp(`^${origin}${route}.*\\.tar\\.gz$`));
    expect(await bytesAt(imageOf(kickstart))).toEqual(ARCHIVE);
  });

  test('says what a silent installer has failed to do', async () => {
    const { order, settled } = await anacondaBench({ settings: { 'conductor.deploy_callback_timeout': 1 } });
    await order();
    expect((await settled('n')).last_error).toMatch(
      /the installer to boot and fetch its kickstart\. The journal shows/,
    );
  });

  test('boots a CD with a static address, and lets the installer shut down by itself', async () => {
    const network_data = {
      links: [{ id: 'nic', type: 'phy', ethernet_mac_address: MAC }],
      networks: [
        { id: 'n', network_id: 'n', link: 'nic', type: 'ipv4', ip_address: '127.0.0.9', netmask: '255.0.0.0' },
      ],
      services: [],
    };
    const bench = await mediaBench({
      deploy_interface: 'anaconda',
      instance_info: (await mirror()).info,
      network_data,
    });
    const { commandLine, report } = await installerWith(await bootFromDisc((await bench.stall()).disc));
    expect(commandLine).toContain(`ifname=nic0:${MAC} ip=127.0.0.9:::255.0.0.0::nic0:none`);
    await report('end');
    await expect.poll(() => bench.journal('vm')).toContain('Waiting for the installer to shut down');
    expect(bench.bmc.system.host.boots).toBe(1);
    bench.machine.powerOff();
    expect(await bench.settled('vm')).toMatchObject({ provision_state: 'active', last_error: null });
  });

  test('can be called off, after which the installer is refused and cleaning boots the agent', async () => {
    const { boot, patch, ok, script } = await anacondaBench();
    await patch('n', 'add', '/automated_clean', true);
    const { report, get, param } = await boot();
    await ok('PUT', '/v1/nodes/n/states/provision', { target: 'deleted' });
    expect([(await report('start')).status, (await get(param('inst.ks'))).status]).toEqual([400, 404]);
    await expect.poll(script).toMatch(/agent\.kernel .*ipa-api-url=/);
  });

  test('goes on in a server that was restarted meanwhile', async () => {
    const { boot, close, given, folder, uuid } = await anacondaBench();
    const { token } = await boot();
    await close();
    const { ok, settled } = await testServer(given, folder);
    await ok('POST', `/v1/heartbeat/${uuid}`, { agent_token: token, agent_status: 'end' });
    expect((await settled('n')).provision_state).toBe('active');
  });
});

describe('before any reboot', () => {
  test('the request names every fault in the fields', async () => {
    const info = { kernel: 'glance://abc', ramdisk: null, ks_template: 'ftp://a/b', os_version: 6, ks_vars: [] };
    const { status, fault } = await (await anacondaBench({ info })).order();
    expect(status).toBe(400);
    for (const part of [
      'kernel names an image in Glance',
      "installer's ramdisk",
      'ks_template must',
      'too old',
      'ks_vars',
    ])
      expect(fault).toContain(part);
  });

  test('the first step names every fault in the files, and leaves the power alone', async () => {
    const { order, settled, journal } = await anacondaBench({
      files: { '/ks': 'install\nautopart\n{{ ks_vars.password }}\n', '/disk.img': Buffer.from('QFI\xfb', 'latin1') },
      info: (url) => ({
        ...{ image_source: `${url}/disk.img`, kernel: `${url}/no-kernel`, stage2: `${url}/nothing/` },
        ...{ ks_template: `${url}/ks`, ks_vars: { password: 'hunter2' } },
      }),
      properties: { root_device: { rotational: false } },
    });
    await order();
    const { provision_state, last_error } = await settled('n');
    expect(provision_state).toBe('deploy failed');
    const parts = [
      '6 problems',
      'whole disk',
      'no-kernel answered HTTP 404',
      'not an installation tree',
      'root_device',
    ];
    for (const part of [...parts, 'line 1 (RHEL9)', 'line 3 (RHEL9)']) expect(last_error).toContain(part);
    expect((await journal('n')).join()).not.toMatch(/Powered|hunter2/);
  });

  test('a script that chooses the disks is refused on a node that has disks to protect', async () => {
    const { render } = await anacondaBench({ properties: { skip_block_devices: [{ serial: 'DATA' }] } });
    const ks_template_text = '%include /tmp/a\n%pre\necho "ignoredisk --only-use=sda" > /tmp/a\n%end\n';
    expect((await render({ ks_template_text })).errors).toEqual([expect.stringContaining('cannot be protected')]);
  });

  test('a disk that Anaconda would drop from ignoredisk is an error', async () => {
    const { render } = await anacondaBench();
    const { errors } = await render({ ks_template_text: 'ignoredisk --drives=sdb --drives=sdc' });
    expect(errors).toEqual([expect.stringMatching(/line 1 .*--drives comes twice/)]);
  });

  test('a preview shows no secret and changes nothing, and a template is read only from where images may be', async () => {
    const ks_template_text = 'rootpw {{ ks_vars.password }}\nnetwork --hostname={{ node.name }}\n';
    const { render, node, folder } = await anacondaBench({ info: { ks_template_text, ks_vars: { password: 'pw' } } });
    const before = await node('n');
    expect((await render()).kickstart).toMatch(/^rootpw HIDDEN\nnetwork --hostname=n\n/);

    writeFileSync(join(folder.images, 'big'), '#'.repeat(2 ** 20 + 1));
    const from = async (path) => (await render({ ks_template_text: null, ks_template: `file:/${path}` })).errors.join();
    expect(await from(folder.secretsKey)).toContain('is not in a folder');
    expect(await from(join(folder.images, 'big'))).toContain('larger than the limit of 1 MiB');
    expect([await node('n'), before.instance_info.ks_template_text]).toEqual([before, '******']);
  });
});

describe('a tenant', () => {
  const TEMPLATE = 'rootpw --plaintext hunter2\nhunter2\nautopart\n';
  async function leased(info, settings = {}) {
    const { admin, as } = await guardedServer(settings);
    const web = await mirror({ '/ks': TEMPLATE, '/broken': '{{ hunter2 }}' });
    await admin.enrol({ name: 'n', lessee: 'blue', instance_info: { ...web.info, ...info(web.url) } });
    const asking = (api) => (route, instance_info?) =>
      api.ok('POST', `/api/nodes/n/kickstart/${route}`, { instance_info });
    return { operator: asking(admin), tenant: asking(await as('manager', 'blue')) };
  }

  test.each([
    ['is stored', () => ({ ks_template_text: TEMPLATE })],
    ['is at a URL', (url) => ({ ks_template: `${url}/ks` })],
    ['does not render', (url) => ({ ks_template: `${url}/broken` })],
  ])('cannot read a template that %s', async (_, info) => {
    const { operator, tenant } = await leased(info);
    for (const route of ['render', 'plan']) {
      expect(JSON.stringify(await operator(route))).toContain('hunter2');
      const answer = await tenant(route);
      expect(answer).toMatchObject({ valid: false, errors: [expect.stringMatching(/^Line \d of the template/)] });
      const echoed = await tenant(route, info('').ks_template_text && { ks_template_text: '******' });
      expect(JSON.stringify([answer, echoed])).not.toContain('hunter2');
    }
  });

  test('reads their own template and the built-in one, but not the configured one', async () => {
    const { tenant } = await leased(() => ({}));
    expect((await tenant('render')).kickstart).toContain('rootpw --lock');
    expect((await tenant('render', { ks_template_text: TEMPLATE })).kickstart).toContain(TEMPLATE);
    const configured = await leased(() => ({}), { 'anaconda.default_ks_template': fileWith('rootpw hunter2') });
    expect(await configured.tenant('render')).toMatchObject({ valid: true, kickstart: null });
  });

  test("gets the same plan whatever a stored secret's value is", async () => {
    const { tenant } = await leased(() => ({ ks_vars: { password: 'hunter2' } }));
    const ks_template_text = "clearpart --all\nautopart {% if ks_vars.password == 'hunter2' %}--nohome{% endif %}";
    expect(await tenant('plan', { ks_template_text })).toMatchObject({ valid: true });
  });
});

test('the command line renders a template, refuses a bad one, and deploys with a good one', async () => {
  const { url, web, node, script, ok } = await anacondaBench({ deploy_interface: 'direct' });
  const file = join(scratch(), 'ks.cfg');
  writeFileSync(file, 'timezone {{ ks_vars.zone }}\nautopart\n');
  const rackwake = (...args) => attempt([...RACKWAKE, ...args, '--kickstart', file, '--url', url]);
  const deploy = (zone) =>
    rackwake('node', 'deploy', 'n', '-y', '--image', `${web.url}/os/`, '--anaconda', '--ks-var', `zone=${zone}`);

  const sample = await rackwake('kickstart', 'render', '--ks-var', 'zone=UTC');
  expect(sample).toMatchObject({ status: 0, stdout: expect.stringMatching(/^timezone UTC\n.*report end/s) });
  expect(await deploy('UTC\n%pre')).toMatchObject({ status: 1, stderr: expect.stringContaining('a line break') });
  expect((await node('n')).deploy_interface).toBe('direct');

  const deploying = deploy('Europe/Oslo');
  await expect.poll(script).toContain('inst.repo=');
  const { kickstart, report } = await installerWith(await script());
  expect(kickstart).toMatch(/^timezone Europe\/Oslo\n/);
  await report('end');
  expect(await deploying).toMatchObject({ status: 0, stdout: expect.stringContaining('n is active') });
  expect((await ok('GET', '/v1/nodes/n')).instance_info).not.toHaveProperty('kernel');
});
