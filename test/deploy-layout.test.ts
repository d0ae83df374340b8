import { randomBytes, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { buildConfigDrive, packConfigDrive } from '../src/formats/config-drive.ts';
import { MiB } from '../src/model/size.ts';
import { sha256 } from '../src/platform/hash.ts';
import { AgentClient } from '../src/protocols/agent/client.ts';
import { diskHolds, sampleImage, startRack } from '../src/sim/rack.ts';
import { layoutOfFile } from './support/disk-images.ts';
import { scratch } from './support/scratch.ts';
import { ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';

const IMAGE = sampleImage(2 * MiB);
const PARTITIONED = { image_type: 'partition', root_gb: '2', swap_mb: 64, ephemeral_gb: 1 };

/** A simulated machine, with the real agent, that is available as `vm`. */
async function bench(fields = {}) {
  const server = await testServer({ ...ON_LOOPBACK, 'conductor.automated_clean': false });
  const [origin] = server.machineUrls;
  standInBootFiles(server.folder);
  const serve = (name, content) => {
    writeFileSync(join(server.folder.images, name), content);
    return `${origin}/images/${name}`;
  };
  const rack = await startRack({ folder: scratch(), count: 1, bootUrl: `${origin}/boot.ipxe` });
  onTestFinished(() => rack.close());
  const [{ driverInfo, machine, disk }] = rack.servers;
  const image = { image_source: serve('os.raw', IMAGE), image_checksum: sha256(IMAGE) };
  const { uuid } = await server.enrol({
    name: 'vm',
    driver: 'ipmi',
    driver_info: driverInfo,
    instance_info: image,
    ...fields,
  });
  await server.ok('POST', '/v1/ports', { node_uuid: uuid, address: machine.options.mac });
  await server.move('vm', 'manage', 'provide');
  return {
    ...{ ...server, uuid, machine, disk, serve, image },
    describe: (info) => server.patch('vm', 'add', '/instance_info', { ...image, ...info }),
    ask: (body) => server.call('PUT', '/v1/nodes/vm/states/provision', body),
    steps: async () => (await server.journal('vm')).flatMap((line) => /^(\w+\.\w+): done/.exec(line)?.[1] ?? []),
  };
}

const ACTIVE = { provision_state: 'active', last_error: null };

describe('a config drive', () => {
  test('from JSON reaches the disk, and no file or answer of the server in the clear', async () => {
    const { move, disk, uuid, folder, journal } = await bench();
    const secret = randomBytes(12).toString('hex');
    const user_data = `#!/bin/sh\r\n${secret} ü \n\n`;
    const configdrive = { user_data, meta_data: { hostname: 'h' }, network_data: { links: [] }, vendor_data: { v: 1 } };
    const node = await move('vm', { target: 'active', configdrive });
    expect(node).toMatchObject(ACTIVE);
    const { drive } = await layoutOfFile(disk);
    expect(String(drive('user_data'))).toBe(user_data);
    expect(['meta_data', 'network_data', 'vendor_data2'].map((name) => JSON.parse(drive(`${name}.json`)))).toEqual([
      { uuid, name: 'vm', hostname: 'h' },
      { links: [] },
      { v: 1 },
    ]);
    const files = readdirSync(folder.root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const kept = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'));
    // The second is how base64 of gzip begins.
    expect(JSON.stringify([node, await journal('vm')]) + kept.join()).not.toMatch(new RegExp(`${secret}|H4sIAAAA`));
  });

  test('that is prebuilt comes inline or by URL, and a bad one leaves a running machine alone', async () => {
    const { move, disk, serve, machine } = await bench();
    const [large, small] = [randomBytes(MiB / 2), Buffer.from('small')];
    const packed = (user_data) => packConfigDrive(buildConfigDrive({ meta_data: {}, user_data }));
    const holds = async (bytes) => (await layoutOfFile(disk)).drive('user_data').equals(bytes);
    expect(await move('vm', { target: 'active', configdrive: await packed(large) })).toMatchObject(ACTIVE);
    expect(await holds(large)).toBe(true);

    const url = serve('drive', await packed(small));
    const failed = await move('vm', { target: 'rebuild', configdrive: `${url}-unguessable` });
    expect(failed.last_error).toMatch(/fetch the config drive from http:\/\/127.0.0.1:\d+: HTTP 404/);
    expect([failed.power_state, machine.running, await holds(large)]).toEqual(['power on', 'disk', true]);
    expect(await move('vm', { target: 'rebuild', configdrive: url })).toMatchObject(ACTIVE);
    expect(await holds(small)).toBe(true);
  });
});

test('all that is wrong with a layout is told at once, before anything starts', async () => {
  const { describe, ask, machine } = await bench();
  const refusal = async (info, more = {}) => {
    await describe(info);
    return (await ask({ target: 'active', ...more })).fault;
  };
  expect(
    await refusal({ kernel: 'k', swap_mb: 'some', ephemeral_format: 'zfs', configdrive: { userdata: '' } }),
  ).toMatch(/swap_mb must.*ephemeral_format must.*root_gb is required.*no place for "userdata"/);
  expect(await refusal({ ...PARTITIONED, capabilities: '{"disk_label": "sun"}' })).toContain('one of: gpt, msdos');
  expect(await refusal({ preserve_ephemeral: 'True' })).toContain('a whole-disk image overwrites every partition');
  const deploy_steps = [{ interface: 'deploy', step: 'erase_devices_metadata', args: {}, priority: 90 }];
  expect(await refusal({ ...PARTITIONED, preserve_ephemeral: true }, { deploy_steps })).toContain('would destroy');
  expect(machine.on).toBe(false);
});

describe("the stock agent's protocol", () => {
  const [ROOT, ESP] = [randomUUID(), 'AB12-CD34'];

  /** A stand-in for the three answers that need a ramdisk's programs. Returns what they were sent. */
  function answerAsStock(uuids) {
    const sent = {};
    const { call, start } = AgentClient.prototype;
    const spies = [
      vi.spyOn(AgentClient.prototype, 'start').mockImplementation(async function (name, params) {
        if (name === 'standby.power_off') return start.call(this, name, params);
        sent[name] = params;
        return { command_status: 'SUCCEEDED', command_result: null };
      }),
      vi.spyOn(AgentClient.prototype, 'call').mockImplementation(async function (name, params) {
        if (name !== 'standby.get_partition_uuids') return call.call(this, name, params);
        sent[name] = params;
        return uuids;
      }),
    ];
    onTestFinished(() => spies.map((spy) => spy.mockRestore()));
    return sent;
  }

  test('for a partition image, which is not rebuilt with another ephemeral size', async () => {
    const { describe, move, machine } = await bench();
    const sent = answerAsStock({ 'root uuid': ROOT, 'efi system partition uuid': ESP, partitions: {} });
    await describe(PARTITIONED);
    expect(await move('vm', 'active')).toMatchObject(ACTIVE);
    expect(sent['deploy.execute_deploy_step'].step.args.image_info).toMatchObject({
      ...{ image_type: 'partition', root_mb: 2048, swap_mb: 64, ephemeral_mb: 1024, ephemeral_format: 'ext4' },
      ...{ preserve_ephemeral: false, deploy_boot_mode: 'uefi', configdrive: null },
    });
    expect([sent['standby.get_partition_uuids'], sent['image.install_bootloader']]).toEqual([
      {},
      { root_uuid: ROOT, efi_system_part_uuid: ESP, prep_boot_part_uuid: null, target_boot_mode: 'uefi' },
    ]);

    await describe({ ...PARTITIONED, ephemeral_gb: 2, preserve_ephemeral: true });
    expect((await move('vm', 'rebuild')).last_error).toContain('ephemeral_gb was 1 at the last deploy, and is now 2');
    expect(machine.running).toBe('disk');
    await describe({ ...PARTITIONED, preserve_ephemeral: true });
    expect(await move('vm', 'rebuild')).toMatchObject(ACTIVE);
  });

  test('for a whole-disk image on BIOS, which needs a boot loader only on software RAID', async () => {
    const { describe, move, ok, patch } = await bench({ properties: { capabilities: 'boot_mode:bios' } });
    const sent = answerAsStock({ 'root uuid': '0x1234abcd' });
    expect(await move('vm', 'active')).toMatchObject(ACTIVE);
    expect(sent['image.install_bootloader']).toBeUndefined();

    await move('vm', 'undeploy');
    await patch('vm', 'add', '/raid_interface', 'agent');
    await ok('PUT', '/v1/nodes/vm/states/raid', {
      logical_disks: [{ size_gb: 'MAX', raid_level: '1', controller: 'software' }],
    });
    await describe({ image_rootfs_uuid: ROOT });
    await move('vm', 'active');
    expect(sent['image.install_bootloader']).toMatchObject({ root_uuid: ROOT, target_boot_mode: 'bios' });
  });
});

test("a trait's template and a request's own steps run in band by priority, across a reboot", async () => {
  const { ok, describe, move, steps, disk } = await bench();
  const wipe = { interface: 'deploy', step: 'erase_devices_metadata', args: {}, priority: 90 };
  await ok('POST', '/v1/deploy_templates', { name: 'CUSTOM_WIPE', steps: [wipe] });
  await ok('PUT', '/v1/nodes/vm/traits/CUSTOM_WIPE');
  await describe({ traits: ['CUSTOM_WIPE'] });
  const deploy_steps = [{ interface: 'power', step: 'reboot', args: {}, priority: 70 }];
  expect(await move('vm', { target: 'active', deploy_steps })).toMatchObject(ACTIVE);
  expect(await steps()).toEqual([
    'deploy.erase_devices_metadata',
    'deploy.write_image',
    'power.reboot',
    'deploy.prepare_instance_boot',
  ]);
  expect(await diskHolds(disk, IMAGE)).toBe(true);
});

test('custom-agent needs no image, and runs only the steps that it is given', async () => {
  const { move, steps, disk, image, machine } = await bench({ deploy_interface: 'custom-agent', instance_info: {} });
  expect((await move('vm', 'active')).last_error).toContain('No deploy step would run');
  expect(machine.on).toBe(false);
  const image_info = { id: 'os', urls: [image.image_source], checksum: image.image_checksum };
  const deploy_steps = [{ interface: 'deploy', step: 'write_image', args: { image_info }, priority: 80 }];
  expect(await move('vm', { target: 'active', deploy_steps })).toMatchObject(ACTIVE);
  expect([await steps(), await diskHolds(disk, IMAGE), machine.running]).toEqual([
    ['deploy.write_image'],
    true,
    'disk',
  ]);
});

test('an adopted machine is left running, and can be rebuilt', async () => {
  const { move, machine, disk } = await bench();
  machine.powerOn('disk');
  expect(await move('vm', 'manage', 'adopt')).toMatchObject({ ...ACTIVE, power_state: 'power on' });
  expect([machine.running, await diskHolds(disk, Buffer.alloc(MiB))]).toEqual(['disk', true]);
  expect(await move('vm', 'rebuild')).toMatchObject(ACTIVE);
  expect(await diskHolds(disk, IMAGE)).toBe(true);
});
