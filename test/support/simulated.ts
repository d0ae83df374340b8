import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { MiB } from '../../src/model/size.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { sampleImage, startRack } from '../../src/sim/rack.ts';
import { scratch } from './scratch.ts';
import { caller, standInBootFiles } from './server.ts';

export const IMAGE = sampleImage(2 * MiB);

/** The machine `n` of a simulated rack, enrolled in a server on loopback and made manageable. `boots` counts its starts. */
export async function simulatedNode(server, fields = {}, { bootPath = '/boot.ipxe' } = {}) {
  const [origin] = server.machineUrls;
  standInBootFiles(server.folder);
  writeFileSync(join(server.folder.images, 'os.raw'), IMAGE);
  const rack = await startRack({ folder: scratch(), count: 1, bootUrl: origin + bootPath });
  onTestFinished(() => rack.close());
  const [simulated] = rack.servers;
  const { machine, driverInfo } = simulated;
  const starts = vi.spyOn(machine, 'powerOn');
  const instance_info = { image_source: `${origin}/images/os.raw`, image_checksum: sha256(IMAGE) };
  const { uuid } = await server.enrol({
    ...{ name: 'n', driver: 'ipmi', inspect_interface: 'agent', rescue_interface: 'agent', instance_info },
    ...fields,
    driver_info: { ...driverInfo, ...fields.driver_info },
  });
  await server.ok('POST', '/v1/ports', { node_uuid: uuid, address: machine.options.mac });
  await server.move('n', 'manage');
  const boots = () => starts.mock.calls.map(([device]) => device);
  return { ...server, ...simulated, uuid, origin, boots, instance_info, asMachine: caller(origin) };
}
