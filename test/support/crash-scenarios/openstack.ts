import { expect, test } from 'vitest';
import { diskHolds } from '../../../src/sim/rack.ts';
import { crashingServer } from '../crashes.ts';
import { standInCloud } from '../openstack.ts';
import { ON_LOOPBACK } from '../server.ts';
import { IMAGE, simulatedNode } from '../simulated.ts';

export function scenarios() {
  test('an image in Glance reaches the disk', async () => {
    const cloud = await standInCloud();
    const server = await crashingServer({
      ...ON_LOOPBACK,
      ...cloud.settings('glance'),
      'conductor.automated_clean': false,
    });
    const { move, disk } = await simulatedNode(server, { instance_info: { image_source: cloud.addImage(IMAGE).id } });
    expect(await move('n', 'provide', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
    expect(await diskHolds(disk, IMAGE)).toBe(true);
  });
}
