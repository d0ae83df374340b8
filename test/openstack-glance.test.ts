import { expect, test } from 'vitest';
import { DEFAULT_TEMPLATE } from '../src/drivers/anaconda/default-template.ts';
import { containerOf } from '../src/integrations/openstack/swift.ts';
import { withImage } from '../src/model/glance.ts';
import { diskHolds } from '../src/sim/rack.ts';
import { ARCHIVE, anacondaBench } from './support/anaconda.ts';
import { fileServer, qcow2Of } from './support/images.ts';
import { standInCloud, withToken } from './support/openstack.ts';
import { attempt, RACKWAKE } from './support/programs.ts';
import { apiAt, caller, ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';
import { IMAGE, simulatedNode } from './support/simulated.ts';
import { MAC } from './support/virtual-media.ts';

const NO_CLEANING = { ...ON_LOOPBACK, 'conductor.automated_clean': false };
const get = async (url) => (await caller(url)('GET', '')).body;

test.each(['http', 'swift'])('an image in Glance reaches the disk by way of %s', async (source) => {
  const cloud = await standInCloud();
  const { id } = cloud.addImage(qcow2Of(IMAGE), { disk_format: 'qcow2' });
  const server = await testServer({
    ...NO_CLEANING,
    ...cloud.settings('glance', 'swift'),
    'agent.image_download_source': source,
  });
  const instance_info = { image_source: id, image_checksum: 'left from the last image' };
  const { move, disk } = await simulatedNode(server, { instance_info });
  // Our token is revoked between the look-up and the download.
  cloud.fault = (line) => void (line.endsWith('/file') && cloud.count(/file$/) === 1 && cloud.tokens.clear());
  expect(await move('n', 'provide', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(await diskHolds(disk, IMAGE)).toBe(true);
  expect(cloud.count(new RegExp(`^GET /swift/v1/AUTH_id-of-service/glance/${id}`))).toBe(source === 'swift' ? 1 : 0);
});

test('a caller gets only the images that Glance would show its project, and never our token', async () => {
  const cloud = await standInCloud();
  const server = await testServer({ ...NO_CLEANING, ...cloud.settings('keystone_authtoken', 'glance') });
  const as = (project) => apiAt(server.url, withToken(cloud.issue('u', ['admin'], project)));
  const [system, alpha] = [as(null), as('alpha')];
  const proxy = await fileServer({});
  standInBootFiles(server.folder);
  await system.enrol({
    name: 'n',
    owner: 'id-of-alpha',
    deploy_interface: 'direct',
    driver_info: { image_http_proxy: proxy.url },
  });
  const problems = async (image_source, who = alpha) => {
    await system.patch('n', 'add', '/instance_info', { image_source });
    return (await who.ok('GET', '/api/nodes/n/image-check')).problems.join(' ');
  };
  const add = (visibility, owner, more = {}) =>
    cloud.addImage(IMAGE, { visibility, owner: `id-of-${owner}`, ...more }).id;

  const shared = add('shared', 'beta', { members: ['id-of-alpha'] });
  for (const id of [add('public', 'beta'), add('community', 'beta'), add('private', 'alpha'), `glance://${shared}`])
    expect(await problems(id)).toBe('');
  const hidden = add('private', 'beta');
  for (const id of [hidden, add('shared', 'beta'), crypto.randomUUID()])
    expect(await problems(id)).toBe(`image_source: Glance has no image "${id}" that the project id-of-alpha may use.`);
  expect(await problems(hidden, system)).toBe('');

  for (const owner of ['beta', 'beta', 'beta', 'beta', 'alpha']) add('private', owner, { name: 'debian: 12' });
  expect(await problems('debian: 12')).toBe('');
  expect(await problems('debian: 12', system)).toContain('5 images named "debian: 12"');
  const offered = add('shared', 'beta', { name: 'rocky', members: ['id-of-alpha'], member_status: 'pending' });
  expect([await problems('rocky'), await problems(offered)]).toEqual([expect.stringContaining('has no image'), '']);
  expect(await problems(add('public', 'beta', { status: 'queued' }))).toContain('is queued in Glance');
  expect(await problems(add('public', 'beta', { disk_format: 'vmdk' }))).toContain('image_disk_format must be one of');
  expect(await problems(add('public', 'beta', { img_type: 'partition' }))).toContain('root_gb');
  expect(proxy.requests).toEqual([]);

  await problems(hidden);
  await system.move('n', 'manage', 'provide');
  expect((await alpha.move('n', 'deploy')).last_error).toContain(
    'Ask Glance failed: image_source: Glance has no image',
  );
  cloud.fault = (line) => (line.includes('/glance/') ? 503 : undefined);
  expect((await system.move('n', 'deploy')).last_error).toMatch(/Glance at .* 3 times \(HTTP 503\)/);
});

test("Anaconda gets its installer and its kickstart from an image's properties", async () => {
  const cloud = await standInCloud();
  const add = (content) => cloud.addImage(content).id;
  const { id } = cloud.addImage(ARCHIVE, {
    ...{ kernel_id: add('a kernel'), ramdisk_id: add('a ramdisk'), stage2_id: add('a second stage') },
    ...{ ks_template: `glance://${add(`${DEFAULT_TEMPLATE}# From Glance\n`)}`, os_distro: 'rocky', os_version: '9' },
  });
  const bench = await anacondaBench({ settings: cloud.settings('glance'), instance_info: { image_source: id } });
  expect(await bench.render()).toMatchObject({ valid: true, version: 'RHEL9' });
  const { commandLine, kickstart, param, report } = await bench.boot();
  const kernel = /http:\S+\/kernel/.exec(commandLine)[0];
  const urls = [kernel, /http:\S+\/ramdisk/.exec(commandLine)[0], param('inst.stage2')];
  expect(await Promise.all(urls.map(get))).toEqual(['a kernel', 'a ramdisk', 'a second stage']);
  expect(kickstart).toContain('# From Glance');
  expect(await get(/http:\S+image\.tar\.gz/.exec(kickstart)[0])).toBe(String(ARCHIVE));
  await report('end');
  expect((await bench.settled('n')).provision_state).toBe('active');
  expect((await caller(kernel)('GET', '')).status).toBe(404);
});

test("a ramdisk instance, and a node's own agent, boot from Glance", async () => {
  const cloud = await standInCloud();
  const add = (content) => cloud.addImage(content).id;
  const { id } = cloud.addImage('', { kernel_id: add('its kernel'), ramdisk_id: add('its ramdisk') });
  const { move, origin, ok, node } = await anacondaBench({
    ...{ settings: cloud.settings('glance'), deploy_interface: 'ramdisk', instance_info: { image_source: id } },
    ...{
      automated_clean: false,
      driver_info: { deploy_kernel: add('agent'), deploy_ramdisk: `glance://${add('its root')}` },
    },
  });
  const booted = async () =>
    Promise.all((await get(`${origin}/boot/${MAC}/script.ipxe`)).match(/http:\S+\/glance\/\S+/g).map(get));
  await move('n', 'deploy');
  expect(await booted()).toEqual(['its kernel', 'its ramdisk']);
  await move('n', 'undeploy', 'manage');
  await ok('PUT', '/v1/nodes/n/states/provision', {
    target: 'clean',
    clean_steps: [{ interface: 'deploy', step: 'erase_devices' }],
  });
  await expect.poll(async () => (await node('n')).provision_state).toBe('clean wait');
  expect(await booted()).toEqual(['agent', 'its root']);
});

test.each([
  [{}, {}, 'whole-disk'],
  [{}, { kernel_id: 'k' }, 'partition'],
  [{}, { kernel_id: 'k', img_type: 'whole-disk' }, 'whole-disk'],
  [{}, { img_type: 'partition' }, 'partition'],
  [{ image_type: 'archive' }, { img_type: 'partition' }, 'archive'],
])('%j with the properties %j is %s', (info, properties, type) => {
  expect(withImage(info, { url: '', checksum: null, format: null, properties }).image_type).toBe(type);
});

test("a container's name follows Glance's seed", () => {
  const id = '757274c4-2856-4bd2-bb20-9a4a231e187b';
  expect([0, 2, 9].map((seed) => containerOf(id, 'glance', seed))).toEqual([
    'glance',
    'glance_75',
    'glance_757274c4-2',
  ]);
});

test('the default template may be in Glance', async () => {
  const cloud = await standInCloud();
  cloud.addImage(`${DEFAULT_TEMPLATE}# The site's own\n`, { name: 'site', visibility: 'private' });
  const settings = { ...cloud.settings('glance'), 'anaconda.default_ks_template': 'glance://site' };
  const { boot } = await anacondaBench({ settings });
  expect((await boot()).kickstart).toContain("# The site's own");
});

test('the command line deploys an image of Glance', async () => {
  const cloud = await standInCloud();
  cloud.addImage(IMAGE, { name: 'debian' });
  const server = await testServer({ ...NO_CLEANING, ...cloud.settings('glance') });
  const { disk, node } = await simulatedNode(server);
  const deploy = (...args) => attempt([...RACKWAKE, 'node', 'deploy', 'n', '-y', '--url', server.url, ...args]);
  expect((await deploy('--image', crypto.randomUUID())).stderr).toContain('Glance has no image');
  await deploy('--image', 'glance://debian');
  expect([(await node('n')).provision_state, await diskHolds(disk, IMAGE)]).toEqual(['active', true]);
});

test("what Ironic copied from a node's last image does not pass to the next", async () => {
  const cloud = await standInCloud();
  const last = { kernel_id: crypto.randomUUID(), ramdisk_id: crypto.randomUUID() };
  const left = {
    ...{ image_url: 'http://127.0.0.1:1/agent_images/n', image_properties: last, image_type: 'partition' },
    ...{ kernel: last.kernel_id, ramdisk: 'chosen', image_checksum: null, image_disk_format: 'raw' },
    ...{ image_os_hash_algo: 'sha256', image_os_hash_value: '0'.repeat(64) },
  };
  const { kernel, ramdisk } = withImage(left, { url: '', checksum: null, format: null, properties: {} });
  expect([kernel, ramdisk]).toEqual([undefined, 'chosen']);
  const image_source = cloud.addImage(qcow2Of(IMAGE), { disk_format: 'qcow2' }).id;
  const server = await testServer({ ...NO_CLEANING, ...cloud.settings('glance') });
  const { move, disk } = await simulatedNode(server, { instance_info: { ...left, image_source } });
  expect(await move('n', 'provide', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
  expect(await diskHolds(disk, IMAGE)).toBe(true);
});
