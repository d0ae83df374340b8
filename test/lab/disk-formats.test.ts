/** Our partition tables, FAT volumes and config drives, against the usual tools, on files. */
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withConfigDrive } from '../../src/agent/deploy/config-drive.ts';
import { planPartitions } from '../../src/agent/deploy/partition-plan.ts';
import { buildConfigDrive, readConfigDrive, unpackConfigDrive } from '../../src/formats/config-drive.ts';
import { buildFat } from '../../src/formats/fat/write.ts';
import { probeFileSystem, readerOf } from '../../src/formats/file-system.ts';
import { encodeTable, readTable } from '../../src/formats/partitions/edit.ts';
import { GiB, MiB } from '../../src/model/size.ts';
import { onFile } from '../support/disk-images.ts';
import { scratch } from '../support/scratch.ts';

const tool = (command, input?) => {
  const [program, ...args] = command.split(' ');
  return execFileSync(program, args, {
    input,
    encoding: 'utf8',
    stdio: 'pipe',
    env: { ...process.env, LC_ALL: 'C.UTF-8' },
  });
};

function blankFile(size) {
  const path = join(scratch(), 'disk');
  writeFileSync(path, '');
  truncateSync(path, size);
  return path;
}

const rewrite = (path, sectorSize, change) =>
  onFile(path, async ({ read, write, size }) => {
    const table = change(await readTable(read, { size, sectorSize }), { size, sectorSize });
    for (const { position, data } of encodeTable(table, { size, sectorSize }).flat()) await write(position, data);
    return table;
  });

const ends = (path) =>
  onFile(path, async ({ read, size }) => Buffer.concat([await read(512, MiB), await read(size - MiB, MiB)]));

describe('partition tables', () => {
  test.each([1, 3072])("a GPT's backup moves to the end of %i GiB exactly as sgdisk moves it", async (gib) => {
    const [ours, theirs] = [blankFile(32 * MiB), blankFile(0)];
    tool(`sgdisk -n14:0:+1M -t14:ef02 -n15:0:+4M -t15:ef00 -n1:0:0 -c1:Wurzel-ü -A1:set:2 -A1:set:59 ${ours}`);
    writeFileSync(theirs, readFileSync(ours));
    for (const path of [ours, theirs]) truncateSync(path, gib * GiB);
    tool(`sgdisk --move-second-header ${theirs}`);
    await rewrite(ours, 512, (table) => table);
    expect((await ends(ours)).equals(await ends(theirs))).toBe(true);
    expect(tool(`sgdisk --verify ${ours}`)).toContain('No problems found');
    expect(tool(`sfdisk --verify ${ours}`)).toContain('No errors detected');
  });

  test("a config drive joins sfdisk's MBR, and its logical partitions stay", async () => {
    const path = blankFile(32 * MiB);
    tool(`sfdisk ${path}`, 'label: dos\n,4M,L,*\n,16M,E\n6M,4M,S\n12M,4M,L\n');
    const dump = () => JSON.parse(tool(`sfdisk --json ${path}`)).partitiontable;
    const before = dump();
    truncateSync(path, GiB);
    const table = await rewrite(path, 512, withConfigDrive);
    const drive = { node: `${path}3`, start: (960 * MiB) / 512, size: (64 * MiB) / 512, type: '83' };
    expect(dump()).toEqual({ ...before, partitions: before.partitions.toSpliced(2, 0, drive) });
    expect(table.partitions.map(({ number, start }) => [number, start / 512]).sort()).toEqual(
      dump().partitions.map(({ node, start }) => [Number(node.at(-1)), start]),
    );
  });

  // Debian 12's sgdisk and sfdisk take a file's sectors to be 512 bytes. Its fdisk can be told otherwise.
  test.each(['g', 'o'])("fdisk's table of kind %s with 4096-byte sectors is read, moved and added to", async (kind) => {
    const path = blankFile(32 * MiB);
    tool(`fdisk -b 4096 ${path}`, `${kind}\nn\n${kind === 'o' ? 'p\n' : ''}1\n256\n+8M\nw\n`);
    truncateSync(path, GiB);
    await rewrite(path, 4096, withConfigDrive);
    const listing = tool(`fdisk -b 4096 ${path}`, 'p\nv\nq\n');
    expect(listing).toMatch(/disk1 +256 +2303 +2048 +8M/);
    expect(listing).toMatch(/disk2 +\d+ +\d+ +16384 +64M/);
    expect(listing).toContain('No errors detected');
  });

  test.each([
    ['gpt', 512],
    ['gpt', 4096],
    ['msdos', 512],
    ['msdos', 4096],
  ])('a new %s table with %i-byte sectors satisfies fdisk', async (disk_label, sectorSize) => {
    const path = blankFile(8 * GiB);
    const layout = { root_mb: 2048, swap_mb: 64, ephemeral_mb: 1024, disk_label };
    await rewrite(path, sectorSize, (_, disk) => planPartitions(layout, { ...disk, mode: 'uefi' }).table);
    const listing = tool(`fdisk -b ${sectorSize} ${path}`, 'p\nv\nq\n');
    expect(listing).toMatch(/550M.* EFI.*\n.* 1G.* Linux.*\n.* 64M.* Linux swap.*\n.* 2G.* Linux/);
    expect(listing).toContain('No errors detected');
  });
});

const FILES = new Map([
  ['openstack/latest/meta_data.json', Buffer.from('{}')],
  ['openstack/latest/user_data', randomBytes(70_000)],
  ['openstack/content/0000', Buffer.alloc(0)],
  ['ec2/2009-04-04/Größe mit Leerzeichen.tar.gz', randomBytes(4096)],
  ...Array.from({ length: 150 }, (_, n) => [`many/a-rather-long-name-${n}`, Buffer.from(`${n}`)]),
]);

function folderOfFiles() {
  const folder = scratch();
  for (const [path, bytes] of FILES) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), bytes);
  }
  return folder;
}

describe('config drives', () => {
  test.each([512, 4096])('fsck.fat, blkid and mtools accept our FAT with %i-byte sectors', (sectorSize) => {
    const [path, copy] = [blankFile(0), scratch()];
    writeFileSync(path, buildFat({ label: 'config-2', serial: 0xabc, size: 64 * MiB, sectorSize, files: FILES }));
    truncateSync(path, 64 * MiB);
    expect(tool(`fsck.fat -n ${path}`)).toMatch(/^fsck\.fat .*\n.*: \d+ files, \d+\/\d+ clusters\n$/);
    expect(tool(`blkid --probe ${path}`)).toMatch(/ LABEL="config-2" UUID="0000-0ABC".* TYPE="vfat"/);
    tool(`mcopy -s -i ${path} ::* ${copy}`);
    expect(tool(`diff -r ${folderOfFiles()} ${copy}`)).toBe('');
  });

  test.each(['-F 12', '-F 16', '-F 32 -s 1', '-S 4096'])('we read what mkfs.fat %s and mtools made', async (flags) => {
    const [path, folder] = [blankFile(40 * MiB), folderOfFiles()];
    tool(`mkfs.fat ${flags} -n CONFIG-2 ${path}`);
    tool(`mcopy -s -i ${path} ${folder}/openstack ${folder}/ec2 ${folder}/many ::`);
    const read = readerOf(readFileSync(path));
    expect(await readConfigDrive(read)).toEqual(FILES);
    expect(tool(`blkid --probe ${path}`)).toContain(`UUID="${(await probeFileSystem(read)).uuid}"`);
  });

  test.each(['-J -r', '-r', '-J'])('we read what genisoimage %s made', async (flags) => {
    const path = blankFile(0);
    tool(`genisoimage -quiet -input-charset utf-8 ${flags} -V config-2 -o ${path} ${folderOfFiles()}`);
    expect((await unpackConfigDrive(readFileSync(path))).files).toEqual(FILES);
  });

  test("ours has the files of openstacksdk's, which is how Ironic makes them", async () => {
    const program = `from openstack.baremetal.configdrive import build
print(build({'uuid': 'u'}, b'a\\r\\n\\xff', network_data={'links': []}, vendor_data={'v': 1}))`;
    const { files } = await unpackConfigDrive(Buffer.from(tool('/usr/bin/python3 -', program)));
    const user_data = Buffer.from('a\r\n\xff', 'latin1');
    const path = blankFile(0);
    writeFileSync(
      path,
      buildConfigDrive({ meta_data: { uuid: 'u' }, user_data, network_data: { links: [] }, vendor_data: { v: 1 } }),
    );
    expect(tool(`blkid --probe ${path}`)).toMatch(/LABEL="config-2".* TYPE="iso9660"/);
    expect(files.size).toBe(8);
    for (const [name, bytes] of files) {
      const ours = execFileSync('isoinfo', ['-J', '-i', path, '-x', `/${name}`]);
      const meaning = (content) => (name.endsWith('.json') ? JSON.parse(content) : content);
      expect(meaning(ours)).toEqual(meaning(bytes));
    }
  });
});

test.each([1024, 4096])('ext4 with blocks of %i bytes is recognised as blkid recognises it', async (blockSize) => {
  const path = blankFile(8 * MiB);
  tool(`mke2fs -q -t ext4 -b ${blockSize} -L root ${path}`);
  const uuid = tool(`blkid --probe -o value -s UUID ${path}`).trim();
  expect(await probeFileSystem(readerOf(readFileSync(path)))).toEqual({ type: 'ext', label: 'root', uuid, blockSize });
});
