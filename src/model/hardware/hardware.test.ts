import { describe, expect, test } from 'vitest';
import { GiB } from '../size.ts';
import { isUnique } from './baseline.ts';
import { addressKeys, inventoryOutputs, loginKeys, UNADDRESSED } from './bmc.ts';
import { blockPackages, judge } from './flash.ts';
import { Library } from './library.ts';
import { NO_HARDWARE, resolve } from './params.ts';
import { withItems, without } from './revision.ts';
import { judged, startable } from './rollout.ts';
import { requestIn } from './scripts.ts';
import { parseSelector } from './selector.ts';
import { tasksOf } from './tasks.ts';
import { raidWork } from './volumes.ts';

const libraryWith = (...items) => new Library(withItems(new Library([]), items, null));
const profile = (name, params = {}, more = {}) => ({ kind: 'profile', name, params, ...more });
const R750 = { vendor: 'dell', model: 'PowerEdge R750', serial: 'ABC123' };
const paramsOf = (library, record = {}, inventory = {}) =>
  resolve(library, { ...NO_HARDWARE, ...record }, { inventory });

describe('parameters', () => {
  const bios = (settings) => ({ 'bios-target-configuration': settings });
  const library = libraryWith(
    profile('global', { ...bios({ A: 'global', G: 1 }), 'rack/bom': 'b7' }),
    profile('mine', bios({ A: 'mine' }), { profiles: ['inner'] }),
    profile('inner', { 'universal/application': 'ceph' }),
    profile('big', {}, { match: [{ op: 'gt', args: ['{inventory[memory][physical_mb]}', 1000] }] }),
    ...['hw-dell', 'hw-dell-poweredge-r750', 'bom-b7-dell-poweredge-r750-ceph', 'application-ceph', 'hw-hpe'].map(
      (name) => profile(`universal-${name}`),
    ),
  );

  test('profiles attach by name, rule and class, the most specific first', () => {
    const { attached } = paramsOf(library, { profiles: ['mine'], identity: R750 }, { memory: { physical_mb: 2048 } });
    expect(attached.map(({ profile }) => profile.name.replace('universal-', ''))).toEqual([
      ...['mine', 'inner', 'big', 'application-ceph', 'bom-b7-dell-poweredge-r750-ceph'],
      ...['hw-dell-poweredge-r750', 'hw-dell', 'global'],
    ]);
    expect(paramsOf(library).attached.map(({ profile }) => profile.name)).toEqual(['global']);
  });

  test('the first layer wins, unless the parameter is composed', () => {
    const found = (values) => paramsOf(library, { profiles: ['mine'], values }).find('bios-target-configuration');
    expect(found({})).toEqual({ value: { A: 'mine' }, sources: ['profile mine'] });
    expect(found({ ...bios({ N: true }), 'bios-target-configuration-compose': true })).toEqual({
      value: { N: true, A: 'mine', G: 1 },
      sources: ['node', 'profile mine', 'profile global', 'default'],
    });
    const values = { 'universal/compose': ['flash-tasks'], 'flash-tasks': ['tool-runner'] };
    expect(paramsOf(library, { values }).find('flash-tasks').value).toEqual(['tool-runner', 'flash-discover']);
  });

  test('all that is wrong is refused at once, with the nearest name', () => {
    const params = {
      'skip-flsh': true,
      'flash-method': 'blok',
      'raid-target-config': [
        { RaidLevel: 'raid5', DiskCount: '2' },
        { RaidLevel: 'raid1', Bootabel: true },
      ],
      'bios-configure-tasks': ['bios-configur'],
      'ipmi/configure/address': '192.0.2.1',
    };
    const looping = { kind: 'task', name: 't', script: 'true', prerequisites: ['t'] };
    const attempt = () =>
      libraryWith(profile('p', params), looping, {
        kind: 'release',
        name: 'r',
        firmware: [{ model: 'm', file: '../x' }],
      });
    for (const part of [
      ...['Did you mean skip-flash?', 'one of: list, block', 'cannot have 2 drives', 'did you mean Bootable?'],
      ...[
        'Did you mean bios-configure?',
        'about one machine',
        'task t: It leads back',
        'sha256 is required',
        'path below',
      ],
    ])
      expect(attempt).toThrow(part);
  });

  test('secrets are masked, and survive being shown and sent back', () => {
    const params = { 'ipmi/configure/password': 'hunter22', ...bios({ SetupPassword: 'hunter33', A: 1 }) };
    const stored = libraryWith(profile('p', params));
    const shown = stored.shown(stored.find('profile', 'p'));
    expect(JSON.stringify(shown)).not.toContain('hunter');
    shown.params['bios-target-configuration'].A = 2;
    expect(withItems(stored, [shown], null)[0].item.params).toEqual({
      ...params,
      ...bios({ SetupPassword: 'hunter33', A: 2 }),
    });
    expect(() => libraryWith(shown)).toThrow('where its secret was');
  });

  test("a pack is replaced whole, what is in use stays, and Digital Rebar's spelling is taken", () => {
    const flasher = { kind: 'task', name: 'oem-firmware-flash-list', script: 'true' };
    const packed = new Library(
      withItems(
        new Library([]),
        [flasher, { kind: 'profile', Name: 'old', Meta: {}, Params: { 'rs-debug-enable': 'yes' } }],
        'pack',
      ),
    );
    expect(packed.find('profile', 'old').params).toEqual({ 'rs-debug-enabled': true });
    expect(withItems(packed, [flasher], 'pack')).toHaveLength(1);
    expect(() => withItems(packed, [flasher], null)).toThrow('belongs to the pack');
    expect(() => without(library, ({ item }) => item.name === 'inner')).toThrow(
      'profile mine: There is no profile inner',
    );
    const params = paramsOf(packed, { values: { 'flash-override-manufacturer': 'oem', 'flash-list': [] } });
    expect(tasksOf('flash', { library: packed, record: NO_HARDWARE, params })).toEqual([flasher.name]);
  });

  test.each([
    [{}, '192.0.2.1'],
    [{ 'ipmi/prefer-v6': true }, '2001:db8::1'],
    [{ 'ipmi/prefer-v6': true, 'ipmi/force-protocol': 'v4' }, '192.0.2.1'],
    [{ 'ipmi/force-protocol': 'v6' }, '2001:db8::1'],
  ])('with %j the BMC is at %s', (values, address) => {
    const network = {
      mac: null,
      v4: { ...UNADDRESSED, address: '192.0.2.1' },
      v6: { ...UNADDRESSED, address: '2001:db8::1' },
    };
    expect(inventoryOutputs(network, paramsOf(library, { values }))['ipmi/address']).toBe(address);
  });

  test('a selector narrows by every key, and knows its keys', () => {
    const holds = (...terms) =>
      parseSelector(terms).holds({
        node: { extra: { rack: 'R12' }, traits: [] },
        identity: R750,
        params: paramsOf(library),
      });
    expect([holds('rack=r1*,x', 'model=*r750'), holds('rack=r12', 'vendor=hpe'), holds('trait=*')]).toEqual([
      true,
      false,
      false,
    ]);
    expect(() => holds('rak=1')).toThrow('Did you mean rack?');
  });
});

test("driver_info follows only its own BMC's address and its own user's password", () => {
  const info = {
    redfish_address: 'https://192.0.2.1:8443',
    ipmi_address: '192.0.2.10',
    ipmi_username: 'other',
    drac_username: 'root',
  };
  expect(addressKeys(info, '192.0.2.1', '192.0.2.2')).toEqual({ redfish_address: 'https://192.0.2.2:8443' });
  expect(loginKeys(info, 'redfish', { username: 'root', password: 'p' })).toEqual({
    redfish_username: 'root',
    redfish_password: 'p',
    drac_password: 'p',
  });
});

test('a node follows its BMC from an IPv6 address in any spelling, and from no other', () => {
  const info = {
    redfish_address: 'https://[2001:DB8:0::1]:8443/redfish/v1',
    ipmi_address: '2001:db8::1',
    drac_address: '[2001:db8::1]',
    ilo_address: 'https://[2001:db8::11]',
    irmc_address: '192.0.2.1',
  };
  expect(addressKeys(info, '2001:db8::1', '2001:db8::2')).toEqual({
    redfish_address: 'https://[2001:db8::2]:8443/redfish/v1',
    ipmi_address: '2001:db8::2',
    drac_address: '[2001:db8::2]',
  });
  expect(addressKeys(info, null, '2001:db8::2')).toEqual({});
});

describe('volumes', () => {
  const sizes = [
    [400, 'ssd'],
    [400, 'ssd'],
    [900, 'ssd'],
    [900, 'ssd'],
    [4000, 'hdd'],
    [4000, 'hdd'],
    [4000, 'hdd'],
  ];
  const drives = sizes.map(([gib, type], at) => ({
    id: `Disk.Bay.${at}:Enclosure.Internal.0-1`,
    bytes: gib * GiB,
    type,
    protocol: 'sas',
    unfit: null,
  }));
  const mirror = { id: 'v', name: 'v', level: '1', bytes: 400 * GiB, drives: [drives[0].id, drives[1].id] };
  function work(specs, volumes = [], clear = false) {
    const { remove, create } = raidWork(
      specs,
      [
        { id: 'ahci', levels: [], drives: [], volumes: [] },
        { id: 'c', levels: null, drives, volumes },
      ],
      clear,
    );
    return [
      ...remove.map(({ volume }) => `-${volume.id}`),
      ...create.map((each) => each.drives.map((drive) => drives.indexOf(drive)).join('')),
    ];
  }

  test.each([
    [[{ RaidLevel: 'raid1' }], ['45']],
    [
      [
        { RaidLevel: 'raid1', Size: 'min' },
        { RaidLevel: 'raid1', Type: 'ssd' },
      ],
      ['01', '23'],
    ],
    [[{ RaidLevel: 'raid1', Size: '500 GB' }], ['23']],
    [[{ RaidLevel: 'raid0', DiskCount: 'max' }], ['456']],
    [[{ RaidLevel: 'raid10', AllowMixedSizes: true }], ['0123']],
    [
      [
        { RaidLevel: 'raid1', Disks: [{ Enclosure: '32', Slot: 2 }, { Slot: 3 }] },
        { RaidLevel: 'raidS', DiskCount: 'max', Type: 'disk' },
      ],
      ['23', '4', '5', '6'],
    ],
  ])('%j takes the drives %j', (specs, taken) => expect(work(specs)).toEqual(taken));

  test('what fits stays, what is missing is added, and only clear deletes', () => {
    const small = { RaidLevel: 'raid1', Size: 'min' };
    expect([work([small], [mirror]), work([small], [mirror], true)]).toEqual([[], []]);
    expect(work([small, { RaidLevel: 'raid5' }], [mirror])).toEqual(['456']);
    expect(work([{ RaidLevel: 'raid5' }], [mirror], true)).toEqual(['-v', '456']);
    expect(() => work([{ RaidLevel: 'raid10' }])).toThrow('2 × 400 GiB sas ssd');
    expect(() => work([{ RaidLevel: 'raid0', Disks: [{ Slot: 0 }] }], [mirror])).toThrow('raid-clear-config');
  });
});

test.each([
  [{ version: '2.72' }, 'iLO 5 v2.72', [], undefined],
  [{ version: '2.7' }, '2.6.9', [], {}],
  [{ version: '2.9' }, '2.10', [], { held: expect.stringContaining('force') }],
  [{ version: '2.9', force: true }, '2.10', [], {}],
  [{ version: '2.9', force: true }, '2.9', ['f'], undefined],
  [{ version: '2.9' }, '2.8', ['f'], { held: expect.stringContaining('check-list') }],
  [{}, undefined, ['f'], undefined],
  [{ always: true }, undefined, ['f'], {}],
])('firmware %j over %s, with %j applied, comes to %j', (wanted, installed, applied, verdict) => {
  expect(judge({ file: 'f', ...wanted }, installed, applied)).toEqual(verdict);
});

test("a baseline's versions find their files in any release, in its order", () => {
  const [bios, bmc] = [
    { component: 'bios', version: '1.2', order: 2, file: 'a' },
    { component: 'bmc', version: '2.72', order: 1, file: 'b' },
  ];
  expect(blockPackages([bios], { bmc: 'iLO 5 v2.72' }, [bios, bmc])).toEqual([bmc, bios]);
});

test('a baseline knows what is unique to a machine', () => {
  const settings = [
    ['SerialNumber', '1'],
    ['ServerName', 'a'],
    ['X', 'host-ABC123'],
    ['Y', '52:54:00:00:00:01'],
    ['SetBootOrderEn', 'NIC.1'],
    ['SerialComm', 'On'],
    ['Baud', '115200'],
  ];
  expect(settings.map(([name, value]) => isUnique(name, value, 'ABC123'))).toEqual([
    true,
    true,
    true,
    true,
    true,
    false,
    false,
  ]);
});

test("Digital Rebar's exit codes", () => {
  const meaning = (code) => requestIn(code) && Object.values(requestIn(code)).join();
  expect([0, 16, 32, 64, 128, 144, 160, 192, 1, 48, 137, 256].map(meaning)).toEqual([
    ...[
      'none,false',
      'stop,false',
      'power off,false',
      'reboot,false',
      'none,true',
      'stop,true',
      'power off,true',
      'reboot,true',
    ],
    ...Array(4).fill(undefined),
  ]);
});

test('a rollout keeps to its canary, its racks and its budget', async () => {
  const rollout = (statuses, pace) => ({
    state: 'running',
    forgiven: 0,
    reason: null,
    pace: { canary: 1, parallel: 3, per_rack: 2, max_failures: 1, ...pace },
    targets: [...'aaaabb'].map((rack, at) => ({ name: at, rack, status: statuses[at] ?? 'waiting' })),
  });
  const next = async (...given) =>
    (await startable(judged(rollout(...given)), async () => true)).map(({ name }) => name);
  expect([await next([]), await next(['running']), await next(['failed'])]).toEqual([[0], [], []]);
  expect([await next(['done']), await next(['done', 'failed', 'running'])]).toEqual([
    [1, 2, 4],
    [3, 4],
  ]);
  expect(judged(rollout(['done', 'failed', 'failed']))).toMatchObject({ state: 'paused', live: false });
});
