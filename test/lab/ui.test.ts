/** The web console in Debian's Chromium, with axe's accessibility rules on every page. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findConnection } from '../../src/client/connection.ts';
import { newUuid } from '../../src/model/uuid.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { diskHolds, startRack } from '../../src/sim/rack.ts';
import { writeFacts } from '../../src/store/facts.ts';
import { nodes } from '../../src/store/tables.ts';
import { RACKWAKE, start } from '../support/programs.ts';
import { aNode } from '../support/records.ts';
import { scratch } from '../support/scratch.ts';
import { apiAt, ON_LOOPBACK, standInBootFiles, testServer } from '../support/server.ts';
import { IMAGE } from '../support/simulated.ts';
import { browse } from './support/browser.ts';

const LAYOUT = `clearpart --all
reqpart --add-boot
part raid.1 --size=1 --grow --ondisk=sda
part raid.2 --size=1 --grow --ondisk=sdb
raid pv.1 --level=1 --device=md0 raid.1 raid.2
volgroup vg pv.1
logvol / --vgname=vg --name=root --size=102400 --fstype=xfs
logvol /var --vgname=vg --name=var --size=204800 --fstype=xfs
`;

async function administratorOf(data) {
  const { url, username, password } = await findConnection({ data }, {});
  return { username, password, ...apiAt(url, { authorization: `Basic ${btoa(`${username}:${password}`)}` }) };
}

async function guarded(settings = {}) {
  const server = await testServer({ 'DEFAULT.auth_strategy': 'http_basic', ...settings });
  return { ...server, ...(await administratorOf(server.folder.root)) };
}

test('an operator logs in, adds a node, deploys it, reads why that failed, retries, and uses its console', async () => {
  const server = await guarded(ON_LOOPBACK);
  const [origin] = server.machineUrls;
  standInBootFiles(server.folder);
  const image = join(server.folder.images, 'os.raw');
  writeFileSync(image, Buffer.from(IMAGE).fill(1, 4096, 8192));
  const rack = await startRack({ folder: scratch(), count: 1, bootUrl: `${origin}/boot.ipxe` });
  onTestFinished(() => rack.close());
  const [{ driverInfo, disk, bmc }] = rack.servers;
  const { page, logIn, sees, follow, fill, press, confirm, audit } = await browse(server.url);

  await logIn('admin', 'wrong');
  await sees('That login was not accepted.');
  await audit('login');
  await logIn(server.username, server.password);
  await sees('No nodes yet');
  await audit('empty');

  await follow('Add a node');
  const bmcFields = {
    'BMC address': `127.0.0.1:${driverInfo.ipmi_port}`,
    'BMC user name': 'admin',
    'BMC password': driverInfo.ipmi_password,
  };
  await fill({ Name: 'web1', ...bmcFields, 'MAC addresses': 'nonsense' });
  await press('Add');
  await sees('The MAC must be a MAC address');
  await audit('add');
  await fill({ 'MAC addresses': '5254.0000.0001', 'BMC password': 'wrong' });
  await press('Add');
  await sees(/rejected the password.*The node was not added/);
  await fill(bmcFields);
  await press('Add');
  await sees('verifying → manageable');

  await press('Deploy');
  await fill({ 'Image URL': `${origin}/images/os.raw`, Checksum: sha256(IMAGE) });
  await audit('deploy');
  await press('Deploy', page.getByRole('dialog'));
  await sees('The image does not match its checksum.');
  await sees('Deploy web1: failed');
  await audit('failed');

  writeFileSync(image, IMAGE);
  await confirm('Retry');
  await sees('Retry web1: done');
  expect(await diskHolds(disk, IMAGE)).toBe(true);

  await follow('Console');
  await press('Start the console');
  await sees('Connected.');
  bmc.serial.print('Debian GNU/Linux 13 web1 ttyS0\r\n\r\nweb1 login: ');
  await sees('web1 login:');
  let typed = '';
  bmc.serial.onInput = (keys) => {
    typed += keys;
  };
  await page.locator('.screen').click();
  await page.keyboard.type('root');
  await expect.poll(() => typed).toBe('root');
  await page.keyboard.press('Shift+Escape');
  expect(await page.evaluate('document.activeElement.textContent')).toContain('Shift+Esc leaves');
  await audit('console');

  const { uuid } = await server.node('web1');
  const disks = ['a', 'b'].map((letter) => ({
    name: `/dev/sd${letter}`,
    size: 480e9,
    model: 'PM893',
    serial: `S6E${letter}`,
    rotational: false,
  }));
  await server.services.store.write((tx) =>
    writeFacts(tx, uuid, 'inventory', { inventory: { disks }, plugin_data: {} }),
  );
  await server.patch('web1', 'add', '/instance_info/image_type', 'archive');
  await server.patch('web1', 'add', '/instance_info/ks_template_text', LAYOUT);
  await follow('Disks');
  await sees('Volume group vg');
  await audit('disks');

  await press('Log out');
  await sees('Password or token');
});

test("every page shows the demo's rack, and plans are approved as differences", async () => {
  const demo = start([...RACKWAKE, 'demo']);
  await expect.poll(() => demo.stdout + demo.stderr, { timeout: 300_000 }).toContain('RACKWAKE_DATA');
  const [, url, data] = await demo.printed(/(\S+)\/ui\/.*RACKWAKE_DATA=(\S+)/s);
  const admin = await administratorOf(data);
  const { page, logIn, sees, follow, press, audit } = await browse(url);
  await logIn(admin.username, admin.password);
  await sees('VLAN 20, not 10');
  await admin.move('node-03', 'undeploy', 'manage');
  await admin.move('node-08', 'undeploy');
  await page.locator('.map').getByText('available').waitFor();
  await audit('overview');

  await follow('node-07');
  await sees('Why it failed');
  await sees('Boot from the network');
  await audit('node');
  await follow('Inventory');
  await sees('Simulated CPU');
  await audit('inventory');

  await follow('Nodes');
  await page.getByLabel('Select node-02').check();
  await audit('nodes');
  await follow('Cabling');
  await sees('not in the plan');
  await audit('cabling');
  await follow('Discovery');
  await sees('where nothing of its kind is planned');
  await audit('discovery');
  await press(/^Forget/);
  await sees('The inbox is empty');

  await admin.ok('POST', '/api/nodes/node-03/hardware', {
    params: { 'bios-target-configuration': { PowerProfile: 'Balanced' } },
  });
  await follow('Hardware');
  await press('Check and plan');
  await page.locator('ins').getByText('Balanced').waitFor();
  await audit('hardware');
  await press('Approve 1 change');
  await sees(/· 1 done/);

  await admin.ok('DELETE', '/v1/nodes/node-08/traits/CUSTOM_ROLE_STORAGE');
  await follow('Networks');
  await sees('8 of 241');
  await press('Plan the VNICs');
  await sees('Approve 1 change');
  await audit('networks');
  await press('Approve 1 change');
  await sees('7 of 241');
});

test("a project's reader sees its own nodes and no button, text stays text, and an outage is said", async () => {
  const server = await guarded();
  const markup = '<img src=x onerror="window.ran=true">';
  await server.enrol({ name: 'mine', owner: 'blue', description: markup });
  await server.enrol({ name: 'theirs', owner: 'red' });
  await server.ok('PUT', '/v1/nodes/mine/maintenance', { reason: markup });
  const { secret } = await server.ok('POST', '/api/tokens', { name: 'viewer', roles: ['reader'], project: 'blue' });
  const { page, logIn, sees, follow, audit } = await browse(server.url);
  await logIn('', secret);
  await sees('1 node');
  expect(await page.getByRole('navigation', { name: 'Main' }).getByRole('link').allTextContents()).toEqual([
    'Overview',
    'Nodes',
  ]);
  await follow('mine enroll');
  await sees(`It is in maintenance: ${markup}`);
  expect([await page.getByRole('button').allTextContents(), await page.evaluate('window.ran')]).toEqual([
    ['Log out'],
    undefined,
  ]);
  await server.close();
  await sees('What is shown may be out of date');
  await audit('outage');
});

test('a node that a tenant takes while the question is open is not wiped', async () => {
  const server = await testServer();
  await server.enrol({ name: 'a' });
  await server.move('a', 'manage', 'provide', 'deploy');
  const { page, follow, press, sees } = await browse(server.url);
  await follow('a active');
  await press('Undeploy');
  await server.move('a', 'undeploy', 'deploy');
  await press('Undeploy', page.getByRole('dialog'));
  await sees('It has changed since it was chosen');
  expect((await server.node('a')).provision_state).toBe('active');
});

test('a table of 100,000 nodes has only the rows in view, and is filtered and acted on by keyboard', async () => {
  const server = await testServer({ 'conductor.sync_power_state_interval': 0 });
  const name = (number) => `n${String(number).padStart(6, '0')}`;
  const model = aNode();
  for (let first = 0; first < 100_000; first += 500) {
    const batch = Array.from({ length: 500 }, (_, at) => ({
      ...model,
      uuid: newUuid(),
      name: name(first + at),
      provision_state: at % 9 ? 'active' : 'available',
    }));
    await server.services.store.write((tx) => nodes.insertAll(tx, batch));
  }
  const { page, sees, follow, confirm, audit } = await browse(server.url);
  await sees(/^100,000 nodes$/);
  await audit('large-overview');
  await follow('Nodes');
  await sees('100,000 of 100,000');
  await page.locator('.scroller').evaluate((scroller) => scroller.scrollTo(0, scroller.scrollHeight));
  await sees('n099999');
  expect(await page.getByRole('row').count()).toBeLessThan(60);
  await audit('large-nodes');

  await page.keyboard.press('/');
  await page.keyboard.type('n[050000-050019] state=available');
  await sees('3 of 100,000');
  for (const key of ['Tab', 'Tab', 'Space']) await page.keyboard.press(key);
  await confirm('Put in maintenance', { Reason: 'New DIMMs' });
  await expect.poll(() => page.getByText('In maintenance.').count()).toBe(3);
  const { nodes: held } = await server.ok('GET', '/v1/nodes?maintenance=true');
  expect(held.map((node) => node.name)).toEqual([50_000, 50_009, 50_018].map(name));
});
