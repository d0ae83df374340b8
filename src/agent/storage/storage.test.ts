import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { layoutOfFile, onFile } from '../../../test/support/disk-images.ts';
import { fileServer } from '../../../test/support/images.ts';
import { aDisk } from '../../../test/support/records.ts';
import { scratch } from '../../../test/support/scratch.ts';
import { planKickstart } from '../../formats/kickstart/storage.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import { GiB, MiB } from '../../model/size.ts';
import { holdersOf, LAYOUT_ARRAY } from '../../model/storage/plan.ts';
import { sha256 } from '../../platform/hash.ts';
import { sortTargets } from '../clean/targets.ts';
import { writeTable } from '../deploy/volumes.ts';
import { withDisk } from '../disks/disks.ts';
import { fileDisks } from '../disks/files.ts';
import { folderSystem } from '../system.ts';
import { planHere } from './binding.ts';
import { tableFor } from './build.ts';
import { makeFileSystems } from './file-systems.ts';
import { hazardsOf } from './hazards.ts';
import { leftoversBeside, retire } from './leftovers.ts';
import { releaseVolumes } from './mapper.ts';
import { fstabFor, mdadmConfFor } from './os-files.ts';
import { settleIn } from './settle-in.ts';
import { STORAGE } from './write-archive.ts';

const [A, B, C] = ['a', 'b', 'c'].map((letter) => aDisk(`sd${letter}`, 50, { serial: letter.toUpperCase() }));
const nodeWith = (properties = {}) => ({ uuid: 'n', properties, instance_info: {}, driver_internal_info: {} });
const BOOT = { mode: 'bios', configDrive: false };
const MIRROR = `clearpart --all --drives=sda,sdb
bootloader --append="console=ttyS0 a=$(b)" --timeout=3
part raid.1 --size=1024
part raid.2 --size=1024
part raid.3 --grow
part raid.4 --grow
raid /boot --device=boot --level=1 raid.1 raid.2
raid pv.1 --device=os --level=1 raid.3 raid.4
volgroup vg pv.1
logvol / --vgname=vg --name=root --size=4096 --fstype=ext4`;

/** A folder for the ramdisk, and a stand-in for its programs: it notes each call, and prints what `answers` says. */
function ramdisk(files = {}, answers = {}) {
  const folder = scratch();
  const put = (name, text = '') => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  };
  for (const [name, text] of Object.entries({ 'tmp/.keep': '', ...files })) put(name, text);
  const ran = [];
  async function run(program, args, options) {
    const line = [program, ...args].join(' ').replace(/^chroot .*PROBER=true /, 'in ');
    ran.push(line);
    return (await answers[Object.keys(answers).find((part) => line.includes(part))]?.(args, options)) ?? '';
  }
  const patience = { giveUpMs: 1000, pauseMs: 10, silenceMs: 1000 };
  const shop = { system: { ...folderSystem(folder), run }, patience, signal: new AbortController().signal, log() {} };
  return { shop, ran, put, folder, read: (name) => readFileSync(join(folder, 'mnt/rackwake', name), 'utf8') };
}

describe('before a disk is written', () => {
  const order = { commands: MIRROR, inventory: { disks: [A, B, C] } };
  const targetsOf = (present, properties?, arrays = []) =>
    sortTargets(present, diskPolicyOf(nodeWith(properties)), arrays);
  const renamed = [
    { ...C, name: A.name },
    { ...A, name: B.name },
    { ...B, name: C.name },
  ];

  test('the names of the inspection are followed to the same disks, and a new disk is left alone', () => {
    const { disks, kept } = planHere(order, targetsOf([...renamed, aDisk('sdd', 50, { serial: 'NEW' })]), BOOT);
    expect(disks.map(({ disk }) => `${disk.serial} ${disk.name}`)).toEqual(['A /dev/sdb', 'B /dev/sdc']);
    expect(kept.map(({ disk, reason }) => `${disk.serial}: ${reason}`)).toEqual([
      'C: clearpart --drives leaves it out',
      'NEW: the last inspection did not see it',
    ]);
  });

  test('a disk that was replaced, is now guarded, or has only its twin left stops the deploy', () => {
    const plan =
      (...words) =>
      () =>
        planHere(order, targetsOf(...words), BOOT);
    expect(plan([A, { ...B, serial: 'NEW' }, C])).toThrow(/inspected as \/dev\/sdb .* is gone.* Nothing was written/);
    expect(plan(renamed, { skip_block_devices: [{ name: '/dev/sdc' }] })).toThrow(/serial B\) is left alone/);
    expect(plan([A, { ...B, tran: 'fc' }, C])).toThrow('it is on a SAN');
    const twins = { ...order, inventory: { disks: [A, B, { ...C, serial: 'B' }] } };
    expect(() => planHere(twins, targetsOf([A, B]), BOOT)).toThrow('cannot be told from another');
  });

  test('all that would harm a kept disk, or fail half way, is found together', async () => {
    const pv = [
      ['sdb', 'data'],
      ['sdc', 'data'],
      ['sdc', 'vg'],
    ].map(([disk, name]) => ({ pv_name: `/dev/${disk}`, vg_name: name, vg_uuid: name }));
    const { shop } = ramdisk(
      { 'sys/block/sdb/queue/logical_block_size': '4096' },
      {
        'lvm pvs': () => JSON.stringify({ report: [{ pv }] }),
        'mkfs.xfs -N': () => Promise.reject(new Error('unknown option -Q\nUsage')),
      },
    );
    const commands = `clearpart --all --drives=sda,sdb\npart pv.1 --ondisk=sda\npart pv.2 --ondisk=sdb\nvolgroup vg pv.1 pv.2
      logvol / --vgname=vg --name=root --size=400 --mkfsoptions=-Q`;
    const targets = targetsOf([A, B, C], {}, [{ name: 'old', disks: [A.name, C.name] }]);
    expect(await hazardsOf(shop.system, planHere({ ...order, commands }, targets, BOOT), targets)).toEqual([
      expect.stringMatching(/^The array "old" lies on \/dev\/sda .* which it keeps/),
      expect.stringMatching(/^The volume group "data" lies on \/dev\/sdb .* which it keeps/),
      expect.stringMatching(/^There is a volume group "vg" on \/dev\/sdc/),
      'The volume group vg would join disks with sectors of 512 and 4096 bytes.',
      'The --mkfsoptions of / do not work: unknown option -Q',
    ]);
  });
});

test("what an interrupted deploy left mounted and mapped is released, but not another disk's volume", async () => {
  const { shop, ran, folder } = ramdisk({
    'proc/mounts': '/dev/mapper/my--vg-root /mnt/rackwake xfs rw 0 0',
    ...{ 'sys/block/dm-0/dm/name': 'my--vg-root', 'sys/block/dm-0/slaves/md0': '', 'sys/block/md0/slaves/sda': '' },
    ...{ 'sys/block/dm-1/dm/name': 'data-x', 'sys/block/dm-1/slaves/sdc': '', 'dev/my-vg/root': '' },
  });
  await releaseVolumes(shop.system, [A.name, B.name]);
  expect(ran).toEqual(['umount --recursive /mnt/rackwake', 'env DM_DISABLE_UDEV=1 dmsetup remove --retry my--vg-root']);
  expect(existsSync(join(folder, 'dev/my-vg'))).toBe(false);
});

test("a disk image on one half of a layout's mirror retires the other, whose own partition stays", async () => {
  const uuid = `${LAYOUT_ARRAY}00000001:00000002:00000003`;
  const { shop, folder, put } = ramdisk(
    { 'sys/block/.keep': '' },
    {
      '--examine': () =>
        `ARRAY /dev/md/os level=raid1 metadata=1.2 UUID=${uuid} name=any:os\n   devices=/dev/sda2,/dev/sdb2`,
    },
  );
  mkdirSync(join(folder, 'sys/class/block'), { recursive: true });
  for (const name of ['sda', 'sdb']) {
    put(`sys/block/${name}/${name}2/partition`, '2');
    symlinkSync(`../../block/${name}/${name}2`, join(folder, `sys/class/block/${name}2`));
  }
  const path = join(folder, 'sdb');
  writeFileSync(path, Buffer.alloc(8 * MiB, 'x'));
  const other = { ...B, size: 8 * MiB };
  const disks = {
    list: async () => [A, other, C],
    open: async () => ({ file: await open(path, 'r+'), sectorSize: 512 }),
  };
  const partitions = [1, 3].map((at, index) => ({
    number: index + 1,
    start: at * MiB,
    size: 2 * MiB,
    content: { kind: 'nothing' },
  }));
  await withDisk(disks, other, (target) =>
    writeTable(target, tableFor({ arrays: [] }, { table: 'gpt', partitions }, 512)),
  );

  const beside = (properties?) => leftoversBeside({ ...shop, disks }, nodeWith(properties), A);
  expect(await beside({ skip_block_devices: [{ serial: 'B' }] })).toEqual([]);
  expect(await retire({ ...shop, disks }, await beside())).toEqual([expect.stringContaining('serial B')]);
  const bytes = readFileSync(path);
  expect([1, 2, 3, 4, 5].map((at) => bytes[at * MiB] !== 0)).toEqual([true, true, false, false, true]);
});

describe('write_archive', () => {
  const TAR = Buffer.alloc(10_240).fill('ustar', 257, 262);
  async function deploy(image, checksum = sha256(image)) {
    const fed = [];
    const machine = ramdisk(
      { 'sys/block/.keep': '' },
      {
        'tar --extract': async (_, { input }) => {
          const chunks = [];
          for await (const chunk of input) chunks.push(chunk);
          fed.push(Buffer.concat(chunks));
          for (const name of ['etc/x', 'usr/x']) machine.put(`mnt/rackwake/${name}`);
        },
      },
    );
    const path = join(machine.folder, 'disk');
    writeFileSync(path, Buffer.alloc(MiB, 'old'));
    truncateSync(path, GiB);
    const { url } = await fileServer({ '/root': image });
    const commands = 'clearpart --all\nbootloader --disabled\npart swap --size=64\npart / --grow';
    const args = {
      image_info: { id: 'root', urls: [`${url}/root`], checksum },
      storage: { commands, inventory: null },
    };
    const shop = { ...machine.shop, disks: fileDisks([{ name: path }]) };
    const outcome = await STORAGE.deploy.write_archive.run(shop, nodeWith(), args).catch((error) => error.message);
    return { ...machine, outcome, fed, path };
  }

  test('partitions the disk and hands tar the unpacked bytes', async () => {
    const { outcome, fed, path } = await deploy(gzipSync(TAR));
    expect(outcome.root_disk.name).toBe(path);
    expect(outcome.result[0]).toMatch(/\(gpt\): BIOS boot 1 MiB, swap 64 MiB, \/ 957 MiB$/);
    expect(fed).toEqual([TAR]);
    expect((await layoutOfFile(path)).table.partitions.map(({ name }) => name)).toEqual(['BIOS boot', 'swap', '/']);
  });

  test('leaves the disk as it was if the image is no archive', async () => {
    const { outcome, path } = await deploy(Buffer.alloc(MiB));
    expect(outcome).toContain('is in raw format. A storage layout takes the files of a root');
    expect(await onFile(path, ({ read }) => read(0, 6))).toEqual(Buffer.from('oldold'));
  });

  test('makes the file systems anew for each download, and runs nothing from one with another checksum', async () => {
    const { outcome, ran } = await deploy(TAR, sha256('other'));
    expect(outcome).toContain('check that the checksum belongs to this image');
    const programs = ran.map((line) => line.split(' ')[0]).filter((name) => /mkfs|tar|mount|^in$/.test(name));
    expect(programs).toEqual(Array(3).fill(['mkfs.xfs', 'mount', 'tar', 'umount']).flat());
  });
});

describe('the unpacked OS', () => {
  const { plan } = planKickstart(MIRROR, { ...BOOT, disks: [A, B], inspected: true, policy: diskPolicyOf(nodeWith()) });
  const built = {
    plan,
    devices: new Map(holdersOf(plan).map((holder) => [holder, `/dev/${holder.name}`])),
    arrayUuids: new Map(plan.arrays.map((array) => [array, `uuid-of-${array.name}`])),
  };
  async function settle(files, answers = {}) {
    const inside = Object.entries({
      'etc/x': '',
      'usr/sbin/mdadm': '',
      'usr/sbin/lvm': '',
      'usr/lib/grub/i386-pc/x': '',
      ...files,
    });
    const machine = ramdisk(Object.fromEntries(inside.map(([name, text]) => [`mnt/rackwake/${name}`, text])), {
      blkid: (args) => `${args.at(-1).slice(5)}-uuid\n`,
      ...answers,
    });
    const made = await makeFileSystems(machine.shop.system, built);
    const story = await settleIn(machine.shop, built, made).catch((error) => error.message);
    return { ...machine, made, story, inside: machine.ran.filter((line) => /^in (?!sh)/.test(line)) };
  }
  const RED_HAT = {
    ...{ 'usr/bin/dracut': '', 'usr/sbin/grub2-mkconfig': '', 'lib/modules/5.14/x': '', 'boot/vmlinuz-5.14': '' },
    'etc/selinux/config': '# SELINUX=disabled\nSELINUX=enforcing\nSELINUXTYPE=targeted\n',
    'etc/selinux/targeted/contexts/files/file_contexts': '',
    'etc/default/grub': 'GRUB_DEVICE=LABEL=cloudimg-rootfs\n',
    'etc/lvm/devices/system.devices': 'IDNAME=/dev/vda2',
    'etc/kernel/cmdline': 'root=/dev/vda2 ro quiet\n',
    'boot/loader/entries/a.conf':
      'title A\nlinux /boot/vmlinuz-5.14\ninitrd /boot/initramfs-5.14.img $tuned\noptions root=UUID=old ro rd.lvm.lv=old/root quiet\n',
  };

  test("of Red Hat's kind gets dracut's parameters in its boot entries, and its labels last", async () => {
    const { inside, read, folder } = await settle(RED_HAT, { 'in sh': () => 'resume=/dev/old quiet\n' });
    expect(inside).toEqual([
      'in dracut --force --no-hostonly --mdadmconf --add mdraid --add lvm /boot/initramfs-5.14.img 5.14',
      'in grub2-install --target=i386-pc /dev/sda',
      'in grub2-install --target=i386-pc /dev/sdb',
      'in grub2-mkconfig -o /boot/grub2/grub.cfg',
      'in setfiles -F -e /dev -e /proc -e /sys -e /run /etc/selinux/targeted/contexts/files/file_contexts / /boot',
    ]);
    const params = 'quiet rd.md.uuid=uuid-of-os rd.lvm.lv=vg/root console=ttyS0 a=$(b)';
    expect(read('boot/loader/entries/a.conf')).toBe(
      `title A\nlinux /vmlinuz-5.14\ninitrd /initramfs-5.14.img $tuned\noptions root=UUID=root-uuid ro ${params}\n`,
    );
    expect(read('etc/kernel/cmdline')).toBe(`root=UUID=root-uuid ro ${params}\n`);
    const script = `GRUB_DEVICE=probed\n${read('etc/default/grub')}echo "$GRUB_DEVICE $GRUB_TIMEOUT $GRUB_CMDLINE_LINUX"`;
    expect(execFileSync('sh', ['-c', script], { encoding: 'utf8' })).toBe(`probed 3 ${params}\n`);
    expect(read('etc/mdadm.conf')).toContain('ARRAY /dev/md/os metadata=1.2 UUID=uuid-of-os\n');
    expect(existsSync(join(folder, 'mnt/rackwake/etc/lvm/devices/system.devices'))).toBe(false);
  });

  test('labels its own files at its first boot if setfiles fails', async () => {
    const { story, read } = await settle(RED_HAT, { setfiles: () => Promise.reject(new Error('not found')) });
    expect([story.at(-1), read('.autorelabel')]).toEqual([expect.stringContaining('at its first boot'), '']);
  });

  test("of Arch's kind gets the hooks for arrays and volumes, once and in order", async () => {
    const { inside, read } = await settle({
      ...{ 'usr/bin/mkinitcpio': '', 'usr/bin/grub-mkconfig': '', 'lib/modules/6.9/pkgbase': 'linux' },
      'etc/mkinitcpio.conf': 'HOOKS=(base udev block lvm2 filesystems fsck)',
    });
    expect(inside[0]).toBe('in mkinitcpio --allpresets');
    const hooks = execFileSync('bash', ['-c', `${read('etc/mkinitcpio.conf')}printf '%s,' "\${HOOKS[@]}"`]);
    expect(String(hooks)).toBe('base,udev,block,mdadm_udev,lvm2,filesystems,fsck,');
  });

  test('is told all that it lacks at once', async () => {
    expect((await settle({})).story).toContain('lacks: a kernel; one of update-initramfs, dracut, mkinitcpio; GRUB.');
  });

  test('keeps its settings and mounts, but not the devices of the machine that made it', async () => {
    const { made } = await settle({});
    const fstab =
      '# old\r\nUUID=1 / xfs defaults 0 0\r\n/dev/sda2 swap swap sw\nnas:/x /nas nfs ro\ntmpfs /boot tmpfs\n';
    expect(fstabFor(made, fstab)).toBe(
      'UUID=root-uuid / ext4 defaults 0 1\nUUID=boot-uuid /boot xfs defaults 0 0\nnas:/x /nas nfs ro\n',
    );
    expect(mdadmConfFor(built, 'ARRAY /dev/md0\n   UUID=old\nMAILADDR root\n')).toMatch(
      /^MAILADDR root\nARRAY \/dev\/md\/boot /,
    );
  });
});
