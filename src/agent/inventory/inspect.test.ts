import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';
import { folderSystem } from '../system.ts';
import { inspect } from './inspect.ts';
import { tlvsOf } from './lldp.ts';

/** A stand-in for a machine: these files, and programs that print these answers or else fail. */
function machine(files, answers = {}, list = async () => []) {
  const { path, run } = folderSystem(scratch());
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(path(name)), { recursive: true });
    if (content.linkTo) symlinkSync(content.linkTo, path(name));
    else writeFileSync(path(name), content);
  }
  const answer = async (program, args) => answers[args.slice(1).join(' ')] ?? run(program, args);
  return { system: { path, run: answer }, disks: { list }, signal: new AbortController().signal, log() {} };
}

test('a machine that tells nothing still has an inventory, which does not claim that it has no disks', async () => {
  const { inventory, error } = await inspect(
    machine({}, {}, () => Promise.reject(new Error('I/O error'))),
    30,
  );
  expect(inventory).toMatchObject({ interfaces: [], cpu: { count: null }, memory: { total: null }, bmc_address: null });
  expect(['disks' in inventory, error]).toEqual([false, null]);
});

test('odd devices are described as far as they go', async () => {
  const infiniband = '80:00:02:08:fe:80:00:00:00:00:00:00:7c:fe:90:03:00:29:26:52';
  const { inventory } = await inspect(
    machine(
      {
        '/sys/class/net/bonding_masters': 'bond0',
        '/sys/class/net/bond0/address': '52:54:00:00:00:01',
        '/sys/class/net/eth1/address': '52:54:00:00:00:01',
        '/sys/class/net/eth1/bonding_slave/perm_hwaddr': '52:54:00:00:00:02\n',
        '/sys/class/net/eth1/carrier': '1\n',
        '/sys/class/net/eth1/speed': '-1\n',
        '/sys/class/net/eth1/device': { linkTo: '../../../0000:3b:00.1' },
        '/sys/class/net/ib0/address': infiniband,
        '/sys/class/net/ib0/carrier': '1',
        '/sys/class/net/ib0/device/vendor': '0x15b3',
        '/sys/class/dmi/id/product_serial': Buffer.from('\xff\xffA1\0\0  \n', 'latin1'),
        '/sys/firmware/efi/fw_platform_size': '64',
        '/proc/cpuinfo': 'processor\t: 0\nFeatures\t: fp asimd\n\nprocessor\t: 1\nFeatures\t: fp asimd\n',
        '/proc/sys/kernel/arch': 'aarch64\n',
      },
      {
        'ip address show dev eth1': 'inet6 fe80::1/64 scope link\ninet6 2001:db8::5/64 scope global\n',
        'dmidecode --type 4': '\tVersion: Altra\n',
        'dmidecode --type 17': '\tSize: 16384 MB\n\tSize: No Module Installed\n\tSize: 16 GB\n\tVolatile Size: 16 GB\n',
        'ipmitool mc info': 'Device ID : 32\n',
        'ipmitool lan print 1': 'IP Address Source : DHCP Address\nIP Address : 0.0.0.0\n',
        'ipmitool lan print 3': 'IP Address Source : Static\nIP Address : 192.0.2.7\nMAC Address : 52:54:00:0B:0C:0D\n',
        'ipmitool lan6 print 3 static_addr': 'IPv6 Static Address 0:\n  Address:  2001:db8::7/64\n  Status:   active\n',
      },
    ),
    30,
  );
  expect(inventory).toMatchObject({
    interfaces: [
      {
        name: 'eth1',
        mac_address: '52:54:00:00:00:02',
        ipv6_address: '2001:db8::5',
        speed_mbps: null,
        pci_address: '0000:3b:00.1',
        lldp: [],
      },
      { name: 'ib0', mac_address: infiniband, vendor: '0x15b3', lldp: null },
    ],
    cpu: { model_name: 'Altra', count: 2, architecture: 'aarch64', flags: ['fp', 'asimd'] },
    memory: { physical_mb: 32768 },
    system_vendor: { serial_number: '\ufffd\ufffdA1' },
    boot: { current_boot_mode: 'uefi' },
    ...{ bmc_address: '192.0.2.7', bmc_v6address: '2001:db8::7', bmc_mac: '52:54:00:0b:0c:0d' },
  });
});

test.each([
  ['88cc 0203070102 0000 0401ff', [[1, '070102']]],
  ['81000014 88cc 0203070102', [[1, '070102']]],
  ['88cc 0203070102 0409ff', [[1, '070102']]],
  ['0800 0203070102', []],
  ['', []],
])('an LLDP frame is read as far as it is whole: %s', (hex, tlvs) => {
  expect(tlvsOf(Buffer.from('00'.repeat(12) + hex.replaceAll(' ', ''), 'hex'))).toEqual(tlvs);
});
