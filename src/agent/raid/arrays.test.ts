import { mkdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { standInMachine } from '../../../test/support/stand-in-disks.ts';
import { foreignReason } from '../../model/disk.ts';
import { listDisks } from '../disks/sysfs.ts';
import { assembleArrays, findArrays } from './arrays.ts';

const UUID = '3aaa0122:29827cfa:5331ad66:ca767371';
const SCAN = `ARRAY /dev/md/os  level=raid1 metadata=1.2 num-devices=2 UUID=${UUID} name=any:os
   devices=/dev/sdb1,/dev/sda1
ARRAY metadata=imsm UUID=00000000:11111111:22222222:33333333
   devices=/dev/sdc
ARRAY /dev/md/Volume0 container=00000000:11111111:22222222:33333333 member=0 UUID=44444444:11111111:22222222:33333333
`;

/** Stand-ins for sysfs and mdadm, with an array on the first partitions of two disks. */
function withArray(onChange = () => '') {
  const env = (args) => (args.includes('--examine') ? SCAN : onChange());
  const machine = standInMachine({ sda: {}, sdb: {}, sdc: {} }, { programs: { env, modprobe() {} } });
  const { system } = machine.shop;
  mkdirSync(system.path('/sys/class/block'), { recursive: true });
  for (const disk of ['sda', 'sdb']) {
    machine.put(`sys/block/${disk}/${disk}1/partition`, '1');
    symlinkSync(system.path(`/sys/block/${disk}/${disk}1`), system.path(`/sys/class/block/${disk}1`));
  }
  const started = () => machine.commands.filter((line) => line.includes('--assemble'));
  return { ...machine, system, started };
}

test("arrays are found with the whole disks under them, a firmware's too", async () => {
  expect(await findArrays(withArray().system)).toMatchObject([
    { uuid: UUID, name: 'os', level: 'raid1', native: true, disks: ['/dev/sda', '/dev/sdb'] },
    { native: false, disks: ['/dev/sdc'] },
  ]);
});

test('an array is started, unless one of its disks is spared', async () => {
  const { system, shop, started } = withArray();
  await assembleArrays(system, (await shop.disks.list()).slice(1, 2));
  expect(started()).toEqual([]);
  await assembleArrays(system);
  expect(started()).toEqual([expect.stringContaining(`/dev/md0 --run --uuid=${UUID} /dev/sdb1 /dev/sda1`)]);
});

test('an array that does not start is an error, so that its members are not taken for blank disks', async () => {
  const { system } = withArray(() => Promise.reject(new Error('not enough devices.')));
  await expect(assembleArrays(system)).rejects.toThrow(/"os" on .* does not start: not enough devices/);
});

test('a running array is listed as a disk, in the place of its members', async () => {
  const { system, put, started } = withArray();
  const files = {
    size: '2048',
    'md/uuid': '3aaa0122-2982-7cfa-5331-ad66ca767371',
    'slaves/sda1': '',
    'slaves/sdb1': '',
  };
  for (const [name, text] of Object.entries(files)) put(`sys/block/md127/${name}`, text);
  const disks = await listDisks(system.path('/'));
  expect(disks.at(-1)).toMatchObject({ serial: UUID, members: [{ name: '/dev/sda' }, { name: '/dev/sdb' }] });
  expect(disks.map(foreignReason)).toEqual([...Array(2).fill('it is a member of /dev/md127'), undefined, undefined]);
  await assembleArrays(system);
  expect(started()).toEqual([]);
});
