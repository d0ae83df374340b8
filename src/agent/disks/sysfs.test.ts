import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';
import { listDisks } from './sysfs.ts';

test('disks are described from a stand-in for sysfs, with how each is attached', async () => {
  const root = scratch();
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`, 'latin1');
  };
  mkdirSync(join(root, 'sys/block'), { recursive: true });
  const devices = {
    'pci0/ata1/host0/target0:0:0/0:0:0:0/block/sda': {
      dev: '8:0',
      'device/model': 'MG04  ',
      'device/vpd_pg80': '\0\x80\0\x08    Z1X9',
      'queue/rotational': 1,
    },
    'pci0/host1/rport-1:0-2/target1:0:0/1:0:0:3/block/sdb': {},
    'platform/host2/session1/target2:0:0/2:0:0:0/block/sdc': {},
    'pci0/usb1/1-1/host3/target3:0:0/3:0:0:0/block/sdd': {},
    'pci0/usb1/1-2/host4/target4:0:0/4:0:0:0/block/sde': { size: 0 },
    'pci0/host5/target5:0:0/5:0:0:0/block/sdf': { ro: 1 },
    'pci0/nvme/nvme0/nvme0n1': { 'device/transport': 'pcie', 'device/serial': 'FAST', wwid: 'eui.01' },
    'virtual/nvme-subsystem/nvme-subsys1/nvme1n1': { 'device/nvme1/transport': 'tcp' },
    'virtual/nvme-subsystem/nvme-subsys2/nvme2n1': { 'device/nvme2/transport': 'pcie' },
    'pci0/nvme/nvme2/nvme2c2n1': {},
    'pci0/ata2/host6/target6:0:0/6:0:0:0/block/sr0': {},
    'virtual/block/dm-0': {},
  };
  for (const [path, files] of Object.entries(devices)) {
    for (const [name, text] of Object.entries({ size: 2048, ...files })) write(`sys/devices/${path}/${name}`, text);
    symlinkSync(`../devices/${path}`, join(root, 'sys/block', basename(path)));
  }
  write(
    'run/udev/data/b8:0',
    'S:disk/by-id/ata-MG04\nS:disk/by-path/pci-0-ata-1\nE:ID_WWN=0x5000a\nE:ID_SERIAL_SHORT=Z1X9\nE:ID_SERIAL=MG04_Z1X9',
  );

  expect(await listDisks(root)).toMatchObject([
    { name: '/dev/nvme0n1', tran: 'nvme', serial: 'FAST', wwn: 'eui.01' },
    { name: '/dev/nvme1n1', tran: 'nvme-of' },
    { name: '/dev/nvme2n1', tran: 'nvme' },
    {
      name: '/dev/sda',
      tran: 'sata',
      size: 2 ** 20,
      model: 'MG04',
      serial: 'Z1X9',
      other_serials: ['MG04_Z1X9'],
      wwn: '0x5000a',
      rotational: true,
      by_path: '/dev/disk/by-path/pci-0-ata-1',
    },
    { name: '/dev/sdb', tran: 'fc', hctl: '1:0:0:3' },
    { name: '/dev/sdc', tran: 'iscsi' },
    { name: '/dev/sdd', tran: 'usb' },
  ]);
});
