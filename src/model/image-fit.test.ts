import { expect, test } from 'vitest';
import { fitProblems } from './image-fit.ts';
import { GiB } from './size.ts';

const disks = [
  { name: '/dev/sda', size: 10 * GiB, serial: 'SMALL' },
  { name: '/dev/sdb', size: 100 * GiB, serial: 'LARGE' },
];
const hint = (serial) => ({ properties: { root_device: { serial } } });
const partitions = (sizes) => ({ instance_info: { image_type: 'partition', ...sizes } });

const judge = (node, more = {}) =>
  fitProblems({
    node: { properties: {}, instance_info: {}, raid_config: {}, ...node },
    ...{ inventory: { disks }, buildsRaid: false, imageSize: 20 * GiB, ...more },
  });

test.each([
  ['the disk that would be chosen is too small', {}, {}, 'does not fit on /dev/sda (10 GiB, serial SMALL)'],
  ['the hints match nothing', hint('TYPO'), { imageSize: null }, 'No usable disk matches'],
  ['local_gb is too small', { properties: { local_gb: '18' } }, { inventory: undefined }, 'the disk has 18 GiB'],
  ['the root partition is too small', { ...hint('LARGE'), ...partitions({ root_gb: 19 }) }, {}, 'Raise root_gb'],
  [
    'the partitions are too large',
    { ...hint('LARGE'), ...partitions({ root_gb: 60, ephemeral_gb: 50 }) },
    {},
    'take 110 GiB',
  ],
])('an image is refused where %s', (_, node, more, message) => {
  expect(judge(node, more)).toEqual([expect.stringContaining(message)]);
});

test.each([
  ['the hints choose a large disk', hint('LARGE'), {}],
  ['local_gb was only rounded down', { properties: { local_gb: 19 } }, { inventory: undefined }],
  ['nothing is known of the disks', hint('ANY'), { inventory: undefined }],
  ['the inventory is from a BMC', hint('ANY'), { inventory: { disks: [{ name: 'Disk 0 in Bay 1', size: GiB }] } }],
  ['an array was built since', { ...hint('ARRAY'), raid_config: { logical_disks: [] } }, {}],
  ['the deploy builds an array', { properties: { local_gb: 9 } }, { buildsRaid: true }],
])('an image is let through where %s', (_, node, more) => {
  expect(judge(node, more)).toEqual([]);
});
