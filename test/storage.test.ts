import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { formatStoragePlan } from '../src/cli/storage-views.ts';
import { sha256 } from '../src/platform/hash.ts';
import { writeFacts } from '../src/store/facts.ts';
import { fileServer } from './support/images.ts';
import { attempt, CHECKOUT, RACKWAKE } from './support/programs.ts';
import { aDisk } from './support/records.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, testServer } from './support/server.ts';
import { IMAGE, simulatedNode } from './support/simulated.ts';

const ROOT = gzipSync(Buffer.alloc(10_240).fill('ustar', 257, 262));
const [MIRROR, , DRAWING] = [
  ...readFileSync(join(CHECKOUT, 'docs/storage.md'), 'utf8').matchAll(/^```\w*\n(.*?)^```/gms),
].map(([, text]) => text);
const DISKS = [
  aDisk('sda', 447, { model: 'MZ7LH480', serial: 'S45PNA0M' }),
  aDisk('sdb', 447, { model: 'MZ7LH480', serial: 'S45PNA0N' }),
  aDisk('sdc', 7452, { model: 'ST8000NM', serial: 'ZA1B2C3D' }),
];

/** The node `n`, whose inspection, if it had one, saw other disks than its simulated machine has. */
async function site({ inspected = true, settings = {} } = {}) {
  const server = await testServer({ ...ON_LOOPBACK, 'conductor.automated_clean': false, ...settings });
  const node = await simulatedNode(server, { properties: { capabilities: 'boot_mode:uefi' } });
  const inventory = { disks: DISKS, memory: { physical_mb: 16_384 } };
  if (inspected)
    await server.services.store.write((tx) => writeFacts(tx, node.uuid, 'inventory', { inventory, plugin_data: {} }));
  const { url: files } = await fileServer({ '/root.tgz': ROOT, '/disk.raw': IMAGE, '/mirror.ks': MIRROR });
  return {
    ...node,
    files,
    plan: (instance_info) => server.ok('POST', '/api/nodes/n/kickstart/plan', { instance_info }),
    async deploy(more) {
      const value = { image_type: 'archive', image_source: `${files}/root.tgz`, image_checksum: sha256(ROOT), ...more };
      await server.ok('PATCH', '/v1/nodes/n', [{ op: 'add', path: '/instance_info', value }]);
      await node.move('n', 'provide');
      return (await node.move('n', 'deploy')).last_error;
    },
  };
}

test("the manual's layout gives the manual's drawing", async () => {
  const { plan, files } = await site({ settings: { 'conductor.automated_clean': true } });
  const result = await plan({ ks_template: `${files}/mirror.ks` });
  expect(`${formatStoragePlan(result.plan, { isTTY: false })}\n`).toBe(DRAWING);
  expect(result.warnings).toEqual([
    expect.stringMatching(/^Names such as sda, sdb/),
    expect.stringMatching(/^Cleaning.* erases \/dev\/sdc/),
  ]);
});

test('a template for Anaconda serves too, and keeps its secrets out of the plan', async () => {
  const { plan } = await site();
  const template = (append) => `rootpw {{ ks_vars.password }}\nliveimg --url={{ ks_options.liveimg_url }}
    bootloader --append={{ ks_vars.${append} }}\nclearpart --all\nautopart\n%post\ncurl {{ heartbeat_url }}\n%end`;
  const ks_vars = { password: 'hunter2', console: 'console=ttyS1' };
  const good = await plan({ ks_template_text: template('console'), ks_vars });
  expect(good).toMatchObject({
    plan: { loader: { append: ['console=ttyS1'] } },
    warnings: [expect.stringContaining('rootpw, %post')],
  });
  const bad = await plan({ ks_template_text: template('password'), ks_vars });
  expect(bad.errors).toEqual([expect.stringContaining('uses a secret')]);
  expect(JSON.stringify([good, bad])).not.toContain('hunter2');
});

test("the layout's problems and the image's come together, before the machine is started", async () => {
  const { deploy, boots, files } = await site();
  const ks_template_text = 'clearpart --all\npart / --size=999999 --ondisk=sda --encrypted';
  expect(await deploy({ ks_template_text, image_source: `${files}/disk.raw` })).toMatch(
    /--encrypted.* too little for: .*is in raw format/,
  );
  expect(boots()).toEqual([]);
});

test('the agent writes nothing if the inspected disks are not the ones that it finds', async () => {
  const { deploy, boots } = await site();
  expect(await deploy({ ks_template_text: MIRROR })).toMatch(/inspected as \/dev\/sda .* is gone.*Nothing was written/);
  expect(boots()).toHaveLength(1);
});

test('with no inspection the agent is the one to refuse what does not fit', async () => {
  const { deploy, journal } = await site({ inspected: false });
  expect(await deploy({ ks_template_text: 'clearpart --all\npart / --size=99999999' })).toMatch(
    /too little for: .*Nothing was written/,
  );
  expect((await journal('n')).join('\n')).toContain('the agent will be the first to see if the layout fits');
});

test('node deploy refuses a file with all its faults, and leaves the node as it was', async () => {
  const { url, files, ok, instance_info } = await site();
  const file = join(scratch(), 'windows.ks');
  writeFileSync(file, Buffer.from('\ufeffclearpart --all\r\npart /home --ondisk=sdq\r\n', 'utf16le'));
  const flags = ['--kickstart', file, '--image', `${files}/root.tgz`, '--url', url, '--yes'];
  const { status, stderr } = await attempt([...RACKWAKE, 'node', 'deploy', 'n', ...flags]);
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/Nothing is mounted on \/.*\n {2}Line 2: sdq is no disk/),
  ]);
  expect(await ok('GET', '/v1/nodes/n')).toMatchObject({ provision_state: 'manageable', instance_info });
});
