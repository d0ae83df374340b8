/** A QEMU machine, with Debian's Keystone and Glance in its namespace. The installer is a stand-in: see ../support/anaconda/. */

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { DEFAULT_TEMPLATE } from '../../../src/drivers/anaconda/default-template.ts';
import { sha256 } from '../../../src/platform/hash.ts';
import { fileWith } from '../../support/logins.ts';
import { run } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { dataFolderWith, slimBootFiles } from '../support/boot-files.ts';
import { cloudIn } from '../support/cloud.ts';
import { IPMI_INFO, MAC, virtualMachine } from '../support/machine.ts';
import { SERVE_MACHINES } from '../support/network.ts';
import { osImage, site } from '../support/site.ts';

const bootFiles = slimBootFiles();
const BASE = 25_000;
const USER = 'alpha-admin';

test("a project deploys its own image from Glance, and then installs with the Anaconda of an image's properties", async () => {
  const [data, folder, files] = [dataFolderWith(bootFiles), scratch(), scratch()];
  const settings = { ...cloudIn(folder, BASE).settings('glance'), 'conductor.automated_clean': false };
  const variables = Object.entries(settings).map(([name, value]) => [
    `RACKWAKE_${name.replace('.', '__').toUpperCase()}`,
    String(value),
  ]);
  const lab = await site(data, Object.fromEntries(variables));
  const cloud = cloudIn(folder, BASE, lab.net.prefix);
  onTestFinished(() => cloud.stop());
  const [image] = await Promise.all([osImage(data), cloud.start('glance')]);
  await lab.serve(SERVE_MACHINES);
  const machine = await virtualMachine(lab.net, { firmware: 'bios' });

  const { uuid } = await cloud.baremetal('system-admin', 'POST', '/v1/nodes', {
    ...{
      name: 'vm',
      driver: 'ipmi',
      owner: (await cloud.login(USER)).project,
      properties: { capabilities: 'boot_mode:bios' },
    },
    driver_info: IPMI_INFO,
  });
  const api = (...request) => cloud.baremetal(USER, ...request);
  await api('POST', '/v1/ports', { node_uuid: uuid, address: MAC });
  const set = (path, value) => api('PATCH', '/v1/nodes/vm', [{ op: 'add', path, value }]);
  async function move(target, state) {
    await api('PUT', '/v1/nodes/vm/states/provision', { target });
    const now = async () => {
      const { provision_state, last_error } = await api('GET', '/v1/nodes/vm');
      return last_error ?? provision_state;
    };
    await expect.poll(now, { timeout: 600_000, interval: 1000 }).toMatch(new RegExp(`^${state}$|failed`));
    expect(await now()).toBe(state);
  }
  const upload = (path, fields = {}) => cloud.upload(USER, path, { visibility: 'private', ...fields });

  await run(['qemu-img', 'convert', '-O', 'qcow2', join(data, 'images/os.raw'), join(files, 'os.qcow2')]);
  await set('/instance_info', { image_source: await upload(join(files, 'os.qcow2'), { disk_format: 'qcow2' }) });
  await move('manage', 'manageable');
  await move('provide', 'available');
  await move('active', 'active');
  await machine.shows(`${image.greeting} on bios`);
  expect(machine.disks[0].read(0, image.bytes.length).equals(image.bytes)).toBe(true);
  await move('deleted', 'available');

  await run([join(import.meta.dirname, '../support/anaconda/make-stand-in'), bootFiles.path, files]);
  const template = fileWith(`${DEFAULT_TEMPLATE}%post\necho from Glance > /var/motd\n%end\n`);
  await upload(join(files, 'root.tar.gz'), {
    ...{ name: 'rocky', os_distro: 'rocky', os_version: '9', ks_template: `glance://${await upload(template)}` },
    kernel_id: await upload(join(files, 'os/images/pxeboot/vmlinuz'), { disk_format: 'aki', container_format: 'aki' }),
    ramdisk_id: await upload(join(files, 'os/images/pxeboot/initrd.img'), {
      disk_format: 'ari',
      container_format: 'ari',
    }),
    stage2_id: await upload(join(files, 'stage2.img')),
  });
  await set('/deploy_interface', 'anaconda');
  await set('/instance_info', { image_source: 'rocky' });
  await move('active', 'active');
  const installed = scratch();
  await run(['tar', '-xf', machine.disks[0].path, '-C', installed]);
  expect(readFileSync(join(installed, 'var/motd'), 'utf8')).toBe('from Glance\n');
  expect(readFileSync(join(installed, 'var/image.sha256'), 'utf8').trim()).toBe(
    sha256(readFileSync(join(files, 'root.tar.gz'))),
  );
});
