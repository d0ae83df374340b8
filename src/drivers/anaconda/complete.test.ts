import { expect, test } from 'vitest';
import { parseKickstart } from '../../formats/kickstart/parse.ts';
import { validateKickstart } from '../../formats/kickstart/validate.ts';
import { VERSIONS } from '../../formats/kickstart/versions.ts';
import { NODE_DEFAULTS } from '../../model/node.ts';
import { GiB } from '../../model/size.ts';
import { dhcpParams, networkDataParams } from '../boot/dracut-network.ts';
import { completeKickstart } from './complete.ts';
import { configDriveSection } from './config-drive.ts';
import { DEFAULT_TEMPLATE } from './default-template.ts';
import { diskLimitsOf, diskSections } from './disks.ts';
import { namingOf } from './live-image.ts';

const heartbeat = { url: 'http://127.0.0.1/v1/heartbeat/n', token: 'TOKEN', insecure: false };
const IMAGE = { kind: 'liveimg', url: 'http://127.0.0.1/a.tar', sha256: 'abc' };
const REPOSITORY = { kind: 'repository', url: 'http://127.0.0.1/os/' };
const configDrive = configDriveSection(new Map([['openstack/latest/user_data', Buffer.from('%end\n')]]));
const ADDITIONS = { version: 'RHEL9', payload: IMAGE, heartbeat, disks: [], configDrive, ending: 'poweroff' };

const complete = (text, more = {}) => completeKickstart(text, parseKickstart(text), { ...ADDITIONS, ...more });
const call = (status, token = 'TOKEN') => `curl -d '{"agent_token": "${token}", "agent_status": "${status}"}' URL`;
const headers = (text) => parseKickstart(text).sections.map(({ name, words }) => [name, ...words].join(' '));

test.each(VERSIONS)('the default template, with all that is added, has no error or warning in %s', (version) => {
  const disks = diskSections({ root: ['serial=a'], spared: [['wwn=b']] }, heartbeat);
  for (const payload of [IMAGE, REPOSITORY]) {
    const { text } = complete(DEFAULT_TEMPLATE, { version, payload, disks });
    expect(validateKickstart(text, version)).toEqual({ errors: [], warnings: [] });
    expect(text).toMatch(/\nsync\nreport end .*\n%end\n$/);
    expect(text.includes('%traceback')).toBe(/^(RHEL[78]|F3[123])$/.test(version));
  }
});

test("a template's own call-backs and liveimg are kept, with the config drive ahead of its success", () => {
  const own = ['%pre', call('start'), '%end', '%onerror', call('Error: no'), '%end', '%post', call('success'), '%end'];
  const { text, errors } = complete(['reboot --eject', `liveimg --url ${IMAGE.url} # ours`, ...own].join('\n'));
  expect([headers(text), errors]).toEqual([['%pre', '%onerror', '%post --erroronfail', '%post'], []]);
  expect(parseKickstart(text).commands.map(({ name, words }) => [name, ...words].join(' '))).toEqual([
    `liveimg --checksum=abc --url ${IMAGE.url}`,
    'poweroff',
  ]);
});

test('a call-back that lacks the token, or is a comment, does not count', () => {
  const { text } = complete(['%post', call('end', ''), `# ${call('end')}`, '%end'].join('\n'));
  expect(headers(text).at(-1)).toBe('%post --nochroot');
});

test('success that is not last, and a source that does not suit the image, are errors', () => {
  const lines = [`url --url=${IMAGE.url}`, '%pre', call('end'), '%end', '%post', call('end'), '%end', '%post', '%end'];
  expect(complete(lines.join('\n')).errors.map(({ line }) => line)).toEqual([1, 2, 8]);
  expect(complete('cdrom').warnings[0].message).toContain('image_source is not installed');
});

test("a config drive's names cannot leave its folder or their word, and its size is limited", () => {
  for (const name of ['../../etc/passwd', 'a b', 'a\n%end', '$(x)'])
    expect(() => configDriveSection(new Map([[name, Buffer.alloc(1)]]))).toThrow('Use letters');
  expect(() => configDriveSection(new Map([['a', Buffer.alloc(5 * 2 ** 20)]]))).toThrow('may carry 4 MiB');
});

test('disks are named by identity, from the inventory or from an exact hint', () => {
  const disks = [
    { name: '/dev/sda', size: 900 * GiB, serial: 'DATA 1', wwn: '0x5A' },
    { name: '/dev/sdb', size: 200 * GiB, serial: "O'S" },
  ];
  const limits = (properties, inventory?) => diskLimitsOf({ ...NODE_DEFAULTS, properties }, inventory, true);
  const vague = { root_device: { size: '>= 100' }, skip_block_devices: [{ size: 900 }] };
  expect(limits(vague, { disks })).toEqual({ root: ['serial=os'], spared: [['serial=data1', 'wwn=0x5a']] });
  expect(limits({ root_device: { serial: 's== S-1' } })).toEqual({ root: ['serial=s1'], spared: [] });
  for (const serial of ['<in> S', 's!= S', '<or> A <or> B', 's== ', '--'])
    expect(() => limits({ root_device: { serial } })).toThrow(/cannot tell which disk|not a valid hint/);
  expect(() => limits(vague)).toThrow('Inspect the node');
});

test('an image that Anaconda would fail on is refused, or given a name that it understands', () => {
  const naming = (name, head) => namingOf(`http://127.0.0.1/${name}`, Buffer.from(head, 'latin1'));
  expect(naming('download', '\x1f\x8b\x08')).toEqual({ ending: '.tar.gz', misleads: true });
  expect(naming('os.tbz', 'BZh9')).toEqual({ ending: '.tbz', misleads: false });
  expect(naming('os.squashfs', 'hsqs')).toEqual({ ending: '.img', misleads: false });
  const partitioned = `${'\0'.repeat(450)}\xee${'\0'.repeat(59)}\x55\xaa`;
  for (const [name, head] of Object.entries({ a: 'QFI\xfb', b: partitioned, 'c.raw.gz': '\x1f\x8b\x08' }))
    expect(() => naming(name, head)).toThrow('Use the deploy interface direct');
  expect(() => naming('os.tar.zst', '\x28\xb5\x2f\xfd')).toThrow('packed with zstd');
});

test("the network is put in dracut's words", () => {
  const [a, b] = ['52:54:00:00:00:0a', '52:54:00:00:00:0b'];
  expect(dhcpParams(a, 'http://[::1]:1')).toEqual(['BOOTIF=01-52-54-00-00-00-0a', 'ip=dhcp6']);
  expect(dhcpParams(a, 'http://127.0.0.1', 7)).toEqual([`ifname=boot0:${a}`, 'vlan=boot0.7:boot0', 'ip=boot0.7:dhcp']);
  const links = [
    ...[a, b].map((mac) => ({ id: mac, type: 'phy', ethernet_mac_address: mac.toUpperCase() })),
    { id: 'bond', type: 'bond', bond_mode: '802.1ad', bond_links: [a, b] },
    { id: 'vlan', type: 'vlan', vlan_link: 'bond', vlan_id: 7, mtu: 9000 },
  ];
  const routes = [
    { network: '0.0.0.0', netmask: '0.0.0.0', gateway: '10.0.0.1' },
    { network: '10.9.0.0', netmask: '255.255.0.0', gateway: '10.0.0.2' },
  ];
  const networks = [
    { link: 'vlan', type: 'ipv4', ip_address: '10.0.0.5', netmask: '255.255.255.0', routes },
    { link: 'bond', type: 'ipv6', ip_address: 'fd00::5/64' },
  ];
  expect(networkDataParams({ links, networks, services: [{ address: '10.0.0.3' }] })).toEqual([
    ...[`ifname=nic0:${a}`, `ifname=nic1:${b}`, 'bond=bond2:nic0,nic1:mode=802.3ad,miimon=100', 'vlan=bond2.7:bond2'],
    ...['ip=10.0.0.5::10.0.0.1:255.255.255.0::bond2.7:none:9000', 'rd.route=10.9.0.0/16:10.0.0.2:bond2.7'],
    ...['ip=[fd00::5]:::64::bond2:none', 'nameserver=10.0.0.3', 'bootdev=bond2.7'],
  ]);
});
