import { expect, test } from 'vitest';
import { bootFromDisc } from '../../../src/sim/cd-boot.ts';
import { installerWith, mirror } from '../anaconda.ts';
import { crashEveryStep } from '../crashes.ts';
import { mediaBench } from '../virtual-media.ts';

export function scenarios() {
  test('an installer is booted once, and its report of success is not lost', async () => {
    const settings = { 'anaconda.shutdown_timeout': 0 };
    const bench = await mediaBench({ deploy_interface: 'anaconda', instance_info: (await mirror()).info, settings });
    crashEveryStep(bench.services);
    const { disc } = await bench.stall();
    const { report } = await installerWith(await bootFromDisc(disc));
    expect((await report('end')).status).toBe(202);
    expect(await bench.settled('vm')).toMatchObject({ provision_state: 'active', last_error: null });
    expect([bench.bmc.system.host.boots, bench.inserted()]).toEqual([2, undefined]);
  });
}
