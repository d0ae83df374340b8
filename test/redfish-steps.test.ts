/**
 * BIOS, RAID, firmware and inspection through the API, against our simulated BMC.
 * These steps mostly wait, so each test runs its cases side by side, on a machine each.
 */

import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { IMPLEMENTATIONS } from '../src/drivers/implementations.ts';
import { newUuid } from '../src/model/uuid.ts';
import { sha256 } from '../src/platform/hash.ts';
import { pullFirmware } from '../src/protocols/redfish/firmware.ts';
import { SimulatedMachine } from '../src/sim/machine.ts';
import { diskHolds, sampleImage } from '../src/sim/rack.ts';
import { firmwareImage } from '../src/sim/redfish/firmware.ts';
import { VENDORS } from '../src/sim/redfish/personalities.ts';
import { nodes } from '../src/store/tables.ts';
import {
  machineAt,
  managed,
  QUICK,
  ROOT_AND_DATA,
  refusal,
  rewrite,
  servingFiles,
  simulated,
  step,
  volumesOf,
  writesTo,
} from './support/redfish.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';

const FILES = { bmc: firmwareImage('bmc', '2.0'), bios: firmwareImage('bios', '3.0'), junk: Buffer.from('junk') };
const setBios = (values) =>
  step('bios.apply_configuration', { settings: Object.entries(values).map(([name, value]) => ({ name, value })) });
const flash = (...settings) => step('firmware.update', { settings });
const CREATE = step('raid.create_configuration');
const REPLACE = step('raid.create_configuration', { delete_existing: true });
const DELETE = step('raid.delete_configuration');
const BUILT = ['RAID1 01', 'RAID5 2345'];

async function site() {
  const [server, url] = await Promise.all([testServer(QUICK), servingFiles(FILES)]);
  async function machine(options?, fields?, raid = ROOT_AND_DATA) {
    const node = await managed(server, options, fields);
    await server.ok('PUT', `/v1/nodes/${node.uuid}/states/raid`, raid);
    return { ...node, failure: async (...steps) => (await node.clean(...steps)).last_error };
  }
  return { ...server, machine, image: (component, more?) => ({ component, url: `${url}/${component}`, ...more }) };
}

/** Runs named cases at once, and names each that fails. */
async function together(cases) {
  const failures = await Promise.all(
    Object.entries(cases).map(([name, run]) =>
      run().then(
        () => [],
        (error) => [Object.assign(error, { message: `${name}: ${error.message}` })],
      ),
    ),
  );
  if (failures.flat().length > 0) throw new AggregateError(failures.flat());
}

test('each vendor gets its BIOS settings, volumes and firmware, and a second run writes nothing', async () => {
  const { machine, image } = await site();
  const converges = (vendor) => async () => {
    const { bmc, clean, get } = await machine({ vendor });
    bmc.system.raid.create({ level: 'RAID0', drives: [0] });
    const settings = setBios({ LogicalProc: 'disabled', PowerOnDelay: '30', QuietBoot: 'False' });
    const node = await clean(settings, REPLACE, flash(image('bmc'), image('bios', { checksum: sha256(FILES.bios) })));
    expect(node).toMatchObject({
      last_error: null,
      properties: { local_gb: 100, vendor: bmc.personality.manufacturer },
    });
    expect(node.power_state).toBe(bmc.system.host.machine.on ? 'power on' : 'power off');
    expect(node.raid_config.logical_disks).toMatchObject([
      { raid_level: '1', size_gb: 100, volume_name: 'os', is_root_volume: true },
      { raid_level: '5', size_gb: 11175 },
    ]);
    expect(node.properties.root_device).toEqual(node.raid_config.logical_disks[0].root_device_hint);
    expect([volumesOf(bmc), bmc.firmware.versions]).toEqual([BUILT, { bmc: '2.0', bios: '3.0' }]);
    const suffix = bmc.personality.bios.suffix ?? '';
    expect(bmc.system.bios.attributes).toMatchObject({
      [`LogicalProc${suffix}`]: 'Disabled',
      [`QuietBoot${suffix}`]: false,
    });
    expect(Object.values(await get(`bios/PowerOnDelay${suffix}`))).toMatchObject([{ value: '30', upper_bound: 600 }]);
    expect((await get('firmware')).firmware).toMatchObject([
      { component: 'bios', initial_version: '1.0.0', current_version: '3.0', last_version_flashed: '3.0' },
      { component: 'bmc', initial_version: '1.0.0', current_version: '2.0', last_version_flashed: '2.0' },
    ]);
    bmc.requests.length = 0;
    expect([(await clean(settings, CREATE)).last_error, writesTo(bmc)]).toEqual([null, []]);
  };
  await together(Object.fromEntries(VENDORS.map((vendor) => [vendor, converges(vendor)])));
});

test('what is wrong is refused before any change, and what fails says why', async () => {
  const server = await site();
  const { machine, image } = server;
  const refused = (steps, message, options?, fields?, raid?) => async () => {
    const { bmc, failure } = await machine(options, fields, raid);
    bmc.system.raid.create({ level: 'RAID0', drives: [5] });
    expect([await failure(steps), writesTo(bmc)]).toEqual([expect.stringContaining(message), []]);
  };
  const fails = (steps, message, options) => async () =>
    expect(await (await machine(options)).failure(steps)).toContain(message);
  await together({
    'bad settings': refused(
      setBios({
        LogicalPorc: 'Enabled',
        PowerOnDelay: 601,
        PowerProfile: 'Fast',
        AssetTag: 'x'.repeat(17),
        SystemModelName: 'a',
      }),
      'The BIOS has no setting LogicalPorc. Did you mean LogicalProc? PowerOnDelay must be a whole number from 0 to 600, not "601". PowerProfile must be one of Balanced, Performance, Efficiency, not "Fast". AssetTag must be 0 to 16 characters long, not "xxxxxxxxxxxxxxxxx". SystemModelName is read-only.',
      { faults: { acceptsAnyBiosSetting: true } },
    ),
    'an impossible layout': refused(
      REPLACE,
      'does not fit',
      {},
      {},
      { logical_disks: [{ raid_level: '1', size_gb: 9000 }] },
    ),
    'drives in use': refused(CREATE, 'set delete_existing'),
    'a protected drive': refused(
      REPLACE,
      '5 is left out because it is in skip_block_devices',
      {},
      { properties: { skip_block_devices: [{ serial: 'SIMDRIVE5' }] } },
    ),
    'a protected drive that the BMC might pick': refused(
      REPLACE,
      'may build a volume on any free drive, and so on RAID_Slot1/4,',
      { vendor: 'lenovo' },
      { properties: { skip_block_devices: [{ serial: 'SIMDRIVE4' }] } },
      { logical_disks: [{ raid_level: '1', size_gb: 100 }] },
    ),
    async 'a protected volume, whose drives that BMC cannot pick'() {
      const properties = { skip_block_devices: [{ serial: 'SIMDRIVE4' }] };
      const raid = { logical_disks: [{ raid_level: '1', size_gb: 100 }] };
      const { bmc, failure } = await machine({ vendor: 'lenovo' }, { properties }, raid);
      bmc.system.raid.create({ level: 'RAID0', drives: [4] });
      expect([await failure(REPLACE), volumesOf(bmc)]).toEqual([null, ['RAID0 4', 'RAID1 01']]);
    },
    'a wrong checksum': refused(
      flash(image('bmc'), image('bios', { checksum: sha256('other') })),
      `has the checksum ${sha256(FILES.bios)}`,
    ),
    'a missing file': refused(flash(image('bios', { url: image('gone').url, transfer: 'push' })), 'HTTP 404'),
    'an unknown component': refused(flash(image('nic:1')), 'The machine has no component nic:1.'),
    'a dropped setting': fails(
      setBios({ LogicalProc: 'Disabled', AssetTag: 'a' }),
      'setting: LogicalProc is Enabled, not Disabled.',
      {
        faults: { droppedBiosSettings: ['LogicalProc'] },
      },
    ),
    'a failed job': fails(CREATE, 'The controller is locked', {
      vendor: 'dell',
      faults: { tasksFail: 'The controller is locked' },
    }),
    'a wrong file': fails(
      flash(image('bios', { url: image('junk').url })),
      'The file is not firmware for this system.',
    ),
    async 'a protected volume'() {
      const { bmc, clean } = await machine({}, { properties: { skip_block_devices: [{ serial: 'SIMDRIVE1' }] } });
      for (const drives of [
        [0, 1],
        [2, 3],
      ])
        bmc.system.raid.create({ level: 'RAID1', drives });
      expect([(await clean(DELETE)).last_error, volumesOf(bmc)]).toEqual([null, ['RAID1 01']]);
    },
    'a protected disk by a name that only the OS knows': refused(
      REPLACE,
      'cannot tell whether {"name":"/dev/sdb"} in skip_block_devices means 1/1,',
      {},
      { properties: { skip_block_devices: [{ name: '/dev/sdb' }] } },
    ),
    async 'a protected drive that may be in any volume'() {
      const { bmc, failure } = await machine({}, { properties: { skip_block_devices: [{ serial: 'SIMDRIVE1' }] } });
      bmc.system.raid.create({ level: 'RAID1', drives: [0, 1] });
      rewrite(bmc, /(Volumes|Drives)\/\d$/, (body) => ({ ...body, Links: {} }));
      expect([await failure(DELETE), writesTo(bmc)]).toEqual([expect.stringContaining('cannot tell whether'), []]);
    },
    async 'a protected volume that gets the number of a deleted one'() {
      const { bmc, failure } = await machine({}, { properties: { skip_block_devices: [{ serial: 'SIMDRIVE2' }] } });
      const { raid } = bmc.system;
      for (const drive of [0, 1, 2]) raid.create({ level: 'RAID0', drives: [drive] });
      raid.watchers.push((_, exists) => {
        if (exists) return;
        for (const { id } of [...raid.volumes, { id: raid.volumes.length + 1 }])
          bmc.tree.remove(`${bmc.system.path}/Storage/1/Volumes/${id}`);
        raid.volumes = raid.volumes.map((volume, at) => ({ ...volume, id: at + 1 }));
        for (const volume of raid.volumes) raid.watchers[0](volume, true);
      });
      expect([await failure(DELETE), volumesOf(bmc)]).toEqual([null, ['RAID0 2']]);
    },
    async 'a BIOS password'() {
      const { bmc, uuid, failure } = await machine();
      bmc.system.bios.attributes.SetupPassword = null;
      bmc.intercept = ({ method, body }) =>
        method === 'PATCH' && refusal(400, 'Bad', `${body.Attributes.SetupPassword} is too weak`);
      expect(await failure(setBios({ SetupPassword: 'hunter22' }))).toContain('****** is too weak');
      expect(JSON.stringify(await server.journal(uuid))).not.toContain('hunter22');
    },
  });
});

test("a BMC's own ways are followed", async () => {
  const { machine, image, services } = await site();
  await together({
    async 'a reboot brings the agent back, and the deploy goes on'() {
      const {
        enrol,
        move,
        machineUrls: [url],
        folder,
      } = await testServer({ ...ON_LOOPBACK, ...QUICK });
      const [os, disk, uuid] = [sampleImage(2 ** 20), join(scratch(), 'disk'), newUuid()];
      standInBootFiles(folder);
      writeFileSync(join(folder.images, 'os.raw'), os);
      writeFileSync(disk, '');
      truncateSync(disk, 2 ** 33);
      const machine = new SimulatedMachine({
        mac: '52:54:00:00:00:01',
        uuid,
        bootUrl: `${url}/boot.ipxe`,
        disks: [{ name: disk }],
      });
      onTestFinished(() => machine.powerOff());
      const bmc = await simulated({ vendor: 'dell', systems: [{ machine, uuid }] });
      const instance_info = { image_source: `${url}/images/os.raw`, image_checksum: sha256(os) };
      await enrol({ name: 'n', driver: 'idrac', driver_info: bmc.driverInfo, instance_info, automated_clean: false });
      const deploy_steps = [{ ...setBios({ AssetTag: 'a' }), priority: 90 }];
      expect(await move('n', 'manage', 'provide', { target: 'active', deploy_steps })).toMatchObject({
        last_error: null,
      });
      expect([bmc.system.bios.attributes.AssetTag, bmc.system.host.boots, await diskHolds(disk, os)]).toEqual([
        'a',
        3,
        true,
      ]);
    },
    async 'work with no ramdisk reboots a machine whose agent was kept running'() {
      const { bmc, uuid, failure } = await machine();
      const agent = { id: newUuid(), token: services.vault.seal('token'), issuedAt: 0, standby: { ramdisk: '' } };
      await services.store.write(async (tx) => {
        const node = await nodes.require(tx, uuid);
        await nodes.update(tx, node, { ...node, agent });
      });
      expect([await failure(setBios({ AssetTag: 'a' })), bmc.system.bios.attributes.AssetTag]).toEqual([null, 'a']);
    },
    async 'a running machine gets its volumes with no reboot'() {
      const { bmc, failure } = await machine({ vendor: 'dell' });
      expect([await failure(step('power.power_on'), CREATE), volumesOf(bmc), bmc.system.host.boots]).toEqual([
        null,
        BUILT,
        1,
      ]);
    },
    async 'a machine that may not be powered off is reset'() {
      const { bmc, failure } = await machine({}, { disable_power_off: true });
      expect(await failure(step('power.power_on'), setBios({ AssetTag: 'a' }))).toBeNull();
      expect(writesTo(bmc, /Reset$/).map(({ body }) => body.ResetType)).toEqual(['On', 'ForceRestart']);
    },
    async 'a machine is not switched off again until its POST is over'() {
      const { bmc, clean } = await machine({ vendor: 'hpe', faults: { postMs: 600 } });
      const inPost = [];
      bmc.intercept = ({ body }) => void (body.ResetType === 'ForceOff' && inPost.push(bmc.system.host.inPost));
      expect([(await clean(setBios({ AssetTag: 'a' }))).power_state, inPost]).toEqual(['power off', [false]]);
    },
    async 'an older iDRAC needs its job made for it'() {
      const { bmc, failure } = await machine({ vendor: 'dell' });
      rewrite(bmc, /Bios$/, (bios) => ({
        ...bios,
        '@Redfish.Settings': { SettingsObject: bios['@Redfish.Settings'].SettingsObject },
      }));
      expect([await failure(setBios({ AssetTag: 'a' })), writesTo(bmc, /Jobs$/).length]).toEqual([null, 1]);
    },
    async 'a setting that appears only after a reboot gets a second one'() {
      const { bmc, failure } = await machine();
      const { bios, host } = bmc.system;
      rewrite(bmc, /Bios$/, (body) => {
        if (bios.attributes.SriovGlobalEnable === 'Disabled') delete body.Attributes.PowerOnDelay;
        return body;
      });
      expect(await failure(setBios({ PowerOnDelay: 5, SriovGlobalEnable: 'Enabled' }))).toBeNull();
      expect([bios.attributes.PowerOnDelay, host.boots]).toEqual([5, 2]);
    },
    async "Dell's non-RAID drives are converted first"() {
      const { bmc, failure } = await machine({ vendor: 'dell' });
      const [converted, service] = [[], `${bmc.system.path}/Oem/Dell/DellRaidService`];
      const Actions = bmc.tree.action(
        service,
        'DellRaidService.ConvertToRAID',
        ({ body }) => void converted.push(...body.PDArray),
      );
      const DellRaidService = bmc.tree.fixed(service, 'DellRaidService.v1_0_0', { Actions });
      rewrite(bmc, /Embedded\.1$/, (body) => ({
        ...body,
        Links: { ...body.Links, Oem: { Dell: { ...body.Links.Oem?.Dell, DellRaidService } } },
      }));
      rewrite(bmc, /Bay\.0/, (body) => ({
        ...body,
        Oem: { Dell: { DellPhysicalDisk: { RaidStatus: converted.length ? 'Ready' : 'NonRAID' } } },
      }));
      expect([await failure(CREATE), converted]).toEqual([null, [expect.stringContaining('Disk.Bay.0')]]);
    },
    async 'a BMC with several systems is told which to flash'() {
      const bmc = await simulated({ systems: [{}, {}] });
      const { path } = bmc.systems[1];
      for (const component of ['bios', undefined, 'bmc'])
        await pullFirmware(machineAt(bmc, { system: path }), image('junk').url, component);
      expect(writesTo(bmc).map(({ body }) => body.Targets)).toEqual([[path], [path], ['/redfish/v1/Managers/BMC-2']]);
    },
    async 'a file that the BMC will not fetch is uploaded'() {
      const { bmc, failure } = await machine({ vendor: 'lenovo' });
      bmc.intercept = ({ path }) => path.endsWith('SimpleUpdate') && refusal(400, 'ActionNotSupported');
      expect([await failure(flash(image('bmc'))), writesTo(bmc, /mfwupdate/).length]).toEqual([null, 1]);
    },
    async 'iLO shows a flash on its update service, and has no task for it'() {
      const { bmc, failure } = await machine({ vendor: 'hpe' });
      const states = ['Complete'];
      rewrite(bmc, /UpdateService$/, (body) => ({
        ...body,
        Oem: { Hpe: { State: states.length > 1 ? states.shift() : states[0] } },
      }));
      const earlier = bmc.intercept;
      bmc.intercept = (request) =>
        request.path.endsWith('SimpleUpdate')
          ? states.splice(0, 1, 'Writing', 'Error') && { status: 200 }
          : earlier(request);
      expect([await failure(flash(image('bios'))), bmc.system.host.boots]).toEqual([
        expect.stringMatching(/failed to flash \S+: Error/),
        0,
      ]);
    },
    async 'Supermicro is told to start an upload, and to restart if it does not'() {
      const { bmc, failure } = await machine({ vendor: 'supermicro' });
      const start = '/redfish/v1/UpdateService/Actions/UpdateService.StartUpdate';
      const done = () => bmc.tasks.start('FirmwareUpdate', () => {}).accepted;
      bmc.intercept = ({ path }) => {
        if (path.endsWith('Manager.Reset')) bmc.firmware.versions.bmc = '2.0';
        return (path === start || path.endsWith('upload')) && done();
      };
      rewrite(bmc, /UpdateService$/, (body) => ({
        ...body,
        Actions: { '#UpdateService.StartUpdate': { target: start } },
      }));
      expect(await failure(flash(image('bmc')))).toBeNull();
      expect(writesTo(bmc).map(({ path }) => path.split('/').at(-1))).toEqual([
        'upload',
        'UpdateService.StartUpdate',
        'Manager.Reset',
      ]);
    },
    async 'the power is left alone while a flash runs'() {
      const { bmc, failure } = await machine({ taskMs: 1500 });
      const states = [];
      bmc.intercept = ({ body }) => void (body.ResetType && states.push(bmc.tasks.all[0].state));
      expect([await failure(flash(image('bios'))), states]).toEqual([null, ['Completed']]);
    },
    async 'an answer that is lost does not make a second volume'() {
      const { bmc, failure } = await machine(
        { vendor: 'lenovo' },
        {},
        { logical_disks: [{ raid_level: '0', size_gb: 10 }] },
      );
      bmc.intercept = ({ method, path }) =>
        method === 'POST' &&
        path.endsWith('Volumes') &&
        bmc.system.raid.create({ level: 'RAID0', drives: [0] }) &&
        refusal(504, 'Timeout');
      expect([await failure(CREATE), volumesOf(bmc)]).toEqual([null, ['RAID0 0']]);
    },
  });
});

/** Kills a server's conductor once in each phase of each change. Those in `early` die before the phase's effect. */
function crashInEachPhase(early) {
  const crashed = new Set();
  const { bios, raid, firmware } = IMPLEMENTATIONS;
  for (const offered of [bios, raid, firmware].flatMap(({ redfish }) => Object.values(redfish.steps))) {
    const { run } = offered;
    const spy = vi.spyOn(offered, 'run').mockImplementation(async (context, services) => {
      const { node, args, memory } = context;
      const key = JSON.stringify([node.uuid, args, memory?.at, memory?.progress?.phase]);
      if (!memory?.progress || crashed.size === crashed.add(key).size) return run(context, services);
      if (!early.has(node.uuid)) await run(context, services);
      const { cluster, conductor } = services;
      const [profile] = cluster.members;
      await cluster.lease.end();
      await cluster.keepLease(profile);
      await conductor.executor.rescue();
      return { kind: 'failed', error: 'This came from a dead conductor.' };
    });
    onTestFinished(() => spy.mockRestore());
  }
}

test('a crash in any phase does nothing twice', async () => {
  const early = new Set();
  crashInEachPhase(early);
  const survives = (vendor, boots, before?) => async () => {
    const { machine, image } = await site();
    const { bmc, uuid, failure } = await machine({ vendor }, {}, { logical_disks: [{ raid_level: '0', size_gb: 10 }] });
    if (before) early.add(uuid);
    const { raid, bios, host } = bmc.system;
    raid.create({ level: 'RAID1', drives: [0, 1] });
    const events = [];
    raid.watchers.push(({ level }, exists) => events.push(`${exists ? '+' : '-'}${level}`));

    const error = await failure(setBios({ AssetTag: 'a' }), REPLACE, flash(image('bmc')));
    expect([bios.attributes.AssetTag, events, host.boots]).toEqual(['a', ['-RAID1', '+RAID0'], boots]);
    if (vendor !== 'hpe') expect(writesTo(bmc, /Volumes/).map(({ method }) => method)).toEqual(['DELETE', 'POST']);
    // Nobody can tell a flash that was never asked for from one that a restart of the BMC has hidden.
    expect([error, writesTo(bmc, /Update/).length]).toEqual(
      before ? [expect.stringContaining('repeating it is not safe'), 0] : [null, 1],
    );
  };
  await together({
    jobs: survives('dell', 3),
    'jobs, before each effect': survives('dell', 3, true),
    'a Smart Array': survives('hpe', 3),
    'no tasks': survives('lenovo', 1),
  });
});

test('inspection asks the BMC, and touches nothing', async () => {
  const server = await testServer();
  const { bmc, uuid, get } = await managed(server, { vendor: 'hpe' }, { driver: 'ilo' });
  bmc.system.raid.create({ level: 'RAID1', drives: [0, 1], bytes: 100 * 2 ** 30 });
  const { properties, last_error } = await server.move(uuid, 'inspect');
  expect([last_error, writesTo(bmc)]).toEqual([null, []]);
  expect(properties).toMatchObject({ cpu_arch: 'x86_64', local_gb: 99, capabilities: 'boot_mode:uefi' });
  expect((await get('ports')).ports.map(({ address }) => address).sort()).toEqual(bmc.system.macs);
  expect((await get('inventory')).inventory.disks.map(({ size }) => Math.round(size / 1e9))).toEqual([
    107, 4000, 4000, 4000, 4000,
  ]);

  await server.patch(uuid, 'add', '/properties/root_device', { name: '/dev/sdb' });
  expect(await server.move(uuid, 'inspect')).toMatchObject({ last_error: null, properties: { local_gb: 99 } });
  expect((await server.journal(uuid)).join()).toContain('local_gb is left as it is');
});
