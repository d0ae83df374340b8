import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { MiB } from '../../src/model/size.ts';
import { run } from '../support/programs.ts';
import { slimBootFiles } from './support/boot-files.ts';
import { rootArchives } from './support/debian.ts';
import { deployable } from './support/deploying.ts';

const PATIENT = { RACKWAKE_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT: '1800' };
const PARAMS = 'console=ttyS0 quiet';
const LONG = 60 * 60_000;

const bootFiles = slimBootFiles();
const ROOTS = rootArchives();

/** Linux names virtio disks in the order of their slots. */
const inSlot = (slot) => ({ gib: 2, device: `virtio-blk-pci,addr=${slot}` });

/** Changes the hardware of a machine that is off. */
function rewire(machine, change) {
  const path = join(dirname(machine.disks[0].path), 'arguments');
  writeFileSync(path, change(readFileSync(path, 'utf8')));
}

/** What the OS prints of itself. */
async function report(machine, firmware) {
  await expect
    .poll(machine.console, { timeout: LONG / 4, interval: 500 })
    .toMatch(/Debian is up|\(initramfs\)|mergency/);
  expect(machine.console()).toContain(`Debian is up on ${firmware}`);
  return machine.console().replaceAll('\r', '');
}

async function bootWithout(serial, { machine, rackwake }, firmware) {
  await rackwake('node power vm off');
  rewire(machine, (words) => words.replace(new RegExp(`-device\n.*serial=${serial}.*\n`), ''));
  machine.clearConsole();
  await rackwake('node power vm on');
  return report(machine, firmware);
}

/** Each line of the fstab must name, by the UUID that lsblk reads, the device that is mounted there. */
function expectMounted(screen, mounts) {
  for (const [folder, [device, type, rest]] of Object.entries(mounts)) {
    const shown = folder === 'none' ? '\\[SWAP\\]' : folder;
    const [, uuid] = new RegExp(`^${device} ${type} (\\S+) ${shown}$`, 'm').exec(screen) ?? [];
    expect(screen).toContain(`\nUUID=${uuid} ${folder} ${type} ${rest}\n`);
  }
  expect(screen.match(/^UUID=/gm)).toHaveLength(Object.keys(mounts).length);
  expect(screen).toContain('\ntmpfs /mnt tmpfs size=1m 0 0\n');
  expect(screen).not.toContain('LABEL=gone');
  for (const line of ['witness 1234:5678 4750', 'cap_net_raw=ep', 'user.colour="teal"']) expect(screen).toContain(line);
}

const MIRRORED = `
ignoredisk --drives=vdc
zerombr
clearpart --all --initlabel
bootloader --append="${PARAMS}" --timeout=0
part raid.01 --size=320 --ondisk=vda
part raid.02 --size=320 --ondisk=vdb
part raid.11 --size=1 --grow --ondisk=vda
part raid.12 --size=1 --grow --ondisk=vdb
raid /boot --device=boot --level=1 --fstype=ext4 raid.01 raid.02
raid pv.01 --device=system --level=1 raid.11 raid.12
volgroup vg-os pv.01
logvol swap --vgname=vg-os --name=swap --size=64
logvol /var --vgname=vg-os --name=var --size=300 --fstype=xfs --fsoptions=nodev --mkfsoptions="-m reflink=0"
logvol / --vgname=vg-os --name=root --size=500 --grow --fstype=xfs
`;

/** Each group is filled to its last extent, so LVM refuses it if the planner has counted one too many. */
const EVERY_LEVEL = `${MIRRORED.replaceAll('--size=1 --grow', '--size=1000')}
${['0 --chunksize=64', '4', '5 --spares=1', '5 --chunksize=256', '6', '10']
  .flatMap((level, at) => {
    const members = [1, 2, 3, 4].map((each) => `raid.x${at}${each}`);
    return [
      ...members.map((id) => `part ${id} --size=37`),
      `raid pv.x${at} --device=r${at} --level=${level} ${members.join(' ')}`,
      `volgroup g${at} --pesize=1024 pv.x${at}`,
      `logvol /srv/${at} --vgname=g${at} --name=all --percent=100 --label=L${at}`,
    ];
  })
  .join('\n')}`;

test(
  'Debian boots on BIOS from XFS on LVM on RAID 1, with both disks and with one, whatever they are called by then',
  async () => {
    const disks = ['0x11', '0x12', '0x13', '0x14', '0x15'].map(inSlot);
    const lab = await deployable(bootFiles, { firmware: 'bios', disks }, { inspect_interface: 'agent' }, PATIENT);
    const { machine, images, data, journal, deploy, rackwake } = lab;
    const layout = lab.file('mirrored.ks', MIRRORED);
    const precious = Buffer.alloc(4 * MiB, 'precious');
    const file = openSync(machine.disks[2].path, 'r+');
    writeSync(file, precious);
    closeSync(file);
    for (const target of ['manage', 'inspect', 'provide']) expect((await lab.move(target)).last_error).toBe(null);
    expect(await rackwake(`kickstart plan vm ${layout}`)).toMatch(
      /Left alone:\n +serial LAB2.*destroyed on:\n +serial LAB0.*\n +serial LAB1/s,
    );

    // The disk to keep becomes vda.
    rewire(machine, (words) => words.replace('addr=0x13', 'addr=0x10'));
    // This fails late, and leaves arrays and volumes of the same names for the next deploy to find.
    for (const folder of ['etc', 'usr']) mkdirSync(join(data, 'bare', folder), { recursive: true });
    await run(['tar', '-C', join(data, 'bare'), '-cjf', join(images, 'bare.tar.bz2'), '.']);
    await expect(deploy('bare.tar.bz2', `--kickstart ${lab.file('all.ks', EVERY_LEVEL)}`)).rejects.toThrow(
      'the image lacks: mdadm; lvm2; a kernel',
    );

    machine.clearConsole();
    await deploy('root.tar.zst', `--kickstart ${layout} --hostname web1`, join(ROOTS, 'root.tar.zst'));
    expect(await journal('vm')).toMatch(/Left \/dev\/vda \(2 GiB, serial LAB2\) alone because ignoredisk names it/);
    const mounts = {
      '/': ['vg--os-root lvm', 'xfs', 'defaults 0 0'],
      '/boot': ['md\\d+ raid1', 'ext4', 'defaults 0 2'],
      '/var': ['vg--os-var lvm', 'xfs', 'nodev 0 0'],
      none: ['vg--os-swap lvm', 'swap', 'defaults 0 0'],
    };
    const whole = await report(machine, 'bios');
    expectMounted(whole, mounts);
    expect(whole.match(/\[UU\]/g)).toHaveLength(2);
    expect(whole).toMatch(/^ARRAY \/dev\/md\/system metadata=1.2 UUID=/m);
    expect(whole).toContain('"hostname":"web1"');

    const degraded = await bootWithout('LAB0', lab, 'bios');
    expectMounted(degraded, mounts);
    expect(degraded.match(/\[_U\]/g)).toHaveLength(2);
    expect(degraded).toContain('"hostname":"web1"');
    expect(machine.disks[2].read(0, precious.length).equals(precious)).toBe(true);
  },
  LONG,
);

test(
  'a squashfs with dracut and SELinux labels boots on UEFI from a machine never inspected, and cleaning removes it all',
  async () => {
    const lab = await deployable(bootFiles, { firmware: 'uefi', disks: [inSlot('0x11'), inSlot('0x12')] }, {}, PATIENT);
    const { machine } = lab;
    const layout = `
      clearpart --all
      bootloader --append="${PARAMS} rd.retry=40" --timeout=0
      part raid.1 --grow
      part raid.2 --grow
      raid pv.1 --device=md0 --level=RAID1 raid.1 raid.2
      volgroup system pv.1
      logvol / --vgname=system --name=root --percent=90
    `;
    await lab.deploy('root.squashfs', `--kickstart ${lab.file('lvm.ks', layout)}`, join(ROOTS, 'root.squashfs'));
    const mounts = {
      '/': ['system-root lvm', 'xfs', 'defaults 0 0'],
      '/boot/efi': ['md\\d+ raid1', 'vfat', 'umask=0077,nofail 0 0'],
    };
    const whole = await report(machine, 'uefi');
    expectMounted(whole, mounts);
    expect(whole).toMatch(/rd\.md\.uuid=\S+ rd\.lvm\.lv=system\/root console=ttyS0/);
    expect(whole.match(/^Boot\w{4}\* .* \(disk \d\)/gm)).toHaveLength(2);
    for (const type of ['etc_t', 'var_lib_t'])
      expect(whole).toContain(`security.selinux="system_u:object_r:${type}:s0"`);

    expect(await bootWithout('LAB0', lab, 'uefi')).toContain('[_U]');

    await lab.api('PATCH', '/v1/nodes/vm', [{ op: 'add', path: '/automated_clean', value: true }]);
    expect(await lab.move('deleted')).toMatchObject({ provision_state: 'available', last_error: null });
    for (const at of [0, 1, 601, 617]) expect(machine.disks[1].read(at * MiB, MiB).some(Boolean)).toBe(false);
  },
  LONG,
);
