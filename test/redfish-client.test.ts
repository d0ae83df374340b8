/** The Redfish client against our simulated BMC, with the faults that real ones have shown. */
import { X509Certificate } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { bootDeviceOf, setBootDevice } from '../src/protocols/redfish/boot.ts';
import { serviceUrl } from '../src/protocols/redfish/client.ts';
import { hardwareLog, readEventLog } from '../src/protocols/redfish/event-log.ts';
import { pullFirmware, pushFirmware } from '../src/protocols/redfish/firmware.ts';
import { readHardware } from '../src/protocols/redfish/inventory.ts';
import { attachMedia, detachMedia, isLoaded, mediaSlots } from '../src/protocols/redfish/media.ts';
import { powerOf, reachPower } from '../src/protocols/redfish/power.ts';
import { createVolume, readStorages } from '../src/protocols/redfish/storage.ts';
import { parseFingerprint } from '../src/protocols/redfish/trust.ts';
import { selfSigned } from './support/certificates.ts';
import { machineAt, refusal, rewrite, serving, servingFiles, simulated, writesTo } from './support/redfish.ts';
import { scratch } from './support/scratch.ts';

const ON = { state: 'power on', soft: false, timeoutMs: 5000 };
const PXE = { device: 'pxe', persistent: false };
const SYSTEM = /Systems\/[^/]+$/;

test.each([
  ['bmc.example', 'https://bmc.example/redfish/v1/'],
  [' BMC.example:8443 ', 'https://bmc.example:8443/redfish/v1/'],
  ['::1', 'https://[::1]/redfish/v1/'],
  ['http://[::1]:8000/redfish/v1', 'http://[::1]:8000/redfish/v1/'],
  ['https://proxy/rack1/redfish/v1/Systems/1', 'https://proxy/rack1/redfish/v1/'],
  ['https://root:calvin@bmc', undefined],
  ['ftp://bmc', undefined],
  ['', undefined],
])('the address %j', (address, url) => expect(serviceUrl(address)).toBe(url));

describe('ETags', () => {
  test.each([
    [{ needsIfMatch: true }, 'as issued'],
    [{ needsIfMatch: true, etagInBodyOnly: true }, 'as issued'],
    [{ needsIfMatch: true, etag: 'weak' }, 'strong'],
    [{ needsIfMatch: true, etag: 'quoted' }, 'unquoted'],
    [{ needsIfMatch: true, etag: 'empty' }, 'any'],
    [{ etag: 'refused' }, 'none'],
  ])('%j takes the form "%s", which is then tried first', async (faults, form) => {
    const bmc = await simulated({ faults });
    const machine = machineAt(bmc);
    await setBootDevice(machine, PXE);
    expect(machine.client.learnt.etags).toBe(form);
    bmc.requests.length = 0;
    await setBootDevice(machine, { device: 'disk', persistent: true });
    expect(writesTo(bmc).map(({ status }) => status)).toEqual([204]);
  });

  test('a BMC that takes no form is asked a bounded number of times', async () => {
    const bmc = await simulated({ faults: { needsIfMatch: true, etag: 'refused' } });
    await expect(setBootDevice(machineAt(bmc), PXE)).rejects.toThrow('(HTTP 412): The ETag does not match.');
    expect(writesTo(bmc)).toHaveLength(4);
  });
});

describe('sessions', () => {
  test('calls share one, it is renewed when it expires, and closing deletes it', async () => {
    const bmc = await simulated();
    const machine = machineAt(bmc);
    const many = () => Promise.all(Array.from({ length: 10 }, () => machine.system()));
    await many();
    expect(bmc.sessions.logins).toBe(1);
    bmc.sessions.expire();
    await many();
    expect([bmc.sessions.logins, bmc.sessions.open]).toEqual([2, 1]);
    await machine.client.close();
    expect(bmc.sessions.open).toBe(0);
  });

  test('a full BMC is reached with basic authentication, or else named as full', async () => {
    const bmc = await simulated({ vendor: 'dell', sessionLimit: 0 });
    expect(powerOf(await machineAt(bmc).system())).toBe('power off');
    await expect(machineAt(bmc, { authType: 'session' }).system()).rejects.toThrow('has reached its session limit');
    bmc.intercept = ({ headers }) => headers.authorization && refusal(401, 'AccessDenied');
    await expect(machineAt(bmc).system()).rejects.toThrow('has reached its session limit');
  });

  test('a BMC with none gets basic authentication', async () => {
    const bmc = await simulated({ faults: { noSessions: true } });
    expect(await reachPower(machineAt(bmc), ON)).toBe(true);
    await expect(machineAt(bmc, { authType: 'session' }).system()).rejects.toThrow('opened no session (HTTP 405');
  });

  test('a wrong password is tried once', async () => {
    const bmc = await simulated();
    await expect(machineAt(bmc, { password: 'wrong' }).system()).rejects.toThrow(
      'rejected the user "admin" or the password',
    );
    expect(bmc.requests.filter(({ status }) => status === 401)).toHaveLength(1);
  });

  test('one that is refused a resource for good is not opened again and again', async () => {
    const bmc = await simulated();
    const machine = machineAt(bmc);
    bmc.intercept = ({ path }) => (path.endsWith('Systems') ? refusal(401, 'AccessDenied') : undefined);
    for (let round = 0; round < 6; round++) await expect(machine.system()).rejects.toThrow('rejected the user');
    await machine.client.close();
    expect(bmc.sessions.open).toBe(0);
  });
});

describe('power', () => {
  test('passing and unknown states are waited out, with one command', async () => {
    const bmc = await simulated({ faults: { powerStates: ['PoweringOn', null, 'Reset'] } });
    const machine = machineAt(bmc);
    expect([await reachPower(machine, ON), await reachPower(machine, ON)]).toEqual([true, false]);
    expect(writesTo(bmc)).toHaveLength(1);
  });

  test('a machine that falls back to off shows what was seen', async () => {
    const bmc = await simulated({ faults: { powerStates: ['PoweringOn'], powerFallsBack: true } });
    await expect(reachPower(machineAt(bmc), { ...ON, timeoutMs: 800 })).rejects.toThrow(
      'reported: Off → PoweringOn → Off.',
    );
  });

  test('an OS that ignores a shutdown keeps its power', async () => {
    const bmc = await simulated({ faults: { ignoresShutdown: true } });
    const machine = machineAt(bmc);
    await reachPower(machine, ON);
    await expect(reachPower(machine, { state: 'power off', soft: true, timeoutMs: 50 })).rejects.toThrow(
      'try a hard power off',
    );
    expect(bmc.system.host.machine.on).toBe(true);
  });

  test('an action that is not advertised, and names in the wrong case', async () => {
    const bmc = await simulated();
    rewrite(bmc, SYSTEM, ({ Actions, PowerState, ...rest }) => ({ ...rest, powerState: PowerState.toUpperCase() }));
    expect(await reachPower(machineAt(bmc), ON)).toBe(true);
  });
});

describe('the boot device', () => {
  test.each([undefined, 'reverts-to-once', 'needs-all', 'refuses-unchanged'])(
    'holds when a change %s',
    async (bootPatch) => {
      const machine = machineAt(await simulated({ faults: { bootPatch } }));
      for (const [device, persistent] of [
        ['pxe', true],
        ['disk', true],
        ['cdrom', false],
        ['pxe', false],
      ]) {
        await setBootDevice(machine, { device, persistent });
        expect(bootDeviceOf(await machine.system())).toEqual({ boot_device: device, persistent });
      }
    },
  );

  test("a known vendor's form is right the first time", async () => {
    const bmc = await simulated({ vendor: 'supermicro' });
    for (const device of ['pxe', 'disk']) await setBootDevice(machineAt(bmc), { device, persistent: true });
    expect(writesTo(bmc).map(({ body }) => body.Boot.BootSourceOverrideMode)).toEqual(['UEFI', 'UEFI']);
  });

  test('one that does not read back, is not offered, or is asked for during POST is an error', async () => {
    const bmc = await simulated({ faults: { bootPatch: 'ignored', postMs: 60_000 } });
    const machine = machineAt(bmc);
    await expect(setBootDevice(machine, PXE)).rejects.toThrow(
      'took the boot device Pxe, Once, but reads back None, Disabled',
    );
    await expect(setBootDevice(machine, { device: 'floppy' })).rejects.toThrow('It has: pxe, disk, cdrom, bios.');
    await reachPower(machine, ON);
    await expect(setBootDevice(machine, PXE)).rejects.toThrow('Wait until the machine has started');
  });
});

describe('virtual media', () => {
  const images = () =>
    servingFiles({ 'a.iso': Buffer.alloc(4096), 'b.iso': Buffer.alloc(4096), 'c.img': Buffer.alloc(4096) });
  const loaded = async (machine) =>
    (await mediaSlots(machine)).filter(isLoaded).map((slot) => slot.text('Image').slice(-5));

  test.each([
    { faults: { firstSlotRefuses: true } },
    { faults: { dvdOnly: true } },
    { faults: { insert: 'refuses-flags' } },
    { faults: { insert: 'needs-protocol' } },
    { faults: { insert: 'patch-only', needsIfMatch: true } },
    { vendor: 'dell' },
    { vendor: 'supermicro' },
  ])('%j holds the latest CD alone, beside a disk', async (options) => {
    const [machine, url] = [machineAt(await simulated(options)), await images()];
    await attachMedia(machine, 'cdrom', `${url}/a.iso`);
    await attachMedia(machine, 'disk', `${url}/c.img`);
    await attachMedia(machine, 'cdrom', `${url}/b.iso`);
    await attachMedia(machine, 'cdrom', `${url}/b.iso`);
    expect((await loaded(machine)).sort()).toEqual(['b.iso', 'c.img']);
    await detachMedia(machine, ['cdrom']);
    expect(await loaded(machine)).toEqual(['c.img']);
  });

  test('a slot that advertises the action and refuses it is passed over', async () => {
    const [bmc, url] = [await simulated({ vendor: 'dell' }), await images()];
    bmc.intercept = ({ path }) =>
      path.includes('VirtualMedia/1/Actions') ? refusal(405, 'OperationNotAllowed') : undefined;
    await attachMedia(machineAt(bmc), 'cdrom', `${url}/a.iso`);
    expect((await mediaSlots(machineAt(bmc))).map(isLoaded)).toEqual([false, true]);
  });
});

describe("vendors' own forms", () => {
  const accepting = (bmc, pattern) => {
    bmc.intercept = ({ method, path }) => (method === 'POST' && pattern.test(path) ? { status: 204 } : undefined);
  };

  async function create(bmc, level, count, more = {}) {
    const machine = machineAt(bmc);
    const [storage] = await readStorages(machine, await machine.system());
    const free = storage.drives.filter(({ id }) => !storage.volumes.some(({ drives }) => drives.includes(id)));
    const drives = free.slice(0, count).map(({ id }) => id);
    await createVolume(machine, storage, { level, drives, bytes: null, name: null, ...more }, null);
    return writesTo(bmc).at(-1).body;
  }

  test("Lenovo's volumes get names of their own", async () => {
    const bmc = await simulated({ vendor: 'lenovo' });
    const names = [];
    for (const name of [null, 'data', null]) names.push((await create(bmc, '1', 2, { name })).Name);
    expect(names).toEqual(['VD_0', 'data', 'VD_1']);
  });

  test.each([
    ['5', 3, '', ['0 1 2']],
    ['1+0', 6, '', ['0 1', '2 3', '4 5']],
    ['5+0', 6, '64', ['64-0 64-1 64-2', '64-3 64-4 64-5']],
  ])("Fujitsu's drives for level %s go by their slots", async (level, count, enclosure, groups) => {
    const bmc = await simulated({ vendor: 'fujitsu' });
    accepting(bmc, /Volumes$/);
    const InfoFormat = `[ System_Id : Controller_Id : ${enclosure && 'Enclosure_Id : '}Slot_Id ]`;
    rewrite(bmc, /Drives\/\d+$/, (body) => ({
      ...body,
      Location: [{ InfoFormat, Info: `[ 0 : 9 : ${enclosure && `${enclosure} : `}${body.Id} ]` }],
    }));
    expect(await create(bmc, level, count, { stripeBytes: 65_536 })).toEqual({
      RAIDType: `RAID${level.replace('+', '')}`,
      PhysicalDisks: groups.map((group) => ({ Group: group.split(' ') })),
      OptimumIOSizeBytes: 65_536,
    });
  });

  test("an older Lenovo's events are in its standard log", async () => {
    const bmc = await simulated({ vendor: 'lenovo' });
    const links = ['ActiveLog', 'StandardLog'].map((Id) =>
      bmc.tree.fixed(`${bmc.system.path}/LogServices/${Id}`, 'LogService.v1_1_0', { Entries: { '@odata.id': '/e' } }),
    );
    rewrite(bmc, /LogServices$/, (body) => ({ ...body, Members: links }));
    expect((await hardwareLog(machineAt(bmc))).id).toBe('StandardLog');
  });

  test('Supermicro is given the targets that it lists, and told to keep its settings', async () => {
    const bmc = await simulated({ vendor: 'supermicro' });
    const [service, machine] = ['/redfish/v1/UpdateService', machineAt(bmc)];
    const listed = ['/redfish/v1/Managers/1', '/redfish/v1/Systems/1', `${service}/FirmwareInventory/BIOS`];
    const sent = [];
    bmc.intercept = ({ method, path, bytes }) =>
      method === 'POST' && path.startsWith(service) ? sent.push(String(bytes)) && { status: 204 } : undefined;
    const Actions = {
      '#UpdateService.SimpleUpdate': { target: `${service}/pull`, 'Targets@Redfish.AllowableValues': listed },
      '#UpdateService.StartUpdate': { target: `${service}/start` },
    };
    rewrite(bmc, /UpdateService$/, (body) => ({ ...body, Actions }));
    await pullFirmware(machine, `${bmc.url}/bios`, 'bios');
    const file = { name: 'a', length: 1, open: () => [Buffer.from('a')] };
    for (const component of ['bios', 'bmc']) await pushFirmware(machine, file, component, 10_000);
    const bodies = sent.map((text) => JSON.parse(/{.*}/.exec(text)?.[0] ?? 'null'));
    expect(bodies.map((body) => body && [body.Targets, body.Oem?.Supermicro.BMC])).toEqual([
      [[listed[2]], undefined],
      [['/redfish/v1/Systems/1/Bios'], undefined],
      null,
      [[listed[0]], { PreserveCfg: true, PreserveSdr: true, PreserveSsl: true }],
      null,
    ]);
  });
});

describe('odd answers', () => {
  test('pages, nulls, redirects and absent members change no fact', async () => {
    const bmc = await simulated({ vendor: 'dell' });
    const facts = async () => {
      const { processors, memoryMiB, nics, controllers } = await readHardware(machineAt(bmc));
      const log = (await readEventLog(machineAt(bmc), 10)).map(({ message }) => message);
      return [processors.threads, memoryMiB, nics.map(({ mac }) => mac), controllers.map(({ drives }) => drives), log];
    };
    const plain = await facts();
    Object.assign(bmc.faults, { pageSize: 1, nulls: true, redirects: true, absentMembers: true });
    expect(await facts()).toEqual(plain);
    expect(plain[2]).toEqual(bmc.system.macs);
  });

  test('one of several systems must be named, by path, Id, UUID or serial number', async () => {
    const bmc = await simulated({ systems: [{}, {}] });
    const { path, uuid } = bmc.systems[1];
    await expect(machineAt(bmc).system()).rejects.toThrow(
      `Set redfish_system_id to one of: ${bmc.system.path}, ${path}.`,
    );
    await expect(machineAt(bmc, { system: '/redfish/v1/Systems/9' }).system()).rejects.toThrow('has no system');
    for (const system of [path, '1-2', uuid.replaceAll('-', '').toUpperCase(), `SIM${uuid.slice(0, 8).toUpperCase()}`])
      expect((await machineAt(bmc, { system }).system()).path).toBe(path);
  });

  test('a machine that is pulled out or moved is not taken for its neighbour', async () => {
    const bmc = await simulated({ systems: [{}, {}] });
    const [first, second] = bmc.systems;
    const machine = machineAt(bmc, { system: first.uuid });
    expect((await machine.system()).path).toBe(first.path);
    rewrite(bmc, SYSTEM, (body) => ({ ...body, UUID: body.UUID === first.uuid ? second.uuid : first.uuid }));
    expect((await machine.system()).path).toBe(second.path);

    rewrite(bmc, /Systems\/1$/, (body) => ({ ...body, Status: { State: 'Absent' } }));
    await expect(machineAt(bmc).system()).rejects.toThrow('has several systems');
  });

  test('a CD goes into no slot that a neighbour could boot from', async () => {
    const bmc = await simulated({ vendor: 'hpe', systems: [{}, {}] });
    const ManagerForServers = bmc.systems.map(({ path }) => ({ '@odata.id': path }));
    rewrite(bmc, /Managers\/1$/, (body) => ({ ...body, Links: { ManagerForServers } }));
    const attaching = attachMedia(machineAt(bmc, { system: '1' }), 'cdrom', `${bmc.url}/a.iso`);
    await expect(attaching).rejects.toThrow('several share its slots');
    expect(writesTo(bmc)).toEqual([]);
  });

  test('pages and redirects that go round in a circle end', async () => {
    const bmc = await simulated();
    rewrite(bmc, /Systems$/, (body) => ({ ...body, 'Members@odata.nextLink': body['@odata.id'] }));
    expect(await machineAt(bmc).systemLinks()).toEqual([bmc.system.path]);
    bmc.intercept = ({ path }) => ({ status: 302, headers: { location: path } });
    await expect(machineAt(bmc).system()).rejects.toThrow('more than 5 times');
  });

  test('compressed JSON with a byte-order mark is read, and a web page is named for what it is', async () => {
    const root = gzipSync('\ufeff{"RedfishVersion": "1.0.0"}');
    const url = await serving(({ url }, response) => response.end(url.startsWith('/redfish') ? root : '<html>'));
    expect((await machineAt({ url }).root()).text('RedfishVersion')).toBe('1.0.0');
    await expect(machineAt({ url: `${url}/other` }).system()).rejects.toThrow('has no Redfish service');
  });

  test('a huge answer is refused, compressed or not', async () => {
    const huge = Buffer.alloc(17 * 2 ** 20);
    for (const body of [huge, gzipSync(huge, { level: 1 })]) {
      const url = await serving((_, response) => response.end(body));
      await expect(machineAt({ url }).system()).rejects.toThrow('an answer of more than 16 MiB');
    }
  });

  test('a busy BMC is asked again', async () => {
    const bmc = await simulated();
    const busy = [{ ...refusal(503, 'ServiceTemporarilyUnavailable'), headers: { 'retry-after': '0.01' } }];
    bmc.intercept = ({ path }) => (SYSTEM.test(path) ? busy.pop() : undefined);
    expect([powerOf(await machineAt(bmc).system()), busy]).toEqual(['power off', []]);
  });

  test('an iDRAC that is not ready is asked until it is, even to act, and no other failed POST is repeated', async () => {
    const bmc = await simulated();
    const notReady = (status) => ({ ...refusal(status, 'IDRAC.2.8.SYS518'), headers: { 'retry-after': '0.001' } });
    const answers = { GET: Array(4).fill(notReady(503)), POST: [refusal(500, 'InternalError'), notReady(500)] };
    bmc.intercept = ({ method, path }) => (path.includes('/Systems/') ? answers[method]?.pop() : undefined);
    const machine = machineAt(bmc);
    const reset = machine.act(await machine.system(), 'ComputerSystem.Reset', { ResetType: 'On' });
    await expect(reset).rejects.toThrow('InternalError');
    expect(answers).toEqual({ GET: [], POST: [] });
  });
});

describe('deadlines', () => {
  test('a silent or dripping BMC costs each call its deadline, and another BMC nothing', async () => {
    const silent = machineAt({ url: await serving(() => {}) }, { timeoutMs: 200 });
    const dripping = await serving((_, response) => {
      const timer = setInterval(() => response.write(' '), 10);
      response.on('close', () => clearInterval(timer));
    });
    const calls = [...Array(12).fill(silent), machineAt({ url: dripping }, { timeoutMs: 200 })].map((machine) =>
      machine.system().catch(({ message }) => message),
    );
    expect(powerOf(await machineAt(await simulated()).system())).toBe('power off');
    for (const message of await Promise.all(calls)) expect(message).toMatch(/did not answer GET \S+ within 200 ms/);
  });

  test('nothing is sent once the signal has aborted', async () => {
    const bmc = await simulated();
    const lease = new AbortController();
    const machine = machineAt(bmc, { signal: lease.signal });
    bmc.intercept = ({ path }) => void (SYSTEM.test(path) && lease.abort(new Error('The lease ran out')));
    await expect(reachPower(machine, ON)).rejects.toThrow('The lease ran out');
    expect(writesTo(bmc)).toEqual([]);
  });

  test('a connection is kept, and replaced when the BMC has dropped it', async () => {
    const sockets = new Set();
    let drop = false;
    const url = await serving(({ socket }, response) => {
      if (drop && sockets.has(socket)) return socket.destroy();
      sockets.add(socket);
      response.end('{}');
    });
    const machine = machineAt({ url });
    for (const path of ['/a', '/b', '/c']) await machine.get(path);
    expect(sockets.size).toBe(1);
    drop = true;
    await machine.get('/d');
    expect(sockets.size).toBe(2);
    await expect(machine.post('/e', {})).rejects.toMatchObject({ mayHaveArrived: true });
  });
});

describe('whom it trusts', () => {
  test('credentials follow no redirect or link to another host', async () => {
    const seen = [];
    const other = await serving(({ headers }, response) => seen.push(headers) && response.end('{}'));
    const bmc = await simulated();
    rewrite(bmc, /Systems$/, () => ({ Members: [{ '@odata.id': other + bmc.system.path }] }));
    expect(powerOf(await machineAt(bmc).system())).toBe('power off');
    bmc.intercept = ({ method, path }) =>
      method === 'POST' ? { status: 307, headers: { location: other + path } } : undefined;
    await expect(machineAt(bmc).system()).rejects.toThrow(`redirects to ${other}, and credentials do not follow`);
    expect(seen).toEqual([]);
  });

  test('a certificate needs its CA or its fingerprint, and no request goes out before that', async () => {
    const tls = selfSigned();
    const bmc = await simulated({ tls });
    const { fingerprint256 } = new X509Certificate(tls.cert);
    const reach = async (trust) => powerOf(await machineAt(bmc, { trust, authType: 'basic' }).system());
    const stranger = join(scratch(), 'other.pem');
    writeFileSync(stranger, selfSigned().cert);
    await expect(reach(true)).rejects.toThrow(`if ${fingerprint256} is its fingerprint`);
    await expect(reach({ ca: stranger })).rejects.toThrow('cannot be trusted');
    await expect(reach({ fingerprint: parseFingerprint('00'.repeat(32)) })).rejects.toThrow('not the pinned one');
    await expect(reach({ ca: `${stranger}.missing` })).rejects.toThrow('Cannot read the CA certificates');
    expect(bmc.requests).toEqual([]);
    expect(await reach({ fingerprint: parseFingerprint(`sha256 Fingerprint=${fingerprint256.toLowerCase()}\n`) })).toBe(
      'power off',
    );
    expect(await reach(false)).toBe('power off');
  });

  test('a CA file is read however it was saved, and does not vouch for another name', async () => {
    const tls = selfSigned();
    const [bmc, folder] = [await simulated({ tls }), scratch()];
    const windows = `\ufeffSubject: test\n${tls.cert}`.replaceAll('\n', '\r\n');
    const files = {
      'a.pem': windows,
      'b.pem': Buffer.from(windows, 'utf16le'),
      'c.cer': new X509Certificate(tls.cert).raw,
    };
    for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
    for (const name of [...Object.keys(files), ''])
      expect(powerOf(await machineAt(bmc, { trust: { ca: join(folder, name) } }).system())).toBe('power off');

    const misnamed = selfSigned({ forLoopbackAddress: false });
    writeFileSync(join(folder, 'd.pem'), misnamed.cert);
    const machine = machineAt(await simulated({ tls: misnamed }), { trust: { ca: join(folder, 'd.pem') } });
    await expect(machine.system()).rejects.toThrow('ERR_TLS_CERT_ALTNAME_INVALID');
  });
});
