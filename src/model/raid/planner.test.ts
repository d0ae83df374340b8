import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Problem } from '../problem.ts';
import { GiB } from '../size.ts';
import { planVolumes } from './planner.ts';

const drive = (id, gib, type = 'hdd', more = {}) => ({
  id,
  bytes: gib * GiB,
  type,
  protocol: 'sas',
  serial: `S-${id}`,
  unfit: null,
  ...more,
});
const controller = (drives, more = {}) => ({ id: 'c', aliases: [], levels: null, drives, volumes: [], ...more });
const MIXED = controller([
  drive('s1', 400, 'ssd'),
  drive('s2', 400, 'ssd'),
  ...[1, 2, 3, 4].map((n) => drive(`h${n}`, 4000)),
]);
const disk = (raid_level, size_gb, more = {}) => ({ raid_level, size_gb, ...more });
const layout = (disks, controllers = [MIXED]) =>
  planVolumes(disks, controllers).create.map(({ drives }) => drives.join(' '));

test('a size takes the fewest and smallest drives, and MAX the largest', () => {
  expect(layout([disk('1', 100)])).toEqual(['s1 s2']);
  expect(layout([disk('1', 'MAX')])).toEqual(['h1 h2']);
  expect(layout([disk('5', 9000)])).toEqual(['h1 h2 h3 h4']);
  expect(layout([disk('1', 100, { controller: 'c', physical_disks: ['h4', 'S-h2'] })])).toEqual(['h2 h4']);
});

test('an early choice is taken back when a later volume needs its drives', () => {
  expect(layout([disk('1', 100), disk('1', 100, { disk_type: 'ssd' })])).toEqual(['h1 h2', 's1 s2']);
});

test('the root volume is made first, but what takes the rest of shared drives last', () => {
  expect(layout([disk('5', 'MAX'), disk('1', 100, { is_root_volume: true })])).toEqual(['s1 s2', 'h1 h2 h3']);
  const shared = { share_physical_disks: true, disk_type: 'ssd' };
  const { create } = planVolumes(
    [disk('1', 'MAX', { ...shared, is_root_volume: true }), disk('1', 100, shared)],
    [MIXED],
  );
  expect(create).toMatchObject([
    { drives: ['s1', 's2'], bytes: 100 * GiB },
    { drives: ['s1', 's2'], bytes: null },
  ]);
});

test('a volume that is there already is not made again, and its drives are not used', () => {
  const volumes = [{ id: 'v', name: 'os', level: '1', bytes: 99.7 * GiB, drives: ['s1', 's2'] }];
  const controllers = [{ ...MIXED, volumes }];
  expect(planVolumes([disk('1', 100)], controllers)).toEqual({
    create: [],
    existing: [{ index: 0, controller: 'c', volume: 'v' }],
  });
  for (const other of [disk('1', 200), disk('1', 'MAX'), disk('1', 100, { volume_name: 'data' })])
    expect(layout([other], controllers)).toEqual(['h1 h2']);
});

test.each([
  [
    [disk('6', 9000)],
    'Logical disk 1 (RAID 6, 9000 GiB) does not fit. Free drives: 2 × 400 GiB sas ssd on c, 4 × 4000 GiB sas hdd on c.',
  ],
  [
    [disk('1+0', 10), disk('5', 10)],
    'Logical disk 2 (RAID 5, 10 GiB) does not fit. Free drives: 2 × 400 GiB sas ssd on c.',
  ],
  [[disk('1+0', 10, { number_of_physical_disks: 5 })], 'cannot have 5 drives: it takes an even number, at least 4.'],
  [[disk('1', 10, { controller: 'd' }), disk('2', 10)], /Did you mean c\? Logical disk 2 .* needs a level/],
  [[disk('1', 10, { controller: 'c', physical_disks: ['h1', 'h9'] })], 'names the unknown drive h9.'],
  [[disk('1', 10, { controller: 'c', physical_disks: ['h1', 'h1'] })], 'does not fit'],
  [[disk('1', 10, { controller: 'c', physical_disks: ['h1', 's1'] })], 'does not fit'],
  [[disk('1', 10, { controller: 'software' })], 'is software RAID'],
])('%j is refused', (disks, message) => expect(() => planVolumes(disks, [MIXED])).toThrow(message));

test('failed drives, and controllers without the level, are left out', () => {
  const failed = controller([drive('a', 100), drive('b', 100, 'hdd', { unfit: 'it has failed' })]);
  expect(() => layout([disk('1', 10)], [failed])).toThrow('b is left out because it has failed.');
  expect(layout([disk('0', 10)], [{ ...failed, id: 'plain', levels: [] }, MIXED])).toEqual(['s1']);
});

test('a hopeless request on a large machine is refused', () => {
  const drives = Array.from({ length: 60 }, (_, at) => drive(`d${at}`, 100 + at));
  expect(() => layout(Array(31).fill(disk('1', 10)), [controller(drives)])).toThrow('does not fit');
});

test('a plan never overfills, mixes or shares drives unasked, and once built needs nothing more', () => {
  const DATA = { 0: (n) => n, 1: () => 1, 5: (n) => n - 1, '1+0': (n) => n / 2 };
  const drives = fc.array(fc.tuple(fc.constantFrom(100, 400, 900), fc.constantFrom('ssd', 'hdd')), {
    minLength: 6,
    maxLength: 14,
  });
  const wishes = fc.record({
    raid_level: fc.constantFrom(...Object.keys(DATA)),
    size_gb: fc.constantFrom(50, 300, 1000, 'MAX'),
    share_physical_disks: fc.boolean(),
  });
  fc.assert(
    fc.property(drives, fc.array(wishes, { minLength: 1, maxLength: 4 }), (sizes, disks) => {
      const before = controller(sizes.map(([gib, type], at) => drive(`d${at}`, gib, type)));
      let create = [];
      try {
        ({ create } = planVolumes(disks, [before]));
      } catch (error) {
        fc.pre(!(error instanceof Problem));
        throw error;
      }
      expect(create.map(({ index }) => index).sort()).toEqual([...disks.keys()]);
      const free = new Map(before.drives.map(({ id, bytes }) => [id, bytes]));
      const volumes = create.map(({ index, level, drives: ids, bytes }) => {
        const members = before.drives.filter(({ id }) => ids.includes(id));
        expect(new Set(members.map(({ type }) => type)).size).toBe(1);
        if (members.some(({ id, bytes }) => free.get(id) < bytes)) expect(disks[index].share_physical_disks).toBe(true);
        const room = Math.min(...ids.map((id) => free.get(id))) * DATA[level](ids.length);
        expect(room + 1).toBeGreaterThanOrEqual(bytes ?? GiB);
        for (const id of ids) free.set(id, free.get(id) - (bytes ?? room) / DATA[level](ids.length));
        return { id: `v${index}`, name: null, level, drives: ids, bytes: bytes ?? room };
      });
      expect(planVolumes(disks, [{ ...before, volumes }]).create).toEqual([]);
    }),
    { seed: 1, numRuns: 300 },
  );
});
