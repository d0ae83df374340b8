import { expect, test } from 'vitest';
import { isAll, standInMachine } from '../../../test/support/stand-in-disks.ts';

const drive = (slot, more = {}) => ({ slot, State: 'UGood', Size: '558.406 GB', Intf: 'SAS', Med: 'HDD', ...more });
const DRIVES = ['252:0', '252:1', '252:2', '252:3'].map((slot) => drive(slot));

/** A stand-in for storcli, which answers in the shapes of published samples of its output. Linux sees its volumes. */
function withStorcli({
  drives = DRIVES,
  volumes: given = [],
  program = '/opt/MegaRAID/storcli/storcli64',
  disks = {},
}) {
  const volumes = new Map();
  const changes = [];
  let made = 0;
  function add({ TYPE = 'RAID1', Size = '558.406 GB', Name = '', slots, anonymous = false }) {
    let number = 0;
    while (volumes.has(number)) number++;
    const [naa, name] = [`600605b010cbe110${String(++made).padStart(16, '0')}`, `sd${'abcdef'[made - 1]}`];
    volumes.set(number, { TYPE, Size, Name, slots, name, naa: anonymous ? undefined : naa });
    machine.plug(name, { wwn: `0x${naa.slice(0, 16)}`, wwn_with_extension: `0x${naa}` });
  }
  const row = ({ slot, ...rest }) => {
    const busy = [...volumes.values()].some(({ slots }) => slots.includes(slot));
    return { 'EID:Slt': slot, DG: '-', Model: 'HUC109060CSS600 ', ...rest, ...(busy && { State: 'Onln', DG: 0 }) };
  };
  const details = ({ slot }) => {
    const path = `Drive /c0${slot.replace(/(\d*):/, (_, enclosure) => (enclosure ? `/e${enclosure}/s` : '/s')).trim()}`;
    const attributes = { SN: `     SN${slot.at(-1)}`, WWN: `5000C500A5175C6${slot.at(-1)}` };
    return [`${path} - Detailed Information`, { [`${path} Device attributes`]: attributes }];
  };
  const volumeDetails = ([number, { slots, naa, TYPE, Size, Name }]) => [
    [`/c0/v${number}`, [{ TYPE, Size, Name }]],
    [`PDs for VD ${number}`, slots.map((slot) => ({ 'EID:Slt': slot }))],
    [`VD${number} Properties`, { 'SCSI NAA Id': naa }],
  ];
  function respond(line) {
    if (line === 'show') return { 'Number of Controllers': 1, 'System Overview': [{ Ctl: 0 }] };
    if (line === '/c0 show')
      return { 'Product Name': 'PERC H730', 'PD LIST': drives.map(row), ...(volumes.size && { 'VD LIST': [{}] }) };
    if (line.endsWith('sall show all')) return Object.fromEntries(drives.map(details));
    if (line === '/c0/vall show all' && volumes.size) return Object.fromEntries([...volumes].flatMap(volumeDetails));
    changes.push(line);
    const [, level, size, Name, slots] =
      /^\/c0 add vd r(\d+)(?: size=(\d+)GB)?(?: name=(\S+))? drives=(\S+)(?: pdperarray=\d+)?$/.exec(line) ?? [];
    const deleted = /^\/c0\/v(\d+) del force$/.exec(line)?.[1];
    if (level && Name !== 'refused') {
      const listed = slots.split(',').map((slot) => (slot.includes(':') ? slot : ` :${slot}`));
      add({ TYPE: `RAID${level}`, Size: size ? `${size}.0 GB` : '1.089 TB', Name, slots: listed });
    } else if (deleted) {
      machine.unplug(volumes.get(+deleted).name);
      volumes.delete(+deleted);
    } else if (!/ set (bootdrive=on|good force)$/.test(line)) return undefined;
    return {};
  }
  function sh([, , , ...words]) {
    const data = respond(words.slice(0, -1).join(' '));
    const failure = { Status: 'Failure', Description: 'None', 'Detailed Status': [{ ErrMsg: 'resources in use' }] };
    const answer = { 'Command Status': data ? { Status: 'Success' } : failure, 'Response Data': data };
    return JSON.stringify({ Controllers: [answer] });
  }
  const machine = standInMachine(disks, { programs: { sh } });
  if (program) machine.put(program, '');
  for (const volume of given) add(volume);
  return { ...machine, changes };
}

const target = (...logical_disks) => ({ target: { logical_disks } });
const ROOT = { raid_level: '1', size_gb: 100, is_root_volume: true, volume_name: 'os' };
const TWO_VOLUMES = [{ slots: ['252:0', '252:1'] }, { slots: ['252:2', '252:3'] }];

test.each(['/opt/MegaRAID/storcli/storcli64', '/usr/local/bin/perccli64'])(
  '%s builds volumes, blanks them and reports them, and a second run changes nothing',
  async (program) => {
    const { step, changes, read } = withStorcli({ program });
    const wanted = target({ raid_level: '0', size_gb: 'MAX', controller: 'PERC H730' }, ROOT);
    const { logical_disks, result } = await step('create_configuration', wanted);
    expect(changes.splice(0)).toEqual([
      '/c0 add vd r1 size=100GB name=os drives=252:0,252:1',
      '/c0 add vd r0 drives=252:2',
      '/c0/v0 set bootdrive=on',
    ]);
    expect(result[0]).toBe('Created the volume c0/v0 (RAID 1, 100 GiB) on 252:0, 252:1');
    expect(logical_disks).toMatchObject([
      { ...ROOT, root_device_hint: { wwn: '0x600605b010cbe1100000000000000001' } },
      { raid_level: '0', size_gb: 1115 },
    ]);
    expect(isAll(read('sda').subarray(0, 512), 0)).toBe(true);
    expect((await step('create_configuration', wanted)).logical_disks).toEqual(logical_disks);
    expect(changes).toEqual(['/c0/v0 set bootdrive=on']);
  },
);

test('drives in no enclosure, in JBOD mode or named by serial make a spanned volume', async () => {
  const drives = [drive(' :0', { State: 'JBOD' }), ...[' :1', ' :2', ' :3'].map((slot) => drive(slot))];
  const { step, changes } = withStorcli({ drives });
  const physical_disks = ['SN0', 'SN1', 'SN2', 'SN3'];
  await step('create_configuration', target({ raid_level: '1+0', size_gb: 'MAX', controller: '0', physical_disks }));
  expect(changes).toEqual(['/c0/s0 set good force', '/c0 add vd r10 drives=0,1,2,3 pdperarray=2']);
});

test('failed, spare, foreign and protected drives are left out, and the refusal says why', async () => {
  const states = [{ State: 'UBad' }, { State: 'GHS' }, { DG: 'F' }, { State: 'JBOD' }, {}];
  const drives = states.map((state, at) => drive(`8:${at}`, state));
  const { step, changes } = withStorcli({ drives, disks: { sdz: { serial: 'SN3' } } });
  await expect(
    step('create_configuration', { ...target(ROOT), skip_block_devices: [{ name: '/dev/sdz' }] }),
  ).rejects.toThrow(/does not fit.*state is UBad.*hot spare.*another controller.*8:3 .*skip_block_devices/);
  expect(changes).toEqual([]);
});

test.each([
  ['its WWN', { wwn_with_extension: '0x600605b010cbe1100000000000000002' }, false],
  ['the serial that Linux shows', { serial: 'SDB' }, false],
  ['a serial, on a controller that does not say which disk it is', { serial: 'SDB' }, true],
])('deleting spares a volume that is protected by %s', async (_, hints, anonymous) => {
  const { step, changes } = withStorcli({ volumes: [TWO_VOLUMES[0], { ...TWO_VOLUMES[1], anonymous }] });
  const { logical_disks } = await step('delete_configuration', { skip_block_devices: [hints] });
  expect([changes, logical_disks.map(({ id }) => id)]).toEqual([['/c0/v0 del force'], ['v1']]);
});

test('applying replaces the volumes, but deletes nothing for a layout that cannot be built', async () => {
  const { step, changes } = withStorcli({ volumes: TWO_VOLUMES });
  const apply = (size_gb) =>
    step('apply_configuration', { args: { raid_config: { logical_disks: [{ raid_level: '5', size_gb }] } } });
  await expect(apply(5000)).rejects.toThrow('does not fit');
  expect(changes).toEqual([]);
  await apply(1500);
  expect(changes).toEqual([
    '/c0/v1 del force',
    '/c0/v0 del force',
    '/c0 add vd r5 size=1500GB drives=252:0,252:1,252:2,252:3',
  ]);
});

test("the tool's own reason for a failure is passed on, and a missing tool is named", async () => {
  await expect(
    withStorcli({}).step('create_configuration', target({ ...ROOT, volume_name: 'refused' })),
  ).rejects.toThrow(/add vd r1 .* failed: None; resources in use/);
  await expect(withStorcli({ program: '' }).step('create_configuration', target(ROOT))).rejects.toThrow(
    'neither storcli nor perccli. Add one with `rackwake setup --add`',
  );
});

test('an erase names the drives that it could not see', async () => {
  const { step } = withStorcli({ volumes: [{ TYPE: 'RAID5', slots: ['252:0', '252:1', '252:2'] }] });
  expect((await step('erase_devices')).slice(1)).toEqual(['Did not reach the drive 252:3 on c0: it is in no volume']);
});
