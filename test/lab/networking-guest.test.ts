import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildConfigDrive } from '../../src/formats/config-drive.ts';
import { fileWith, twoZones } from '../support/networking.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { slimBootFiles } from './support/boot-files.ts';
import { debianRoot } from './support/debian.ts';
import { deployable, MAKE_DISK_IMAGE } from './support/deploying.ts';
import { keyPair } from './support/fleet.ts';
import { MAC } from './support/machine.ts';

const bootFiles = slimBootFiles();
const debian = debianRoot();

const MEMBERS = ['52:54:00:77:00:02', '52:54:00:77:00:03'];

/** The image has no tools for bonds, so its owner makes one at each boot. */
const USER_DATA = `#cloud-config
bootcmd:
  - |
    ip link add bond7 type bond mode active-backup
    for file in $(grep -lE '${MEMBERS.join('|')}' /sys/class/net/en*/address); do
      ip link set "$(basename "$(dirname "$file")")" master bond7
    done
`;

test('Debian gets one VLAN from its config drive and one over SSH, on a bond, which its unit can make again', async () => {
  const [key, knownHosts] = [await keyPair(), join(scratch(), 'known_hosts')];
  writeFileSync(knownHosts, '');
  const settings = {
    RACKWAKE_NETWORKING__SSH_KEY_FILE: key.path,
    RACKWAKE_NETWORKING__SSH_KNOWN_HOSTS_FILE: knownHosts,
    RACKWAKE_NETWORKING__SSH_USER: 'debian',
    RACKWAKE_NETWORKING__SSH_TIMEOUT: '120',
    RACKWAKE_NETWORKING__ZONE: 'east1',
  };
  const extra = MEMBERS.flatMap((mac, at) => [
    '-netdev',
    `hubport,id=m${at},hubid=${at}`,
    '-device',
    `virtio-net-pci,netdev=m${at},mac=${mac},romfile=`,
  ]);
  const drive = join(scratch(), 'drive.iso');
  const hardware = { firmware: 'bios', extra: [...extra, '-drive', `file=${drive},format=raw,if=virtio`] };
  const { net, machine, api, rackwake } = await deployable(bootFiles, hardware, { driver: 'fake-hardware' }, settings);
  const description = { ...twoZones(), roles: { storage: { networks: ['manta'] }, backup: { networks: ['backup'] } } };
  const placed = (zone) => ({
    vlan: 400,
    ipv4: { subnet: `10.${zone}.9.0/24`, range: `10.${zone}.9.10-10.${zone}.9.20`, gateway: `10.${zone}.9.1` },
  });
  description.networks.backup = { zones: { east1: placed(1), east2: placed(2) } };
  for (const words of [`set ${fileWith('zones.json', description)}`, `tag manta vm=${MAC}`, 'role storage vm', 'apply'])
    await rackwake(`networking ${words} --yes`);
  const { uuid: node_uuid } = await api('GET', '/v1/nodes/vm');
  const { uuid: portgroup_uuid } = await api('POST', '/v1/portgroups', { node_uuid, extra: { nic_tags: 'backup' } });
  for (const address of MEMBERS)
    await api('POST', '/v1/ports', { node_uuid, address, portgroup_uuid, pxe_enabled: false });

  // The disks are filled here, which saves booting the agent. The test `cloud-image` has it write a drive.
  for (const target of ['manage', 'provide', 'active']) {
    await api('PUT', '/v1/nodes/vm/states/provision', { target });
    await expect.poll(async () => (await api('GET', '/v1/nodes/vm')).target_provision_state).toBeNull();
  }
  const network_data = JSON.parse(await rackwake('networking export vm --format network_data'));
  const meta_data = { uuid: node_uuid, public_keys: { lab: key.public } };
  writeFileSync(drive, buildConfigDrive({ meta_data, network_data, user_data: Buffer.from(USER_DATA) }));
  await run([MAKE_DISK_IMAGE, debian, machine.disks[0].path, 'gpt']);
  await machine.powerOn();
  const options = [
    'BatchMode=yes',
    'ConnectTimeout=30',
    'StrictHostKeyChecking=accept-new',
    `UserKnownHostsFile=${knownHosts}`,
  ];
  const ssh = (command) =>
    net.attempt([
      'ssh',
      '-F',
      '/dev/null',
      '-i',
      key.path,
      ...options.map((option) => `-o${option}`),
      'debian@10.77.0.100',
      command,
    ]);
  const state = async () => (await ssh('ip -br address; ip route; ip -6 route')).stdout;
  await expect.poll(async () => (await ssh('sudo true')).status, { timeout: 600_000, interval: 3000 }).toBe(0);
  expect(await state()).toMatch(/^\S+\.301@\S+ +UP +10\.1\.8\.10\/24 fd00:1::10\/64/m);
  // For ifupdown, cloud-init writes routes as commands of net-tools, which this image lacks.
  await rackwake('networking apply --refresh --yes');
  expect(await state()).toMatch(/^10\.2\.8\.0\/24 via 10\.1\.8\.1 .*^fd00:2::\/64 via fd00:1::1 /ms);

  for (const words of ['role backup vm', 'role storage vm --remove', 'apply'])
    await rackwake(`networking ${words} --yes`);
  const expectChanged = (text) => {
    expect(text).toMatch(/^backup0@bond7 +\w+ +10\.1\.9\.10\/24.*^10\.2\.9\.0\/24 via 10\.1\.9\.1 dev backup0/ms);
    expect(text).not.toMatch(/\.301|10\.\d\.8\./);
  };
  expectChanged(await state());
  await ssh('sudo sh -c "ip link del backup0; systemctl restart rackwake-vnic-backup"');
  expectChanged(await state());
});
