/** Debian does not package Anaconda, so the installer here is a stand-in: see support/anaconda/. `sh` and `curl` are real. */

import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DEFAULT_TEMPLATE } from '../../src/drivers/anaconda/default-template.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { RACKWAKE, run, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { apiIn, nodeAt } from './support/api.ts';
import { slimBootFiles } from './support/boot-files.ts';
import { MAC, virtualMachine } from './support/machine.ts';
import { provisioningNetwork, SERVE_MACHINES, SERVER_ADDRESS } from './support/network.ts';

const bootFiles = slimBootFiles();

const IMAGES = `http://${SERVER_ADDRESS}:6388/images`;
const IRONICS_TEMPLATE = '/usr/lib/python3/dist-packages/ironic/drivers/modules/ks.cfg.template';
const DISKS = [0, 1].map(() => ({ gib: 5, device: 'virtio-blk-pci' }));
const LONG = { timeout: 600_000, interval: 500 };

/** A script that stands still until the test lets it go on. */
const GATE = `until curl -fs ${IMAGES}/go; do sleep 1; done`;

async function installSite(hardware, fields = {}, flags = SERVE_MACHINES) {
  const [data, net] = [scratch(), await provisioningNetwork()];
  const images = join(data, 'images');
  await run(['cp', '-r', bootFiles.path, join(data, 'boot')]);
  await run([join(import.meta.dirname, 'support/anaconda/make-stand-in'), bootFiles.path, images]);
  const env = {
    RACKWAKE_PXE__KERNEL_APPEND_PARAMS: 'console=ttyS0 quiet',
    RACKWAKE_CONDUCTOR__AUTOMATED_CLEAN: 'false',
  };
  const start = (timeout) =>
    serve(['--data', data, '--no-auth', ...flags], {
      prefix: net.prefix,
      env: { ...env, RACKWAKE_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT: String(timeout) },
    });
  let server = await start(400);
  const machine = await virtualMachine(net, { disks: DISKS, memory: 512, ...hardware });

  const { enrol, show, journal } = nodeAt(apiIn(net, { url: server.url }));
  const driver = hardware.redfish ? 'redfish' : 'ipmi';
  await enrol(hardware.firmware, { driver, driver_info: machine.driverInfo, ...fields });

  const archive = join(images, 'root.tar.gz');
  return {
    machine,
    images,
    show,
    journal,
    liveimg: [
      '--image',
      `${IMAGES}/root.tar.gz`,
      '--checksum',
      sha256(readFileSync(archive)),
      '--installer',
      `${IMAGES}/os/`,
    ],
    template(more) {
      writeFileSync(join(data, 'ks.cfg'), `${DEFAULT_TEMPLATE}${more.join('\n')}\n`);
      return ['--kickstart', join(data, 'ks.cfg')];
    },
    deploy: (...flags) =>
      net.attempt([...RACKWAKE, 'node', 'deploy', 'vm', '-y', '--anaconda', '--url', server.url, ...flags]),
    /** Kills the server while a script is at the gate, and opens that in the next. */
    async restartAtGate(timeout) {
      await machine.shows('at the gate');
      await server.stop();
      writeFileSync(join(images, 'go'), '');
      server = await start(timeout);
    },
    /** A file that the stand-in wrote to a disk, as text of one character a byte. */
    async installed(disk, path) {
      const out = scratch();
      await run(['tar', '-xf', machine.disks[disk].path, '-C', out]);
      return readFileSync(join(out, path), 'latin1');
    },
    isBlank: (disk) => machine.disks[disk].read(0, 4096).every((byte) => byte === 0),
  };
}

const succeeded = ({ status, stderr }) => expect(status, stderr).toBe(0);

test('BIOS and iPXE: an image, a config drive and a hostile value reach the one disk, across a killed server', async () => {
  const lab = await installSite({ firmware: 'bios' });
  const userData = Buffer.concat([Buffer.from('#!/bin/sh\r\n%end\n\n'), Buffer.from([...Array(256).keys()])]);
  writeFileSync(join(lab.images, 'user-data'), userData);
  const motd = `it's "$(echo x)"; \`echo y\` #z`;
  const deploying = lab.deploy(
    ...[
      '--image',
      `file://${lab.images}/root.tar.gz`,
      ...lab.liveimg.slice(2, 4),
      '--installer',
      `${IMAGES}/stage2.img`,
    ],
    ...['--installer-kernel', `${IMAGES}/os/images/pxeboot/vmlinuz`],
    ...['--installer-ramdisk', `${IMAGES}/os/images/pxeboot/initrd.img`],
    ...['--root-hint', 'serial=LAB1', '--user-data', join(lab.images, 'user-data'), '--ks-var', `motd=${motd}`],
    ...lab.template([
      ...['reboot', '%post', 'printf %s {{ ks_vars.motd | quote }} > /var/motd', '%end'],
      // The report of success is then made while the server is down.
      ...[
        '%post --nochroot',
        'echo at the gate',
        `while curl -fso /dev/null ${IMAGES}/stage2.img; do sleep 0.2; done`,
        '%end',
      ],
    ]),
  );
  await lab.restartAtGate(400);
  succeeded(await deploying);

  expect(await lab.show()).toMatchObject({ provision_state: 'active', power_state: 'power on' });
  expect(await lab.installed(1, 'var/motd')).toBe(motd);
  expect(await lab.installed(1, 'var/lib/cloud/seed/config_drive/openstack/latest/user_data')).toBe(
    userData.toString('latin1'),
  );
  expect([await lab.installed(1, 'var/finished'), lab.isBlank(0)]).toEqual(['finished\n', true]);
  expect(await lab.journal()).toMatch(/installer's kickstart.*installer's stage2.*"start".*installer's image.*"end"/s);
});

test("PXELINUX: a script that fails puts the installer's own words in last_error", async () => {
  const lab = await installSite({ firmware: 'bios' }, { boot_interface: 'pxe' });
  const { status } = await lab.deploy(...lab.liveimg, ...lab.template(['%post --erroronfail', 'exit 7', '%end']));
  const node = await lab.show();
  expect([status, node.provision_state, node.power_state]).toEqual([1, 'deploy failed', 'power off']);
  expect(node.last_error).toContain("ERR anaconda: Error code 7 running the '%post' script at C:/ks");
});

test('an installer that hangs times out, and the message says where', async () => {
  const lab = await installSite({ firmware: 'bios' });
  const hangs = ['%pre', 'echo at the gate', GATE, '%end', '%post --nochroot', 'sleep 3600', '%end'];
  const deploying = lab.deploy(...lab.liveimg, ...lab.template(hangs));
  await lab.restartAtGate(20);
  await expect.poll(async () => (await lab.show()).provision_state, LONG).toBe('deploy failed');
  expect((await deploying).stderr).toMatch(
    /Timed out after 20.* waiting for the installer to finish, after "The disks are partitioned"\. It may/,
  );
  expect((await lab.show()).power_state).toBe('power off');
});

test("UEFI and GRUB: Ironic's own template installs from a repository, and a protected disk is spared", async () => {
  const properties = { skip_block_devices: [{ serial: 'LAB0' }] };
  const lab = await installSite({ firmware: 'uefi' }, { boot_interface: 'pxe', properties });
  copyFileSync(IRONICS_TEMPLATE, join(lab.images, 'ks.template'));
  const release = ['--os-distro', 'rocky', '--os-version', '9'];
  succeeded(await lab.deploy('--image', `${IMAGES}/os/`, '--kickstart', `${IMAGES}/ks.template`, ...release));
  expect([await lab.installed(1, 'var/finished'), lab.isBlank(0)]).toEqual(['finished\n', true]);
  expect(await lab.journal()).toContain('"end": Deployment completed successfully.');
});

test('UEFI and HTTP boot: a root disk that is not there stops the install before any disk is touched', async () => {
  const lab = await installSite({ firmware: 'uefi', netboot: { family: 4, pxe: false } }, { boot_interface: 'http' });
  const { stderr } = await lab.deploy(...lab.liveimg, '--root-hint', 'serial=GONE');
  expect(stderr).toMatch(/No disk has the serial=gone of root_device, so no disk was touched. The machine has: vda 5G/);
  expect([lab.isBlank(0), lab.isBlank(1)]).toEqual([true, true]);
});

test('virtual media: the default template installs with a static address and no DHCP', async () => {
  const network = {
    id: 'n',
    network_id: 'n',
    link: 'nic',
    type: 'ipv4',
    ip_address: '10.77.0.50',
    netmask: '255.255.255.0',
  };
  const network_data = {
    links: [{ id: 'nic', type: 'phy', ethernet_mac_address: MAC }],
    networks: [network],
    services: [],
  };
  const fields = { boot_interface: 'redfish-virtual-media', network_data };
  const lab = await installSite({ firmware: 'bios', redfish: 'dell' }, fields, ['--interface', 'br0']);
  succeeded(await lab.deploy(...lab.liveimg));
  expect(await lab.installed(0, 'var/finished')).toBe('finished\n');
  expect(await lab.journal()).toMatch(/10\.77\.0\.50 asked for the installer's kickstart.*Ejected the virtual CD/s);
});
