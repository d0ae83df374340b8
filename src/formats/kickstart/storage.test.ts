import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { aDisk } from '../../../test/support/records.ts';
import { diskPolicyOf } from '../../model/disk-choice.ts';
import { sum } from '../../model/lists.ts';
import { MiB } from '../../model/size.ts';
import { recognise } from '../../model/storage/disk-names.ts';
import { share } from '../../model/storage/growth.ts';
import { idOf, mountOf, nameOf } from '../../model/storage/layout.ts';
import { disksBelow, holdersOf } from '../../model/storage/plan.ts';
import { planKickstart } from './storage.ts';

const disk = (letter, gib = 100, more = {}) =>
  aDisk(`sd${letter}`, gib, { serial: letter.toUpperCase().repeat(3), tran: 'sata', ...more });
const THREE = [disk('a'), disk('b'), disk('c')];

const judge = (text, { disks = THREE, properties = {}, ...more } = {}) =>
  planKickstart(text, {
    ...{ disks, inspected: true, mode: 'bios', memoryMib: 4096, configDrive: false, ...more },
    policy: diskPolicyOf({ properties, instance_info: {} }),
  });
function planOf(text, machine?) {
  const { plan, problems } = judge(text, machine);
  expect(problems).toEqual([]);
  return plan;
}
const destroyed = (text, machine?) => planOf(text, machine).disks.map(({ disk }) => disk.serial);
const refusal = (text, machine?) => {
  const { plan, problems } = judge(text, machine);
  expect(plan).toBe(null);
  return problems.join('\n');
};
const sizes = (holders) => holders.map(({ content, size }) => `${nameOf(content)} ${size / MiB}`);

const AUTO = 'clearpart --all\nautopart\n';
const MIRROR = `clearpart --all --drives=sda,sdb
part raid.1 --size=1024 --ondisk=sda
part raid.2 --size=1024 --ondisk=sdb
part raid.3 --size=1 --grow
part raid.4 --size=1 --grow
raid /boot --device=md0 --level=1 raid.1 raid.2
raid pv.1 --device=system --level=RAID1 raid.3 raid.4
volgroup vg pv.1
logvol swap --vgname=vg --name=swap --recommended
logvol /var --vgname=vg --name=var --percent=25 --fstype=ext4
logvol / --vgname=vg --name=root --size=1024 --grow --maxsize=20480
`;

describe('sizes', () => {
  test('LVM on mirrors gets a BIOS boot partition and a config drive on each disk', () => {
    const { disks, arrays, groups } = planOf(MIRROR, { configDrive: true });
    expect(disks.map(({ boots, partitions }) => [boots, ...sizes(partitions)])).toEqual([
      [true, 'BIOS boot 1', 'raid.1 1024', 'raid.3 101309', 'config drive 64'],
      [true, 'BIOS boot 1', 'raid.2 1024', 'raid.4 101309', 'config drive 64'],
    ]);
    expect(sizes(arrays)).toEqual(['/boot 1008', 'pv.1 101293']);
    expect(sizes(groups[0].volumes)).toEqual(['swap 4096', '/var 24040', '/ 20480']);
    expect(groups[0].volumes.map(({ content }) => content.type)).toEqual(['swap', 'ext4', 'xfs']);
  });

  test('on UEFI each mirror gets an ESP, and one that the file puts on a single disk gets a warning', () => {
    expect(planOf(MIRROR, { mode: 'uefi' }).arrays[0]).toMatchObject({
      name: 'efi',
      metadata: '1.0',
      content: { mount: '/boot/efi', type: 'vfat' },
    });
    const single = judge(`${MIRROR}part /boot/efi --size=200 --ondisk=sdb`, { mode: 'uefi' });
    expect(single.plan.disks.map(({ boots }) => boots)).toEqual([false, true]);
    expect(single.warnings.join()).toContain('/boot/efi is on one disk');
  });

  test('what a smaller member keeps an array from using goes to the other partitions', () => {
    const text = `clearpart --all\npart raid.1 --grow\npart raid.2 --grow\nraid / --device=r --level=1 raid.1 raid.2\npart /srv --grow --ondisk=sdb`;
    const { disks } = planOf(text, { disks: [disk('a', 10), disk('b', 100)] });
    expect(sizes(disks[1].partitions)).toEqual(['BIOS boot 1', 'raid.2 10237', '/srv 92160']);
  });

  test.each([
    ['autopart', 500, ['BIOS boot 1', '/boot 1024', 'pv.1 510973', 'swap 4096', '/ 71680', '/home 435192']],
    ['autopart --nohome --noswap', 500, ['BIOS boot 1', '/boot 1024', 'pv.1 510973', '/ 510968']],
    ['autopart --type=plain --noboot', 20, ['BIOS boot 1', 'swap 2048', '/ 18429']],
    ['reqpart --add-boot\npart / --size=2048', 20, ['BIOS boot 1', '/boot 1024', '/ 2048']],
  ])('%s on %i GiB', (text, gib, expected) => {
    expect(sizes(holdersOf(planOf(`zerombr\nclearpart --all\n${text}`, { disks: [disk('a', gib)] })))).toEqual(
      expected,
    );
  });

  test('growth fills the room, unless all have reached their limits', () => {
    const claim = fc
      .tuple(fc.nat(1e5), fc.option(fc.nat(1e5)))
      .map(([least, more]) => ({ least, most: least + (more ?? Infinity) }));
    fc.assert(
      fc.property(fc.array(claim, { maxLength: 8 }), fc.nat(1e8), (claims, spare) => {
        const room = sum(claims.map(({ least }) => least)) + spare;
        const shares = share(claims, room);
        expect(shares.every((size, at) => size >= claims[at].least && size <= claims[at].most)).toBe(true);
        expect(sum(shares)).toBe(Math.min(room, sum(claims.map(({ most }) => most))));
      }),
    );
  });

  test('any plan fits its disks, keeps members apart, can boot, and spares what is guarded', () => {
    const kinds = fc.constantFrom('plain', 'plain', 'plain', 'plain', 'protected', 'fc', 'bmc');
    const machines = fc.array(fc.tuple(fc.integer({ min: 2000, max: 9e6 }), kinds), { minLength: 1, maxLength: 7 });
    const size = fc.record({
      least: fc.integer({ min: 400, max: 4000 }),
      grow: fc.boolean(),
      more: fc.option(fc.nat(9000)),
    });
    const stack = fc.record({
      size,
      level: fc.constantFrom(null, 0, 1, 1, 5, 6, 10),
      volumes: fc.array(size, { maxLength: 3 }),
    });
    const flags = ({ least, grow, more }) =>
      `--size=${least}${grow ? ' --grow' : ''}${more === null ? '' : ` --maxsize=${least + more}`}`;
    let planned = 0;

    const property = fc.property(
      machines,
      fc.array(stack, { minLength: 1, maxLength: 3 }),
      fc.boolean(),
      fc.boolean(),
      (machine, stacks, uefi, configDrive) => {
        const disks = machine.map(([mib, kind], at) => {
          const attached = {
            fc: { tran: 'fc' },
            bmc: { tran: 'usb', model: 'Virtual Floppy' },
            protected: { model: 'keep' },
          }[kind];
          return disk('abcdefg'[at], 1, { size: mib * MiB + 512 * at, ...attached });
        });
        const asked = new Map();
        const mounted = (size) => {
          const mount = asked.size === 0 ? '/' : `/m${asked.size}`;
          asked.set(mount, size);
          return mount;
        };
        const lines = stacks.flatMap(({ size, level, volumes }, at) => {
          const top = volumes.length > 0 ? `pv.${at}` : mounted(level === null && size);
          const members = [...Array({ 5: 3, 6: 4, 10: 4 }[level] ?? 2).keys()].map((each) => `raid.${at}${each}`);
          return [
            ...(level === null ? [top] : members).map((name) => `part ${name} ${flags(size)}`),
            ...(level === null ? [] : [`raid ${top} --device=r${at} --level=${level} ${members.join(' ')}`]),
            ...(volumes.length > 0 ? [`volgroup g${at} ${top}`] : []),
            ...volumes.map((each, index) => `logvol ${mounted(each)} --vgname=g${at} --name=v${index} ${flags(each)}`),
          ];
        });
        const properties = { skip_block_devices: [{ model: 'keep' }] };
        const { plan, problems } = judge(['clearpart --all', ...lines].join('\n'), {
          disks,
          properties,
          configDrive,
          mode: uefi ? 'uefi' : 'bios',
        });
        expect(problems.length === 0).toBe(plan !== null);
        if (!plan) return;
        planned += 1;

        expect(plan.disks.map(({ disk }) => disk)).toEqual(disks.filter((_, at) => machine[at][1] === 'plain'));
        expect(plan.disks.length + plan.kept.length).toBe(disks.length);
        expect(plan.disks.some(({ boots }) => boots)).toBe(true);
        for (const { disk, partitions, boots } of plan.disks) {
          let end = MiB;
          for (const { start, size } of partitions) {
            expect([start, size % MiB]).toEqual([end, 0]);
            end += size;
          }
          expect(end).toBeLessThanOrEqual(disk.size - MiB);
          if (boots) expect(nameOf(partitions[0].content)).toMatch(uefi ? /^ESP|efi$/ : /BIOS boot/);
        }
        const holders = holdersOf(plan);
        const sizeOf = (id) => holders.find(({ content }) => idOf(content) === id).size;
        for (const { members, size, level } of plan.arrays) {
          expect(new Set(members.flatMap((id) => disksBelow(plan, id))).size).toBe(members.length);
          expect(size).toBeLessThan(Math.min(...members.map(sizeOf)) * (level === 1 ? 1 : 2));
        }
        for (const { members, volumes } of plan.groups)
          expect(sum(volumes.map(({ size }) => size))).toBeLessThan(sizeOf(members[0].id) - members[0].alignment);
        for (const [mount, wish] of [...asked].filter(([, wish]) => wish)) {
          const mib = holders.find(({ content }) => mountOf(content) === mount).size / MiB;
          expect(mib).toBeGreaterThanOrEqual(wish.least);
          // A volume is rounded up to a whole extent.
          expect(mib).toBeLessThan(wish.least + (wish.grow ? (wish.more ?? Infinity) : 0) + 4);
        }
      },
    );
    fc.assert(property, { numRuns: 400 });
    expect(planned).toBeGreaterThan(20);
  });
});

describe('the choice of disks', () => {
  const named = [
    disk('a', 100, {
      model: 'Samsung SSD 870',
      wwn: '0x5002538f0000000a',
      by_path: '/dev/disk/by-path/pci-0000:00:17.0-ata-1',
    }),
    disk('b'),
    disk('c', 100, { name: '/dev/nvme0n1', tran: 'nvme', wwn: 'eui.0025385' }),
  ];
  test.each([
    ['sdb', ['BBB']],
    ['/dev/sdb', ['BBB']],
    ['sd*', ['AAA', 'BBB']],
    ['sd[!a]', ['BBB']],
    ['vda|nvme?n1|sda', ['CCC']],
    ['disk/by-id/wwn-0x5002538f0000000a', ['AAA']],
    ['/dev/disk/by-id/scsi-35002538f0000000a', ['AAA']],
    ['disk/by-id/ata-Samsung_SSD_870_EVO_1TB_AAA', ['AAA']],
    ['disk/by-id/nvme-eui.0025385', ['CCC']],
    ['disk/by-id/*BBB', ['BBB']],
    ['disk/by-path/pci-0000:00:17.0-ata-1', ['AAA']],
  ])('%s', (name, serials) => {
    expect(destroyed(`ignoredisk --only-use=${name}\n${AUTO}`, { disks: named })).toEqual(serials);
  });

  test('a name that fits no disk, or two, is refused with the names to use', () => {
    expect(refusal(`ignoredisk --drives=sdz\n${AUTO}`, { disks: named })).toMatch(
      /Line 1: sdz is no disk of this machine.\n.*as disk\/by-id\/wwn-0x5002538f0000000a;/,
    );
    const twins = [disk('a'), disk('b', 100, { serial: 'AAA' })];
    expect(refusal(`ignoredisk --only-use=disk/by-id/ata-AAA\n${AUTO}`, { disks: twins })).toContain(
      'fits several disks',
    );
  });

  test('protected, SAN, BMC and USB disks are spared by clearpart --all, and only the last yields to its name', () => {
    const disks = [
      disk('a'),
      disk('b'),
      disk('c', 9, { tran: 'iscsi' }),
      disk('d', 9, { tran: 'usb', vendor: 'iDRAC' }),
      disk('e', 9, { tran: 'usb' }),
    ];
    const machine = { disks, properties: { skip_block_devices: [{ serial: 'BBB' }] } };
    expect(destroyed(AUTO, machine)).toEqual(['AAA']);
    expect(destroyed(`ignoredisk --only-use=sd*\n${AUTO}`, machine)).toEqual(['AAA']);
    expect(destroyed('clearpart --all --drives=sd*\npart / --ondisk=sd?', machine)).toEqual(['AAA']);
    for (const stick of ['sde', 'disk/by-id/usb-E*'])
      expect(destroyed(`ignoredisk --only-use=sda,${stick}\n${AUTO}`, machine)).toEqual(['AAA', 'EEE']);
    expect(refusal('clearpart --all --drives=sdb,sdc\npart / --ondisk=sdd', machine)).toMatch(
      /skip_block_devices.*\n.*SAN.*\n.*BMC/,
    );
    expect(destroyed(AUTO, { disks, properties: { root_device: { serial: 'CCC' } } })).toEqual(['CCC']);
  });

  test('root_device narrows clearpart --all to its disk and those that the file names', () => {
    const machine = { properties: { root_device: { serial: 'BBB' } } };
    expect(destroyed(AUTO, machine)).toEqual(['BBB']);
    const { disks } = planOf('clearpart --all\npart /\npart /srv --ondisk=sdc', machine);
    expect(disks.map(({ disk, partitions }) => [disk.serial, ...sizes(partitions)])).toEqual([
      ['BBB', 'BIOS boot 1', '/ 500'],
      ['CCC', '/srv 500'],
    ]);
  });

  test('a disk with two paths is cleared once', () => {
    const disks = [disk('a', 100, { wwn: '0x1' }), disk('b', 100, { wwn: '0x1', serial: 'AAA' })];
    expect(destroyed(`ignoredisk --only-use=sdb\n${AUTO}`, { disks })).toEqual(['AAA']);
  });

  test('with no inspection, a name or hint that can move is taken only if no disk is to be kept', () => {
    const unseen = { inspected: false };
    expect(refusal(MIRROR, unseen)).toContain('Names such as sda, sdb can pass to another disk at any boot');
    expect(refusal(AUTO, { ...unseen, properties: { root_device: { name: '/dev/sda' } } })).toContain(
      'root_device could choose another disk',
    );
    expect(destroyed(MIRROR, { ...unseen, disks: THREE.slice(0, 2) })).toEqual(['AAA', 'BBB']);
    expect(destroyed(`ignoredisk --drives=disk/by-id/ata-CCC\n${AUTO}`, unseen)).toEqual(['AAA', 'BBB']);
  });

  test('with no inspection, a name that may have passed to a SAN disk or a stick is refused', () => {
    const having = (tran) => ({ inspected: false, disks: [disk('a'), disk('b', 9, { tran }), disk('c')] });
    expect(refusal(`ignoredisk --drives=sdb\n${AUTO}`, having('fc'))).toContain('can pass to another disk');
    expect(refusal('clearpart --all\npart / --ondisk=sdb', having('usb'))).toContain('can pass to another disk');
  });

  test('a disk is recognised by its identity, else by its slot, and never by its name', () => {
    const [a, b] = THREE;
    expect(
      recognise(a, [
        { ...b, name: a.name },
        { ...a, name: b.name },
      ]).name,
    ).toBe(b.name);
    expect(recognise(a, [{ ...a, serial: 'NEW' }])).toBeUndefined();
    const nameless = THREE.map((each) => ({ ...each, serial: null }));
    expect(recognise(nameless[0], nameless)).toBeUndefined();
    expect(recognise(nameless[0], [nameless[1]])).toBeUndefined();
    const slotted = nameless.map((each, at) => ({ ...each, by_path: `slot${at}` }));
    expect(recognise({ ...slotted[2], name: '/dev/sda' }, slotted)).toBe(slotted[2]);
  });
});

describe('refusals', () => {
  test.each([
    [
      'part / --encrypted --passphrase=hunter2',
      /^Line 2: .*part --encrypted, --passphrase, since it does not encrypt.$/,
    ],
    ['part / --onpart=sda1 --noformat', /--onpart, --noformat, since it builds on cleared disks only/],
    ['part / --fstype=btrfs', /does not support --fstype="btrfs". Use one of: ext2/],
    ['autopart --type=thinp', /does not support --type="thinp"/],
    ['autopart\nbtrfs / a', /Line 3: The agent does not support btrfs/],
    ['%include /tmp/parts', /Line 2: %include could bring storage commands/],
    ['ignoredisk --drives=sdb --drives=sdc\nautopart', /^Line 2: --drives comes twice/],
    ['ignoredisk\u00a0--drives=sdc\nautopart', /^Line 2: .*U\+00A0/],
    ['\ufeffautopart', /^Line 2: .*U\+FEFF/],
    ['$6$salt$wrapped\nautopart', /^Line 2: This line is not a command\. [^$]*$/],
    ['ignoredsk --drives=sdc\nautopart', /Did you mean ignoredisk\?/],
    ['part / --size=10G', /write --size=10240/],
    ['part / --size=-5', /--size must be from 0/],
    ['part / --mkfsoptions="-l logdev=/dev/sdc"', /cannot name a device/],
    ['part /\npart "/a b"\npart /x/../..', /Line 3: .* no mount point.*\nLine 4: .* no mount point/],
    ['part / --fsoptions="a 0 0"', /must be one word/],
    ['part /\npart // --size=600', /Line 3: \/ is already defined on line 2/],
    ['part /\npart /etc', /\/etc must be part of \//],
    ['part /home', /Nothing is mounted on \//],
    ['part / --size=100 --fstype=xfs --label=a-label-too-long', /xfs needs 300 MiB.*\n.*at most 12 bytes/],
    [
      'part raid.1\nraid / --device=r --level=5 raid.1 raid.9',
      /There is no raid member raid.9.*\n.*at least 3 members/,
    ],
    ['part raid.1 --ondisk=sda\npart raid.2 --ondisk=sda\nraid / --device=r --level=1 raid.1 raid.2', /would share/],
    [
      'part pv.1\nvolgroup mapper pv.1\nlogvol / --vgname=mapper --name=snapshot --size=400',
      /mapper is taken.*\n.*LVM keeps/,
    ],
  ])('%s', (text, message) => {
    expect(refusal(`clearpart --all\n${text}`)).toMatch(message);
  });

  test('a disk is used only if it is cleared whole', () => {
    expect(refusal('autopart')).toContain('Add `clearpart --all`');
    expect(refusal('clearpart --linux\nautopart')).toContain('clearpart needs --all');
    expect(refusal('clearpart --all --drives=sda\npart / --ondisk=sdb')).toContain('clearpart --drives leaves it out');
    expect(refusal(`clearpart --all --drives=\nautopart`)).toContain('--drives names no disk');
  });

  test('all that does not fit is told at once, with how much is missing', () => {
    const text = `clearpart --all --disklabel=msdos\npart / --size=204800 --ondisk=sda\npart pv.1 --size=1024 --ondisk=sdb\nvolgroup g pv.1
      logvol /srv --vgname=g --name=srv --size=2048\n${[1, 2, 3, 4, 5].map((n) => `part /m${n} --ondisk=sdc`).join('\n')}`;
    expect(refusal(text).split('\n')).toEqual([
      '/dev/sda (100 GiB, serial AAA) has room for 100 GiB, which is 100 GiB too little for: / 200 GiB.',
      '/dev/sdc (100 GiB, serial CCC) gets 5 partitions, and msdos holds 4. Use clearpart --disklabel=gpt, or LVM.',
      'Line 4: The volume group g has room for 1020 MiB, which is 1 GiB too little for: srv 2 GiB.',
    ]);
  });
});

test('a whole kickstart gives its storage commands on their own lines, and none of its secrets', () => {
  const text = `text\r\nrootpw hunter2\r\nclearpart --all\r\n\r\nautopart\r\n%post\r\npart two\r\n%include /tmp/x\r\n%end\r\n`;
  expect(planKickstart(text, undefined)).toEqual({
    plan: null,
    commands: '\n\nclearpart --all\n\nautopart\n',
    problems: [],
    warnings: ['Only storage commands are carried out, so not: rootpw, %post.'],
  });
});
