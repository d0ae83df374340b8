import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { MiB } from '../../src/model/size.ts';
import { attempt } from '../support/programs.ts';
import { dataFolderWith, slimBootFiles } from './support/boot-files.ts';
import { IPMI_INFO, MAC, virtualMachine } from './support/machine.ts';
import { SERVER_ADDRESS } from './support/network.ts';
import { osImage, site } from './support/site.ts';

const bootFiles = slimBootFiles();

/** A machine that Debian's `baremetal` has enrolled and given an image. */
async function enrolled(firmware) {
  const data = dataFolderWith(bootFiles);
  const image = await osImage(data);
  const lab = await site(data);
  const server = await lab.serve();
  const machine = await virtualMachine(lab.net, { firmware });

  const info = Object.entries(IPMI_INFO).map(([key, value]) => `--driver-info ${key}=${value}`);
  const created = await lab.baremetal(
    `node create --name vm --driver ipmi ${info.join(' ')} --property capabilities=boot_mode:${firmware} -f value -c uuid`,
  );
  await lab.baremetal(`port create ${MAC.toUpperCase()} --node ${created.trim()}`);
  await lab.baremetal('node manage vm --wait 60');
  await lab.baremetal(
    `node set vm --instance-info image_source=${image.url} --instance-info image_checksum=${image.checksum}`,
  );
  const state = async () => (await lab.baremetal('node show vm -f value -c provision_state')).trim();
  return { ...lab, server, machine, image, state, disk: machine.disks[0] };
}

test.each(['bios', 'uefi'])("Ironic's client takes a %s machine to its OS and back", async (firmware) => {
  const { baremetal, journal, machine, image, state, disk } = await enrolled(firmware);
  await baremetal('node provide vm --wait 600');
  expect(await state()).toBe('available');

  await baremetal('node deploy vm --wait 600');
  expect(await state()).toBe('active');
  await machine.shows(`${image.greeting} on ${firmware}`);
  expect(disk.read(0, image.bytes.length).equals(image.bytes)).toBe(true);
  const story = await journal('vm');
  expect(story).toMatch(/DHCP request from 52:54:00:77:00:01: ack 10\.77\.0\.100/);
  expect(story).toMatch(/Wrote 128 MiB to \/dev\/vda \(5 GiB, serial LAB0\)/);
  expect(story.includes('TFTP snponly.efi: sent')).toBe(firmware === 'uefi');

  // An active machine that boots from the network falls through to its disk.
  await baremetal('node boot device set vm pxe');
  machine.clearConsole();
  await baremetal('node reboot vm');
  await machine.shows(`${image.greeting} on ${firmware}`);
  expect(await journal('vm')).toContain('go on to the disk');

  await baremetal('node undeploy vm --wait 600');
  expect(await state()).toBe('available');
  expect((await baremetal('node show vm -f value -c power_state')).trim()).toBe('power off');
  // The disk itself, its EFI partition and its root partition.
  for (const offset of [0, 2 * MiB, 18 * MiB]) {
    const probe = await attempt(['blkid', '--probe', '--offset', String(offset), disk.path]);
    expect({ offset, status: probe.status, found: probe.stdout }).toEqual({ offset, status: 2, found: '' });
  }
});

test('a deploy finishes by itself when the server is killed during the image write', async () => {
  const { baremetal, journal, serve, server, machine, image, state, disk } = await enrolled('bios');
  await baremetal('node set vm --no-automated-clean');
  await baremetal('node provide vm --wait 60');
  await baremetal('node deploy vm');

  const efiPartitionIsWritten = () => disk.read(2 * MiB, 512).some(Boolean);
  await expect.poll(efiPartitionIsWritten, { timeout: 300_000, interval: 10 }).toBe(true);
  await server.stop('SIGKILL');
  await sleep(8000);
  // The first block goes last, so the write really was cut off.
  expect(disk.read(0, 512).some(Boolean)).toBe(false);

  await serve();
  await machine.shows(`${image.greeting} on bios`);
  expect(await state()).toBe('active');
  expect(disk.read(0, image.bytes.length).equals(image.bytes)).toBe(true);
  expect(await journal('vm')).toMatch(/Asked for os\.raw \(bytes=\d+-\)/);
  expect(machine.console().match(/Writing os\.raw/g)).toHaveLength(1);
});

test("the BIOS loader comes over TFTP, and follows our script to the machine's disk", async () => {
  const data = dataFolderWith(bootFiles);
  const { net, serve, baremetal, journal } = await site(data);
  await serve();
  // QEMU's NICs carry iPXE already, so DHCP never offers them the loader. This script asks for it as a plain ROM would.
  writeFileSync(`${data}/rom.ipxe`, `#!ipxe\ndhcp\nchain tftp://${SERVER_ADDRESS}/undionly.kpxe\n`);
  const machine = await virtualMachine(net, {
    firmware: 'bios',
    extra: ['-kernel', '/boot/ipxe.lkrn', '-initrd', `${data}/rom.ipxe`],
  });
  const uuid = await baremetal('node create --name vm --driver fake-hardware -f value -c uuid');
  await baremetal(`port create ${MAC} --node ${uuid.trim()}`);

  await machine.powerOn();
  await machine.shows('going on to its disk');
  expect(await journal('vm')).toContain('TFTP undionly.kpxe: sent');
});
