import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../src/platform/hash.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dataFolderWith, slimBootFiles } from './support/boot-files.ts';
import { addTinyLinux, bootSite, TINY_IS_UP } from './support/boot-site.ts';
import { provisioningNetwork, SERVER_ADDRESS } from './support/network.ts';
import { osImage } from './support/site.ts';

const bootFiles = slimBootFiles();

const ENFORCING = { firmware: 'uefi', secureBoot: true };
const KERNEL_CONFIRMS = 'Secure boot enabled';
const capabilities = { secure_boot: 'true' };

/** The lab's OS, with Debian's signed shim and GRUB in place of its own loader. Its kernel is signed already. */
async function signedImage(data) {
  const image = await osImage(data);
  const path = join(data, 'images/os.raw');
  const config = join(scratch(), 'grub.cfg');
  writeFileSync(
    config,
    'search --label root --set=root\nlinux /boot/vmlinuz console=ttyS0\ninitrd /boot/initrd\nboot\n',
  );
  const mtools = (command, ...args) => run([command, '-i', `${path}@@2M`, ...args]);
  await mtools('mmd', '::grub');
  await mtools('mcopy', config, '::grub/grub.cfg');
  await mtools('mcopy', '-o', join(data, 'boot/shimx64.efi'), '::EFI/BOOT/BOOTX64.EFI');
  await mtools('mcopy', join(data, 'boot/grubx64.efi'), '::EFI/BOOT/');
  return { ...image, checksum: sha256(readFileSync(path)) };
}

test("with Microsoft's keys enforced, iPXE is refused and a deploy through shim and GRUB succeeds", async () => {
  const data = dataFolderWith(bootFiles);
  const image = await signedImage(data);
  const node = { instance_info: { image_source: image.url, image_checksum: image.checksum, capabilities } };
  const { machine, move, set, restart, journal } = await bootSite(await provisioningNetwork(), data, ENFORCING, {
    node,
  });

  await restart('pxe');
  await machine.shows('Access Denied');
  expect(await journal()).toContain('TFTP snponly.efi: sent');
  expect(machine.console()).not.toContain('iPXE');

  await move('provide');
  await expect(move('active')).rejects.toThrow('iPXE, which is not signed');

  await set('/boot_interface', 'pxe');
  await move('deploy');
  await machine.shows(`${image.greeting} on uefi`);
  expect(machine.console()).toContain(KERNEL_CONFIRMS);

  await restart('pxe');
  await machine.shows(`${image.greeting} on uefi`);
  expect(machine.console()).toMatch(new RegExp(`going on to its disk.*${KERNEL_CONFIRMS}`, 's'));
});

test('HTTP boot starts a signed kernel', async () => {
  const data = dataFolderWith(bootFiles);
  addTinyLinux(data);
  const [kernel, ramdisk] = ['kernel', 'ramdisk'].map((name) => `http://${SERVER_ADDRESS}:6388/images/${name}`);
  const instance_info = { kernel, ramdisk, capabilities, kernel_append_params: 'console=ttyS0' };
  const node = { boot_interface: 'http', deploy_interface: 'ramdisk', instance_info };
  const hardware = { ...ENFORCING, netboot: { family: 4, pxe: false } };
  const { machine, move } = await bootSite(await provisioningNetwork(), data, hardware, { node });
  await move('provide', 'deploy');
  await machine.shows(TINY_IS_UP);
  expect(machine.console()).toContain(KERNEL_CONFIRMS);
});
