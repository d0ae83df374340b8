import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UNKNOWN_DISK } from '../disk.ts';
import { Problem } from '../problem.ts';
import { GiB, MiB } from '../size.ts';
import { raidWishOf } from './in-band.ts';
import { BOOT_ROOM, planArrays } from './software.ts';

const disk = (letter, gib, more = {}) => ({
  ...UNKNOWN_DISK,
  name: `/dev/sd${letter}`,
  serial: letter.toUpperCase(),
  size: gib * GiB,
  ...more,
});
const soft = (raid_level, size_gb, more = {}) => ({ controller: 'software', raid_level, size_gb, ...more });
const plan = (wanted, disks) =>
  planArrays(
    wanted.map((logical, index) => ({ ...logical, index })),
    disks,
  );
const membersOf = (arrays) => arrays.map(({ shares }) => shares.map(({ disk }) => disk.serial).join(''));
const FOUR = [...'abcd'].map((letter) => disk(letter, 100));

test.each([
  ['0', 15],
  ['1', 60],
  ['5', 20],
  ['6', 30],
  ['1+0', 30],
])('RAID %s of 60 GiB spans all four disks, and takes %i GiB of each', (level, gib) => {
  const [{ shares, bytes }] = plan([soft(level, 60)], FOUR);
  expect(shares).toMatchObject(Array(4).fill({ start: 551 * MiB, length: gib * GiB + 16 * MiB }));
  expect(bytes).toBe(60 * GiB);
});

test('MAX takes what the others leave of its smallest member, wherever it is listed', () => {
  const [rest, root] = plan([soft('0', 'MAX'), soft('1', 10)], [disk('a', 100), disk('b', 50)]);
  expect(rest.shares[1].start).toBe(root.shares[1].start + root.shares[1].length);
  expect(rest.shares.map(({ start, length }) => start + length)).toEqual([50 * GiB - MiB, 50 * GiB - MiB]);
});

test.each([
  ['a broad hint yields to a narrow one', [soft('1', 1, { physical_disks: [{ size: 100 }, { serial: 'a' }] })], ['BA']],
  ['names and serials', [soft('1', 1, { physical_disks: ['/dev/sdd', 'B'] })], ['DB']],
  ['a number of disks', [soft('1', 1, { number_of_physical_disks: 2 })], ['AB']],
  ['a kind of disk', [soft('1', 1, { disk_type: 'hdd' })], ['EF']],
  ['no USB stick, and no disk that is too small', [soft('1', 50)], ['ABCD']],
  [
    'two of MAX',
    [soft('0', 'MAX'), soft('1', 'MAX', { physical_disks: [{ serial: 'c' }, { serial: 'd' }] })],
    ['ABEF', 'CD'],
  ],
])('members are chosen: %s', (_, wanted, members) => {
  const more = [
    disk('e', 20, { rotational: true }),
    disk('f', 20, { rotational: true }),
    disk('g', 64, { tran: 'usb' }),
  ];
  expect(membersOf(plan(wanted, [...more, ...FOUR]))).toEqual(members);
});

test('what does not fit is refused, with the room on each disk', () => {
  expect(() => plan([soft('1', 60), soft('1', 60)], FOUR)).toThrow(
    /disk 2 .* needs 2 disks with 60 GiB free.*A\) has 39.4 GiB free/,
  );
  expect(() => plan([soft('1', 1, { physical_disks: [{ serial: 'a' }, { serial: 'a' }] })], FOUR)).toThrow(
    'no disk left with 1 GiB free that matches {"serial":"a"}',
  );
});

test('partitions never overlap, leave the disk or hold less than was asked for', () => {
  const logical = fc.tuple(
    fc.constantFrom('0', '1', '5', '6', '1+0'),
    fc.oneof(fc.integer({ min: 1, max: 40 }), fc.constant('MAX')),
  );
  const sizes = fc.array(fc.integer({ min: 2 ** 20, max: 2 ** 28 }), { minLength: 2, maxLength: 7 });
  fc.assert(
    fc.property(fc.array(logical, { minLength: 1, maxLength: 3 }), sizes, (wanted, sectors) => {
      const disks = sectors.map((count, at) => disk('abcdefg'[at], count / 2 ** 21));
      let arrays = [];
      try {
        arrays = plan(
          wanted.map(([level, size]) => soft(level, size)),
          disks,
        );
      } catch (error) {
        expect(error).toBeInstanceOf(Problem);
      }
      for (const { logical, bytes } of arrays) expect(bytes).toBeGreaterThanOrEqual(logical.size_gb * GiB || 1);
      for (const one of disks) {
        let end = BOOT_ROOM;
        for (const { start, length } of arrays
          .flatMap(({ shares }) => shares)
          .filter(({ disk }) => disk === one)
          .sort((a, b) => a.start - b.start)) {
          expect([start, length % MiB]).toEqual([end, 0]);
          end += length;
          expect(end).toBeLessThanOrEqual(one.size - MiB);
        }
      }
    }),
  );
});

test.each([
  [
    [soft('5+0', 1), soft('5', 1, { number_of_physical_disks: 2 })],
    /disk 1 .*software RAID lacks.*disk 2 .*at least 3/,
  ],
  [[soft('1', 0)], 'has no size'],
  [[soft('1', 1, { physical_disks: [{ seriall: 'a' }, {}] })], 'unknown hint "seriall"'],
  [[soft('1', 1, { volume_name: '--force' })], 'needs a volume_name'],
  [[soft('1', 1, { volume_name: 'a' }), soft('1', 1, { volume_name: 'a' })], 'of an earlier one'],
  [[soft('1', 1), { raid_level: '1', size_gb: 1 }], 'Either every logical disk'],
  [[{ raid_level: '1', size_gb: 1, number_of_physical_disks: 3 }], 'takes exactly 2'],
  [[{ raid_level: 'JBOD', size_gb: 1 }], 'the agent cannot build'],
  [[{ raid_level: '1', size_gb: 1, controller: 'c0', physical_disks: [{}, {}] }], 'need "controller": "software"'],
])('%j is refused on any machine', (logical_disks, message) => {
  expect(() => raidWishOf('create_configuration', {}, { logical_disks })).toThrow(message);
});
