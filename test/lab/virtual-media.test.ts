import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { layOutIso } from '../../src/formats/iso9660.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dataFolderWith, slimBootFiles } from './support/boot-files.ts';
import { MAC, virtualMachine } from './support/machine.ts';
import { osImage, site } from './support/site.ts';

const bootFiles = slimBootFiles();

const ADDRESS = '10.77.0.50';
const NIC = { id: 'nic', type: 'phy', ethernet_mac_address: MAC };
const BOND = { id: 'bond', type: 'bond', ethernet_mac_address: MAC, bond_mode: 'active-backup', bond_links: ['nic'] };

test('isoinfo reads every file of an image whose folders fill several sectors', async () => {
  const paths = Array.from({ length: 120 }, (_, index) => `level${index % 2}/deeper/file_${index}.json`);
  const files = Object.fromEntries(paths.map((path, index) => [path, [Buffer.from(path.repeat(index + 3))]]));
  const iso = join(scratch(), 'test.iso');
  const boot = { bios: paths[0], uefi: paths[1] };
  writeFileSync(iso, Buffer.concat(layOutIso({ label: 'config-2', publisher: 'us', files, boot })));

  const isoinfo = (...args) => run(['isoinfo', '-i', iso, ...args]);
  expect(await run(['isovfy', iso])).toContain('No errors found');
  expect((await isoinfo('-J', '-f')).match(/(?<=^\/).*json$/gm).sort()).toEqual(paths.toSorted());
  expect(await isoinfo('-J', '-x', `/${paths[99]}`)).toBe(paths[99].repeat(102));
  expect(await isoinfo('-x', `/${paths[99].toUpperCase()};1`)).toBe(paths[99].repeat(102));
  expect(await run(['blkid', '--probe', '-o', 'value', '-s', 'LABEL', iso])).toBe('config-2\n');
});

/** Has Debian's `baremetal` deploy a machine on a network where nothing answers DHCP. */
async function deployed({ links, ...hardware }) {
  const data = dataFolderWith(bootFiles);
  const image = await osImage(data);
  const { net, serve, baremetal, journal } = await site(data);
  await serve(['--interface', 'br0']);
  const machine = await virtualMachine(net, hardware);

  const network = { id: 'n', network_id: 'n', type: 'ipv4', ip_address: ADDRESS, netmask: '255.255.255.0' };
  const file = join(data, 'network_data.json');
  writeFileSync(file, JSON.stringify({ links, networks: [{ ...network, link: links.at(-1).id }], services: [] }));
  const uuid = await baremetal(
    [
      'node create --name vm --driver redfish --boot-interface redfish-virtual-media --no-automated-clean',
      ...Object.entries(machine.driverInfo).map(([key, value]) => `--driver-info ${key}=${value}`),
      `--network-data ${file} -f value -c uuid`,
    ].join(' '),
  );
  await baremetal(`port create ${MAC} --node ${uuid.trim()}`);
  await baremetal(
    `node set vm --instance-info image_source=${image.url} --instance-info image_checksum=${image.checksum}`,
  );
  for (const verb of ['manage', 'provide', 'deploy']) await baremetal(`node ${verb} vm --wait 600`);

  expect(machine.disks[0].read(0, image.bytes.length).equals(image.bytes)).toBe(true);
  const story = await journal('vm');
  expect(story).toContain(`Heartbeat from the agent at https://${ADDRESS}:9999`);
  expect(story).toContain('Ejected the virtual CD');
  expect(story).not.toMatch(/DHCP|TFTP|Boot script/);
  return { machine, image };
}

test('a BIOS machine is deployed from virtual media, with a static address', async () => {
  const { machine, image } = await deployed({ firmware: 'bios', redfish: 'supermicro', links: [NIC] });
  await machine.shows(`${image.greeting} on bios`);
});

test('a UEFI machine is deployed from virtual media, over a bond', async () => {
  const { machine, image } = await deployed({ firmware: 'uefi', redfish: 'dell', links: [NIC, BOND] });
  await machine.shows(`${image.greeting} on uefi`);
});

test("the CD boots under Secure Boot, with Microsoft's keys", async () => {
  const { machine } = await deployed({ firmware: 'uefi', secureBoot: true, redfish: 'generic', links: [NIC] });
  // The lab's OS is not signed, and its refusal shows that the firmware was checking.
  await machine.shows('Access Denied');
});
