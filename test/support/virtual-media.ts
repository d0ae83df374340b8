import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ALL_MEDIA_FILES } from '../../src/artifacts/boot-files.ts';
import { MiB } from '../../src/model/size.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { sampleImage, startRack } from '../../src/sim/rack.ts';
import { scratch } from './scratch.ts';
import { ON_LOOPBACK, standInBootFiles, testServer } from './server.ts';

export const IMAGE = sampleImage(2 * MiB);
export const MAC = '52:54:00:00:00:01';

/** A server, and a simulated machine that is manageable in it as `vm`. It could not boot from the network. */
export async function mediaBench({
  vendor = 'generic',
  boot = 'redfish-virtual-media',
  info = {},
  settings = {},
  ...node
} = {}) {
  const server = await testServer({ ...ON_LOOPBACK, 'conductor.automated_clean': false, ...settings });
  const [origin] = server.machineUrls;
  standInBootFiles(server.folder);
  for (const name of ALL_MEDIA_FILES) writeFileSync(join(server.folder.boot, name), `stand-in for ${name}`);
  writeFileSync(join(server.folder.images, 'os.raw'), IMAGE);
  const rack = await startRack({ folder: scratch(), count: 1, bmcs: [vendor], bootUrl: `${origin}/nothing` });
  onTestFinished(() => rack.close());
  const [simulated] = rack.servers;
  const { uuid } = await server.enrol({
    name: 'vm',
    driver: simulated.driver,
    boot_interface: boot,
    driver_info: { ...simulated.driverInfo, ...info },
    instance_info: { image_source: `${origin}/images/os.raw`, image_checksum: sha256(IMAGE) },
    ...node,
  });
  await server.move('vm', 'manage');
  const inserted = () => simulated.bmc.system.slots.find((slot) => slot.image);
  const order = (target) => server.call('PUT', '/v1/nodes/vm/states/provision', { target });
  return {
    ...server,
    ...simulated,
    uuid,
    origin,
    inserted,
    order,
    addPort: () => server.ok('POST', '/v1/ports', { node_uuid: uuid, address: MAC }),
    /** Starts work on a machine that hangs in its firmware, and returns the slot with the CD. */
    async stall(target = 'active') {
      simulated.bmc.system.host.cd = () => undefined;
      if (target === 'active') await server.move('vm', 'provide');
      expect(await order(target)).toMatchObject({ status: 202 });
      await expect.poll(async () => (await server.node('vm')).provision_state).toMatch(/wait/);
      return { ...inserted() };
    },
  };
}

/** Gives a node the kernel and ramdisk of an instance, which the server has among its images. */
export async function disklessOn({ folder, machineUrls: [origin], patch }, ident, more = {}) {
  for (const name of ['kernel', 'ramdisk', 'live.iso'])
    writeFileSync(join(folder.images, name), `the instance's ${name}`);
  const info = { kernel: `${origin}/images/kernel`, ramdisk: `${origin}/images/ramdisk`, ...more };
  expect(await patch(ident, 'add', '/instance_info', info)).toMatchObject({ status: 200 });
}
