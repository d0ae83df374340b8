import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BOOT_ROOM } from '../../../src/model/raid/software.ts';
import { GiB, MiB } from '../../../src/model/size.ts';
import { attempt } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { nodeAt } from '../support/api.ts';
import { dataFolderWith, slimBootFiles } from '../support/boot-files.ts';
import { virtualMachine } from '../support/machine.ts';
import { site } from '../support/site.ts';

const bootFiles = slimBootFiles();
const TENANT = 0xaa;
const FOUR_K = 'logical_block_size=4096,physical_block_size=4096';

/** A manageable machine, whose agent keeps running from one cleaning to the next. */
async function manageable(hardware) {
  const data = dataFolderWith(bootFiles);
  const lab = await site(data, { RACKWAKE_DEPLOY__FAST_TRACK: 'true' });
  await lab.serve();
  const machine = await virtualMachine(lab.net, { firmware: 'bios', ...hardware });
  const call = (method, path, body?) => lab.api(method, `/v1${path}`, body);
  const { enrol, move } = nodeAt(lab.api);
  await enrol('bios', { raid_interface: 'agent' });
  await move('manage');
  return {
    disks: machine.disks,
    call,
    move,
    story: () => lab.journal('vm'),
    protect: (...value) => call('PATCH', '/nodes/vm', [{ op: 'add', path: '/properties/skip_block_devices', value }]),
  };
}

test('cleaning leaves no planted byte on any kind of disk, and all of them on those that are protected', async () => {
  const size = 48 * MiB;
  const namespaces = [1, 2].map((id) => join(scratch(), `namespace${id}`));
  for (const path of namespaces) writeFileSync(path, '');
  const { disks, move, story, protect } = await manageable({
    disks: [
      'nvme',
      'ide-hd,bus=ide.0',
      `virtio-blk-pci,${FOUR_K}`,
      'virtio-blk-pci',
      'ide-hd,bus=ide.1,model=Platters,rotation_rate=7200',
    ].map((device) => ({ gib: size / GiB, device })),
    extra: [
      ...['-device', 'nvme,id=shared,serial=SHARED'],
      ...namespaces.flatMap((path, at) => [
        ...['-drive', `file=${path},format=raw,if=none,discard=unmap,id=ns${at}`],
        ...['-device', `nvme-ns,bus=shared,drive=ns${at},${FOUR_K}`],
      ]),
    ],
  });
  const paths = [...disks.map(({ path }) => path), ...namespaces];
  for (const path of paths) writeFileSync(path, Buffer.alloc(size, TENANT));
  await protect({ serial: 'LAB3' }, { serial: 'SHARED', wwn: '<in> -00000002' });

  expect(await move('provide')).toMatchObject({ provision_state: 'available', last_error: null });
  const holds = (bytes) => [0, TENANT].find((value) => bytes.equals(Buffer.alloc(size, value)));
  expect(paths.map((path) => holds(readFileSync(path)))).toEqual([0, 0, 0, TENANT, 0, 0, TENANT]);
  const journal = await story();
  for (const line of [
    /serial LAB0\) by NVMe format \(user data erase\) in .*; all 64 planted markers are gone$/m,
    /serial LAB1\) by discard in .*, and every byte reads as zero$/m,
    /serial LAB2\) by discard \(write zeroes\) in .*are gone$/m,
    /serial LAB3\) alone because it is in skip_block_devices$/m,
    /serial LAB4\) by overwriting \(1 random pass, then zeros\) in .*are gone$/m,
    /n1 .*serial SHARED\) by NVMe format .*are gone$/m,
  ])
    expect(journal).toMatch(line);
});

test('software RAID is created, outlasts cleaning with its data gone, and is deleted', async () => {
  const devices = ['nvme', `virtio-blk-pci,${FOUR_K}`, ...Array(4).fill('virtio-blk-pci')];
  const { disks, call, move, story, protect } = await manageable({
    disks: devices.map((device) => ({ gib: 0.625, device })),
  });
  const array = (raid_level, members, more = {}) => ({
    controller: 'software',
    raid_level,
    size_gb: 'MAX',
    physical_disks: members.map((at) => ({ serial: `LAB${at}` })),
    ...more,
  });
  const raid = (step, args = {}) => move('clean', { clean_steps: [{ interface: 'raid', step, args }] });
  async function create(logical_disks, args = {}) {
    await call('PUT', '/nodes/vm/states/raid', { logical_disks });
    return raid('create_configuration', args);
  }
  /** What util-linux on this host makes of each disk's first partition. */
  const superblocks = () =>
    Promise.all(
      disks.map(async ({ path }) => {
        const where = ['--offset', `${BOOT_ROOM}`];
        return (await attempt(['blkid', '--probe', ...where, '-s', 'LABEL', '-o', 'value', path])).stdout.trim();
      }),
    );

  const wanted = [array('1', [0, 1], { is_root_volume: true, volume_name: 'os' }), array('5', [2, 3, 4])];
  expect((await create(wanted, { create_nonroot_volumes: false })).last_error).toBe(null);
  expect(await superblocks()).toEqual(['any:os', 'any:os', '', '', '', '']);
  const built = await raid('create_configuration');
  expect(built).toMatchObject({ last_error: null, raid_config: { logical_disks: wanted } });
  const both = ['any:os', 'any:os', 'any:1', 'any:1', 'any:1', ''];
  expect(await superblocks()).toEqual(both);
  expect(await story()).toMatch(/"os" is there already\nCreated \/dev\/md1, a RAID 5 array of 144 MiB/);
  expect((await attempt(['sfdisk', '--dump', disks[2].path])).stdout).toMatch(/start= +1128448, .*type=A19D880F-/);

  // In the room for the ESP, which no erase of the array would reach, and inside the array.
  const places = [100 * MiB, 600 * MiB];
  const file = openSync(disks[3].path, 'r+');
  for (const place of places) writeSync(file, Buffer.alloc(MiB, TENANT), 0, MiB, place);
  closeSync(file);
  expect(await move('provide')).toMatchObject({ provision_state: 'available', properties: built.properties });
  expect(places.map((place) => disks[3].read(place, MiB).some(Boolean))).toEqual([false, false]);
  expect(await superblocks()).toEqual(both);
  const { stdout: uuid } = await attempt([
    'blkid',
    '-p',
    '-O',
    `${BOOT_ROOM}`,
    '-s',
    'UUID',
    '-o',
    'value',
    disks[0].path,
  ]);
  expect(uuid.replace(/\W/g, '')).toBe(built.properties.root_device.serial.replaceAll(':', ''));

  await move('manage');
  await protect({ serial: 'LAB0' }, { serial: 'LAB1' });
  for (const level of ['6', '1+0', '0']) {
    const node = await create([wanted[0], array(level, [2, 3, 4, 5])], { delete_existing: true });
    expect([node.last_error, await story()]).toEqual([null, expect.stringContaining(`a RAID ${level} array`)]);
  }
  expect((await raid('delete_configuration')).raid_config.logical_disks).toMatchObject([wanted[0]]);
  expect(await superblocks()).toEqual(['any:os', 'any:os', '', '', '', '']);

  await protect();
  const bare = await raid('delete_configuration');
  expect([bare.raid_config, bare.properties.root_device, await superblocks()]).toEqual([
    {},
    undefined,
    Array(6).fill(''),
  ]);
  expect(disks.some((disk) => disk.read(0, MiB).some(Boolean))).toBe(false);
});
