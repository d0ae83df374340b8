/** That each fault does what it says. A driver's test against a fault that did nothing would prove nothing. */
import { expect, onTestFinished, test } from 'vitest';
import { SimulatedRedfish } from './bmc.ts';
import { firmwareImage } from './firmware.ts';

async function started(options) {
  const bmc = await SimulatedRedfish.start(options);
  onTestFinished(() => bmc.close());
  async function call(method, path, json?, headers = {}) {
    const response = await fetch(new URL(path, bmc.url), {
      method,
      redirect: 'manual',
      body: json instanceof FormData ? json : JSON.stringify(json),
      headers: {
        authorization: `Basic ${btoa('admin:simulated')}`,
        ...(!(json instanceof FormData) && { 'content-type': 'application/json' }),
        ...headers,
      },
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, body: text && JSON.parse(text) };
  }
  const { path } = bmc.system;
  const reset = (ResetType) => call('POST', `${path}/Actions/ComputerSystem.Reset`, { ResetType });
  return { bmc, call, path, reset, get: async (at) => (await call('GET', at)).body };
}

const PXE = { BootSourceOverrideTarget: 'Pxe' };

test.each([
  [{}, [204, 204, 204]],
  [{ needsIfMatch: true }, [204, 204, 428]],
  [{ etag: 'weak' }, [412, 204, 204]],
  [{ etag: 'refused' }, [412, 412, 204]],
])('with %o, the issued tag, the strong one and none get %o', async (faults, statuses) => {
  const { call, path } = await started({ faults });
  const etag = (await call('GET', path)).headers.get('etag');
  const got = [];
  for (const headers of [{ 'if-match': etag }, { 'if-match': etag.replace('W/', '') }, {}])
    got.push((await call('PATCH', path, { LocationIndicatorActive: false }, headers)).status);
  expect(got).toEqual(statuses);
});

test('sessions run out, and come back when one is deleted', async () => {
  const { call } = await started({ vendor: 'dell', sessionLimit: 1 });
  const logIn = () => call('POST', '/redfish/v1/SessionService/Sessions', { UserName: 'admin', Password: 'simulated' });
  const { headers } = await logIn();
  expect(await logIn()).toMatchObject({ status: 503, text: expect.stringContaining('RAC0218') });
  await call('DELETE', headers.get('location'));
  const stale = { 'x-auth-token': headers.get('x-auth-token') };
  expect([(await call('GET', '/redfish/v1/Systems', undefined, stale)).status, (await logIn()).status]).toEqual([
    401, 201,
  ]);
});

test('the power passes through its states, one for each read, and may fall back', async () => {
  const { get, path, reset } = await started({ faults: { powerStates: ['PoweringOn', null], powerFallsBack: true } });
  await reset('On');
  const states = [await get(path), await get(path), await get(path)].map(({ PowerState }) => PowerState);
  expect(states).toEqual(['PoweringOn', null, 'Off']);
});

test.each([
  [undefined, PXE, 204, 'Pxe Disabled'],
  ['reverts-to-once', PXE, 204, 'Pxe Once'],
  ['needs-all', { ...PXE, BootSourceOverrideEnabled: 'Once' }, 400, 'None Disabled'],
  ['refuses-unchanged', { ...PXE, BootSourceOverrideEnabled: 'Disabled' }, 400, 'None Disabled'],
  ['ignored', PXE, 204, 'None Disabled'],
])('a boot override meets %s', async (bootPatch, Boot, status, result) => {
  const { bmc, call, path } = await started({ faults: { bootPatch } });
  expect((await call('PATCH', path, { Boot })).status).toBe(status);
  expect(Object.values(bmc.system.host.boot).slice(0, 2).join(' ')).toBe(result);
});

test.each([
  [{ firstSlotRefuses: true }, {}, 'OperationNotAllowed'],
  [{ insert: 'patch-only' }, {}, 'OperationNotAllowed'],
  [{ insert: 'refuses-flags' }, { Inserted: true }, 'PropertyUnknown'],
  [{ insert: 'needs-protocol' }, {}, 'ActionParameterMissing'],
  [{}, {}, 'HEAD got HTTP 401'],
])('with %o an insert is refused', async (faults, more, reason) => {
  const { bmc, call, path } = await started({ faults });
  const body = { Image: `${bmc.url}/boot.iso`, ...more };
  expect((await call('POST', `${path}/VirtualMedia/Cd/Actions/VirtualMedia.InsertMedia`, body)).text).toContain(reason);
});

test('a forbidden BIOS setting is refused, or accepted and dropped', async () => {
  const { bmc, call, path, reset } = await started({});
  const patch = () => call('PATCH', `${path}/Bios/Settings`, { Attributes: { PowerOnDelay: 601, QuietBoot: false } });
  expect((await patch()).status).toBe(400);
  bmc.faults.acceptsAnyBiosSetting = true;
  await patch();
  await reset('On');
  expect(bmc.system.bios.attributes).toMatchObject({ PowerOnDelay: 0, QuietBoot: false });
});

test('collections are paged and list absent members, and paths redirect', async () => {
  const { bmc, call, get } = await started({ systems: [{}, {}], faults: { pageSize: 2, absentMembers: true } });
  const first = await get('/redfish/v1/Systems');
  const [gone] = (await get(first['Members@odata.nextLink'])).Members;
  expect([first.Members.length, (await call('GET', gone['@odata.id'])).status]).toEqual([2, 404]);
  bmc.faults.redirects = true;
  expect((await call('GET', '/redfish/v1')).headers.get('location')).toBe('/redfish/v1/');
});

test('a Smart Array makes its volumes at the next boot', async () => {
  const { bmc, call, path, reset } = await started({ vendor: 'hpe' });
  const LogicalDrives = [{ Raid: 'Raid1', DataDrives: ['1I:1:1', '1I:1:2'] }];
  await call('PUT', `${path}/smartstorageconfig/settings/`, { DataGuard: 'Disabled', LogicalDrives });
  expect(bmc.system.raid.volumes).toEqual([]);
  await reset('On');
  expect(bmc.system.raid.volumes).toMatchObject([{ level: 'RAID1', bytes: 480e9, drives: [0, 1] }]);
});

test('pushing its own firmware takes the BMC down, and its task with it', async () => {
  const { bmc, call } = await started({ vendor: 'lenovo', outageMs: 60_000 });
  const form = new FormData();
  form.set('UpdateParameters', '{}');
  form.set('UpdateFile', new Blob([firmwareImage('bmc', '2.0.0')]));
  expect((await call('POST', '/mfwupdate', form)).status).toBe(202);
  await expect.poll(() => bmc.firmware.versions.bmc).toBe('2.0.0');
  await expect(call('GET', '/redfish/v1')).rejects.toThrow('fetch failed');
  expect(bmc.tasks.all).toEqual([]);
});
