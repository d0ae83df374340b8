import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Archive, unpack } from '../../../src/artifacts/ramdisk/debian.ts';
import { scratch } from '../../support/scratch.ts';
import { dataFolderWith, slimBootFiles } from '../support/boot-files.ts';
import { addTinyLinux, bootSite, DEBIAN_13, TINY_IS_UP } from '../support/boot-site.ts';
import { ipv6Network, provisioningNetwork, SERVE_MACHINES } from '../support/network.ts';
import { osImage } from '../support/site.ts';

const bootFiles = slimBootFiles();

const SERVE_IPV6 = ['--interface', 'br0', '--dhcp-range', 'fd77::100-fd77::1ff'];
const IMAGES = 'http://[fd77::1]:6388/images';

test('a machine is deployed over IPv6 alone, by HTTP boot, iPXE and the agent', async () => {
  const data = dataFolderWith(bootFiles);
  const image = await osImage(data);
  const node = {
    boot_interface: 'http-ipxe',
    instance_info: { image_source: `${IMAGES}/os.raw`, image_checksum: image.checksum },
  };
  const hardware = { firmware: 'uefi', netboot: { family: 6, pxe: false } };
  const { move, machine, journal } = await bootSite(await ipv6Network(), data, hardware, { node, flags: SERVE_IPV6 });
  await move('provide', 'deploy');
  await machine.shows(`${image.greeting} on uefi`);
  expect(await journal()).toMatch(
    /reply fd77::100 with http:\S+snponly\.efi.*script\.ipxe.*agent at https?:\/\/\[fd77::100\]/s,
  );
});

test('PXE, shim and GRUB boot a ramdisk by TFTP over IPv6', async () => {
  const data = dataFolderWith(bootFiles);
  addTinyLinux(data);
  const instance_info = { kernel: `${IMAGES}/kernel`, ramdisk: `${IMAGES}/ramdisk` };
  const node = { boot_interface: 'pxe', deploy_interface: 'ramdisk', instance_info };
  const hardware = { firmware: 'uefi', netboot: { family: 6, pxe: true } };
  const { move, machine, journal } = await bootSite(await ipv6Network(), data, hardware, { node, flags: SERVE_IPV6 });
  await move('provide', 'deploy');
  await machine.shows(TINY_IS_UP);
  expect(await journal()).toContain('with tftp://[fd77::1]/shimx64.efi');
});

/** Open vSwitch in userspace, since the host's kernel may lack 802.1Q. `trunk` takes tagged frames, and `tagged` is VLAN 100. */
async function startSwitch(net) {
  const folder = scratch();
  const env = Object.fromEntries(['RUNDIR', 'LOGDIR', 'DBDIR', 'SYSCONFDIR'].map((name) => [`OVS_${name}`, folder]));
  await net.run(['ovsdb-tool', 'create', join(folder, 'conf.db')], { env });
  net.start(['ovsdb-server', join(folder, 'conf.db'), `--remote=punix:${folder}/db.sock`], { env });
  const configure = (words) => net.run(['ovs-vsctl', '--retry', '--timeout=60', ...words.split(' ')], { env });
  await configure('--no-wait init');
  net.start(['ovs-vswitchd'], { env });
  await net.ip('link add trunk type veth peer name trunk-end', 'link set trunk-end master br0 up', 'link set trunk up');
  await configure('add-br switch -- set bridge switch datapath_type=netdev -- add-port switch trunk trunks=100');
  await configure('add-port switch tagged tag=100 -- set interface tagged type=internal');
  // Under OVMF's driver, iPXE never gets a full frame that has a tag as well.
  await configure('set interface tagged mtu_request=1400');
  await net.ip('address add 10.77.1.1/24 dev tagged', 'link set tagged up');
  await net.run(['ethtool', '-K', 'trunk-end', 'tx', 'off']);
}

const SERVE_BOTH = [
  ...'--interface tagged --dhcp-range 10.77.1.100-10.77.1.199 --dhcp-router 10.77.1.1'.split(' '),
  ...SERVE_MACHINES,
];

test('the agent works on a tagged VLAN', async () => {
  const net = await provisioningNetwork();
  await startSwitch(net);
  const node = { inspect_interface: 'agent', driver_info: { provisioning_vlan: 100 } };
  const { move, machine, call, show } = await bootSite(
    net,
    dataFolderWith(bootFiles),
    { firmware: 'bios' },
    { node, flags: SERVE_BOTH },
  );
  await move('inspect');
  expect(machine.console()).toContain('Joined VLAN 100');
  expect((await show()).properties.cpu_arch).toBe('x86_64');
  // The only address that the agent had is the VLAN's: the untagged NIC got none.
  expect((await call('GET', '/v1/nodes/vm/inventory')).inventory.interfaces).toMatchObject([{ ipv4_address: null }]);
  expect((await call('GET', '/api/addresses')).addresses).toContainEqual(
    expect.objectContaining({ address: '10.77.1.100', kind: 'leased' }),
  );
});

test("Debian 13's iPXE joins the VLAN for a kernel that is only there", async () => {
  const [net, data, work] = [await provisioningNetwork(), dataFolderWith(bootFiles), scratch()];
  await startSwitch(net);
  addTinyLinux(data);
  const archive = await Archive.open('x86_64', work, DEBIAN_13);
  await unpack(await archive.fetch(['ipxe'], join(work, 'debs')), work);
  copyFileSync(join(work, 'usr/lib/ipxe/snponly.efi'), join(data, 'boot/snponly.efi'));
  const [deploy_kernel, deploy_ramdisk] = ['kernel', 'ramdisk'].map((name) => `http://10.77.1.1:6388/images/${name}`);
  const node = { inspect_interface: 'agent', driver_info: { provisioning_vlan: 100, deploy_kernel, deploy_ramdisk } };
  const { machine, call, journal } = await bootSite(net, data, { firmware: 'uefi' }, { node, flags: SERVE_BOTH });
  await call('PUT', '/v1/nodes/vm/states/provision', { target: 'inspect' });
  await machine.shows(TINY_IS_UP);
  expect(await journal()).toMatch(/ack 10\.77\.0\.100.*ack 10\.77\.1\.100/s);
});
