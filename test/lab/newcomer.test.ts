import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect, test } from 'vitest';
import { RACKWAKE, run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { BMC, MAC, virtualMachine } from './support/machine.ts';
import { osImage, site } from './support/site.ts';

test("with the full ramdisk from a bundle, a BMC's address and an image's URL become a running machine", async () => {
  const [elsewhere, data] = [scratch(), scratch()];
  writeFileSync(join(elsewhere, 'site-ca.crt'), rootCertificates[0].replaceAll('\n', '\r\n'));
  writeFileSync(join(elsewhere, 'vendor-tool'), '#!/bin/sh\n');
  await run(
    [
      ...RACKWAKE,
      ...'ramdisk build --bundle boot.tar --add site-ca.crt --add vendor-tool --package dmidecode'.split(' '),
    ],
    { cwd: elsewhere },
  );

  const { net, rackwake, serve, journal } = await site(data);
  await rackwake(`setup --bundle ${elsewhere}/boot.tar`);
  const contents = await run(['bash', '-c', 'zstd -dc "$0" | cpio -t --quiet', join(data, 'boot/agent.ramdisk')]);
  const drivers = [
    'mlx5_core',
    'bnxt_en',
    'ice',
    'i40e',
    'ixgbe',
    'igb',
    'tg3',
    'megaraid_sas',
    'smartpqi',
    'mpt3sas',
    'hpsa',
    'nvme',
    'vmd',
    'ipmi_si',
  ];
  const expected = [
    ...drivers.map((name) => `/${name}.ko`),
    'isci_firmware.bin',
    'usr/local/bin/vendor-tool',
    'usr/sbin/dmidecode',
    'ca-certificates.crt',
  ];
  expect(expected.filter((name) => !contents.includes(name))).toEqual([]);

  const image = await osImage(data);
  await serve();
  // Hardware that needs drivers found by modalias, with a NIC that is not the boot NIC and a disk that is not the root.
  const machine = await virtualMachine(net, {
    firmware: 'bios',
    memory: 2048,
    nic: 'e1000e',
    extra: ['-device', 'e1000,mac=52:54:00:77:00:02,romfile='],
    disks: [
      { gib: 6, device: 'nvme' },
      // Small, since every byte of it is read back after its discard.
      { gib: 0.25, device: 'ide-hd' },
      { gib: 5, device: 'virtio-blk-pci' },
    ],
  });
  await rackwake(`node add vm --bmc 127.0.0.1:${BMC.port} --boot-mode bios --root-disk LAB0`, {
    env: { RACKWAKE_BMC_PASSWORD: BMC.password },
  });
  await rackwake(`node deploy vm --image ${image.url} --yes`);

  await machine.shows(`${image.greeting} on bios`);
  expect(machine.disks.map((disk) => disk.read(0, 512).some(Boolean))).toEqual([true, false, false]);
  const story = await journal('vm');
  expect(story).toContain(`Recognised by its system UUID; added the port ${MAC}`);
  expect(story).toMatch(
    /Erased \/dev\/nvme0n1 \(6 GiB, .*serial LAB0\) by NVMe format.*\nErased \/dev\/sda \(256 MiB, .*serial LAB1\) by discard/,
  );
});
