import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { MiB } from '../../../src/model/size.ts';
import { sha256 } from '../../../src/platform/hash.ts';
import { diskHolds, sampleImage, startRack } from '../../../src/sim/rack.ts';
import { asksAfterEachCrash, clean, crashingServer, step } from '../crashes.ts';
import { agentReport, BOOT_MAC } from '../inspection.ts';
import { fileWith } from '../logins.ts';
import { scratch } from '../scratch.ts';
import { ON_LOOPBACK, standInBootFiles } from '../server.ts';

export function scenarios() {
  test('a machine is cleaned, deployed and undeployed', async () => {
    const { enrol, ok, move, machineUrls, folder } = await crashingServer(ON_LOOPBACK);
    const image = sampleImage(4 * MiB);
    standInBootFiles(folder);
    writeFileSync(join(folder.images, 'os.raw'), image);
    const rack = await startRack({ folder: scratch(), count: 1, bootUrl: `${machineUrls[0]}/boot.ipxe` });
    onTestFinished(() => rack.close());
    const [{ driverInfo, machine, disk }] = rack.servers;
    const instance_info = { image_source: `${machineUrls[0]}/images/os.raw`, image_checksum: sha256(image) };
    const { uuid } = await enrol({ name: 'n', driver: 'ipmi', driver_info: driverInfo, instance_info });
    await ok('POST', '/v1/ports', { node_uuid: uuid, address: machine.options.mac });

    expect(await move('n', 'manage', 'provide', 'deploy')).toMatchObject({
      provision_state: 'active',
      last_error: null,
    });
    expect([await diskHolds(disk, image), machine.running]).toEqual([true, 'disk']);
    expect(await move('n', 'undeploy')).toMatchObject({
      provision_state: 'available',
      last_error: null,
      instance_info: {},
    });
    expect([await diskHolds(disk, image), machine.on]).toEqual([false, false]);
  });

  test("fake hardware's steps each take effect once", async () => {
    const { enrol, move, ok, reaches } = await crashingServer({ 'conductor.max_concurrent_deploy': 1 });
    await enrol({ name: 'n' });
    await enrol({ name: 'child', parent_node: 'n' });
    const raid_config = { logical_disks: [{ raid_level: '1', size_gb: 10 }] };
    await ok('PUT', '/v1/nodes/n/states/raid', raid_config);
    const cleaned = await move(
      'n',
      'manage',
      'inspect',
      clean(
        ...['bios.factory_reset', 'raid.delete_configuration', 'raid.create_configuration', 'deploy.erase_devices'].map(
          (name) => step(name),
        ),
        step('bios.apply_configuration', { settings: [{ name: 'a', value: 'b' }] }),
        step('firmware.update', { settings: [{ component: 'bmc', url: 'http://files.test/2' }] }),
        ...['power.power_on', 'power.reboot', 'power.power_off', 'deploy.wait'].map((name) => step(name)),
        step('power.power_on', {}, { execute_on_child_nodes: true }),
      ),
    );
    expect(cleaned).toMatchObject({ last_error: null, raid_config, power_state: 'power off' });
    expect((await ok('GET', '/v1/nodes/child')).power_state).toBe('power on');

    await move('n', 'provide');
    const deploy_steps = [
      step('deploy.hold', {}, { priority: 2 }),
      step('raid.apply_configuration', { raid_config }, { priority: 1 }),
    ];
    await ok('PUT', '/v1/nodes/n/states/provision', { target: 'active', deploy_steps });
    await reaches('deploy hold');
    expect(await move('n', 'unhold')).toMatchObject({ provision_state: 'active', last_error: null, raid_config });
  });

  test('actions reach their end, or ask for a person', async () => {
    const { enrol, act, ok } = await crashingServer();
    await enrol({ name: 'n', disable_power_off: true });
    await act('PUT', 'states/boot_mode', { target: 'bios' });
    await act('PUT', 'states/secure_boot', { target: true });
    await act('POST', 'vmedia', { device_type: 'cdrom', image_url: 'http://files.test/a.iso' });
    await act('DELETE', 'vmedia');
    expect(await act('PUT', 'states/console', { enabled: true })).toMatchObject({
      boot_mode: 'bios',
      secure_boot: true,
      console_enabled: true,
    });
    expect((await ok('GET', '/v1/nodes/n/vmedia')).filter(({ inserted }) => inserted)).toEqual([]);
    await asksAfterEachCrash(() => act('PUT', 'states/power', { target: 'rebooting' }));
    await asksAfterEachCrash(() => act('POST', 'vendor_passthru?method=second_method', { bar: 'a' }));
  });

  test('an inspection makes each port once', async () => {
    const { enrol, move, ok, reaches, node } = await crashingServer({
      'inspection_rules.built_in_rules': fileWith('[]'),
    });
    const { uuid } = await enrol({ name: 'n', inspect_interface: 'agent' });
    await ok('POST', '/v1/ports', { node_uuid: uuid, address: BOOT_MAC });
    await move('n', 'manage');
    await ok('PUT', '/v1/nodes/n/states/provision', { target: 'inspect' });
    await reaches('inspect wait');
    await ok('POST', '/v1/continue_inspection', agentReport());
    await reaches('manageable');
    expect([(await node('n')).properties.cpus, (await ok('GET', '/v1/ports')).ports.length]).toEqual([32, 3]);
  });
}
