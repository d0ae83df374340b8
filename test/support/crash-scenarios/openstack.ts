import { expect, test } from 'vitest';
import { diskHolds } from '../../../src/sim/rack.ts';
import { crashingServer } from '../crashes.ts';
import { neutronNode, standInCloud, standInNeutron } from '../openstack.ts';
import { ON_LOOPBACK } from '../server.ts';
import { IMAGE, simulatedNode } from '../simulated.ts';

export function scenarios() {
  test("a node is never on our network and a tenant's at once, and no port is left", async () => {
    const { cloud, tenant, settings, now } = await standInNeutron();
    const server = await crashingServer(settings);
    await neutronNode(server);
    const vif = cloud.addPort(tenant);
    await server.move('n', 'manage', 'provide');
    await server.act('POST', 'vifs', { id: vif.id });
    await server.move('n', 'deploy', 'rebuild');
    expect([now(), cloud.ports]).toEqual(['tenant', [vif]]);
    await server.move('n', 'undeploy');
    expect([now(), cloud.ports, cloud.wasBridged]).toEqual(['', [vif], false]);
  });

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
