import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { selfSign } from '../../../src/formats/x509.ts';
import { sha256 } from '../../../src/platform/hash.ts';
import { firmware, hardwareServer, profile, summaries } from '../../support/hardware.ts';
import { volumesOf, writesTo } from '../../support/redfish.ts';
import { ON_LOOPBACK } from '../../support/server.ts';

const VENDORS = ['dell', 'hpe', 'lenovo', 'supermicro'];
const VOLUMES = [
  { RaidLevel: 'raid1', Type: 'ssd', Bootable: true },
  { RaidLevel: 'raid5', DiskCount: 'max', StripeSize: '256 KB' },
];
const SRIOV = { SriovGlobalEnable: 'Enabled', SriovFunctions: 16 };
const ACCOUNT = { 'ipmi/configure/user': true, 'ipmi/configure/username': 'ops' };

test('each vendor converges on one profile, a second plan is empty, and a baseline of the result fits it', async () => {
  const h = await hardwareServer(ON_LOOPBACK);
  const bmcs = await Promise.all(VENDORS.map((vendor) => h.machine(vendor, { vendor })));
  const files = bmcs.flatMap(({ personality: { model } }) => [
    firmware(model, 'bios', '2.10', { order: 2 }),
    firmware(model, 'bmc', '7.1', { order: 1 }),
  ]);
  for (const { entry, bytes } of files) writeFileSync(join(h.folder.images, entry.file), bytes);
  await h.define(
    { kind: 'release', name: 'autumn', firmware: files.map(({ entry }) => entry) },
    profile('global', {
      ...ACCOUNT,
      'ipmi/configure/generate-random-password': true,
      'ipmi/configure/ntp-servers': ['ntp.example'],
      'flash-block-release': 'autumn',
      'raid-target-config': VOLUMES,
      'bios-target-configuration': SRIOV,
    }),
  );

  expect(summaries(await h.plan('dell'))).toEqual([
    'BMC setting ntp-servers: [] → ["ntp.example"]',
    'BMC account ops: none → a new random password',
    'firmware image bmc: 1.0.0 → 7.1',
    'firmware image bios: 1.0.0 → 2.10',
    'volume on RAID.SL.3-1: none → raid1, max on Disk.Bay.0, Disk.Bay.1',
    'volume on RAID.SL.3-1: none → raid5, max on Disk.Bay.2, Disk.Bay.3, Disk.Bay.4, Disk.Bay.5',
    'BIOS setting SriovGlobalEnable: Disabled → Enabled',
    'BIOS setting SriovFunctions: none → 16',
  ]);
  expect(bmcs.flatMap((bmc) => writesTo(bmc))).toEqual([]);

  expect((await h.apply('all')).outcome.applied).toBe(32);
  for (const [at, bmc] of bmcs.entries()) {
    const suffix = bmc.personality.bios.suffix ?? '';
    const values = await h.values(VENDORS[at], 'secrets=true');
    expect([bmc.firmware.versions, volumesOf(bmc), bmc.system.bios.attributes[`SriovFunctions${suffix}`]]).toEqual([
      { bmc: '7.1', bios: '2.10' },
      ['RAID1 01', 'RAID5 2345'],
      16,
    ]);
    expect(bmc.accounts.admits('ops', values['ipmi/password'])).toBe(true);
    expect(values).toMatchObject({
      'raid-skip-config': true,
      'flash-list-installed': ['bmc-7.1.bin', 'bios-2.10.bin'],
      'flash-list-installed-hash': sha256('["bmc-7.1.bin","bios-2.10.bin"]'),
    });
    expect(values).not.toHaveProperty('bios-last-attempted-configuration');
    expect(await h.node(VENDORS[at])).toMatchObject({
      provision_state: 'manageable',
      driver_info: { redfish_username: 'ops' },
    });
    expect(JSON.stringify(await h.journal(VENDORS[at]))).not.toContain(values['ipmi/password']);
  }
  expect(writesTo(bmcs[0], /Volumes/)[1].body.StripSizeBytes).toBe(262_144);
  // An iLO takes no upload, so it fetched our checked copy.
  expect(writesTo(bmcs[1], /SimpleUpdate/)[0].body.ImageURI).toContain(`${h.machineUrls[0]}/firmware/`);
  expect(await h.plan('all')).toMatchObject({ changes: [], problems: [], warnings: [] });

  bmcs[3].system.bios.attributes.AssetTag_0027 = 'tag-17';
  await h.apply('supermicro', { pipeline: 'universal-baseline' });
  const { params } = await h.ok('GET', '/api/hardware/content/profile/baseline-supermicro');
  expect(params).toEqual({
    'ipmi/configure/network': true,
    'ipmi/configure/ip-mode': 'dhcp',
    'ipmi/configure/ntp-servers': ['ntp.example'],
    'ipmi/configure/timezone': 'UTC',
    'bios-target-configuration': {
      ...SRIOV,
      ProcVirtualization: 'Enabled',
      LogicalProc: 'Enabled',
      PowerProfile: 'Balanced',
      PowerOnDelay: 0,
      QuietBoot: true,
    },
    'raid-target-config': [
      { RaidLevel: 'raid1', Size: 'max', DiskCount: 2, Type: 'ssd', Protocol: 'sata' },
      { RaidLevel: 'raid5', Size: 'max', DiskCount: 4, Type: 'disk', Protocol: 'sas' },
    ],
    'flash-target-versions': { bios: '2.10', bmc: '7.1' },
  });
  await h.set('supermicro', {}, { attach: ['baseline-supermicro'] });
  expect(await h.plan('supermicro')).toMatchObject({ changes: [], problems: [], warnings: [] });
});

test.each(VENDORS)('the BMC of a %s makes a signing request and takes a certificate, once', async (vendor) => {
  const h = await hardwareServer();
  const bmc = await h.machine('n', { vendor });
  const parts = ['hostname', 'cert-country', 'cert-province', 'cert-locality', 'cert-org', 'cert-org-unit'];
  await h.set('n', {
    ...Object.fromEntries(parts.map((part) => [`ipmi/configure/${part}`, 'x'])),
    'ipmi/configure/generate-csr': true,
  });
  await h.apply('n');
  const { cert } = selfSign('x', ['127.0.0.1']);
  await h.set('n', { 'ipmi/configure/certificate': cert });
  await h.apply('n');
  expect([(await h.values('n'))['ipmi/csr'], bmc.network.certificate]).toEqual([
    expect.stringContaining('REQUEST'),
    cert,
  ]);
  expect([writesTo(bmc, /CSR/).length, (await h.plan('n')).changes]).toEqual([1, []]);
});
