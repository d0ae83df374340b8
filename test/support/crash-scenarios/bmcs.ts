import { expect, test } from 'vitest';
import { asksAfterEachCrash, clean, crashEveryStep, crashingServer, step } from '../crashes.ts';
import { simulatedBmc } from '../ipmi.ts';
import { everyRedfishStep, QUICK } from '../redfish.ts';
import { mediaBench } from '../virtual-media.ts';

export function scenarios() {
  test('a deploy from virtual media boots the CD once', async () => {
    const { services, move, bmc, inserted } = await mediaBench();
    crashEveryStep(services);
    expect(await move('vm', 'provide', 'deploy')).toMatchObject({ provision_state: 'active', last_error: null });
    expect([bmc.system.host.boots, inserted()]).toEqual([2, undefined]);
  });

  test("Redfish's steps leave the BMC as they would have without a crash", async () => {
    await everyRedfishStep(await crashingServer(QUICK));
  });

  test('raw IPMI is never sent twice', async () => {
    const { enrol, move, ok } = await crashingServer();
    const { driver_info } = await simulatedBmc();
    await enrol({ name: 'n', driver: 'ipmi', driver_info });
    const raw = { ...clean(step('vendor.send_raw', { raw_bytes: '0x00 0x01' })), disable_ramdisk: true };
    await asksAfterEachCrash(async () => {
      await ok('DELETE', '/v1/nodes/n/maintenance');
      return move('n', 'manage', raw);
    });
  });
}
