/**
 * One rack from its cables to a running OS and back, by the `rackwake` command alone.
 *
 *     Rackwake ── core (a Linux bridge, read over SSH) ─┬─ tap1 ── eth0 ─┐
 *                                                       └─ tap3 ── swp2 ─┴─ tor1 (QEMU) ── swp1 ── n1 (QEMU)
 *
 * Every frame of the server's crosses the bridge that the switch makes for itself. Two parts are stand-ins: the switch
 * is Debian in the place of Cumulus, and the server's BMC is our Redfish simulator.
 */
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';
import { MiB } from '../../src/model/size.ts';
import { sha256 } from '../../src/platform/hash.ts';
import { dataFolderWith, slimBootFiles } from './support/boot-files.ts';
import { cloudRoot } from './support/debian.ts';
import { keyPair } from './support/fleet.ts';
import { MAC, virtualMachine } from './support/machine.ts';
import { SERVER_ADDRESS } from './support/network.ts';
import { sshdIn } from './support/ovs.ts';
import { site } from './support/site.ts';
import { switchGuest, switchRoot } from './support/switch.ts';

const bootFiles = slimBootFiles();
const archive = cloudRoot();

const SWITCH_MAC = '8c:ea:1b:e8:78:c0';
const DISK_MIB = 768;
const PATIENTLY = { timeout: 10 * 60_000, interval: 5000 };

const siteFile = (core, bmc) => `
switches:
  - name: core
    address: 127.0.0.1
    host_key: {from_file: ${core.home}/host.pub}
    ssh: {private_key: {from_file: ${core.home}/user}}
    # The first two are the ends of the server's cable, which is in the same namespace.
    uplinks: [tap0, tap2, tap3]
  - {name: tor1, address: 10.77.0.10, parent: core, parent_port: tap1, uplinks: [swp2], chain: [storage-vlan]}

networks:
  zones: [east, west]
  networks:
    storage:
      zones:
        east: {vlan: 301, ipv4: {subnet: 10.1.8.0/24, range: 10.1.8.10-10.1.8.250, gateway: 10.1.8.1}}
        west: {vlan: 302, ipv4: {subnet: 10.2.8.0/24, range: 10.2.8.10-10.2.8.250, gateway: 10.2.8.1}}
  roles:
    storage: {networks: [storage]}

profiles:
  - name: storage-server
    params:
      bios-target-configuration: {SriovGlobalEnable: Enabled, PowerProfile: Performance}
      ipmi/configure/user: true
      ipmi/configure/username: ops
      ipmi/configure/generate-random-password: true

nodes:
  - name: n1
    bmc_address: ${bmc.redfish_address}
    bmc_username: ${bmc.redfish_username}
    bmc_password: ${bmc.redfish_password}
    switch: tor1
    switch_port: 1
    ip_address: 10.77.0.21
    profiles: [storage-server]
`;

/** The switch is the VLAN's gateway, and has an address of the other zone's. It ends once STP lets frames through. */
const STORAGE_VLAN = `set -e
bridge vlan add vid 301 dev swp1
bridge vlan add vid 301 dev bridge self
ip link add link bridge name vlan301 up type vlan id 301
ip address add 10.1.8.1/24 dev vlan301
ip address add 10.2.8.1/32 dev lo
until [ "$(bridge link show | grep -c forwarding)" = 2 ]; do sleep 1; done
`;

/** The root is larger than either disk has room for. */
const LAYOUT = `
clearpart --all
bootloader --append="console=ttyS0 quiet" --timeout=0
part /boot --size=100 --fstype=ext4 --ondisk=vda
part pv.1 --size=1 --grow --ondisk=vda
part pv.2 --size=1 --grow --ondisk=vdb
volgroup system pv.1 pv.2
logvol / --vgname=system --name=root --size=900 --fstype=ext4
logvol /srv --vgname=system --name=srv --size=200 --fstype=ext4 --fsoptions=nodev
`;

/** What the disks hold, as a count of the MiB that are not all zeros. */
const usedMib = ({ disks }) =>
  disks.map(
    (disk) =>
      Array.from({ length: DISK_MIB }).filter((_, at) => !disk.read(at * MiB, MiB).equals(Buffer.alloc(MiB))).length,
  );

test(
  'a switch configures itself, and a server behind it is found, converged, networked, deployed on LVM and cleaned',
  async () => {
    const [data, switchFiles, key] = [dataFolderWith(bootFiles), await switchRoot(), await keyPair()];
    const lab = await site(data, {
      RACKWAKE_DEPLOY__FAST_TRACK: 'true',
      RACKWAKE_INSPECTOR__LLDP_TIMEOUT: '0',
      RACKWAKE_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT: '1800',
      RACKWAKE_CONDUCTOR__CLEAN_CALLBACK_TIMEOUT: '1800',
    });
    const { net, rackwake } = lab;
    const json = async (words) => JSON.parse(await rackwake(`${words} --json`));
    const file = (name, text) => {
      writeFileSync(join(data, name), text);
      return join(data, name);
    };
    for (const folder of ['images', 'switch-scripts']) mkdirSync(join(data, folder), { recursive: true });
    copyFileSync(archive, join(data, 'images/root.tar.zst'));
    file('switch-scripts/storage-vlan', STORAGE_VLAN);

    // A bridge that says nothing of its own is the cable from the server to the switch.
    await net.ip(
      'link add cable type bridge mcast_snooping 0',
      'link set cable addrgenmode none arp off',
      'link set cable up',
    );
    const disk = { gib: DISK_MIB / 1024, device: 'virtio-blk-pci' };
    const machine = await virtualMachine(net, {
      firmware: 'bios',
      redfish: 'generic',
      bridge: 'cable',
      disks: [disk, disk],
    });
    const server = await lab.serve();
    onTestFailed(() => process.stderr.write(`The end of the server's log:\n${server.stderr.slice(-4000)}\n`));
    const apply = `apply -f ${file('site.yaml', siteFile(await sshdIn(net, '127.0.0.1'), machine.driverInfo))}`;
    await rackwake(`${apply} --yes`);

    // The switch.
    await switchGuest(net, switchFiles, SWITCH_MAC, ['cable', 'br0']);
    await expect.poll(async () => (await json('switch show tor1')).state, PATIENTLY).toMatch(/configured|failed/);
    expect(await json('switch show tor1')).toMatchObject({ state: 'configured', mac: SWITCH_MAC, last_error: null });

    // The server is known by its cable alone.
    await rackwake('node manage n1');
    expect((await json('node show n1')).ports).toEqual([]);
    await rackwake('node power n1 on');
    await expect.poll(async () => (await json('node show n1')).ports, PATIENTLY).toHaveLength(1);
    expect((await json('node show n1')).ports).toMatchObject([
      { address: MAC, local_link_connection: { switch_id: SWITCH_MAC, switch_info: 'tor1', port_id: 'swp1' } },
    ]);
    expect(await rackwake('cabling --all')).toMatch(/\ncore +tap1 +tor1 +ok\ntor1 +swp1 +n1 +ok\n\n2 ok/);

    // Its hardware, which the BMC is then asked for with the new login.
    await rackwake('hardware apply n1 --yes');
    const { parameters } = await json('hardware params n1 ipmi/password --secrets');
    const bmc = async (path) =>
      JSON.parse(
        await net.run(['curl', '-fsS', '-u', `ops:${parameters[0].value}`, machine.driverInfo.redfish_address + path]),
      );
    const [system] = (await bmc('/redfish/v1/Systems')).Members;
    expect((await bmc(`${system['@odata.id']}/Bios`)).Attributes).toMatchObject({
      SriovGlobalEnable: 'Enabled',
      PowerProfile: 'Performance',
    });

    // Its networks.
    for (const words of ['role storage n1 --zone east', `tag storage n1=${MAC}`, 'apply'])
      await rackwake(`networking ${words} --yes`);

    // Its OS.
    const layout = file('lvm.ks', LAYOUT);
    await rackwake('node inspect n1 --agent');
    expect(await rackwake(`kickstart plan n1 ${layout}`)).toMatch(/destroyed on:\n +serial LAB0.*\n +serial LAB1/);
    const image = `--image http://${SERVER_ADDRESS}:6388/images/root.tar.zst --checksum ${sha256(readFileSync(archive))}`;
    await rackwake(`node deploy n1 --kickstart ${layout} ${image} --ssh-key ${key.path}.pub --yes`);

    const options = [
      'BatchMode=yes',
      'ConnectTimeout=30',
      'StrictHostKeyChecking=accept-new',
      `UserKnownHostsFile=${data}/known_hosts`,
    ];
    const ssh = ['ssh', '-F', '/dev/null', '-i', key.path, ...options.map((each) => `-o${each}`), 'debian@10.77.0.21'];
    await expect.poll(async () => (await net.attempt([...ssh, 'sudo true'])).status, PATIENTLY).toBe(0);
    const inOs = async (script) => (await net.run([...ssh, script])).trim().split(/\s*\n\s*/);
    expect(await inOs('hostname')).toEqual(['n1']);
    expect(await inOs('sudo lvs --noheadings --separator , --units m -o vg_name,lv_name,lv_size')).toEqual([
      'system,root,900.00m',
      'system,srv,200.00m',
    ]);
    expect(await inOs('sudo vgs --noheadings -o pv_count')).toEqual(['2']);
    expect(await inOs('findmnt -rn -t ext4 -o TARGET,SOURCE,VFS-OPTIONS | sort')).toEqual([
      '/ /dev/mapper/system-root rw,relatime',
      expect.stringMatching(/^\/boot \/dev\/vda\d /),
      '/srv /dev/mapper/system-srv rw,nodev,relatime',
    ]);
    expect(await inOs('ip -4 -br address show scope global')).toEqual([
      expect.stringMatching(/^\w+ +UP +10\.77\.0\.21\/24$/),
      expect.stringMatching(/^\w+\.301@\w+ +UP +10\.1\.8\.10\/24$/),
    ]);
    expect(await inOs('ip route show 10.2.8.0/24')).toEqual([expect.stringContaining('via 10.1.8.1')]);
    expect(await inOs('sudo ping -c1 -w30 10.2.8.1')).toContainEqual(expect.stringContaining('bytes from 10.2.8.1'));

    // Nothing is left to do in any subject, or one of these would exit with 2.
    for (const words of [apply, 'switch configure tor1', 'networking apply']) await rackwake(`${words} --dry-run`);
    expect(await rackwake('hardware drift --now')).toContain('1 in step');
    expect(await rackwake('networking show')).toMatch(/^n1 .* storage=10\.1\.8\.10 +ok$/m);

    expect(Math.min(...usedMib(machine))).toBeGreaterThan(0);
    await rackwake('node undeploy n1 --yes');
    expect(usedMib(machine)).toEqual([0, 0]);
    expect(await json('node show n1')).toMatchObject({ provision_state: 'available', last_error: null });
  },
  60 * 60_000,
);
