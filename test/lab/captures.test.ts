/**
 * Replays captures of four real BMCs. They are not ours to ship: RACKWAKE_REDFISH_CAPTURES names their folder.
 * They hold answers to GET only, so of a change these tests can check just the request.
 */
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { planVolumes } from '../../src/model/raid/planner.ts';
import { readBody } from '../../src/protocols/http.ts';
import { attributesOf, readBios, readRegistry, stageSettings } from '../../src/protocols/redfish/bios.ts';
import { checkSettings } from '../../src/protocols/redfish/bios-registry.ts';
import { bootDeviceOf, setBootDevice } from '../../src/protocols/redfish/boot.ts';
import { capture } from '../../src/protocols/redfish/capture.ts';
import { linkKey } from '../../src/protocols/redfish/doc.ts';
import { readEventLog } from '../../src/protocols/redfish/event-log.ts';
import { readHardware } from '../../src/protocols/redfish/inventory.ts';
import { attachMedia, mediaSlots } from '../../src/protocols/redfish/media.ts';
import { postOf, resetSystem } from '../../src/protocols/redfish/power.ts';
import { readSensors } from '../../src/protocols/redfish/sensors.ts';
import { readControllers } from '../../src/protocols/redfish/smart-array.ts';
import { survey } from '../../src/protocols/redfish/survey.ts';
import { readTask, taskLinks } from '../../src/protocols/redfish/tasks.ts';
import { hardwareOf } from '../support/hardware.ts';
import { machineAt, serving } from '../support/redfish.ts';
import { testServer } from '../support/server.ts';

const FOLDER = process.env.RACKWAKE_REDFISH_CAPTURES ?? '';
if (!existsSync(join(FOLDER, 'expected.json')))
  throw new Error('Set RACKWAKE_REDFISH_CAPTURES to the folder with the captures and their expected.json.');
const EXPECTED = JSON.parse(readFileSync(join(FOLDER, 'expected.json'), 'utf8'));

const load = (name) => JSON.parse(String(gunzipSync(readFileSync(join(FOLDER, `${name}.json.gz`)))));

/** Serves a capture. A PATCH or an InsertMedia is merged into its resource, and every change is recorded. */
async function replay(resources) {
  const byKey = new Map(Object.entries(resources).map(([path, body]) => [linkKey(path), body]));
  const [reads, writes] = [[], []];
  const url = await serving(async (request, response) => {
    const { method, url: path } = request;
    const found = byKey.get(linkKey(path.replace(/\/Actions\/.*/, '')));
    if (method === 'GET') reads.push(path);
    if (method === 'GET') return response.writeHead(found ? 200 : 404).end(JSON.stringify(found ?? {}));
    const body = JSON.parse(String(await readBody(request, 2 ** 20)));
    writes.push({ method, path, body });
    if (body.Boot) Object.assign(found.Boot, body.Boot);
    if (body.Image) Object.assign(found, { Image: body.Image, Inserted: true });
    response.writeHead(204).end();
  });
  return { url, reads, writes, machine: machineAt({ url }) };
}

const FACTS = {
  dell: {
    driver: 'idrac',
    log: 'Sel',
    setting: ['LogicalProc', 'disabled', 'LogicalProc', 'Disabled'],
    pending: /Bios\/Settings$/,
    cd: 'Cd',
    lasting: true,
    slot: /VirtualMedia\/1\/Actions/,
  },
  hpe: {
    driver: 'ilo',
    log: 'IML',
    setting: ['PatrolScrubDuration', '12', 'PatrolScrubDuration', 12],
    pending: /bios\/settings\/$/,
    cd: 'Cd',
    lasting: true,
    slot: /VirtualMedia\/2\/Actions/,
  },
  lenovo: {
    driver: 'xclarity',
    log: 'PlatformLog',
    setting: ['Processors_SourceValidation', 'yes', 'Processors_SourceValidation', true],
    pending: /Bios\/Pending$/,
    cd: 'Cd',
    lasting: false,
    slot: /VirtualMedia\/EXT1$/,
  },
  supermicro: {
    driver: 'redfish',
    log: 'Log1',
    setting: ['OptionROMMessages', 'keep current', 'OptionROMMessages_002E', 'Keep Current'],
    pending: /Bios\/SD$/,
    cd: 'UsbCd',
    lasting: true,
    slot: /VirtualMedia1\/Actions/,
  },
};

describe.each(Object.entries(FACTS))('%s', (name, { driver, log, setting, pending, cd, lasting, slot }) => {
  const expected = EXPECTED[name];

  test('the client reads the expected facts', async () => {
    const resources = load(name);
    const { machine, reads, writes } = await replay(resources);
    const { system, processors, memoryMiB, nics, controllers } = await readHardware(machine);
    const { facts, features, hardware_type, problems } = await survey(machine);
    const slots = await mediaSlots(machine);
    const pathOf = (link) => Object.keys(resources).find((path) => linkKey(path) === linkKey(link));
    await readRegistry(machine, await readBios(machine));
    const biosRegistry = pathOf(reads.at(-1));
    const driveLinks = (await machine.members(system.link('Storage'))).flatMap((each) => each.links('Drives'));
    const simple = await machine.members(system.link('SimpleStorage'));
    const crawled = Object.values((await capture(machine, '')).resources);
    // With no summary, the client adds up the modules.
    const { MemorySummary: _, ...unsummarised } = system.json;
    const older = await replay({ ...resources, [expected.system]: unsummarised });
    const found = {
      // A fact about the file, which shows that it is the one that the others were taken from.
      resources: Object.keys(resources).length,
      systemCount: (await machine.systemLinks()).length,
      system: system.path,
      manager: (await machine.manager(system)).path,
      redfishVersion: (await machine.root()).text('RedfishVersion'),
      manufacturer: facts.manufacturer,
      model: facts.model,
      bmcModel: facts.bmc_model,
      bmcFirmware: facts.bmc_version,
      powerState: { 'power on': 'On', 'power off': 'Off' }[facts.power_state],
      cpuSockets: processors.sockets,
      cpuCores: processors.cores,
      cpuThreads: processors.threads,
      memoryMiB,
      dimmMiB: (await readHardware(older.machine)).memoryMiB,
      nicCount: nics.length,
      nicMacs: nics.map(({ mac }) => mac).sort(),
      driveCount: controllers.flatMap(({ drives }) => drives).length,
      absentDriveCount: driveLinks.length - (await machine.all(driveLinks)).length,
      driveResourceCount: crawled.filter((each) => each['@odata.type']?.startsWith('#Drive.')).length,
      simpleStorageDeviceCount: simple.flatMap((each) => each.parts('Devices')).length,
      smartStorageDriveCount: controllers.filter(({ smartArray }) => smartArray).flatMap(({ drives }) => drives).length,
      biosAttributeCount: Object.keys(attributesOf(await readBios(machine))).length,
      biosRegistry,
      virtualMediaCollection: dirname(slots[0].path),
      virtualMediaSlots: slots.map((each) => ({ id: each.id, mediaTypes: each.words('MediaTypes') })),
    };
    expect(found).toEqual(expected);
    expect([hardware_type, facts.boot_mode, problems, writes]).toEqual([driver, 'uefi', [], []]);
    expect(features).toMatchObject({
      event_log: [log],
      secure_boot: ['off'],
      indicators: ['led@system', 'led@chassis'],
    });
    expect(features.sensors).toEqual(expect.arrayContaining(['temperature', 'fan', 'power']));
    expect(postOf(system)).toBe(name === 'dell' ? undefined : 'over');

    const sensors = await readSensors(machine);
    expect(new Set(sensors.map((each) => each.name)).size).toBe(sensors.length);
    expect(sensors.some(({ unit, value }) => unit === 'celsius' && value > 10 && value < 100)).toBe(true);
    const events = await readEventLog(machine, 2);
    expect(events).toEqual(
      Array(2).fill(expect.objectContaining({ message: expect.stringMatching(/./), at: expect.any(String) })),
    );
    expect(Number(events[0].id)).toBeLessThan(Number(events[1].id));
  });

  test('a node is managed and inspected', async () => {
    const [{ url, writes }, { enrol, move, ok, journal }] = await Promise.all([replay(load(name)), testServer()]);
    await enrol({ name: 'n', driver, driver_info: { redfish_address: url } });
    expect(await move('n', 'manage', 'inspect')).toMatchObject({
      last_error: null,
      power_state: 'power on',
      properties: {
        vendor: expected.manufacturer,
        cpus: expected.cpuThreads,
        memory_mb: expected.memoryMiB,
        cpu_arch: 'x86_64',
      },
    });
    expect([(await journal('n')).filter((line) => /Could not|left as/.test(line)), writes]).toEqual([[], []]);
    const macs = (await ok('GET', '/v1/ports')).ports.map(({ address }) => address);
    // Lenovo and Supermicro also list the USB link to the BMC, which is no port.
    expect(expected.nicMacs.filter((mac) => !macs.includes(mac))).toEqual(
      { lenovo: ['0a:8f:c3:a5:8a:71'], supermicro: ['be:3a:f2:b6:05:9f'] }[name] ?? [],
    );
    const { bios } = await ok('GET', '/v1/nodes/n/bios?detail=true');
    expect(bios.filter(({ attribute_type }) => attribute_type)).toHaveLength(expected.biosAttributeCount);
    expect(
      bios.filter(
        ({ value, allowable_values }) =>
          value !== null && allowable_values.length > 0 && !allowable_values.includes(value),
      ),
    ).toEqual([]);
    const { firmware } = await ok('GET', '/v1/nodes/n/firmware');
    expect(firmware.find(({ component }) => component === 'bmc').current_version).toBe(expected.bmcFirmware);
  });

  test('changes go where the BMC says, in the words that it lists', async () => {
    const { machine, writes, url } = await replay(load(name));
    await setBootDevice(machine, { device: 'cdrom', persistent: true });
    expect(writes.pop().body.Boot.BootSourceOverrideTarget).toBe(cd);
    expect(bootDeviceOf(await machine.system())).toEqual({ boot_device: 'cdrom', persistent: lasting });
    await resetSystem(machine, await machine.system(), 'a soft power off');
    expect(writes.pop()).toMatchObject({
      path: `${expected.system}/Actions/ComputerSystem.Reset`,
      body: { ResetType: 'GracefulShutdown' },
    });
    await attachMedia(machine, 'cdrom', `${url}/a.iso`);
    expect(writes.pop().path).toMatch(slot);

    const bios = await readBios(machine);
    const check = async (given, value) =>
      checkSettings([{ name: given, value }], attributesOf(bios), await readRegistry(machine, bios));
    const [given, value, realName, realValue] = setting;
    await stageSettings(machine, await check(given, value));
    expect(writes[0]).toMatchObject({
      path: expect.stringMatching(pending),
      body: { Attributes: { [realName]: realValue } },
    });
    await expect(check(given, 'sideways')).rejects.toThrow(`${realName} must be`);
    await expect(check(`${given}x`, value)).rejects.toThrow(`Did you mean ${given}?`);
  });

  test('a capture of the capture gives the same answers', async () => {
    const { machine } = await replay(load(name));
    const again = await replay((await capture(machine, '')).resources);
    expect(await survey(again.machine)).toEqual(await survey(machine));
  });
});

test('volumes are planned only on controllers that can hold them', async () => {
  const plan = async (name) => {
    const { machine } = await replay(load(name));
    return planVolumes([{ raid_level: '1', size_gb: 'MAX' }], await readControllers(machine, await machine.system()));
  };
  expect(await plan('hpe')).toMatchObject({
    create: [],
    existing: [{ controller: 'Slot 2', volume: '600508B1001C2F6607D327AE65E786C6' }],
  });
  expect((await plan('lenovo')).create).toMatchObject([
    { controller: 'M.2', drives: ['Drive.M.2_Bay_0', 'Drive.M.2_Bay_1'] },
  ]);
  for (const name of ['dell', 'supermicro'])
    await expect(plan(name)).rejects.toThrow('needs a level that no controller has');
});

test("Dell's finished jobs are found and read", async () => {
  const { machine } = await replay(load('dell'));
  const job = (await taskLinks(machine)).find((link) => link.endsWith('JID_102241909559'));
  expect(await readTask(machine, job)).toEqual({ state: 'done', said: 'Job completed successfully.' });
});

test.each([
  ['dell', '192.168.247.199'],
  ['hpe', '192.168.198.84'],
  ['lenovo', '192.168.155.147'],
  ['supermicro', '192.168.133.92'],
])("a %s fits its own baseline, which has nothing that is that machine's alone", async (name, address) => {
  const { url, writes } = await replay(load(name));
  const h = hardwareOf(await testServer());
  await h.enrol({ name: 'n', driver: 'redfish', driver_info: { redfish_address: url } });
  await h.move('n', 'manage');
  await h.apply('n', { pipeline: 'universal-discover' });
  await h.apply('n', { pipeline: 'universal-baseline' });
  await h.set('n', {}, { attach: ['baseline-n'] });
  expect(await h.plan('n')).toMatchObject({ changes: [], problems: [], warnings: [] });
  expect(await h.values('n')).toMatchObject({ 'ipmi/address': address, 'ipmi/ipsrc': 'dhcp', 'bios-driver': name });

  const { params } = await h.ok('GET', '/api/hardware/content/profile/baseline-n');
  const { identity } = await h.ok('GET', '/api/nodes/n/hardware');
  expect(Object.keys(params['bios-target-configuration']).length).toBeGreaterThan(50);
  expect(JSON.stringify(params)).not.toMatch(new RegExp(`${identity.serial}|${address}`));
  expect(writes).toEqual([]);
});
