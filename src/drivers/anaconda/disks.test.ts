/** Runs the script that limits Anaconda's disks in a real shell. A folder stands in for /sys and /dev, and scripts for lsblk and curl. */
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { attempt } from '../../../test/support/programs.ts';
import { aDisk } from '../../../test/support/records.ts';
import { scratch } from '../../../test/support/scratch.ts';
import { parseKickstart } from '../../formats/kickstart/parse.ts';
import { checkKickstart } from '../../formats/kickstart/validate.ts';
import { NODE_DEFAULTS } from '../../model/node.ts';
import { DEFAULT_TEMPLATE } from './default-template.ts';
import { diskLimitsOf, diskSections } from './disks.ts';
import { ownDisksOf } from './own-disks.ts';

const heartbeat = { url: 'http://127.0.0.1/v1/heartbeat/n', token: 'TOKEN', insecure: false };
const LOCAL = { sda: { tran: 'sata' }, sdb: { tran: 'sas' }, nvme0n1: { tran: 'nvme', 'nvme0/transport': 'pcie' } };
const ALL = {
  ...LOCAL,
  ...{ sdc: { tran: 'usb' }, sdd: { tran: 'fc' }, sde: { tran: 'iscsi' }, sdf: { driver: 'ib_srp' } },
  nvme1n1: { tran: 'nvme', transport: 'tcp' },
  nvme2n1: { tran: 'nvme', 'nvme2/transport': 'rdma', 'nvme3/transport': 'rdma' },
};
const KEEP_SDB = { skip_block_devices: [{ serial: 'S-sdb' }] };

const ownIn = (text) => ownDisksOf(parseKickstart(text), checkKickstart(text, 'RHEL9').statements);

/** The command that the script adds, or what it reports as it stops. */
async function outcome(template, { disks = ALL, properties = {}, inventory, files = {} } = {}) {
  const root = scratch();
  const put = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`, { mode: 0o755 });
  };
  for (const folder of ['tmp', 'dev/disk/by-id']) mkdirSync(join(root, folder), { recursive: true });
  for (const [at, [name, { tran = '', driver = 'ahci', ...more }]] of Object.entries(disks).entries()) {
    const device = `sys/devices/host${at}/target`;
    for (const [file, text] of Object.entries({ TRAN: tran, SERIAL: `S-${name}`, WWN: '', ...more }))
      put(`${device}/${file}`, text);
    put(`sys/class/scsi_host/host${at}/proc_name`, driver);
    put(`sys/block/${name}/size`, 1);
    put(`dev/${name}`, '');
    symlinkSync(join(root, device), join(root, `sys/block/${name}/device`));
    symlinkSync(`../../${name}`, join(root, `dev/disk/by-id/id-${name}`));
  }
  for (const [path, text] of Object.entries(files)) put(path, text);
  const listing = Object.keys(disks)
    .map((name) => `${name} disk\\n`)
    .join('');
  put(
    'bin/lsblk',
    `#!/bin/sh\nif [ -n "$3" ]; then cat ${root}/sys/block/\${3##*/}/device/$2; else printf '${listing}'; fi`,
  );
  put('bin/curl', `#!/bin/sh\necho "$*" >&2\necho 200`);

  const own = ownIn(template);
  const lines = diskSections(diskLimitsOf({ ...NODE_DEFAULTS, properties }, inventory, own.oneDisk), heartbeat, own);
  const [{ body }] = parseKickstart(lines.join('\n')).sections;
  const script = body.join('\n').replace(/\/(sys|tmp|dev(?!\/null))\//g, `${root}$&`);
  const { status, stderr } = await attempt(['sh', '-c', script], { env: { PATH: `${root}/bin:${process.env.PATH}` } });
  if (status !== 0) return `stopped: ${/_message": "(.*?), so no disk was touched/.exec(stderr)?.[1] ?? stderr}`;
  const written = join(root, 'tmp/rackwake-disks.ks');
  return existsSync(written) ? readFileSync(written, 'utf8').trim() : '';
}

test('the default template spares every kind of SAN disk, and those on USB', async () => {
  expect(await outcome(DEFAULT_TEMPLATE)).toBe('ignoredisk --drives=sdc,sdd,sde,sdf,nvme1n1,nvme2n1');
  expect(await outcome(DEFAULT_TEMPLATE, { disks: LOCAL })).toBe('');
});

test('a protected disk that the inspection did not see is looked for', async () => {
  const given = (hints) => ({
    disks: LOCAL,
    inventory: { disks: [aDisk('sda', 9)] },
    properties: { skip_block_devices: [hints] },
  });
  expect(await outcome('', given({ serial: 'S-sdb' }))).toBe('ignoredisk --drives=sdb');
  expect(await outcome('', given({ serial: 'slip' }))).toBe(
    'stopped: No disk has the serial=slip of skip_block_devices',
  );
  await expect(outcome('', given({ serial: '<in> sdb' }))).rejects.toThrow('cannot tell which disk skip_block_devices');
});

test('a SAN disk is the root only if it is named by its identity', async () => {
  const rootAt = (root_device) => outcome('', { properties: { root_device } });
  expect(await rootAt({ serial: 'S-sdd' })).toBe('ignoredisk --only-use=sdd');
  expect(await rootAt({ name: '/dev/sda' })).toBe('ignoredisk --only-use=sda');
  expect(await rootAt({ name: '/dev/sdd' })).toMatch(/^stopped: In this boot sdd of root_device is on USB or a SAN/);
});

test.each([
  ['ignoredisk --drives=sda,disk/by-id/x*', /^ignoredisk --drives=sda,disk\/by-id\/x\*,sdb,sdc,sdd,/],
  ['ignoredisk --drives=sda\nignoredisk --drives=nvme0n1', /^ignoredisk --drives=sda,nvme0n1,sdb,/],
  ['iscsi --ipaddr=127.0.0.1', /^ignoredisk --drives=sdb,sdc$/],
  ['%post\necho no ignoredisk here\n%end', /^ignoredisk --drives=sdb,sdc,sdd,/],
  ['ignoredisk --only-use=sda,disk/by-id/id-sdd', /^$/],
  ['ignoredisk --only-use=/dev/sd[ab]', /^stopped: The disk sdb .* is in skip_block_devices/],
  ['ignoredisk --only-use=vda|disk/by-id/id-sdb', /^stopped: The disk sdb .* is in skip_block_devices/],
  ['ignoredisk --only-use=sdc', /^stopped: In this boot sdc .* is on USB or a SAN/],
])('the guards hold beside %j', async (template, expected) => {
  expect(await outcome(template, { properties: KEEP_SDB })).toMatch(expected);
});

test("an included file's ignoredisk is never replaced", async () => {
  const including = (text, disks) => outcome('%include /tmp/more', { disks, files: { 'tmp/more': text } });
  expect(await including('ignoredisk --drives=sdb', ALL)).toMatch(/^stopped: An included file has ignoredisk/);
  expect(await including('ignoredisk --drives=sdb', LOCAL)).toBe('');
  expect(await including('autopart', ALL)).toMatch(/^ignoredisk --drives=sdc,/);
});

test('root_device gives way to a template that places things itself', () => {
  const places = [
    'part / --ondrive=sda',
    'part / --usepart=sda1',
    'ignoredisk --drives=sda',
    '%pre\necho ignoredisk --drives=$a\n%end',
  ];
  expect(places.filter((text) => ownIn(text).oneDisk)).toEqual([]);
  expect(ownIn('%pre\n# no ignoredisk here\n%end\nautopart').oneDisk).toBe(true);
});
