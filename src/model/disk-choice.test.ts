import { expect, test } from 'vitest';
import { aDisk } from '../../test/support/records.ts';
import { chooseRootDisk, diskPolicyOf, survey } from './disk-choice.ts';
import { disksOf } from './inspection/inventory.ts';

const DISKS = [
  aDisk('sda', 2, { serial: 'STICK', tran: 'usb' }),
  aDisk('sdb', 960, { serial: 'BIG', wwn: '0x5000a', model: 'Toshiba MG04', rotational: true }),
  aDisk('sdc', 960, { serial: 'BIG', wwn: '0x5000a', model: 'Toshiba MG04', rotational: true }),
  aDisk('sdd', 10, { serial: 'LUN1', wwn: '0x6000b', wwn_with_extension: '0x6000b01', tran: 'fc' }),
  aDisk('sde', 8, { vendor: 'iDRAC', model: 'Virtual Floppy', tran: 'usb' }),
  aDisk('nvme0n1', 480, { serial: 'FAST', model: 'Samsung PM983', tran: 'nvme' }),
  aDisk('nvme1n1', 20, { serial: 'REMOTE', tran: 'nvme-of' }),
];
const policy = (properties, instance_info = {}) => diskPolicyOf({ properties, instance_info });
const root = (root_device, more = {}) => chooseRootDisk(DISKS, policy({ root_device, ...more })).name;

test('without hints the root is the smallest local disk of 4 GiB or more', () => {
  expect(root({})).toBe('/dev/nvme0n1');
});

test('SAN disks and virtual media are left alone, and a disk with two paths counts once', () => {
  const { usable, spared } = survey(DISKS, policy({}));
  expect(usable.map(([disk]) => disk.name)).toEqual(['/dev/sda', '/dev/sdb', '/dev/nvme0n1']);
  expect(spared.map(({ reason }) => reason)).toEqual([
    'it is on a SAN (fc)',
    "it is the BMC's virtual media",
    'it is on a SAN (nvme-of)',
  ]);
});

test.each([
  [{ serial: 'big' }, 'sdb'],
  [{ name: '/dev/sdc' }, 'sdc'],
  [{ size: 480 }, 'nvme0n1'],
  [{ size: '> 480' }, 'sdb'],
  [{ size: '= 481' }, 'sdb'],
  [{ size: '<or> 960 <or> 7' }, 'sdb'],
  [{ size: '<range-in> ( 2 960 ]' }, 'nvme0n1'],
  [{ rotational: 'True' }, 'sdb'],
  [{ model: '<in> pm9' }, 'nvme0n1'],
  [{ model: '<all-in> mg04 toshiba' }, 'sdb'],
  [{ model: 's!= Samsung PM983', size: '>= 4' }, 'sdb'],
  [{ wwn: '0x6000B' }, 'sdd'],
  [{ wwn: '0x6000b01' }, 'sdd'],
])('%j chooses %s', (hints, name) => {
  expect(root(hints)).toBe(`/dev/${name}`);
});

test('a SAN disk must be named by its identity: a size or a device name is not enough', () => {
  for (const hints of [{ size: 10 }, { name: '/dev/sdd' }, { serial: '<in> LUN' }]) {
    expect(() => root(hints)).toThrow(/No usable disk matches.*serial LUN1\), left alone because it is on a SAN/);
  }
});

test('protection outranks a root hint, by whichever path the disk is protected', () => {
  expect(() => root({ serial: 'BIG' }, { skip_block_devices: [{ name: '/dev/sdc' }] })).toThrow(
    'it is in skip_block_devices',
  );
});

test("the instance's hints outrank the node's", () => {
  expect(
    chooseRootDisk(DISKS, policy({ root_device: { serial: 'FAST' } }, { root_device: { serial: 'BIG' } })).serial,
  ).toBe('BIG');
});

test.each([
  { serail: 'x' },
  { size: 'big' },
  { serial: '' },
  { serial: null },
  { model: '<like> x' },
  { rotational: 'maybe' },
  'sda',
])('the hint %j is refused, not ignored', (hints) => {
  expect(() => root(hints)).toThrow('properties.root_device');
});

const IDENTITIES = ['serial', 'wwn', 'wwn_with_extension', 'by_path'];
const TEXT_HINTS = [...IDENTITIES, 'name', 'model', 'vendor', 'wwn_vendor_extension', 'hctl', 'tran'];

test.each(TEXT_HINTS)('%s takes every operator on text, and can protect a disk', (key) => {
  const disks = ['Disk A', 'Disk B', 'Disk C'].map((value, at) => aDisk(`sd${at}`, 10, { [key]: value }));
  const matching = (hint) =>
    disks.filter(policy({ root_device: { [key]: hint } }).root.matches).map((disk) => disk[key].at(-1));
  const cases = {
    'disk b': 'B',
    's== DISK B': 'B',
    's!= disk b': 'AC',
    's< disk b': 'A',
    's<= disk b': 'AB',
    's> disk b': 'C',
    's>= disk b': 'BC',
    '<in> k c': 'C',
    '<all-in> b disk': 'B',
    '<or> disk a <or> disk c': 'AC',
  };
  expect(Object.fromEntries(Object.keys(cases).map((hint) => [hint, matching(hint).join('')]))).toEqual(cases);
  const protecting = policy({ root_device: { size: 10 }, skip_block_devices: [{ [key]: 'disk a' }] });
  expect(chooseRootDisk(disks, protecting)[key]).toBe('Disk B');
});

test.each([
  ['20', [20]],
  ['== 20', [20]],
  ['!= 20', [10, 30]],
  ['< 20', [10]],
  ['<= 20', [10, 20]],
  ['> 20', [30]],
  ['>=20', [20, 30]],
  ['= 20', [20, 30]],
  ['<or> 10 <or> 30', [10, 30]],
  ['<range-in> [ 10 30 )', [10, 20]],
  ['<range-in> ( 10 30 ]', [20, 30]],
])('the size %s matches %j, in whole GiB', (size, wanted) => {
  const { matches } = policy({ root_device: { size } }).root;
  expect([10, 20, 30].filter((gib) => matches(aDisk('sda', gib + 0.5)))).toEqual(wanted);
});

test.each(IDENTITIES)('a disk named by %s is found whatever it is called in this boot', (key) => {
  for (const [ours, other] of [
    ['sda', 'sdb'],
    ['sdb', 'sda'],
  ]) {
    const disks = [aDisk(ours, 20, { [key]: 'ours', hctl: ours }), aDisk(other, 10, { [key]: 'other', hctl: other })];
    expect(chooseRootDisk(disks, policy({ root_device: { [key]: 'ours' } })).name).toBe(`/dev/${ours}`);
  }
});

test('an array stands for its members: it is chosen in their place, and spared with them', () => {
  const members = ['A', 'B'].map((serial) => aDisk(`sd${serial}`, 100, { serial, array: '/dev/md0' }));
  const disks = [...members, aDisk('md0', 99, { members }), aDisk('md100', 0.5, { members })];
  for (const root_device of [{}, { serial: 'B' }, { rotational: false }])
    expect(chooseRootDisk(disks, policy({ root_device })).name).toBe('/dev/md0');
  expect(() => chooseRootDisk(disks, policy({ root_device: { size: 100 } }))).toThrow('No usable disk');
  expect(() =>
    chooseRootDisk(disks, policy({ root_device: { serial: 'A' }, skip_block_devices: [{ serial: 'B' }] })),
  ).toThrow(/md0 .*, left alone because it is in skip_block_devices/);
});

test.each([
  ['serial', { serial: ['Z1X9', 'MG04_Z1X9'] }, 'MG04_Z1X9'],
  ['serial', { serial: 'Z1X9', other_serials: ['MG04_Z1X9'] }, 'MG04_Z1X9'],
  ['wwn', { wwn: ['0x5000a', 'eui.5000a'] }, 'eui.5000a'],
])('any %s of %j names the disk, and protects it', (key, identity, value) => {
  const size = 10 * 2 ** 30;
  const disks = disksOf({
    disks: [
      { name: '/dev/sda', size },
      { name: '/dev/sdb', size, ...identity },
    ],
  });
  const hint = { [key]: value };
  expect(chooseRootDisk(disks, policy({ root_device: hint })).name).toBe('/dev/sdb');
  expect(() => chooseRootDisk(disks, policy({ root_device: hint, skip_block_devices: [hint] }))).toThrow('left alone');
});

test('a serial that several volumes share chooses none of them by itself', () => {
  const disks = [10, 20].map((gib) => aDisk(`sd${gib}`, gib, { serial: 'CARD', wwn: `0x60${gib}` }));
  const choose = (root_device) => chooseRootDisk(disks, policy({ root_device })).name;
  expect(() => choose({ serial: 'CARD' })).toThrow(/meant for one disk, but matches .*wwn 0x6010.* and .*wwn 0x6020/);
  expect(choose({ serial: 'CARD', size: 20 })).toBe('/dev/sd20');
  expect(choose({ wwn: '<or> 0x6020 <or> 0x6010' })).toBe('/dev/sd10');
});
