import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, vi } from 'vitest';
import { isBusy } from '../../src/model/states.ts';
import { RedfishClient, serviceUrl } from '../../src/protocols/redfish/client.ts';
import { Machine } from '../../src/protocols/redfish/machine.ts';
import { SimulatedRedfish } from '../../src/sim/redfish/bmc.ts';
import { firmwareImage } from '../../src/sim/redfish/firmware.ts';
import { nodes } from '../../src/store/tables.ts';

export async function simulated(options = {}) {
  const bmc = await SimulatedRedfish.start(options);
  onTestFinished(() => bmc.close());
  return bmc;
}

/** A client's view of one system. Its session is deleted when the test ends. */
export function machineAt(bmc, { system, timeoutMs = 10_000, signal, ...target } = {}) {
  const defaults = { url: serviceUrl(bmc.url), authType: 'auto', trust: true, ...bmc.account };
  const client = new RedfishClient({ ...defaults, ...target });
  onTestFinished(() => client.close());
  return new Machine(client, { timeoutMs, signal }, system);
}

/** A web server on loopback. Resolves with its URL. */
export async function serving(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export const servingFiles = (files) =>
  serving(({ url, headers }, response) => {
    const file = files[url.split('?')[0].slice(1)];
    if (!file) return response.writeHead(404).end();
    const [, first, last] = /(\d+)-(\d+)/.exec(headers.range ?? '') ?? [];
    const part = first ? file.subarray(Number(first), Number(last) + 1) : file;
    const range = first && { 'content-range': `bytes ${first}-${Number(first) + part.length - 1}/${file.length}` };
    response.writeHead(first ? 206 : 200, { 'content-length': part.length, ...range }).end(part);
  });

/** The requests that could have changed something, other than logins. */
export const writesTo = (bmc, pattern = /./) =>
  bmc.requests.filter(({ method, path }) => method !== 'GET' && !path.includes('Sessions') && pattern.test(path));

export const refusal = (status, MessageId, Message = '') => ({
  status,
  body: { error: { '@Message.ExtendedInfo': [{ MessageId, Message }] } },
});

/** Makes a BMC show a resource differently. */
export function rewrite(bmc, pattern, change) {
  const earlier = bmc.intercept;
  bmc.intercept = (request) => {
    const body = request.method === 'GET' && pattern.test(request.path) && bmc.tree.render(request.path);
    return body ? { status: 200, body: change(structuredClone(body)) } : earlier(request);
  };
}

export const QUICK = { 'redfish.settle_timeout': 1 };

export const step = (name, args = {}) => ({ interface: name.split('.')[0], step: name.split('.')[1], args });

/** Enrols and manages a simulated machine. `clean` runs steps on it with no agent, and resolves with the node. */
export async function managed(server, options = {}, fields = {}) {
  const bmc = await simulated({ taskMs: 5, outageMs: 100, ...options });
  const { uuid } = await server.enrol({ driver: 'redfish', driver_info: bmc.driverInfo, ...fields });
  await server.move(uuid, 'manage');
  async function clean(...clean_steps) {
    if ((await server.node(uuid)).maintenance) {
      await server.ok('DELETE', `/v1/nodes/${uuid}/maintenance`);
      await server.move(uuid, 'manage');
    }
    await server.ok('PUT', `/v1/nodes/${uuid}/states/provision`, {
      target: 'clean',
      clean_steps,
      disable_ramdisk: true,
    });
    // A dozen of these wait side by side, and asking the API each time costs more than the work does.
    const state = async () => (await nodes.require(server.services.store.read, uuid)).provision_state;
    await vi.waitUntil(async () => !isBusy(await state()), { timeout: 40_000, interval: 50 });
    return server.settled(uuid);
  }
  return { bmc, uuid, clean, get: (path) => server.ok('GET', `/v1/nodes/${uuid}/${path}`) };
}

export const ROOT_AND_DATA = {
  logical_disks: [
    { raid_level: '5', size_gb: 'MAX', number_of_physical_disks: 4 },
    { raid_level: '1', size_gb: 100, is_root_volume: true, volume_name: 'os' },
  ],
};

export const volumesOf = (bmc) => bmc.system.raid.volumes.map(({ level, drives }) => `${level} ${drives.join('')}`);

/** Runs each step that the Redfish drivers have, on a server that may be crashing. */
export async function everyRedfishStep(server) {
  const interfaces = ['power', 'management', 'inspect', 'bios', 'raid'].map((kind) => [
    `${kind}_interface`,
    'idrac-redfish',
  ]);
  const { bmc, uuid, clean } = await managed(
    server,
    { vendor: 'dell' },
    { driver: 'fake-hardware', ...Object.fromEntries(interfaces), firmware_interface: 'redfish' },
  );
  await server.ok('PUT', `/v1/nodes/${uuid}/states/raid`, ROOT_AND_DATA);
  const url = await servingFiles({ a: firmwareImage('bmc', '2'), b: firmwareImage('bios', '3') });
  await server.move(uuid, 'inspect');
  const cleaned = await clean(
    ...[
      'reset_bmc',
      'known_good_state',
      'clear_job_queue',
      'clear_secure_boot_keys',
      'reset_secure_boot_keys_to_default',
    ].map((name) => step(`management.${name}`)),
    step('bios.apply_configuration', { settings: [{ name: 'AssetTag', value: 'a' }] }),
    step('bios.factory_reset'),
    step('raid.create_configuration'),
    step('raid.delete_configuration'),
    step('firmware.update', { settings: [{ component: 'bmc', url: `${url}/a` }] }),
    step('management.update_firmware', { firmware_images: [{ url: `${url}/b` }] }),
  );
  expect(cleaned).toMatchObject({ last_error: null, raid_config: {}, properties: { cpu_arch: 'x86_64' } });
  const deploy_steps = [{ ...step('raid.apply_configuration', { raid_config: ROOT_AND_DATA }), priority: 1 }];
  expect(await server.move(uuid, 'provide', { target: 'active', deploy_steps })).toMatchObject({ last_error: null });
  expect([
    bmc.firmware.versions,
    bmc.system.bios.attributes.AssetTag,
    volumesOf(bmc),
    bmc.system.secureBoot.keys,
  ]).toEqual([{ bmc: '2', bios: '3' }, '', ['RAID1 01', 'RAID5 2345'], true]);
}
