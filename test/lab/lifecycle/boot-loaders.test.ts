import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linuxIso } from '../../../src/artifacts/linux-iso.ts';
import { readPieces, sourceAt } from '../../../src/artifacts/sources.ts';
import { readBody } from '../../../src/protocols/http.ts';
import { run } from '../../support/programs.ts';
import { dataFolderWith, slimBootFiles } from '../support/boot-files.ts';
import { addTinyLinux, bootSite, TINY_IS_UP } from '../support/boot-site.ts';
import { hostOn, provisioningNetwork, SERVER_ADDRESS } from '../support/network.ts';
import { osImage } from '../support/site.ts';

const bootFiles = slimBootFiles();

const IMAGES = `http://${SERVER_ADDRESS}:6388/images`;
/** Each means something to iPXE, PXELINUX or GRUB. */
const AWKWARD = 'ds=net;s=x a=$b c&&d e|f g#h {i} j=* (k) <l> -m LABEL';
const TINY = { kernel: `${IMAGES}/kernel`, ramdisk: `${IMAGES}/ramdisk`, ramdisk_kernel_arguments: AWKWARD };

/** A machine that runs from memory. */
async function deployed(
  boot_interface,
  hardware,
  { instance_info = TINY, flags = undefined, prepare = undefined } = {},
) {
  const [data, net] = [dataFolderWith(bootFiles), await provisioningNetwork()];
  addTinyLinux(data);
  await prepare?.(net, data);
  const node = { boot_interface, deploy_interface: 'ramdisk', instance_info };
  const lab = await bootSite(net, data, hardware, { node, flags });
  await lab.move('provide', 'deploy');
  await lab.machine.shows(TINY_IS_UP);
  return { ...lab, data };
}

/** Makes it an active node with an OS on its disk, and has it boot from the network. */
async function expectFallThrough({ data, machine, call, set, restart, journal }, firmware, alter?) {
  const image = await osImage(data);
  writeFileSync(machine.disks[0].path, image.bytes, { flag: 'r+' });
  await alter?.(machine.disks[0].path);
  await call('PUT', '/v1/nodes/vm/maintenance', {});
  expect(await set('/deploy_interface', 'direct')).toMatchObject({ provision_state: 'active' });
  await restart('pxe');
  await machine.shows(`${image.greeting} on ${firmware}`);
  expect(await journal()).toContain('go on to the disk');
}

test('PXELINUX boots a ramdisk, again after a restart, and falls through to a disk', async () => {
  const lab = await deployed('pxe', { firmware: 'bios' });
  expect(lab.machine.console()).toContain(`root=/dev/ram0 text console=ttyS0 quiet ${AWKWARD}`);
  expect(await lab.journal()).toContain('TFTP pxelinux.0: sent');
  await lab.restart();
  await lab.machine.shows(TINY_IS_UP);
  await expectFallThrough(lab, 'bios');
});

test('GRUB boots a ramdisk, and falls through to a disk', async () => {
  const lab = await deployed('pxe', { firmware: 'uefi' });
  expect(lab.machine.console()).toContain(`quiet ${AWKWARD}`);
  expect(await lab.journal()).toMatch(/TFTP shimx64\.efi: sent.*TFTP grubx64\.efi: sent/s);
  // Where a distribution has its loader. The firmware has no entry for that, so only GRUB can find it.
  await expectFallThrough(lab, 'uefi', async (disk) => {
    await run(['mmd', '-i', `${disk}@@2M`, '::EFI/lab']);
    await run(['mmove', '-i', `${disk}@@2M`, '::EFI/BOOT/BOOTX64.EFI', '::EFI/lab/grubx64.efi']);
  });
});

test('UEFI boots a ramdisk over HTTP alone, and falls through to a disk', async () => {
  const lab = await deployed('http', { firmware: 'uefi', netboot: { family: 4, pxe: false } });
  expect(lab.machine.console()).toContain(`quiet ${AWKWARD}`);
  await expectFallThrough(lab, 'uefi');
  expect(await lab.journal()).not.toContain('TFTP');
});

test('iPXE boots an ISO', async () => {
  async function prepare(_, data) {
    const [kernel, ramdisk] = await Promise.all(
      ['kernel', 'ramdisk'].map((name) => sourceAt(join(data, 'images', name))),
    );
    const contents = { architecture: 'x86_64', kernel, ramdisk, network: {}, publisher: 'lab' };
    const pieces = await linuxIso(join(data, 'boot'), { ...contents, params: ['console=ttyS0', 'quiet', 'from=iso'] });
    writeFileSync(join(data, 'images/live.iso'), await readBody(readPieces(pieces, 0, Infinity), Infinity));
  }
  const { machine } = await deployed(
    'ipxe',
    { firmware: 'bios' },
    { instance_info: { boot_iso: `${IMAGES}/live.iso` }, prepare },
  );
  expect(machine.console()).toContain('from=iso');
});

/** The site's own DHCP server, on another host of the network. It knows nothing of booting. */
async function siteDhcp(net, ...more) {
  const host = await hostOn(net, '10.77.0.2/24');
  const flags = '-C /dev/null --no-daemon --port=0 --no-ping --leasefile-ro --dhcp-range=10.77.0.200,10.77.0.220';
  await host.start(['dnsmasq', ...flags.split(' '), ...more]).printed(/IP range/);
}

test.each([
  ['ipxe', 'uefi', true, /ProxyDHCP request from \S+ ack with snponly\.efi.*offer with http:\S+script\.ipxe/s],
  ['pxe', 'bios', true, /ProxyDHCP discover from \S+ offer with pxelinux\.0/],
  ['http-ipxe', 'uefi', false, /ProxyDHCP discover from \S+ offer with http:\S+snponly\.efi/],
])('as a ProxyDHCP server beside dnsmasq, it boots %s on %s', async (boot, firmware, pxe, story) => {
  const options = { flags: ['--interface', 'br0', '--proxy-dhcp'], prepare: (net) => siteDhcp(net) };
  const { machine, journal, call } = await deployed(boot, { firmware, netboot: { family: 4, pxe } }, options);
  expect(machine.console()).toContain(`quiet ${AWKWARD}`);
  expect(await journal()).toMatch(story);
  expect(await call('GET', '/api/addresses')).toEqual({ addresses: [] });
});

test('GRUB boots through a proxy once dnsmasq names the next server', async () => {
  const prepare = (net) => siteDhcp(net, `--dhcp-boot=,,${SERVER_ADDRESS}`);
  const { journal } = await deployed(
    'pxe',
    { firmware: 'uefi' },
    { flags: ['--interface', 'br0', '--proxy-dhcp'], prepare },
  );
  expect(await journal()).toMatch(/ProxyDHCP request from \S+ ack with shimx64\.efi/);
});
