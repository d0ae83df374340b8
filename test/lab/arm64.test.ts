import { expect, test } from 'vitest';
import { dataFolderWith, slimBootFiles } from './support/boot-files.ts';
import { bootSite, DEBIAN_13 } from './support/boot-site.ts';
import { provisioningNetwork } from './support/network.ts';

const bootFiles = slimBootFiles('--arch', 'arm64', '--sources', DEBIAN_13);

test.each([
  ['ipxe', 'TFTP ipxe-arm64.efi: sent'],
  ['pxe', 'TFTP grubaa64.efi: sent'],
])('an arm64 machine boots the agent by %s, and is inspected', async (boot_interface, story) => {
  const hardware = { firmware: 'uefi', architecture: 'arm64', memory: 1536 };
  const options = { node: { boot_interface, inspect_interface: 'agent' }, console: 'ttyAMA0' };
  const { move, show, journal } = await bootSite(
    await provisioningNetwork(),
    dataFolderWith(bootFiles),
    hardware,
    options,
  );
  await move('inspect');
  expect((await show()).properties.cpu_arch).toBe('aarch64');
  expect(await journal()).toContain(story);
});
