import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, truncateSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  layoutOfFile,
  onFile,
  partitionedImage,
  sampleFat,
  sampleFileSystem,
} from '../../../test/support/disk-images.ts';
import { aDisk } from '../../../test/support/records.ts';
import { scratch } from '../../../test/support/scratch.ts';
import { buildConfigDrive, packConfigDrive } from '../../formats/config-drive.ts';
import { readGpt } from '../../formats/partitions/gpt.ts';
import { GiB, MiB } from '../../model/size.ts';
import { sha256 } from '../../platform/hash.ts';
import { fileDisks } from '../disks/files.ts';
import { folderSystem } from '../system.ts';
import { withBootPartition } from './array-boot.ts';
import { mountedOn, withEsp } from './fstab.ts';
import { DEPLOYING } from './offers.ts';
import { EFI_ARCH, FALLBACK_LOADER } from './uefi-loader.ts';

const USER_DATA = Buffer.concat([Buffer.from('\r\n\0 '), randomBytes(5000)]);
const DRIVE = await packConfigDrive(buildConfigDrive({ meta_data: { uuid: 'u' }, user_data: USER_DATA }));
const NODE = { uuid: 'n', properties: {}, instance_info: {}, driver_internal_info: {} };

/** A file for a disk, and a stand-in for the ramdisk's programs: it notes each call, and prints what `answers` says. */
async function machine({ sectorSize = 512, size = 8 * GiB, firmware = '', answers = {} } = {}) {
  const folder = scratch();
  const path = join(folder, 'sda');
  const put = (name, text = '') => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  };
  put('sda');
  truncateSync(path, size);
  if (firmware) put(firmware === 'uefi' ? 'sys/firmware/efi/efivars/BootOrder' : 'sys/firmware/acpi');
  const ran = [];
  const run = async (...words) => {
    const line = words.slice(0, 2).flat().join(' ').replaceAll(path, 'sda');
    ran.push(line);
    return (await answers[Object.keys(answers).find((start) => line.startsWith(start))]?.(path)) ?? '';
  };
  let served: Buffer | undefined;
  const server = createServer((request, response) =>
    response.writeHead(served ? 200 : 404).end(request.url === '/drive' ? DRIVE : served),
  ).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const boot = () => ({
    disks: fileDisks([{ name: path, sectorSize }]),
    system: { ...folderSystem(folder), run },
    patience: { giveUpMs: 1000, pauseMs: 10, silenceMs: 1000 },
    signal: new AbortController().signal,
    log() {},
  });
  let shop = boot();
  return {
    ...{ path, folder, origin, ran, put },
    reboot() {
      shop = boot();
    },
    layout: () => layoutOfFile(path, sectorSize),
    command: (name, params = {}) => DEPLOYING.commands[name].run(shop, params),
    async write(image, info = {}, configdrive = null) {
      served = image;
      const image_info = { id: 'os', urls: [`${origin}/os`], checksum: sha256(image ?? ''), ...info };
      return String((await DEPLOYING.deploy.write_image.run(shop, NODE, { image_info, configdrive })).result);
    },
  };
}

const mibs = ({ partitions }) => partitions.map(({ start, length }) => [start / MiB, length / MiB]);

describe('a whole-disk image', () => {
  test.each([
    ['gpt', 512, 'iso9660', 8127],
    ['msdos', 512, 'iso9660', 8128],
    ['gpt', 4096, 'vfat', 8127],
    ['msdos', 4096, 'vfat', 8128],
  ])('with %s and %i-byte sectors gets a config drive as %s at the end', async (kind, sectorSize, type, start) => {
    const { write, layout } = await machine({ sectorSize });
    expect(await write(partitionedImage(kind, [{}], sectorSize), {}, DRIVE)).toContain('config drive to partition 2');
    const { table, driveType, drive } = await layout();
    expect([mibs(table).flat(), driveType]).toEqual([[1, 2, start, 64], type]);
    expect(drive('user_data').equals(USER_DATA)).toBe(true);
  });

  test("has its GPT's backup at the disk's end", async () => {
    const { write, path, layout } = await machine();
    await write(partitionedImage('gpt', [{}]));
    expect(await onFile(path, ({ read, size }) => readGpt(read, 512, size - 512))).toEqual((await layout()).table);
  });

  test("with an MBR gets its config drive within that table's reach, from a URL", async () => {
    const { write, layout, origin } = await machine({ size: 3072 * GiB });
    await write(partitionedImage('msdos', [{}]), {}, `${origin}/drive`);
    expect(mibs((await layout()).table)[1]).toEqual([2 * MiB - 65, 64]);
  });

  test('keeps its own config-2 partition', async () => {
    const { write, layout } = await machine();
    await write(partitionedImage('gpt', [{ content: sampleFat('CONFIG-2', {}) }, {}]), {}, DRIVE);
    const { table, drive } = await layout();
    expect([table.partitions.length, drive('user_data').equals(USER_DATA)]).toEqual([2, true]);
  });

  test.each([
    [
      'a GPT for smaller sectors',
      { sectorSize: 4096 },
      () => partitionedImage('gpt', [{}]),
      /for 512-byte .* has 4096/,
    ],
    ['an MBR for smaller sectors', { sectorSize: 4096 }, () => partitionedImage('msdos', [{}]), /for 512-byte/],
    ['a GPT for larger sectors', {}, () => partitionedImage('gpt', [{}], 4096), /for 4096-byte .* has 512/],
    ['a damaged GPT', {}, () => partitionedImage('gpt', [{}]).fill(1, 1100, 1101), /GPT is damaged/],
    ['no table', {}, () => sampleFileSystem(), /Deploy it as a partition image/],
    ['four primary partitions', {}, () => partitionedImage('msdos', [{}, {}, {}, {}]), /all 4 are in use/],
  ])('with %s is refused', async (_, hardware, image, reason) => {
    await expect((await machine(hardware)).write(image(), {}, DRIVE)).rejects.toThrow(reason);
  });

  test('is not written if its config drive is bad', async () => {
    const { write, layout } = await machine();
    await expect(write(partitionedImage('gpt', [{}]), {}, DRIVE.slice(0, 900))).rejects.toThrow('cut short');
    expect((await layout()).table).toBeUndefined();
  });
});

const PARTITIONED = { image_type: 'partition', root_mb: 2048, swap_mb: 64, ephemeral_mb: 1024 };
const PRESERVING = { ...PARTITIONED, preserve_ephemeral: true };

describe('a partition image', () => {
  test.each([
    ['uefi', null, 'gpt', [550, 1024, 64, 2048, 64]],
    ['bios', null, 'msdos', [1024, 64, 2048, 64]],
    ['bios', 'gpt', 'gpt', [1, 1024, 64, 2048, 64]],
  ])('on %s with the label %s gets a %s table', async (firmware, disk_label, kind, sizes) => {
    const { write, layout, ran, command } = await machine({ firmware });
    const uuid = randomUUID();
    // What the machine booted with outranks what the conductor believes.
    await write(sampleFileSystem({ uuid }), { ...PARTITIONED, disk_label, deploy_boot_mode: 'uefi' }, DRIVE);
    const { table, drive } = await layout();
    expect([table.kind, mibs(table).map(([, size]) => size)]).toEqual([kind, sizes]);
    expect(drive('user_data').equals(USER_DATA)).toBe(true);
    expect(ran.filter((line) => line.startsWith('mk'))).toEqual([
      ...(firmware === 'uefi' ? ['mkfs.fat -F 32 -n efi-part sda1'] : []),
      `mkswap -L swap1 sda${sizes.indexOf(64) + 1}`,
      `mke2fs -q -F -t ext4 -L ephemeral0 sda${sizes.indexOf(1024) + 1}`,
    ]);
    expect(await command('standby.get_partition_uuids')).toMatchObject({ 'root uuid': uuid });
  });

  async function withData() {
    const m = await machine({ firmware: 'uefi' });
    await m.write(sampleFileSystem(), PARTITIONED);
    const before = (await m.layout()).table;
    const { start, length } = before.partitions[1];
    const edges = [start, start + length - 4];
    for (const at of edges) await onFile(m.path, ({ write }) => write(at, Buffer.from('mine')));
    m.ran.length = 0;
    const data = () => onFile(m.path, async ({ read }) => (await Promise.all(edges.map((at) => read(at, 4)))).join());
    return { ...m, before, data };
  }

  test('is rebuilt around its ephemeral partition, with other sizes for the rest', async () => {
    const { write, layout, ran, before, data } = await withData();
    expect(await write(sampleFileSystem(), { ...PRESERVING, root_mb: 4096, swap_mb: 0 }, DRIVE)).toContain(
      '(preserved)',
    );
    expect([(await layout()).table.partitions[1], await data()]).toEqual([before.partitions[1], 'mine,mine']);
    expect(ran.join()).not.toContain('mke2fs');
  });

  test.each([
    [
      'another ephemeral size',
      { ...PRESERVING, ephemeral_mb: 2048 },
      /has none of 2 GiB at 551 MiB.*Nothing was written/,
    ],
    ['no ephemeral size', { ...PRESERVING, ephemeral_mb: 0 }, /would be lost/],
    ['a whole-disk image', { preserve_ephemeral: 'True' }, /would be lost/],
    ['sizes beyond the disk', { ...PARTITIONED, root_mb: 8192 }, /root 8 GiB\) do not fit/],
    ['a URL that gives nothing', PARTITIONED, /404/],
  ])('rebuilt with %s leaves the disk as it was', async (_, info, reason) => {
    const { write, layout, before, data } = await withData();
    await expect(write(undefined, info)).rejects.toThrow(reason);
    expect([(await layout()).table, await data()]).toEqual([before, 'mine,mine']);
  });

  test('that turns out to be corrupt costs no preserved data, and the next try works', async () => {
    const { write, data } = await withData();
    await expect(write(sampleFileSystem(), { ...PRESERVING, checksum: sha256('other') })).rejects.toThrow('checksum');
    await write(sampleFileSystem(), PRESERVING);
    expect(await data()).toBe('mine,mine');
  });

  test.each([
    [{}, partitionedImage('gpt', [{}]), {}, /has a partition table/],
    [{}, sampleFileSystem(), { root_mb: 1 }, /does not fit on the root partition/],
    [{ sectorSize: 4096 }, sampleFileSystem({ blockSize: 1024 }), {}, /mke2fs -b 4096/],
    [
      { answers: { 'mkfs.btrfs': () => Promise.reject(new Error('Not installed.')) } },
      undefined,
      { ephemeral_format: 'btrfs' },
      /--package btrfs-progs/,
    ],
  ])('that cannot work is refused (%#)', async (hardware, image, info, reason) => {
    await expect((await machine(hardware)).write(image, { ...PARTITIONED, ...info })).rejects.toThrow(reason);
  });

  test('gets its own GRUB, also from an agent that has rebooted since it wrote the image', async () => {
    const { write, command, ran, put, reboot } = await machine({ firmware: 'bios' });
    const uuid = randomUUID();
    await write(sampleFileSystem({ uuid }), PARTITIONED);
    reboot();
    expect(await command('standby.get_partition_uuids')).toEqual({ 'wants node': true });
    const uuids = await command('standby.get_partition_uuids', { node: NODE, partition_image: true });
    expect(uuids['root uuid']).toBe(uuid);

    const install = () => command('image.install_bootloader', { root_uuid: uuid });
    const count = (program) => ran.filter((line) => line.startsWith(`${program} `)).length;
    await expect(install()).rejects.toThrow('The image has no GRUB');
    expect(count('umount')).toBe(count('mount'));
    for (const file of ['usr/sbin/grub2-mkconfig', 'usr/lib/grub/i386-pc/boot.img']) put(`mnt/rackwake/${file}`);
    await install();
    expect(ran.flatMap((line) => /^chroot .*PROBER=true (.*)/.exec(line)?.[1] ?? [])).toEqual([
      'grub2-install --target=i386-pc sda',
      'grub2-mkconfig -o /boot/grub2/grub.cfg',
    ]);
  });
});

describe('UEFI boot entries', () => {
  const [KEPT, GONE, OURS] = [randomUUID(), randomUUID(), randomUUID()];
  const answers = {
    blkid: (sda) =>
      `/dev/nvme0n1p1: PARTUUID="${KEPT}"\n/dev/sdb1: PARTUUID="0000abcd-01"\n${sda}1: PARTUUID="${OURS}"\n`,
    'efibootmgr --verbose': () => `BootOrder: 0001,0002
Boot0000* UEFI PXEv4\tPciRoot(0x0)/Pci(0x1,0x0)/MAC(525400770001,1)/IPv4(0.0.0.00.0.0.0,0,0)
Boot0001* ubuntu\tHD(1,GPT,${KEPT},0x800,0x1000)/File(\\EFI\\ubuntu\\shimx64.efi)
Boot0002* ubuntu\tHD(15,GPT,${GONE},0x800,0x1000)/File(\\EFI\\ubuntu\\shimx64.efi)
Boot0003  Old\tHD(1,GPT,${OURS},0x800,0x1000)/\\EFI\\old\\grubx64.efi
Boot000A* On an MBR\tHD(1,MBR,0xabcd,0x800,0x1000)/File(\\EFI\\BOOT\\BOOTX64.EFI)
Boot000B* A disk\tPciRoot(0x0)/Sata(0,0,0)/HD(1,GPT,${GONE},0x800,0x1000)
`,
  };
  const LOADER = Buffer.from('MZ');
  const csv = (text) => ({ [`EFI/ubuntu/BOOT${EFI_ARCH.toUpperCase()}.CSV`]: Buffer.from(text, 'utf16le') });
  const SHIM = { 'EFI/ubuntu/shim.efi': LOADER, [FALLBACK_LOADER]: LOADER };

  async function installed(files, more = {}) {
    const m = await machine({ firmware: 'uefi', answers: { ...answers, ...more } });
    await m.write(
      partitionedImage('gpt', [{}, ...(files ? [{ purpose: 'esp', content: sampleFat('ESP', files) }] : [])]),
    );
    const { result } = await m.command('image.install_bootloader', { root_uuid: '0x00000000' });
    return { result, changes: m.ran.flatMap((line) => /^efibootmgr --quiet (.*)/.exec(line)?.[1] ?? []) };
  }

  test.each([
    [{ ...SHIM, ...csv('SHIM.EFI,Ubuntu,,An entry\n') }, 'Ubuntu --loader \\EFI\\ubuntu\\shim.efi'],
    [
      { ...SHIM, ...csv('\ufeffgone.efi,A,,\r\nshim.efi,B,-x,\r\n') },
      'B --loader \\EFI\\ubuntu\\shim.efi --unicode -- -x',
    ],
    [{ ...SHIM, ...csv('') }, `rackwake --loader \\${FALLBACK_LOADER.replaceAll('/', '\\')}`],
    [{ 'EFI/Microsoft/Boot/bootmgfw.efi': LOADER }, 'rackwake --loader \\EFI\\Microsoft\\Boot\\bootmgfw.efi'],
  ])("a new one replaces those that are stale, and other disks' stay (%#)", async (files, entry) => {
    expect((await installed(files)).changes).toEqual([
      '--bootnum 0002 --delete-bootnum',
      '--bootnum 0003 --delete-bootnum',
      `--create --disk sda --part 2 --label ${entry}`,
    ]);
  });

  test('firmware that takes none is an error only if the image has no fallback loader', async () => {
    const full = { 'efibootmgr --quiet --create': () => Promise.reject(new Error('No space left')) };
    expect((await installed(SHIM, full)).result).toEqual([expect.stringMatching(/took no boot entry.*No space left/)]);
    await expect(installed({ [`EFI/x/grub${EFI_ARCH}.efi`]: LOADER }, full)).rejects.toThrow('No space left');
  });

  test('an image that UEFI cannot boot is refused', async () => {
    await expect(installed(undefined)).rejects.toThrow('has no EFI system partition');
    await expect(installed({ 'EFI/BOOT/BOOTIA64.EFI': LOADER })).rejects.toThrow('no boot loader for this machine');
  });
});

test("an array's member gets the firmware's partition in the gap before its first", () => {
  const member = (kind, mib) => ({
    kind,
    id: '0',
    entries: { count: 128 },
    partitions: [{ number: 1, start: mib * MiB, length: GiB }],
  });
  const added = (table, mode) => mibs(withBootPartition(table, mode, aDisk('sda', 8))).slice(1);
  expect(added(member('gpt', 551), 'uefi')).toEqual([[1, 550]]);
  expect(added(member('gpt', 8), 'bios')).toEqual([[1, 1]]);
  expect(added(member('msdos', 1), 'bios')).toEqual([]);
  expect(() => added(member('gpt', 8), 'uefi')).toThrow('Create the array again');
  expect(() => added(undefined, 'bios')).toThrow('Create the array again');
});

test("an fstab's /boot is looked for only on the disk, and its ESP is replaced", () => {
  const boot = { id: 'p', name: 'xbootldr', content: { uuid: 'u', label: 'BOOT' } };
  for (const source of ['UUID=u', 'LABEL="BOOT"', 'PARTUUID=p', 'PARTLABEL=xbootldr', '/dev/disk/by-uuid/u'])
    expect(mountedOn(`# UUID=x /boot\n${source}\t/boot/ ext4`, '/boot', [{ id: 'q' }, boot])).toBe(boot);
  expect(mountedOn('/dev/sda2 /boot ext4', '/boot', [boot])).toBeUndefined();
  expect(withEsp('LABEL=root / ext4\nLABEL=UEFI /boot/efi vfat', 'AB-CD')).toBe(
    'LABEL=root / ext4\nUUID=AB-CD /boot/efi vfat umask=0077,nofail 0 0\n',
  );
});
