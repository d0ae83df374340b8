import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { GiB } from '../../../src/model/size.ts';
import { run } from '../../support/programs.ts';
import { slimBootFiles } from '../support/boot-files.ts';
import { debianRoot } from '../support/debian.ts';
import { deployable, MAKE_DISK_IMAGE } from '../support/deploying.ts';

const bootFiles = slimBootFiles();
const debian = debianRoot();

const VIRTIO = { gib: 2, device: 'virtio-blk-pci' };

test('a qcow2 boots on UEFI by its new entry, and its OS reads the config drive', async () => {
  const { deploy, data, images, file, machine, journal } = await deployable(bootFiles, { firmware: 'uefi' });
  const raw = join(data, 'os.raw');
  await run([join(import.meta.dirname, '../support/make-os-image'), join(data, 'boot'), raw, 'Lab OS is up', 'gpt']);
  await run(['qemu-img', 'convert', '-c', '-O', 'qcow2', raw, join(images, 'os.qcow2')]);
  await deploy('os.qcow2', `--hostname web1 --user-data ${file('user-data', '#!/bin/sh\necho from the operator\n')}`);

  await machine.shows('Lab OS is up on uefi');
  const screen = machine.console();
  expect(screen).toMatch(/starting Boot\w+ "rackwake" from HD\(2,GPT/);
  expect(screen).toContain('/dev/vda4 /mnt iso9660');
  expect(screen).toMatch(/meta_data\.json:.*"hostname":"web1"/);
  expect(screen).toContain('user_data:echo from the operator');
  expect(await run(['sgdisk', '--verify', machine.disks[0].path])).toContain('No problems found');
  expect(await journal('vm')).not.toContain('from the operator');
});

test(
  'a partition image boots on UEFI from a 4K disk with its config drive, and a rebuild keeps its data',
  async () => {
    const disks = [{ gib: 5, device: 'nvme,logical_block_size=4096,physical_block_size=4096' }];
    const { deploy, file, machine, journal } = await deployable(bootFiles, { firmware: 'uefi', disks });
    const script = [
      'mount LABEL=ephemeral0 /mnt',
      'echo "Boot number $(echo >>/mnt/boots; wc -l </mnt/boots) of $(hostname)" >/run/count',
      'umount /mnt',
      'cat /run/count >/dev/ttyS0',
    ];
    const userData = file('user-data', `#cloud-config\nbootcmd: ${JSON.stringify(script)}\n`);
    await deploy(
      'root.ext4',
      `--root-gb 2 --swap-mb 64 --ephemeral-gb 1 --hostname web1 --user-data ${userData}`,
      debian,
    );

    await machine.shows('Debian is up on uefi');
    const screen = machine.console().replaceAll('\r', '');
    expect(screen).toMatch(/starting Boot\w+ "debian" from HD\(1,GPT.*\\EFI\\debian\\shimx64\.efi/);
    for (const line of [
      'p1 4096 vfat efi-part',
      'p2 4096 ext4 ephemeral0',
      'p3 4096 swap swap1',
      'p4 4096 ext4 root /',
    ])
      expect(screen).toContain(`nvme0n1${line}`);
    expect(screen).toContain('nvme0n1p5 4096 vfat config-2');
    await machine.shows('Boot number 1 of web1');

    machine.clearConsole();
    await deploy('root.ext4', '--rebuild --preserve-ephemeral --root-gb 3');
    await machine.shows('Boot number 2 of web1');
    expect(machine.console().match(/^Boot\w{4}\* debian/gm)).toHaveLength(1);
    expect(await journal('vm')).toMatch(/ephemeral 1 GiB \(preserved\).*Removed the stale UEFI boot entry "debian"/s);
  },
  30 * 60_000,
);

test.each([
  ['a partition image', 'bios'],
  ['a whole-disk image', 'uefi'],
])(
  '%s on software RAID1 boots on %s from either disk alone',
  async (kind, firmware) => {
    const lab = await deployable(bootFiles, { firmware, disks: [VIRTIO, VIRTIO] }, { raid_interface: 'agent' });
    const { deploy, api, images, machine, rackwake, data } = lab;
    const raid_config = {
      logical_disks: [{ size_gb: 'MAX', raid_level: '1', controller: 'software', is_root_volume: true }],
    };
    const steps = [{ interface: 'raid', step: 'apply_configuration', args: { raid_config }, priority: 90 }];
    await api('POST', '/v1/deploy_templates', { name: 'CUSTOM_MIRROR', steps });
    await api('PUT', '/v1/nodes/vm/traits/CUSTOM_MIRROR');
    await api('PATCH', '/v1/nodes/vm', [{ op: 'add', path: '/instance_info/traits', value: ['CUSTOM_MIRROR'] }]);
    if (kind === 'a partition image') await deploy('root.ext4', '--root-gb 1', debian);
    else await run([MAKE_DISK_IMAGE, debian, join(images, 'os.raw'), 'gpt']).then(() => deploy('os.raw', ''));

    await machine.shows(`Debian is up on ${firmware}`);
    expect(machine.console()).toMatch(/active raid1 vd[ab]\d\[\d\] vd[ab]\d\[\d\]/);
    expect(machine.console()).toMatch(/^md\d+p\d 512 ext4 root \/\s/m);
    await rackwake('node power vm off');

    const saved = machine.disks.map((_, at) => join(data, `disk${at}`));
    for (const [at, { path }] of machine.disks.entries()) await run(['cp', '--sparse=always', path, saved[at]]);
    for (const survivor of [0, 1]) {
      // SeaBIOS tries only its first disk, which is what the survivor is once the other has been pulled.
      await run(['cp', '--sparse=always', saved[survivor], machine.disks[0].path]);
      for (const size of [0, VIRTIO.gib * GiB]) truncateSync(machine.disks[1].path, size);
      machine.clearConsole();
      await rackwake('node power vm on');
      await machine.shows(`Debian is up on ${firmware}`);
      expect(machine.console()).toContain(survivor === 0 ? '[U_]' : '[_U]');
      await rackwake('node power vm off');
    }
  },
  30 * 60_000,
);
