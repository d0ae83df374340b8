import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fileWith, twoZones } from '../support/networking.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { fleetSite, keyPair, unpackedNetworkTools } from './support/fleet.ts';

const tools = await unpackedNetworkTools();

const roles = { storage: { networks: ['manta'], services: ['lab-storage'] } };

/** Namespaces share this host's kernel, which may have no VLANs or bonds. `networking-guest` has both. */
async function site(description = { ...twoZones(0), roles }) {
  const lab = await fleetSite();
  async function ok(...words) {
    const { status, stdout, stderr } = await lab.networking(...words);
    expect({ status, stdout, stderr }).toMatchObject({ status: 0 });
    return stdout;
  }
  const describe = (given) => ok('set', fileWith('zones.json', given), '--yes');
  await describe(description);
  return { ...lab, ok, describe };
}

async function expectReach(host, ...targets) {
  for (const target of targets) await expect.poll(() => host.reaches(target), { message: target }).toBe(true);
}

const stateOf = (host, device) =>
  host.run([
    'sh',
    '-c',
    `ip -o link show ${device}; ip -o address show ${device} scope global; ip route show dev ${device}`,
  ]);

test('running hosts in two zones get their VNICs over SSH, reach each other, and lose them again', async () => {
  const { host, ok, networking, describe, knownHosts, api } = await site();
  const [one, two] = [await host(1, 1), await host(2, 2)];
  const [sshOne, sshTwo] = [await one.sshd(), await two.sshd()];
  for (const each of [one, two]) await each.move('manage', 'adopt');
  await ok('role', 'storage', 'h1', 'h2', '--yes');
  const untouched = await stateOf(one, 'eth0');

  sshTwo.trust((await keyPair('ecdsa')).public);
  const refused = await networking('apply', '--yes');
  expect(refused).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/unknown host key \(1\)\n {2}h1.*wrong host key \(1\)\n {2}h2/s),
  });
  expect(sshOne.daemon.stderr + sshTwo.daemon.stderr).not.toMatch(/Accepted/);
  expect(await one.reaches('10.2.8.10')).toBe(false);

  for (const each of [sshOne, sshTwo]) each.trust();
  await run(['ssh-keygen', '-H', '-f', knownHosts]);
  await two.ip('route add 10.1.8.0/24 via 10.77.0.1');
  expect((await networking('apply', '--yes')).stdout).toMatch(/h2\n +Another interface has a route to 10\.1\.8\.0\/24/);
  await two.ip('route del 10.1.8.0/24');
  await ok('gz-nics', '--yes');
  await expectReach(one, '10.2.8.10', 'fd00:2::10');
  await expectReach(two, '10.1.8.10', 'fd00:1::10');
  expect([await stateOf(one, 'eth0'), await ok('apply', '--dry-run')]).toEqual([untouched, 'Nothing to do.\n']);

  // What the next boot would do.
  await one.ip('address flush dev eth1 scope global', 'link set eth1 down');
  await sshOne.inside(
    'systemd-analyze verify /etc/systemd/system/multi-user.target.wants/*; sh /usr/local/sbin/rackwake-vnic-manta',
  );
  await expectReach(one, '10.2.8.10');
  await one.ip('route del 10.2.8.0/24');
  await ok('apply', '--refresh', '--yes');
  await expectReach(one, '10.2.8.10');

  const wider = { ...twoZones(0), roles };
  wider.networks.manta.zones.east2.ipv4.subnet = '10.2.8.0/23';
  await describe(wider);
  await ok('apply', '--yes');
  expect(await one.run(['ip', 'route', 'show', 'via', '10.1.8.1'])).toMatch(/^10\.2\.8\.0\/23 dev eth1 *\n$/);
  await expectReach(two, '10.1.8.10');

  await ok('role', 'storage', 'h1', '--remove', '--yes');
  const service = one.start([
    process.execPath,
    '-e',
    "process.title = 'lab-storage'; net.createServer().listen(80, '10.1.8.10', () => console.log('up'))",
  ]);
  await service.printed(/up/);
  expect(await ok('apply', '--yes')).toMatch(
    /stays: it runs lab-storage, and it has TCP sockets on 10\.1\.8\.10\.\n\nNothing to do/,
  );
  await service.stop();
  await ok('apply', '--yes');
  expect(await stateOf(one, 'eth1')).not.toMatch(/10\.\d\.8|fd00/);
  expect([
    await stateOf(one, 'eth0'),
    await sshOne.inside('find /etc/systemd/system /usr/local/sbin ! -type d'),
  ]).toEqual([untouched, '']);
  expect((await api('GET', '/api/addresses')).addresses.map(({ address }) => address)).toEqual([
    '10.2.8.10',
    'fd00:2::10',
  ]);
});

test("hosts that systemd-networkd sets up, from our export and from cloud-init's conversion, reach each other", async () => {
  const { host, ok, api } = await site();
  const [one, two] = [await host(1, 1), await host(2, 2)];
  await ok('role', 'storage', 'h1', 'h2', '--yes');
  await ok('apply', '--yes');
  const [exported, drive] = [scratch(), scratch()];
  await ok('export', 'h1', '--format', 'networkd', '--to', exported);
  await ok('export', 'h2', '--format', 'network_data', '--to', drive);
  const names = { [two.macs[0]]: 'eth0', [two.macs[1]]: 'eth1' };
  const converted = await tools.cloudInit(two, join(drive, 'network_data.json'), 'networkd', names);
  const daemons = [one.networkd(exported), two.networkd(join(converted, 'etc/systemd/network'))];
  await expectReach(one, '10.2.8.10', 'fd00:2::10');
  await expectReach(two, '10.1.8.10', 'fd00:1::10');
  expect(daemons[0].stderr).not.toMatch(/rackwake.*(ignoring|unknown|invalid)/i);

  // An OS that was installed with a VNIC sets it up at every boot, so its addresses stay its own until it goes.
  await two.move('manage', 'provide', 'active');
  await daemons[1].stop();
  await two.ip('address replace 10.77.0.12/24 dev eth0');
  const ssh = await two.sshd();
  ssh.trust();
  await ok('role', 'storage', 'h2', '--remove', '--yes');
  await ok('apply', '--yes');
  expect(await stateOf(two, 'eth1')).not.toMatch(/10\.\d\.8|fd00/);
  expect([await ok('apply'), await ok('show')]).toEqual(['Nothing to do.\n', expect.stringContaining('address held')]);
  await two.move('deleted');
  await ok('apply', '--yes');
  expect((await api('GET', '/api/addresses')).addresses.map(({ address }) => address)).toEqual([
    '10.1.8.10',
    'fd00:1::10',
  ]);
});

test('cloud-init, netplan and systemd-networkd take a VLAN on a bond', async () => {
  const { host, ok, api, admin } = await site({ ...twoZones(301), roles });
  const one = await host(1, 1);
  const { uuid: node_uuid } = await api('GET', '/v1/nodes/h1');
  const properties = { xmit_hash_policy: 'layer3+4', lacp_rate: 'fast' };
  const group = await api('POST', '/v1/portgroups', { node_uuid, name: 'h1-bond0', mode: '802.3ad', properties });
  const members = ['52:54:00:00:01:02', '52:54:00:00:01:03'];
  for (const address of members)
    await api('POST', '/v1/ports', { node_uuid, address, portgroup_uuid: group.uuid, pxe_enabled: false });
  await ok('tag', 'manta', `h1=${one.macs[1]}`, '--remove', '--yes');
  await ok('tag', 'manta', 'h1', '--nic', 'bond0', '--yes');
  await ok('role', 'storage', 'h1', '--yes');
  await ok('apply', '--yes');

  const textIn = (folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
      .join('\n');
  const data = fileWith('network_data.json', await ok('export', 'h1', '--format', 'network_data'));
  const names = { [one.macs[0]]: 'eth0', [members[0]]: 'eth2', [members[1]]: 'eth3' };
  for (const kind of ['eni', 'sysconfig']) {
    const text = textIn(await tools.cloudInit(admin, data, kind, names));
    for (const part of ['802.3ad', '301', '10.1.8.10', '10.2.8.0', 'fd00:1::10', 'fd00:2::'])
      expect(text, kind).toContain(part);
  }
  const converted = await tools.cloudInit(admin, data, 'netplan', names);
  expect(parse(textIn(join(converted, 'etc/netplan'))).network).toMatchObject({
    ethernets: { eth0: { dhcp4: true } },
    bonds: { bond0: { interfaces: ['eth2', 'eth3'], parameters: { mode: '802.3ad', 'lacp-rate': 'fast' } } },
    vlans: {
      'bond0.301': {
        addresses: ['10.1.8.10/24', 'fd00:1::10/64'],
        routes: [{ to: '10.2.8.0/24' }, { to: 'fd00:2::/64' }],
      },
    },
  });

  const [root, files] = [scratch(), scratch()];
  await ok('export', 'h1', '--to', join(root, 'etc/netplan'));
  await tools.netplan(admin, root);
  await ok('export', 'h1', '--format', 'networkd', '--to', files);
  // netplan writes networkd's files too, so ours can be held against them.
  const settings = (text) =>
    [
      ...new Set(
        text.match(
          /^(Address|Destination|Gateway|Bond|VLAN|Id|Mode|Kind|DHCP|MIIMonitorSec|LACPTransmitRate|TransmitHashPolicy)=.*/gm,
        ),
      ),
    ].sort();
  expect(settings(textIn(files))).toEqual(settings(textIn(join(root, 'run/systemd/network'))));
  expect(settings(textIn(files))).toContain('Id=301');
  const daemon = one.networkd(files);
  await daemon.printed(/Enumeration completed/);
  expect(daemon.stderr).not.toMatch(/10-rackwake-\w+\.net\w+:\d/);
});
