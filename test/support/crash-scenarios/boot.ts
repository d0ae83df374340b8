import { expect, test } from 'vitest';
import { crashEveryStep } from '../crashes.ts';
import { disklessOn, mediaBench } from '../virtual-media.ts';

export function scenarios() {
  test('a ramdisk deploy boots its CD once, and leaves it in', async () => {
    const bench = await mediaBench({ deploy_interface: 'ramdisk' });
    await disklessOn(bench, 'vm');
    crashEveryStep(bench.services);
    expect(await bench.move('vm', 'provide', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
    expect([bench.bmc.system.host.boots, bench.inserted()]).toEqual([1, expect.anything()]);
  });
}
