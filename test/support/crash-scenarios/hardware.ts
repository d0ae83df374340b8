import { expect, test } from 'vitest';
import { crashingServer } from '../crashes.ts';
import { firmware, hardwareOf } from '../hardware.ts';
import { QUICK, servingFiles, volumesOf, writesTo } from '../redfish.ts';

export function scenarios() {
  test('a pipeline flashes once, builds each volume once and keeps its way into the BMC', async () => {
    const h = hardwareOf(await crashingServer(QUICK));
    const bmc = await h.machine('n');
    const { bytes, entry } = firmware('', 'bios', '2.0');
    await h.set('n', {
      'ipmi/configure/user': true,
      'ipmi/configure/username': 'admin',
      'ipmi/configure/generate-random-password': true,
      'flash-list': [{ File: `${await servingFiles({ a: bytes })}/a`, Sha256: entry.sha256 }],
      'raid-target-config': [{ RaidLevel: 'raid1', Type: 'ssd' }],
      'bios-target-configuration': { SriovGlobalEnable: 'Enabled', SriovFunctions: 4 },
    });
    await h.apply('n');
    expect([writesTo(bmc, /Upload/).length, volumesOf(bmc), bmc.system.bios.attributes.SriovFunctions]).toEqual([
      1,
      ['RAID1 01'],
      4,
    ]);
    expect(await h.plan('n')).toMatchObject({ changes: [], warnings: [] });
  });
}
